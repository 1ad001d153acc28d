"""The CVXPY variables that stand for weights and their statistics in users' declarations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ..core.arrays import Floats
from ..core.declared import Declared, Reservation, Values, measure
from ..tables.readings import Reading
from ..tables.table import Table


class Weights(cp.Variable):  # type: ignore[misc]
    """A weight for each training row; if `relative`, in units of the total ÷ the rows."""

    def __init__(self, length: int, relative: bool = False) -> None:
        super().__init__(length, name="relative_weights" if relative else "weights")
        self.relative, self._ids = relative, Reservation()

    def unit(self, total: float) -> float:
        """The weight that a value of 1 stands for."""
        return float(total / self.size) if self.relative else 1.0


class Statistic(cp.Variable):  # type: ignore[misc]
    """A term's weighted shares or standardised means.

    It carries its own definition, so any problem that meets it can tie it to the weights.

    Attributes:
        train: The table that `reading` was read from.
        group_share: For a mean within a group, the share that a hard term gave the group.
    """

    def __init__(self, reading: Reading, train: Table, group_share: float | None = None) -> None:
        kind = "standardised_mean" if reading.is_mean else "share"
        super().__init__(len(reading.levels), name=f"{kind}({reading.name})")
        self.reading, self.train, self.group_share = reading, train, group_share
        self._ids = Reservation()

    def reading_in(self, train: Table) -> Reading:
        """Its definition applied to a table, which may be another than its own."""
        return self.reading if train is self.train else self.reading.applied(train)

    def tidy(self, value: Floats) -> Floats:
        """A value with no share below zero by mere rounding, which would have no root or log."""
        return np.where((value < 0) & (value > -1e-8 * self.reading.train), 0, value)


@dataclass(frozen=True, eq=False)
class Declarations:
    """What a user declared, and where each statistic in it stands among the program's."""

    declared: Declared
    spans: tuple[tuple[Statistic, slice], ...]

    @property
    def weights(self) -> list[Weights]:
        """The variables for single rows that appear."""
        return [leaf for leaf in self.declared.leaves if isinstance(leaf, Weights)]

    def known(self, statistics: Floats, weights: Floats | None, total: float) -> dict[int, Any]:
        """The values that some weights give to our variables."""
        values = {variable.id: variable.tidy(statistics[span]) for variable, span in self.spans}
        if weights is not None:
            values |= {variable.id: weights / variable.unit(total) for variable in self.weights}
        return values

    def row_misses(self, values: Values, total: float) -> dict[str, float]:
        """The misses of constraints on small weights, which would vanish if measured against 1."""
        misses = {}
        for name, constraint in self.declared.constraints.items():
            plain = any(isinstance(v, Weights) and not v.relative for v in constraint.variables())
            if plain and (floor := total / constraint.size) < 1:
                miss, size = measure(constraint, values)
                misses[name] = float(np.max(miss / np.maximum(size, floor)))
        return misses
