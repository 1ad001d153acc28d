"""The part of a problem that involves only its statistics, small enough for CVXPY at any size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.posed import Posed
from ...core.convex.solvers import first_solved
from ...core.methods import SolverResult
from ..lagrangian import Lagrangian
from ..program import MINUS_INFINITY, Program
from .dual_function import DualPoint


class Step(NamedTuple):
    """The multipliers that a solve asks for, the statistics that they should give, and g."""

    result: SolverResult
    statistics: Floats = np.zeros(0)
    penalty: float = 0.0


class SmallProblem:
    """g(m): the soft terms and declared penalties, where targets and declared constraints hold.

    Given a relaxation, g is instead how far the bands and the declarations must be loosened.
    """

    def __init__(self, program: Program, control: Control, relaxation: Any = None) -> None:
        self._program, self._relaxation = program, relaxation
        self._control = control.inner(solver=control.solver, solver_options=control.solver_options)
        # B spans the statistics that weights can reach, with B Bᵀ = F diag(p) Fᵀ; W is its inverse.
        gram = program.open_gram()
        size = np.sqrt(gram.diagonal())
        self._sizes = np.where(size, size, 1)
        values, vectors = np.linalg.eigh(gram / np.outer(self._sizes, self._sizes))
        kept = values > 1e-13
        roots, vectors = np.sqrt(values[kept]), vectors[:, kept] * (size > 0)[:, None]
        self._basis = self._sizes[:, None] * vectors * roots
        self._whitener = (vectors / roots / self._sizes[:, None]).T
        self._rank = np.count_nonzero(self._decompose(self._basis)[1] > 3e-7)

        # The variable is each statistic's miss of its target, in its own unit.
        self._units = np.where(program.is_share, np.maximum(program.scale, program.band), 1)
        self._misses = cp.Variable(len(size))
        miss, soft, banded = (
            cp.multiply(self._units, self._misses),
            program.softness > 0,
            program.band > 0,
        )
        room = (program.band / self._units)[banded] + (0 if relaxation is None else relaxation)
        self._bands = [sign * self._misses[banded] <= room for sign in (1, -1) if banded.any()]
        self._constraints, self._penalty, self._posed = [*self._bands], cp.Constant(0), None
        if soft.any():
            self._penalty += cp.sum_squares(
                cp.multiply(np.sqrt(program.precision[soft] / 2), miss[soft])
            )
        if program.form is not None:
            self._posed = Posed(
                program.form, program.values(program.target + miss, None), relaxation
            )
            self._constraints += self._posed.constraints
            self._penalty += self._posed.penalty

    def step(self, point: DualPoint, ridge: float, rough: bool) -> Step:
        """Minimise ½ ‖z‖² + μᵀ L z + g(m) with m = m₀ + L z, for a square root L of dm/dμ."""
        values, vectors = np.linalg.eigh(self._whitener @ point.gram() @ self._whitener.T)
        roots = np.sqrt(values.clip(0) + ridge)
        multipliers = np.where(self._program.zeroed, 0, point.multipliers)
        root = self._basis @ vectors * roots
        step, z = self._minimise(point.statistics, root, multipliers @ root, rough)
        if (dual := step.result.multipliers) is None:
            return step
        # The solver's multipliers are right up to its noise, and z says more exactly how the
        # scores should move. So only their part that moves no score is taken from the solver.
        correction = vectors @ (z / roots) - (dual - multipliers) @ self._basis
        return step._replace(result=self._held(step.result, dual + correction @ self._whitener))

    def inconsistency(self) -> Iterator[SolverResult]:
        """The part of the exact targets that no weights of any sign can reach, as a direction."""
        exact, unreached = self._program.exact, self._decompose(self._basis)[0][:, self._rank :]
        part = np.zeros(len(exact))
        part[exact] = unreached @ ((self._program.target / self._sizes)[exact] @ unreached)
        if abs(part).max() > 1e-11:
            yield self._held(SolverResult(infeasible=True), part / self._sizes)

    def least_violation(self) -> Iterator[SolverResult]:
        """With a relaxation, the multipliers of the least that will do, as a direction."""
        start = np.zeros(len(self._basis))
        result = self._minimise(start, self._basis, start @ self._basis, rough=False)[0].result
        if result.multipliers is not None:
            yield self._held(result, result.multipliers)

    def _held(self, result: SolverResult, multipliers: Floats) -> SolverResult:
        return replace(
            result, multipliers=np.where(self._program.zeroed, MINUS_INFINITY, multipliers)
        )

    def _decompose(self, root: Floats) -> Any:
        return np.linalg.svd((root / self._sizes[:, None])[self._program.exact])

    def _minimise(
        self, start: Floats, root: Floats, linear: Floats, rough: bool
    ) -> tuple[Step, Floats]:
        # Exact targets are met by linear algebra, z = z₀ + N y, which spares CVXPY a dense block.
        program, exact, rank, relaxed = (
            self._program,
            self._program.exact,
            self._rank,
            self._relaxation is not None,
        )
        left, values, right = self._decompose(root)
        inverse = (right[:rank].T / values[:rank]) @ left[:, :rank].T / self._sizes[exact]
        z0, free = inverse @ (program.target - start)[exact], right[rank:].T
        free = free if free.size else np.zeros((len(z0), 1))
        y, offsets = cp.Variable(free.shape[1]), (start + root @ z0 - program.target) / self._units
        link = (
            self._misses
            == offsets + sp.csr_array(root @ free * (~exact / self._units)[:, None]) @ y
        )
        unit, objective = 1.0, self._relaxation
        if not relaxed:
            unit = max(program.form.penalty_unit if program.form else 0, 1) ** 0.5
            objective = (cp.sum_squares(y) / 2 + (linear @ free) @ y + self._penalty) / unit
        problem = cp.Problem(cp.Minimize(objective), [link, *self._constraints])
        attempt = first_solved(problem, self._control, rough)
        if not attempt.solved:
            return Step(SolverResult(solver=attempt.solver, failure=attempt.status)), z0

        # The multipliers are the targets' prices less the declarations' slopes.
        z, point = z0 + free @ y.value, self._posed.point(unit) if self._posed else None
        result = SolverResult(cone_point=point, infeasible=relaxed, solver=attempt.solver)
        statistics, multipliers = start + root @ z, -Lagrangian.of(program, result).slopes
        if self._bands:
            over, under = (band.dual_value for band in self._bands)
            multipliers[program.band > 0] += unit * (under - over) / self._units[program.band > 0]
        if not relaxed:
            multipliers += np.where(program.hard, 0, program.precision) * (
                program.target - statistics
            )
        multipliers[exact] += ((linear if relaxed else linear + z) - multipliers @ root) @ inverse
        return Step(
            replace(result, multipliers=multipliers), statistics, float(self._penalty.value)
        ), z
