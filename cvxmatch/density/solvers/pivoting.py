"""For the squared loss: guess which α are positive, solve for those, and correct the guess.

The objective folds into αᵀQα with Q = K + cost · BᵀB. Its minimum on the simplex is v / Σ v, where
v ≥ 0 and Q v ≥ 1 with one of the two tight in each place. Block principal pivoting finds that in a
few steps when K is well conditioned, as it is in many dimensions, and gives up at once when not.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.interior import add_gram, cholesky_solver
from ...core.methods import SolverResult
from ..program import Program
from .iterates import best_of
from .screening import cheapest, first_guess


def run(program: Program, control: Control, start: Floats | None = None) -> Iterator[SolverResult]:
    """The best of the steps of `pivoting`. The kernels that a start uses are the first guess."""
    yield best_of(program, pivoting(program, start), control)


def pivoting(program: Program, start: Floats | None = None) -> Iterator[tuple[Floats, Floats]]:
    """Yield α and the functions' multipliers at each step."""
    kernel, misses, cost = program.kernel, program.misses, program.cost
    n = len(kernel)
    if start is None:
        positive = np.isin(np.arange(n), first_guess(kernel))
    else:
        positive = program.merge(start) > 1e-9 * start.max()
    fewest, chances = n + 1, 3
    while chances:
        among = np.flatnonzero(positive)
        rows, root = kernel[among], misses.take(among, axis=1)
        try:
            solve = cholesky_solver(add_gram(rows.take(among, axis=1), cost**0.5 * root))
        except np.linalg.LinAlgError:
            return
        v = np.zeros(n)
        v[among] = solve(np.ones(len(among)))
        reduced = v[among] @ rows + cost * (root @ v[among]) @ misses - 1
        wanted = np.flatnonzero(~positive & (reduced < -1e-10))
        alpha = v.clip(0) / v.clip(0).sum()
        yield alpha, 2 * cost * (root @ alpha[among])
        if not (count := len(wanted) + int(np.count_nonzero(v < 0))):
            return
        fewest, chances = (count, 3) if count < fewest else (fewest, chances - 1)
        positive &= v >= 0
        positive[cheapest(wanted, reduced, max(len(among) // 2, 100))] = True
