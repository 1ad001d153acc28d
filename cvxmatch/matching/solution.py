"""Certified weights, and what there is to know about them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from ..core.certificate import Certificate
from ..core.history import History
from .summary import summarise

if TYPE_CHECKING:
    import pandas as pd

    from .problem import Matching


@dataclass(frozen=True, repr=False, eq=False)
class MatchingSolution:
    """The answer to a `Matching`. It prints as a short summary.

    Attributes:
        problem: What was solved.
        weights: One for each training row, in the rows' order.
        method: The method that found them.
        solver: The conic solver that it used, if any.
        certificate: The proof that they are feasible and optimal.
    """

    problem: Matching
    weights: Floats
    method: str
    solver: str | None
    certificate: Certificate
    _statistics: Floats
    _multipliers: Floats
    _history: History

    @property
    def objective(self) -> float:
        """The mean distance from the base weights, plus any penalties."""
        return self.certificate.objective

    @cached_property
    def ess(self) -> float:
        """The effective sample size, (Σ w)² / Σ w²."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    @property
    def history(self) -> pd.DataFrame:
        """The iteration, objective, lower bound, violation and seconds at each step."""
        return self._history.table()

    def balance(self) -> pd.DataFrame:
        """Each level's share, or each mean, in the training table, the target and the result."""
        import pandas as pd

        records = [
            (reading.name, str(level) if isinstance(level, str) else level, *values)
            for reading, weighted in self.problem._layout.split(self._statistics)
            if reading.target is not None
            for level, *values in zip(
                reading.levels,
                *(reading.in_units(m) for m in (reading.train, reading.target, weighted)),
                strict=True,
            )
        ]
        table = pd.DataFrame(records, columns=["term", "level", *_FIGURES], dtype=object)
        return table.astype({"term": str} | dict.fromkeys(_FIGURES, np.float64))

    def __repr__(self) -> str:
        return summarise(self)


_FIGURES = ("train", "target", "weighted")
