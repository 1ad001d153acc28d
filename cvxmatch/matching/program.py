"""A matching problem as plain arrays: all that the solvers know of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Flags, Floats
from .distances import Distance, Written
from .responses import SHUT, Link
from .rows import Rows

if TYPE_CHECKING:
    from .variables import Declarations


@dataclass
class Program:
    """With ratios r, masses p and statistics m = F (p r):

        minimise    Σ p φ(r) + Σ_soft (precision / 2) (m − target)²
        subject to  |m − target| ≤ band  for hard statistics,  lower ≤ r ≤ upper.

    Attributes:
        precision: Infinite for a hard statistic, and zero for one that is left free.
        is_share: Whether each statistic is a sum of masses, not a mean.
        declarations: The user's own constraints and penalties, which join the above.
        lower, upper: The ratios that both the bounds and the distance allow.
        softness: One over the precision of soft statistics; zero for the rest.
        scale: What a miss is measured against: a level's own share, or a standard deviation.
        shut: The levels whose target of zero can be met only by giving each row weight zero.
        movable: The statistics whose multipliers a solver looks for.
    """

    rows: Rows
    target: Floats
    precision: Floats
    band: Floats
    is_share: Flags
    distance: Distance
    bounds: tuple[float, float]
    declarations: Declarations | None = None

    def __post_init__(self) -> None:
        self.lower = max(self.bounds[0], self.distance.domain[0])
        self.upper = min(self.bounds[1], self.distance.domain[1])
        self.link = Link(self.distance, self.lower, self.upper)
        self.hard: Flags = np.isinf(self.precision)
        matched = self.precision > 0
        self.softness: Floats = 1 / np.where(matched, self.precision, np.inf)
        self.has_soft = bool(np.count_nonzero(self.softness))
        self.has_bands = bool(np.count_nonzero(self.band))
        share = np.maximum(self.target, self.rows.base_sums) * self.is_share
        self.scale: Floats = np.where(share, share, 1.0)
        self.shut: Flags = (self.target + self.band == 0) & (self.lower == 0)
        self.shut &= self.is_share & self.hard
        self.movable: Flags = matched & ~self.shut & (self.rows.base_squares + self.softness > 0)

    @property
    def on_single_rows(self) -> bool:
        """Whether the problem depends on more than the statistics and a closed-form distance."""
        declared = self.declarations is not None and self.declarations.weights
        return bool(declared) or isinstance(self.distance, Written)

    def terms_of(self, span: slice) -> tuple[float, float]:
        """A term's precision and band, which all its statistics share."""
        return float(self.precision[span.start]), float(self.band[span.start])

    def shut_rows(self) -> Flags:
        """The rows of levels that are shut."""
        return self.rows.scores(1.0 * self.shut) > 0

    def open_gram(self) -> Floats:
        """F diag(p) Fᵀ over the rows that may have weight."""
        if not self.shut.any():
            return self.rows.base_gram
        shut = 1.0 * self.shut
        return self.rows.blocks.reduce(lambda rows: rows.gram(1.0 * (rows.scores(shut) == 0)))

    def start(self, multipliers: Floats | None = None) -> Floats:
        """Multipliers to start from: those given, where they apply, and otherwise zero."""
        cold = np.where(self.shut, SHUT, 0.0)
        if multipliers is None:
            return cold
        return np.where(self.movable & (multipliers > SHUT / 2), multipliers, cold)

    def miss(self, statistics: Floats) -> Floats:
        """How far each hard statistic lies outside its band."""
        miss: Floats = abs(statistics - self.target) * self.hard
        return np.maximum(miss - self.band, 0) if self.has_bands else miss

    def penalty(self, statistics: Floats) -> float:
        """The soft terms' part of the objective."""
        if not self.has_soft:
            return 0.0
        stiffness = np.where(self.hard, 0.0, self.precision)
        return float(stiffness @ np.square(statistics - self.target)) / 2
