"""Between the weights that users see and the ratios that solvers do."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.blocks import greater
from ..core.errors import InputError, listing
from ..tables.table import Table


@dataclass(frozen=True)
class Normalisation:
    """Between weights and ratios. A ratio is a weight ÷ its base weight rescaled to the total.

    Attributes:
        total: What the weights sum to, or what the base weights do when the total is free.
        mean: The total ÷ the rows, which is each row's base weight if none were given.
        stretch: The total ÷ the sum of the given base weights; 1 if none were given.
        bounds: The user's bounds, on weight ÷ base weight as given; the widest, if they differ.
        row_bounds: For each end that differs by row, its column's name or its values.
    """

    total: float
    mean: float
    stretch: float
    bounds: tuple[float, float]
    row_bounds: tuple[Any, Any] = (None, None)

    @classmethod
    def of(cls, train: Table, total: float, bounds: Any) -> Normalisation:
        """From the user's options."""
        try:
            lower, upper = (None, None) if bounds is None else bounds
            ends = [
                free if end is None else end if isinstance(end, str) or np.ndim(end) else float(end)
                for end, free in ((lower, -math.inf), (upper, math.inf))
            ]
        except TypeError, ValueError:
            raise InputError(f"bounds must be (lower, upper) or None, not {bounds!r}.") from None
        by_row = [None if isinstance(end, float) else end for end in ends]
        lower, upper = ends if all(end is None for end in by_row) else _widest(train, ends)
        if not (lower <= upper and lower < math.inf and upper > 0):
            raise InputError(f"bounds must have lower ≤ upper, and upper above 0, not {bounds!r}.")
        stretch = total / train.mass if train.is_weighted else 1.0
        return cls(total, total / len(train), stretch, (lower, upper), (by_row[0], by_row[1]))

    @property
    def ratio_bounds(self) -> tuple[float, float]:
        """The bounds on ratios."""
        return self.bounds[0] / self.stretch, self.bounds[1] / self.stretch

    @property
    def common_bounds(self) -> tuple[float, float]:
        """The user's bounds, less any that differ by row."""
        (lower, upper), (low, high) = self.bounds, self.row_bounds
        return lower if low is None else -math.inf, upper if high is None else math.inf

    def weights(self, ratios: Floats, table: Table) -> Floats:
        """A weight for each row, from a ratio for each of positive base weight."""
        if self.stretch != 1:  # Rounding must not take a weight past its bound.
            ratios = (ratios * self.stretch).clip(*self.common_bounds)
        for side, limit in enumerate((np.maximum, np.minimum)):
            if self.row_bounds[side] is not None:
                ratios = limit(ratios, self.row_bound(side, table))
        if table.weights is not None:
            return table.spread(ratios * table.weights)
        return ratios if self.mean == 1 else ratios * self.mean

    def ratios(self, weights: Floats, table: Table) -> Floats:
        """The inverse of `weights`."""
        base = self.mean if table.weights is None else self.stretch * table.weights
        return table.keep(weights) / base

    def row_bound(self, side: int, table: Table) -> Floats:
        """The lower (0) or upper (1) bound of each row of positive base weight."""
        return _row_bound(table, self.row_bounds[side])

    @property
    def columns(self) -> list[str]:
        """The columns that hold bounds."""
        return [bound for bound in self.row_bounds if isinstance(bound, str)]


def _row_bound(table: Table, given: Any) -> Floats:
    values = table.values(given, "bounds")
    if np.isnan(values).any():
        rows = np.flatnonzero(table.spread(1.0 * np.isnan(values)))
        raise InputError(f"bounds are missing in rows {listing(rows)} (counting from 0).")
    return values


def _widest(train: Table, ends: list[Any]) -> tuple[float, float]:
    """The least lower bound and the greatest upper one, if no row's lower is above its upper."""

    def of(part: Table) -> Floats:
        lower, upper = (one if isinstance(one, float) else _row_bound(part, one) for one in ends)
        if np.any(crossed := np.greater(lower, upper)):
            rows = np.flatnonzero(part.spread(np.asarray(crossed, float)))
            raise InputError(f"The lower bound is above the upper in rows {listing(rows)}.")
        return np.array([-np.min(lower), np.max(upper)])

    if any(not isinstance(one, float | str) for one in ends):
        depth, height = of(train)
    else:
        depth, height = train.parts([e for e in ends if isinstance(e, str)]).reduce(of, greater)
    return -float(depth), float(height)
