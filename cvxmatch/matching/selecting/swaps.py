"""Improving a choice of rows, by swapping one that is chosen for one that is not."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Floats, Integers
from ..design.blocks import Block
from .goal import Goal

# A round looks at every pair from so many chosen rows and so many others.
_CHOSEN, _OTHERS = 256, 2048
# The search ends after so many rounds that gain next to nothing, or so many in all.
_PATIENCE, _MOST_ROUNDS = 12, 150


def swapped(
    goal: Goal, chosen: Integers, chances: Floats, bound: float, rng: np.random.Generator
) -> Integers:
    """Swap while the mismatch falls. Once the hard levels are within a row, they stay so.

    Args:
        chances: Each row's relaxed chance of being chosen. Half of those tried are drawn by it.
        bound: A mismatch at which to stop.
    """
    chosen, n, idle, ladder = chosen.copy(), goal.rows.n, 0, np.cumsum(chances)
    statistics = goal.statistics(chosen)
    # Where few rows are chosen, a round can afford more of the others.
    width = min(_CHOSEN * _OTHERS // min(goal.k, _CHOSEN), 4 * _OTHERS)
    for _ in range(_MOST_ROUNDS):
        before = goal.mismatch(statistics)
        if before <= bound * (1 + 1e-9) or idle >= _PATIENCE:
            break
        places, others = rng.permutation(goal.k)[:_CHOSEN], np.arange(n)
        if n > width:
            likely = np.searchsorted(ladder, rng.random(width // 2) * ladder[-1])
            others = np.concatenate([likely, rng.integers(n, size=width // 2)])
        others = np.setdiff1d(others, chosen)
        if not len(others):
            break
        chosen[places], statistics = _round(goal, chosen[places], others, statistics)
        if len(places) < goal.k or n > width:
            idle = idle + 1 if goal.mismatch(statistics) >= 0.999 * before else 0
        elif goal.mismatch(statistics) >= before:  # Every swap has been tried.
            break
    return chosen


def _round(
    goal: Goal, ours: Integers, others: Integers, statistics: Floats
) -> tuple[Integers, Floats]:
    """Make the best swap between two sets while one helps, moving each row at most once."""
    leaving, joining = goal.rows.subset(ours), goal.rows.subset(others)
    distances, ours = _distances(goal, leaving, joining), ours.copy()
    for _ in range(len(ours)):
        slopes = 2 * goal.importance * (statistics - goal.target) / goal.k
        changes = distances + joining.scores(slopes)
        best = changes.argmin(axis=1)
        gains = leaving.scores(slopes) - changes[np.arange(len(ours)), best]
        i, was_within = int(gains.argmax()), goal.is_within_a_row(statistics)
        if not gains[i] > 1e-9 * goal.mismatch(statistics):
            break
        new = statistics + goal.statistics(others[best[[i]]]) - goal.statistics(ours[[i]])
        if was_within and not goal.is_within_a_row(new):
            distances[i, best[i]] = np.inf
            continue
        ours[i], statistics = others[best[i]], new
        distances[i] = distances[:, best[i]] = np.inf
    return ours, statistics


def _distances(goal: Goal, leaving: Block, joining: Block) -> Floats:
    """For each pair, the part of a swap's change that does not depend on the misses."""
    distances = np.zeros((leaving.n, joining.n))
    for ours, theirs, span in zip(leaving.parts, joining.parts, leaving.spans, strict=True):
        if ours.ndim == 1:
            distances += 2 * goal.importance[span.start] * (ours[:, None] != theirs)
        else:
            x, y = (np.asarray(part).T * np.sqrt(goal.importance[span]) for part in (ours, theirs))
            distances += np.vecdot(x, x)[:, None] + np.vecdot(y, y) - 2 * x @ y.T
    return distances / goal.k**2
