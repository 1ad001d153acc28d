"""Choosing n distinct points to label: greedily, and then with a round of exchanges."""

from __future__ import annotations

import itertools
import textwrap
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers
from .misfit import Misfit

# On real labels, designs that trust the linear model chase extreme points and lose to chance.
SAFE_MISFIT = 0.7
# Each choice is the best of so many points, from a random pool that has a few for each label.
_BATCH = 1000
_POOL_FOR_EACH = 10
_RANDOM_CHOICES = 50


@dataclass(frozen=True, repr=False, eq=False)
class DualSelection:
    """The answer of `DualDistribution.select`. It comes from a search, and is not proved best.

    Args:
        rows: The chosen points' positions, ascending.
        error: Their expected test error, leaving out what no linear model can avoid.
        random_error: The same for as many distinct points, drawn from the test distribution.
        misfit: The misfit under which both are worked out.
        assumption: That, in words.
    """

    rows: Integers
    error: float
    random_error: float
    misfit: float
    assumption: str

    def __repr__(self) -> str:
        return (
            f"Chose {len(self.rows):,} rows to label, by a search that proves nothing\n"
            f"Expected error {self.error:.4g}; for a random choice, {self.random_error:.4g} "
            f"({self.error / self.random_error - 1:+.0%})\n{textwrap.fill(self.assumption, 80)}"
        )


def select(model: Misfit, test: Floats, n: int, rng: np.random.Generator) -> DualSelection:
    """The n points that the search finds best."""
    pool = _distinct((test + 1 / len(test)) / 2, max(_BATCH, _POOL_FOR_EACH * n), rng)
    candidates, sums = model.candidates(pool), model.empty
    is_taken, chosen = np.zeros(len(pool), bool), list[int]()
    count = -(-len(pool) // _BATCH)
    batches = itertools.cycle([np.arange(start, len(pool), count) for start in range(count)])
    for step in range(2 * n):
        rivals = next(batches)
        if step >= n:  # Each in turn is given up, and competes for its place again.
            old = chosen.pop(0)
            sums, is_taken[old] = sums.plus(candidates.take(slice(old, old + 1)), -1.0), False
            rivals = np.append(rivals, old)
        while is_taken[rivals].all():
            rivals = next(batches)
        rivals = rivals[~is_taken[rivals]]
        best = int(rivals[model.changes(sums, candidates.take(rivals)).argmin()])
        sums, is_taken[best] = sums.plus(candidates.take(slice(best, best + 1))), True
        chosen.append(best)

    def error(points: Integers) -> float:
        return model.error(model.empty.plus(model.candidates(points)))

    rows = np.sort(pool[chosen])
    by_chance = np.mean([error(_distinct(test, n, rng)) for _ in range(_RANDOM_CHOICES)])
    return DualSelection(rows, error(rows), float(by_chance), model.share, model.assumption)


def _distinct(chances: Floats, count: int, rng: np.random.Generator) -> Integers:
    """So many points, drawn without replacement; or all, if there are no more."""
    waits = rng.exponential(size=len(chances)) / np.maximum(chances, 1e-200)
    return np.argpartition(waits, min(count, len(chances)) - 1)[:count]
