"""The rule that multipliers give for weighting any row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..tables.readings import columns_of
from ..tables.table import Table
from .cells import rows_of
from .rows import Rows

if TYPE_CHECKING:
    from .problem import Matching


class Weigher:
    """It holds none of the training rows, so it can travel to where other rows are."""

    def __init__(self, problem: Matching, multipliers: Floats) -> None:
        program, weighting = problem._program, problem._weighting
        self._readings = [reading.without_rows() for reading in problem._layout.readings]
        self._unseen = program.is_share & (program.rows.base_sums == 0)
        self.link, self.multipliers, self.columns = (
            program.link,
            multipliers,
            columns_of(self._readings),
        )
        self._mean, self._stretch, self._bounds = (
            weighting.mean,
            weighting.stretch,
            weighting.bounds,
        )

    def weigh(self, table: Table) -> Any:
        """A weight for each row: an array, or a lazy series for a Dask table."""
        return table.each_row(self.weights, self.columns)

    def spread(self, weights: Floats) -> Spread:
        """How some of the weights are spread."""
        return Spread.of(weights, self._mean)

    def rows(self, table: Table, unit: float | None = None) -> Rows:
        """The statistics of a table in memory."""
        return rows_of([reading.encode(table) for reading in self._readings], table, unit)

    def base(self, table: Table) -> Floats | float:
        """The weights at which a table's kept rows would have the ratio 1."""
        return self._mean if table.weights is None else table.weights * self._stretch

    def weights(self, table: Table) -> Floats:
        """A weight for each row of a table in memory."""
        rows = self.rows(table)
        if self._unseen.any() and (unseen := self._unseen & (rows.base_sums > 0)).any():
            levels = [
                (reading, k) for reading in self._readings for k in range(len(reading.levels))
            ]
            reading, index = levels[int(unseen.argmax()) - 1]
            raise InputError(
                f"No training row has {reading.label(index)}, so new rows there have no weight."
            )
        multiples = (self.link.ratios(rows.scores(self.multipliers)) * self._stretch).clip(
            *self._bounds
        )
        return table.spread(multiples * (self._mean if table.weights is None else table.weights))


@dataclass(frozen=True)
class Spread:
    """How some weights are spread, in a form that adds up across partitions."""

    least: float
    most: float
    positive: int
    negative: int
    total: float
    squares: float

    @classmethod
    def of(cls, weights: Floats, unit: float) -> Spread:
        """The sums are in the given unit, so that they cannot overflow."""
        scaled = weights / unit
        return cls(
            least=float(weights.min()),
            most=float(weights.max()),
            positive=int(np.count_nonzero(weights > 0)),
            negative=int(np.count_nonzero(weights < 0)),
            total=float(scaled.sum()),
            squares=float(scaled @ scaled),
        )

    def __add__(self, other: Spread) -> Spread:
        return Spread(
            min(self.least, other.least),
            max(self.most, other.most),
            self.positive + other.positive,
            self.negative + other.negative,
            self.total + other.total,
            self.squares + other.squares,
        )
