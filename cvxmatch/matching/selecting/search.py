"""Relax the choice of k rows to chances, draw by those, and improve the draw."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.control import Control
from ...core.errors import InputError, listing
from ..distances import Entropy
from ..program import Program
from ..solvers.dual_function import DualPoint
from ..solvers.newton import newton
from .goal import Goal
from .swaps import swapped

# The integer program also seeks the very best choice among so few rows.
_FEW_ROWS = 60


def check_selectable(program: Program, k: int, declared: list[str]) -> None:
    """Refuse what equal weights on k rows cannot honour."""
    n, normalisation = program.design.rows.n, program.normalisation
    if program.design.units is not None:
        raise InputError("select cannot respect same_within. Choose from a table of the units.")
    if k > n:
        raise InputError(f"There are only {n:,} rows of positive weight to choose {k:,} from.")
    if declared:
        raise InputError(
            f"select cannot respect {listing(map(repr, declared))}. It takes terms alone, so state "
            "the problem without its declarations."
        )
    (lower, upper), ratio = normalisation.ratio_bounds, 1 / (k * program.design.rows.masses.min())
    by_row = any(end is not None for end in normalisation.row_bounds)
    if by_row or (lower > 0 and k < n) or upper < ratio * (1 - 1e-12):
        raise InputError(
            f"select cannot respect the bounds: it gives most rows no weight, and others up to "
            f"{ratio * normalisation.stretch:.3g} times their base weight. Leave the bounds out."
        )


def search(program: Program, goal: Goal, rng: np.random.Generator) -> tuple[Integers, float]:
    """The chosen rows among those of positive base weight, and a bound on any choice's mismatch."""
    chances, relaxed = _chances(program, goal)
    bound = goal.bound(relaxed)
    chosen = swapped(goal, _drawn(chances, goal.k, rng), chances, bound, rng)
    statistics = goal.statistics(chosen)
    is_within, mismatch = goal.is_within_a_row(statistics), goal.mismatch(statistics)
    is_small = goal.rows.n <= _FEW_ROWS and bool((goal.is_strict == (goal.importance > 0)).all())
    if goal.is_strict.any() and (not is_within or (is_small and mismatch > bound * (1 + 1e-9))):
        from .integers import within_a_row

        if (found := within_a_row(goal, chosen, rng, nearest=is_small)) is not None:
            found = swapped(goal, found, chances, bound, rng)
            if not is_within or goal.mismatch(goal.statistics(found)) < mismatch:
                chosen = found
    return np.sort(chosen), bound


def _chances(program: Program, goal: Goal) -> tuple[Floats, Floats]:
    """Each row's chance of being chosen, by the same problem under entropy; and their statistics.

    Every term is soft, so that there is an answer, but misses by far less than a row if it can.
    """
    rows = program.design.rows
    precision = 100 * goal.k * goal.importance
    precision[0] = np.inf
    bounds = 0.0, max(1 / (goal.k * rows.masses.min()), 1 + 1e-6)
    normalisation = replace(program.normalisation, stretch=1.0, bounds=bounds)
    relaxed = replace(
        program,
        precision=precision,
        band=0 * program.band,
        distance=Entropy(),
        normalisation=normalisation,
    )
    results = newton(relaxed, Control(tol=1e-2, max_iter=30))
    multipliers = next(one.multipliers for one in results if not one.infeasible)
    assert multipliers is not None
    chances = goal.k * rows.masses * relaxed.link.ratios(rows.scores(multipliers))
    return chances.clip(1e-300, 1), DualPoint(relaxed, multipliers).statistics


def _drawn(chances: Floats, k: int, rng: np.random.Generator) -> Integers:
    """k distinct rows, each with about its chance (Rosén's Pareto sampling)."""
    draws = rng.random(len(chances))
    ranks = np.log(draws / (1 - draws) * (1 + 1e-9 - chances)) - np.log(chances)
    return np.argpartition(ranks, k - 1)[:k]
