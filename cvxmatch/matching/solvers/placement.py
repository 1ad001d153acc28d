"""How a conic form's own variables stand for a program's statistics."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.convex.form import inverse
from ..program import Program


class Placement(NamedTuple):
    """The form's own variables are x = factors · m[statistics] − offsets."""

    statistics: Integers
    factors: Floats
    offsets: Floats

    @classmethod
    def of(cls, program: Program) -> Placement:
        """For a program whose form has no variable for each row."""
        assert program.form is not None
        statistics: list[Integers] = [np.zeros(0, int)]
        factors: list[Floats] = [np.zeros(0)]
        offsets: list[Floats] = [np.zeros(0)]
        for variable, scale in program.form.own.items():
            span = program.places[variable]
            assert span is not None
            statistics.append(np.arange(span.start, span.stop))
            factors.append(inverse(scale.unit) / program.divisor(variable))
            offsets.append(scale.centre * inverse(scale.unit))
        return cls(np.concatenate(statistics), np.concatenate(factors), np.concatenate(offsets))

    def of_statistics(self, statistics: Floats) -> Floats:
        """x at some m."""
        return self.factors * statistics[self.statistics] - self.offsets
