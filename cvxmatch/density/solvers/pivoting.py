"""For the squared loss: guess which α are positive, solve for those, and correct the guess.

The objective folds into αᵀQα with Q = K + cost · BᵀB. Its minimum on the simplex is v / Σ v, where
v ≥ 0 and Q v ≥ 1 with one of the two tight in each place. Block principal pivoting finds that in a
few steps when K is well conditioned, as it is in many dimensions, and gives up at once when not.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.interior import add_gram, cholesky_solver
from ..program import Program


def pivoting(program: Program, start: Floats | None = None) -> Iterator[tuple[Floats, Floats]]:
    """Yield α and the functions' multipliers at each step."""
    kernel, misses, cost = program.kernel, program.misses, program.cost
    folded = add_gram(kernel.copy(), np.sqrt(cost) * misses)
    positive = np.ones(len(kernel), bool) if start is None else start > 1e-9
    fewest, chances = len(kernel), 3
    while chances:
        among = np.flatnonzero(positive)
        try:
            solve = cholesky_solver(folded.take(among, axis=0).take(among, axis=1))
        except np.linalg.LinAlgError:
            return
        v = np.zeros(len(kernel))
        v[among] = solve(np.ones(len(among)))
        wrong = np.where(positive, v < 0, kernel @ v + cost * (misses @ v) @ misses < 1 - 1e-10)
        alpha = v.clip(0) / v.clip(0).sum()
        yield alpha, 2 * cost * (misses @ alpha)
        count = np.count_nonzero(wrong)
        fewest, chances = (
            min(fewest, count),
            3 if 0 < count < fewest else (chances - 1) * (count > 0),
        )
        positive ^= wrong
