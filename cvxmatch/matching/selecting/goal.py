"""What a choice of k rows is to minimise, and a value that no choice can beat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Flags, Floats, Integers
from ..design.blocks import Block
from ..program import Program

# A hard term counts so many times as much as the strongest soft one.
_HARD = 1000


@dataclass(frozen=True)
class Goal:
    """mismatch = Σ importance · (m − target)², where m is the plain mean of F over the k rows.

    Attributes:
        rows: The rows to choose from, each with the mass 1 / k.
        is_strict: The levels of hard terms, which should each be within one row of the target.
    """

    k: int
    rows: Block
    target: Floats
    importance: Floats
    is_share: Flags
    is_strict: Flags

    @classmethod
    def of(cls, program: Program, strengths: list[float], k: int) -> Goal:
        """Terms count as they do in the soft objective, and the most important has strength 1."""
        design, importance = program.design, np.zeros(program.design.size)
        hard = _HARD * max([s for s in strengths if 0 < s < np.inf], default=1)
        for span in design.spans:
            levels = np.count_nonzero(design.base_sums[span]) if program.is_share[span.start] else 1
            is_hard, precision = program.hard[span], program.precision[span]
            of_term = np.where(is_hard, hard * levels, precision)
            importance[span] = of_term
        importance /= max([min(s, hard) for s in strengths], default=1) or 1
        rows = design.rows.like(design.rows.parts, design.rows.n, None, 1 / k)
        is_strict = program.hard & program.is_share & (importance > 0)
        return cls(k, rows, program.target, importance, program.is_share, is_strict)

    def statistics(self, chosen: Integers) -> Floats:
        """m."""
        return self.rows.subset(chosen).sums()

    def mismatch(self, statistics: Floats) -> float:
        """What is minimised."""
        return float(self.importance @ np.square(statistics - self.target))

    def is_within_a_row(self, statistics: Floats) -> bool:
        """Whether every level of a hard term is."""
        return bool((self.k * abs(statistics - self.target)[self.is_strict] <= 1 + 1e-9).all())

    def bound(self, relaxed: Floats) -> float:
        """The greater of two bounds, one of which is from any statistics near the best."""
        return max(self._bound_by_rounding(), self._bound_by_duality(relaxed))

    def _bound_by_rounding(self) -> float:
        """Each term's counts are whole numbers that sum to k, and none exceeds its level's rows."""
        bound, available = 0.0, np.rint(self.k * self.rows.base_sums)
        for span in (span for span in self.rows.spans if self.is_share[span.start]):
            wanted = self.k * self.target[span]
            counts = np.minimum(np.floor(wanted), available[span])
            # The cost is convex, so each row that is left goes where it adds least.
            while left := int(self.k - counts.sum()):
                added = np.where(counts < available[span], counts - wanted, np.inf)
                best = np.argsort(added)[:left]
                costs = added.take(best)
                is_cheap = costs <= costs[0] + 1
                cheapest = best[is_cheap]
                counts[cheapest] += 1
            squares = np.square(counts - wanted)
            bound += float(self.importance[span] @ squares) / self.k**2
        return bound

    def _bound_by_duality(self, relaxed: Floats) -> float:
        """For any d, mismatch ≥ (Σ importance · d · (m − target))² / Σ importance · d²."""
        slopes = self.importance * (relaxed - self.target)
        least = np.partition(self.rows.scores(slopes), self.k - 1)[: self.k].mean()
        excess = float(least - slopes @ self.target) - 1e-13 * float(abs(slopes).sum())
        return excess**2 / self.mismatch(relaxed) if excess > 0 else 0.0
