"""The dependable fast path: an interior-point method with one dense factorisation a step."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.control import Control
from ...core.interior import add_gram, cholesky_solver, interior_step
from ...core.methods import SolverResult
from ..program import Program
from .iterates import best_of
from .screening import cheapest, first_guess

# Multiples of a doubtful reduced cost: below the first a kernel joins, above the second it leaves.
_JOIN, _LEAVE = 0.6, 3.0


class _Epigraph:
    """The variables α and excess ξ, with the slacks α, ξ + ε − Bα, ξ + ε + Bα and ξ."""

    def __init__(self, program: Program, among: Integers) -> None:
        cost, loss = program.cost, program.loss
        self.kernel = program.kernel[among].take(among, axis=1)
        self.misses = program.misses.take(among, axis=1)
        if program.folds:
            self.kernel += cost * (self.misses.T @ self.misses)
            self.misses = self.misses[:0]
        self.linear: float = 0 if loss.squared else cost
        self.curve: float = 2 * cost if loss.squared else 0
        self.n, m = len(among), len(self.misses)
        self.offsets: Floats = np.repeat([0, loss.epsilon, 0], [self.n, 2 * m, m])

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
            pull = right[:n] - (coupling * right[n:]) @ self.misses
            # Taking out the total's multiplier before the solve spares a cancellation after it.
            alpha = inverse(pull - level @ pull / level.sum())
            alpha -= level * (alpha.sum() / level.sum())
            return np.concatenate([alpha, right[n:] / own - coupling * (self.misses @ alpha)])

        return solve


def run(program: Program, control: Control) -> Iterator[SolverResult]:
    """The best of the steps of `interior`."""
    yield best_of(program, interior(program), control)


def interior(program: Program) -> Iterator[tuple[Floats, Floats]]:
    """Yield α and the functions' multipliers at each step: on some kernels first, then on all."""
    n = len(program.kernel)
    if not program.folds and len(guess := first_guess(program.kernel)) < n:
        yield from itertools.islice(_steps(program, guess), 50)
    yield from _steps(program, np.arange(n))


def _steps(program: Program, among: Integers) -> Iterator[tuple[Floats, Floats]]:
    """Unless it begins with all the kernels, they join and leave as their reduced costs ask."""
    lifted, total = _Epigraph(program, among), len(program.kernel)
    n, m = lifted.n, len(lifted.misses)
    distances = abs(lifted.misses.mean(axis=1))
    excess = distances + (distances.mean() if m else 0) + 1e-6
    x: Floats = np.concatenate([np.full(n, 1 / n), excess])
    slacks: Floats = lifted.apply(x) + lifted.offsets
    screening = n < total
    value = max(program.objective(_on_all_kernels(x[:n], among, total)), 1e-3)
    # The duals of each ξ must come to sum to the cost, and growing to that takes many steps.
    duals: Floats = max(value / len(slacks), lifted.linear * distances.sum() / (6 * m + 1)) / slacks
    stiffest = 1e6 * max(1, 10 * lifted.linear)
    while stepped := interior_step(lifted, x, slacks, duals, stiffest):
        x, slacks, duals = stepped
        alpha = _on_all_kernels(slacks[:n], among, total)
        over, under, _ = duals[n:].reshape(3, -1)
        multipliers = over - under if m else 2 * program.cost * (program.misses @ alpha)
        yield alpha, multipliers
        if not screening:
            continue
        slopes = 2 * (program.kernel @ alpha) + multipliers @ program.misses
        reduced = slopes - alpha[among] @ (slopes[among] - duals[:n])
        # On the central path, weight × reduced cost is the mean product. A kernel is in doubt
        # while neither factor is small against its usual size.
        product = slacks @ duals / len(slacks)
        doubtful = np.sqrt(product * max(n, total / 4) * abs(alpha @ slopes))
        stay = (reduced[among] < _LEAVE * doubtful) | (duals[:n] < _LEAVE * doubtful)
        wanted = np.flatnonzero((alpha == 0) & (reduced < _JOIN * doubtful))
        join = cheapest(wanted, reduced, n // 4 + 1)
        if stay.any() and (len(join) or stay.mean() < 0.9):
            prices = np.maximum(abs(reduced[join]), doubtful)
            weights = np.concatenate([slacks[:n][stay], product / prices])
            weights /= weights.sum()
            x, slacks = np.concatenate([weights, x[n:]]), np.concatenate([weights, slacks[n:]])
            duals = np.concatenate([duals[:n][stay], prices, duals[n:]])
            among = np.concatenate([among[stay], join])
            lifted, n = _Epigraph(program, among), len(among)


def _on_all_kernels(weights: Floats, among: Integers, total: int) -> Floats:
    return np.asarray(np.bincount(among, weights / weights.sum(), total), dtype=float)
