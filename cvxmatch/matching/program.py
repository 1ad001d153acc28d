"""A matching problem as plain arrays: all that the solvers know of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Flags, Floats
from .distances import Distance
from .rows import Rows

# The multiplier of a level whose rows must all have weight zero. It acts as −∞ but is safe to
# multiply by zero, so neither the passes nor the certificate need a special case.
SHUT = -1e30


@dataclass(frozen=True)
class Program:
    """With ratios r, masses p and statistics m = F (p r):

        minimise    Σ p φ(r) + Σ_soft (precision / 2) (m − target)²
        subject to  |m − target| ≤ band  for hard statistics,  lower ≤ r ≤ upper.

    Attributes:
        precision: Infinite for a hard statistic, and zero for one that is left free.
        is_share: Whether each statistic is a sum of masses, not a mean.
    """

    rows: Rows
    target: Floats
    precision: Floats
    band: Floats
    is_share: Flags
    distance: Distance
    bounds: tuple[float, float]

    @cached_property
    def lower(self) -> float:
        """The lowest ratio that the bounds and the distance allow."""
        return max(self.bounds[0], self.distance.domain[0])

    @cached_property
    def upper(self) -> float:
        """The highest."""
        return min(self.bounds[1], self.distance.domain[1])

    @cached_property
    def hard(self) -> Flags:
        """The statistics that are constrained, exactly or to a band."""
        return np.isinf(self.precision)

    @cached_property
    def stiffness(self) -> Floats:
        """The precision of soft statistics; zero for the rest."""
        return np.where(self.hard, 0.0, self.precision)

    @cached_property
    def softness(self) -> Floats:
        """One over the precision of soft statistics; zero for the rest."""
        return 1 / np.where(self.precision > 0, self.precision, np.inf)

    @cached_property
    def scale(self) -> Floats:
        """What a miss is measured against: a level's own share, or a standard deviation."""
        share = np.maximum(self.target, self.rows.base_sums)
        return np.where(self.is_share & (share > 0), share, 1.0)

    @cached_property
    def shut(self) -> Flags:
        """The levels whose target of zero can be met only by giving each row weight zero."""
        empty: Flags = self.is_share & self.hard & (self.target + self.band == 0)
        return empty if self.lower == 0 else np.zeros_like(empty)

    @cached_property
    def movable(self) -> Flags:
        """The statistics whose multipliers a solver looks for."""
        return (self.precision > 0) & ~self.shut & (self.rows.base_squares + self.softness > 0)

    def start(self, multipliers: Floats | None = None) -> Floats:
        """Multipliers to start from: those given, where they apply, and otherwise zero."""
        if multipliers is None:
            return self.shut * SHUT
        return np.where(self.movable & (multipliers > SHUT / 2), multipliers, self.shut * SHUT)

    def miss(self, statistics: Floats) -> Floats:
        """How far each hard statistic lies outside its band."""
        return np.maximum(abs(statistics - self.target) - self.band, 0) * self.hard

    def penalty(self, statistics: Floats) -> float:
        """The soft terms' part of the objective."""
        return float(self.stiffness @ np.square(statistics - self.target)) / 2

    def conjugate(self, multipliers: Floats) -> float:
        """What bands and soft terms take off the dual function."""
        return float(self.band @ abs(multipliers) + (self.softness * multipliers) @ multipliers / 2)
