"""The part of a problem that involves only its statistics, small enough for CVXPY at any size."""

from __future__ import annotations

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
    """g(m): the soft terms and declared penalties, where targets and declared constraints hold."""

    def __init__(self, program: Program, control: Control) -> None:
        self._program, self._control = program, control
        # B spans the statistics that weights can reach, with B Bᵀ = F diag(p) Fᵀ; W is its inverse.
        gram = program.open_gram()
        size = np.sqrt(gram.diagonal())
        self._units = np.where(size, size, 1)
        values, vectors = np.linalg.eigh(gram / np.outer(self._units, self._units))
        roots, vectors = (
            np.sqrt(values[values > 1e-13]),
            vectors[:, values > 1e-13] * (size > 0)[:, None],
        )
        self._basis = self._units[:, None] * vectors * roots
        self._whitener = (vectors / roots / self._units[:, None]).T
        self._rank = np.count_nonzero(
            np.linalg.svd((vectors * roots)[program.exact], compute_uv=False) > 3e-7
        )

    def step(self, point: DualPoint, ridge: float) -> Step:
        """Minimise ½ ‖z‖² + μᵀ L z + g(m) with m = m₀ + L z, for a square root L of dm/dμ."""
        values, vectors = np.linalg.eigh(self._whitener @ point.gram() @ self._whitener.T)
        roots = np.sqrt(values.clip(0) + ridge)
        multipliers = np.where(self._program.zeroed, 0, point.multipliers)
        root = self._basis @ vectors * roots
        step, z = self._minimise(point.statistics, root, multipliers @ root)
        if (dual := step.result.multipliers) is None:
            return step
        # The solver's multipliers are right up to its noise, and z says more exactly how the
        # scores should move. So only their part that moves no score is taken from the solver.
        correction = vectors @ (z / roots) - (dual - multipliers) @ self._basis
        moved = np.where(self._program.zeroed, MINUS_INFINITY, dual + correction @ self._whitener)
        return step._replace(result=replace(step.result, multipliers=moved))

    def inconsistency(self) -> SolverResult:
        """The part of the exact targets that no weights of any sign can reach, as a direction."""
        program, exact = self._program, self._program.exact
        targets, left = (program.target / self._units)[exact], self._decompose(self._basis)[0]
        direction = np.zeros(len(exact))
        direction[exact] = (
            left[:, self._rank :] @ (targets @ left[:, self._rank :]) / self._units[exact]
        )
        return _as_proof(program, SolverResult(multipliers=direction))

    def least_violation(self) -> SolverResult:
        """The multipliers of loosening the bands and declarations as little as will do."""
        start, relaxation = np.zeros(len(self._basis)), cp.Variable(nonneg=True)
        step, _ = self._minimise(start, self._basis, start @ self._basis, relaxation)
        return _as_proof(self._program, step.result)

    def _decompose(self, root: Floats) -> Any:
        return np.linalg.svd((root / self._units[:, None])[self._program.exact])

    def _minimise(
        self, start: Floats, root: Floats, linear: Floats, relaxation: Any = None
    ) -> tuple[Step, Floats]:
        # Exact targets are met by linear algebra, z = z₀ + N y, which spares CVXPY a dense block.
        program, exact, rank = self._program, self._program.exact, self._rank
        left, values, right = self._decompose(root)
        inverse = (right[:rank].T / values[:rank]) @ left[:, :rank].T / self._units[exact]
        z0, free = inverse @ (program.target - start)[exact], right[rank:].T
        free = free if free.size else np.zeros((len(z0), 1))
        y, change = cp.Variable(free.shape[1]), cp.Variable(len(start))
        units = np.where(program.is_share, np.maximum(program.scale, program.band), 1)
        m = start + root @ z0 + cp.multiply(units, change)
        constraints = [change == sp.csr_array(root @ free * (~exact / units)[:, None]) @ y]

        miss, soft, banded = m - program.target, program.softness > 0, program.band > 0
        slack = 0 if relaxation is None else relaxation
        bands = [
            (sign * miss[banded] - program.band[banded]) / units[banded] <= slack
            for sign in (1, -1)
            if banded.any()
        ]
        penalty, posed = cp.Constant(0), None
        if soft.any():
            penalty += cp.sum_squares(cp.multiply(np.sqrt(program.precision[soft] / 2), miss[soft]))
        if program.form is not None:
            posed = Posed(program.form, program.values(m, None), relaxation)
            penalty, constraints = penalty + posed.penalty, constraints + posed.constraints
        unit, objective = 1.0, relaxation
        if relaxation is None:
            unit = max(program.form.penalty_unit if program.form else 0, 1) ** 0.5
            objective = (cp.sum_squares(y) / 2 + (linear @ free) @ y + penalty) / unit
        control = self._control.inner(
            solver=self._control.solver, solver_options=self._control.solver_options
        )
        attempt = first_solved(cp.Problem(cp.Minimize(objective), constraints + bands), control)
        if not attempt.solved:
            return Step(SolverResult(solver=attempt.solver, failure=attempt.status)), z0

        # The multipliers are the targets' prices less the declarations' slopes.
        z, point = z0 + free @ y.value, posed.point(unit) if posed else None
        statistics = start + root @ z
        result = SolverResult(
            cone_point=point, infeasible=relaxation is not None, solver=attempt.solver
        )
        multipliers = -Lagrangian.of(program, result).slopes
        if bands:
            multipliers[banded] += (
                unit * (bands[1].dual_value - bands[0].dual_value) / units[banded]
            )
        if relaxation is None:
            multipliers[soft] += program.precision[soft] * (program.target - statistics)[soft]
        pull = linear + z if relaxation is None else linear
        multipliers[exact] += (pull - multipliers @ root) @ inverse
        return Step(replace(result, multipliers=multipliers), statistics, float(penalty.value)), z


def _as_proof(program: Program, result: SolverResult) -> SolverResult:
    found = 0.0 if result.multipliers is None else result.multipliers
    return replace(
        result, multipliers=np.where(program.zeroed, MINUS_INFINITY, found), infeasible=True
    )
