"""The one place that calls a CVXPY solver."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from .checks import choice

_CLARABEL = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}

# The solvers' own tolerances leave errors of 1e-4 in an answer. Shorter steps cure most of
# Clarabel's failures on exponential cones.
_SETTINGS: dict[str, list[dict[str, Any]]] = {
    "CLARABEL": [_CLARABEL | {"max_step_fraction": step} for step in (0.99, 0.8, 0.5)],
    "ECOS": [{"abstol": 1e-11, "reltol": 1e-11, "feastol": 1e-11, "max_iters": 300}],
    "SCS": [{"eps_abs": 1e-10, "eps_rel": 1e-10, "max_iters": 50_000}],
    "OSQP": [{"eps_abs": 1e-10, "eps_rel": 1e-10, "max_iter": 50_000}],
    "PIQP": [{"eps_abs": 1e-11, "eps_rel": 1e-11}],
}
_PREFERRED = ("CLARABEL", "ECOS", "SCS")
_ITERATION_LIMITS = dict.fromkeys(["CLARABEL", "OSQP", "PIQP"], "max_iter")
_ITERATION_LIMITS |= dict.fromkeys(["ECOS", "SCS"], "max_iters")
_DUAL_RESIDUAL = 1e-7


@dataclass(frozen=True)
class Attempt:
    """One solver's try at a minimisation.

    Attributes:
        outcome: "solved", "infeasible", "unbounded", or the reason for a failure. "Solved" means
            only that the variables hold values; a certificate judges them.
        value: The objective at those values.
        bound: The solver's dual objective, or −∞ where its dual point is not feasible.
    """

    solver: str
    outcome: str
    value: float = math.inf
    bound: float = -math.inf

    @property
    def solved(self) -> bool:
        """Whether the variables hold values."""
        return self.outcome == "solved"


def solvers(named: str | None = None) -> list[str]:
    """The solver that the user named, or else the installed ones to try, in order."""
    installed = cp.reductions.solvers.defines.INSTALLED_SOLVERS
    if named is None:
        return [name for name in _PREFERRED if name in installed]
    return [choice("or uninstalled solver", str(named).upper(), installed)]


def attempts(
    problem: cp.Problem, solver: str | None = None, max_iter: int | None = None, gp: bool = False
) -> Iterator[Attempt]:
    """Solve by one solver and setting after another, for as long as the caller asks."""
    for name in solvers(solver):
        for settings in _SETTINGS.get(name, [{}]):
            if max_iter is not None:
                option = _ITERATION_LIMITS[choice("solver for max_iter", name, _ITERATION_LIMITS)]
                settings = settings | {option: max_iter}
            yield _attempt(problem, name, settings, gp)


def settle(problem: cp.Problem, solver: str | None = None, gap: float = 1e-8) -> Attempt:
    """The first attempt that closes the gap or proves there is no optimum; else the last one."""
    for attempt in attempts(problem, solver):
        closed = attempt.value - attempt.bound <= gap * max(abs(attempt.value), 1) < math.inf
        if closed or attempt.outcome in ("infeasible", "unbounded"):
            break
    return attempt


def conflict(labelled: list[cp.Constraint], always: list[cp.Constraint]) -> list[str]:
    """The labels of constraints that cannot all hold, though they can once any one is dropped."""
    kept = labelled
    for constraint in labelled:
        rest = [other for other in kept if other is not constraint]
        if settle(cp.Problem(cp.Minimize(0), rest + always)).outcome == "infeasible":
            kept = rest
    return [constraint.label for constraint in kept]


def _attempt(problem: cp.Problem, solver: str, settings: dict[str, Any], gp: bool) -> Attempt:
    try:
        with warnings.catch_warnings():
            # Accuracy is for the certificate to judge, and parameters are fixed for each solve.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            warnings.filterwarnings("ignore", category=RuntimeWarning)
            data, chain, inverse = problem.get_problem_data(
                solver, gp=gp, ignore_dpp=True, solver_opts=dict(settings)
            )
            raw = chain.solve_via_data(problem, data, solver_opts=dict(settings))
            problem.unpack_results(raw, chain, inverse)
    except cp.SolverError as error:
        return Attempt(solver, str(error).split(". ")[0])
    if problem.status not in cp.settings.SOLUTION_PRESENT:
        return Attempt(solver, str(problem.status))
    value = float(problem.solution.opt_val)
    return Attempt(solver, "solved", value, value - _gap(solver, raw, problem.status))


def _gap(solver: str, raw: Any, status: str) -> float:
    if solver == "CLARABEL":
        primal, dual, residual = raw.obj_val, raw.obj_val_dual, raw.r_dual
    elif solver == "ECOS":
        primal, dual, residual = (raw["info"][key] for key in ("pcost", "dcost", "dres"))
    elif solver == "SCS":
        primal, dual, residual = (raw["info"][key] for key in ("pobj", "dobj", "res_dual"))
    else:
        return 0.0 if status == cp.OPTIMAL else math.inf
    return float(abs(primal - dual)) if residual <= _DUAL_RESIDUAL else math.inf
