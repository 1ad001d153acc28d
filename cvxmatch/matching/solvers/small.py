"""The part of a problem that involves only its statistics, small enough for CVXPY at any size."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ...core import conic
from ...core.arrays import Floats
from ...core.blocks import greater
from ...core.declared import price
from ..distances import Quadratic
from ..feasibility import total_is_fixed
from ..passes import Pass
from ..program import Program
from ..rows import Rows


@dataclass(frozen=True)
class Step:
    """A solve of the small problem: z, and the prices of the targets and declared constraints."""

    attempt: conic.Attempt
    z: Floats = field(default_factory=lambda: np.zeros(0))
    prices: Floats = field(default_factory=lambda: np.zeros(0))
    declared_prices: dict[str, Floats] = field(default_factory=dict)


class SmallProblem:
    """g(m): the soft terms and declared penalties, where targets and declared constraints hold.

    Attributes:
        basis: B, whose columns span the statistics that weights can reach; B Bᵀ = F diag(p) Fᵀ.
        whitener: B⁺, which takes statistics to coordinates in that basis.
    """

    def __init__(self, program: Program, solver: str | None) -> None:
        assert program.declarations is not None
        self.program, self._solver = program, solver
        self.basis, self.whitener = _reachable(program)
        self._exact = program.hard & (program.band == 0)
        self._units = np.sqrt(program.scale[self._exact])
        fixed = self.basis[self._exact] / self._units[:, None]
        self._rank = np.count_nonzero(np.linalg.svd(fixed, compute_uv=False) > 1e-7)

        m = self._statistics = cp.Variable(program.rows.size, name="statistics")
        miss, soft, banded = m - program.target, program.softness > 0, program.band > 0
        self._bands = [
            sign * miss[banded] <= program.band[banded] for sign in (1, -1) if banded.any()
        ]
        self._declared = program.declarations.declared.labelled()
        self._constraints = [
            *self._bands,
            *(variable == m[span] for variable, span in program.declarations.spans),
            *self._declared,
            *_within_reach(program, m),
        ]
        self._penalty = program.declarations.declared.penalty
        if soft.any():
            root = np.sqrt(program.precision[soft] / 2)
            self._penalty += cp.sum_squares(cp.multiply(root, miss[soft]))

    def step(self, point: Pass, root: Floats, curved: bool = True) -> Step:
        """Minimise ½ ‖z‖² + μᵀ L z + g(m) with m = m₀ + L z, for a square root L of dm/dμ."""
        linear = np.where(self.program.shut, 0, point.multipliers) @ root
        return self._minimise(point.statistics, root, float(curved), linear, self._penalty)

    def lower_bound(self, point: Pass) -> float:
        """A bound on the optimum from any multipliers: the distance's tangent at m₀, plus g.

        The quadratic distance curves up at least as fast as it does without bounds. Adding that
        keeps the bound finite when the weights have no limits.
        """
        curved = isinstance(self.program.distance, Quadratic)
        return point.distance + self.step(point, self.basis, curved).attempt.bound

    def least(self, direction: Floats) -> float:
        """A lower bound on yᵀm where the constraints hold: infinite if they never do."""
        attempt = self._minimise(0 * direction, self.basis, 0, direction @ self.basis, 0).attempt
        return math.inf if attempt.outcome == "infeasible" else attempt.bound

    def _minimise(
        self, start: Floats, root: Floats, curve: float, linear: Floats, rest: Any
    ) -> Step:
        # Exact targets are met by linear algebra, z = z₀ + N y, which spares CVXPY a dense block.
        program, exact, rank = self.program, self._exact, self._rank
        left, values, right = np.linalg.svd(root[exact] / self._units[:, None])
        inverse = (right[:rank].T / values[:rank]) @ left[:, :rank].T / self._units
        z0, free = inverse @ (program.target - start)[exact], right[rank:].T
        met = start + root @ z0
        if (abs(met - program.target) > 1e-8 * program.scale)[exact].any():
            return Step(conic.Attempt("linear algebra", "infeasible"))
        free = free if free.size else np.zeros((len(z0), 1))
        y = cp.Variable(free.shape[1])
        link = self._statistics == met + sp.csr_array(root @ free * ~exact[:, None]) @ y
        objective = curve * (z0 @ z0) / 2 + linear @ z0 + (linear @ free) @ y + rest
        objective += cp.sum_squares(y) / 2 if curve else 0
        attempt = conic.settle(
            cp.Problem(cp.Minimize(objective), [link, *self._constraints]), self._solver
        )
        if not attempt.solved:
            return Step(attempt)
        z, pull, prices = z0 + free @ y.value, -link.dual_value, np.zeros(len(start))
        prices[exact] = (curve * z + linear + pull @ root) @ inverse
        if self._bands:
            prices[program.band > 0] = self._bands[1].dual_value - self._bands[0].dual_value
        declared = {c.label: dual for c in self._declared if (dual := price(c)) is not None}
        return Step(attempt, z, prices, declared)


def _reachable(program: Program) -> tuple[Floats, Floats]:
    gram = program.open_gram()
    size = np.sqrt(gram.diagonal())
    inverse = 1 / np.where(size, size, np.inf)
    values, vectors = np.linalg.eigh(gram * np.outer(inverse, inverse))
    kept = values > 1e-11
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    return size[:, None] * vectors * roots, (inverse[:, None] * vectors / roots).T


def _within_reach(program: Program, m: cp.Variable) -> list[cp.Constraint]:
    """What the bounds allow each statistic by itself. Without this a lower bound could be −∞."""
    rows, (low, high) = program.rows, np.full((2, program.rows.size), [[-np.inf], [np.inf]])
    shares = program.is_share & (rows.base_sums > 0)
    low[shares], high[shares] = (rows.base_sums[shares] * b for b in (program.lower, program.upper))
    if program.lower >= 0 and total_is_fixed(program):
        means = ~program.is_share
        if means.any():
            high[means], depth = rows.blocks.reduce(_extremes, greater)
            low[means] = -depth
    loose = ~(program.hard & (program.band == 0))
    floors, caps = loose & np.isfinite(low), loose & np.isfinite(high)
    limits = [m[floors] >= low[floors]] if floors.any() else []
    return limits + ([m[caps] <= high[caps]] if caps.any() else [])


def _extremes(rows: Rows) -> Floats:
    """The greatest value of each mean's line of F, and of its negative."""
    return np.hstack(
        [[part.max(axis=1), -part.min(axis=1)] for part in rows.parts if part.ndim == 2]
    )
