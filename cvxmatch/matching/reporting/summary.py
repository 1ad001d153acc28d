"""How weights are spread."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats


@dataclass(frozen=True)
class WeightSummary:
    """How some weights are spread, in a form that adds up across partitions.

    Attributes:
        squares: Σ w², in a unit that keeps it from overflowing.
    """

    least: float
    most: float
    positive: int
    negative: int
    total: float
    squares: float
    unit: float

    @classmethod
    def of(cls, weights: Floats, unit: float) -> WeightSummary:
        """Summarise one or more weights."""
        scaled = weights / unit
        return cls(
            least=float(weights.min()),
            most=float(weights.max()),
            positive=int(np.count_nonzero(weights > 0)),
            negative=int(np.count_nonzero(weights < 0)),
            total=float(weights.sum()),
            squares=float(scaled @ scaled),
            unit=unit,
        )

    def __add__(self, other: WeightSummary) -> WeightSummary:
        return WeightSummary(
            least=min(self.least, other.least),
            most=max(self.most, other.most),
            positive=self.positive + other.positive,
            negative=self.negative + other.negative,
            total=self.total + other.total,
            squares=self.squares + other.squares,
            unit=self.unit,
        )

    @property
    def ess(self) -> float:
        """The effective sample size, (Σ w)² / Σ w²."""
        return (self.total / self.unit) ** 2 / self.squares if self.squares else 0.0

    def extent(self, rows: int) -> str:
        """A sentence on the range of the weights of so many rows."""
        zeros = rows - self.positive - self.negative
        extent = (
            f"Weights run from {min(self.least, 0) if zeros else self.least:.3g} to {self.most:.3g}"
        )
        for some, kind in (zeros, "zero"), (self.negative, "negative"):
            if some:
                extent += f"; {some:,} {'row has' if some == 1 else 'rows have'} {kind} weight"
        return extent
