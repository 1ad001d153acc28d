"""The dependable fast path: an interior-point method with one dense factorisation a step."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.interior import add_gram, cholesky_solver, interior_points
from ..program import Program


class _Lifted:
    """The variables α and excess ξ, with the slacks α, ξ + ε − Bα, ξ + ε + Bα and ξ."""

    def __init__(self, kernel: Floats, misses: Floats, linear: float, curve: float) -> None:
        self.kernel, self.misses, self.linear, self.curve = kernel, misses, linear, curve
        self.n = len(kernel)

    def gradient(self, x: Floats) -> Floats:
        alpha, excess = x[: self.n], x[self.n :]
        return np.concatenate([2 * (self.kernel @ alpha), self.linear + self.curve * excess])

    def apply(self, x: Floats) -> Floats:
        alpha, excess = x[: self.n], x[self.n :]
        misses = self.misses @ alpha
        return np.concatenate([alpha, excess - misses, excess + misses, excess])

    def transpose(self, z: Floats) -> Floats:
        over, under, floor = z[self.n :].reshape(3, -1)
        return np.concatenate([z[: self.n] + (under - over) @ self.misses, over + under + floor])

    def factor(self, ratios: Floats) -> Callable[[Floats], Floats]:
        """Eliminate ξ, whose block is diagonal, and keep Σ α fixed by one more solve."""
        n, (over, under, floor) = self.n, ratios[self.n :].reshape(3, -1)
        own = over + under + floor + self.curve
        stiffness = (4 * over * under + (over + under) * (floor + self.curve)) / own
        matrix = add_gram(2 * self.kernel, self.misses * np.sqrt(stiffness)[:, None])
        matrix.flat[:: n + 1] += ratios[:n] + 1e-13
        inverse = cholesky_solver(matrix)
        level, coupling = inverse(np.ones(n)), (under - over) / own

        def solve(right: Floats) -> Floats:
            alpha = inverse(right[:n] - (coupling * right[n:]) @ self.misses)
            alpha -= level * (alpha.sum() / level.sum())
            return np.concatenate([alpha, right[n:] / own - coupling * (self.misses @ alpha)])

        return solve


def interior(program: Program) -> Iterator[tuple[Floats, Floats]]:
    """Yield α and the functions' multipliers at each step."""
    kernel, misses, cost, loss = program.kernel, program.misses, program.cost, program.loss
    folded = not cost or (loss.squared and not loss.epsilon)
    if folded:
        lifted = _Lifted(kernel + cost * (misses.T @ misses), misses[:0], 0, 0)
    else:
        lifted = _Lifted(kernel, misses, *((0, 2 * cost) if loss.squared else (cost, 0)))
    n, m = lifted.n, len(lifted.misses)
    alpha = np.full(n, 1 / n)
    distances = abs(lifted.misses @ alpha)
    x = np.concatenate([alpha, distances + (distances.mean() if m else 0) + 1e-6])
    slacks = lifted.apply(x) + np.repeat([0, loss.epsilon, 0], [n, 2 * m, m])
    duals = max(program.objective(alpha), 1e-3) / len(slacks) / slacks
    for point, z in interior_points(lifted, x, slacks, duals):
        alpha = point[:n] / point[:n].sum()
        yield alpha, 2 * cost * (misses @ alpha) if folded else z[n : n + m] - z[n + m : n + 2 * m]
