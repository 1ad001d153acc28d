"""The one place that calls a CVXPY solver."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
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
_ITERATION_LIMITS = {
    "CLARABEL": "max_iter",
    "ECOS": "max_iters",
    "SCS": "max_iters",
    "OSQP": "max_iter",
    "PIQP": "max_iter",
}


def solvers(named: str | None = None) -> list[str]:
    """The solver that the user named, or else the installed ones to try, in order."""
    installed = cp.reductions.solvers.defines.INSTALLED_SOLVERS
    if named is None:
        return [name for name in _PREFERRED if name in installed]
    return [choice("or uninstalled solver", str(named).upper(), installed)]


def attempts(
    problem: cp.Problem, solver: str | None = None, max_iter: int | None = None, **flags: bool
) -> Iterator[tuple[str, str]]:
    """Solve by one solver and setting after another, until the caller is satisfied.

    Yields the solver's name and the outcome: "solved", "infeasible", "unbounded" or the reason
    for a failure. "Solved" means only that the variables hold values. A certificate judges them,
    which is why CVXPY's warning about accuracy is not passed on.
    """
    for name in solvers(solver):
        limit = {}
        if max_iter is not None:
            limit[_ITERATION_LIMITS[choice("solver for max_iter", name, _ITERATION_LIMITS)]] = (
                max_iter
            )
        for settings in _SETTINGS.get(name, [{}]):
            yield name, _solve(problem, name, settings | limit | flags)


def _solve(problem: cp.Problem, solver: str, options: dict[str, Any]) -> str:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            warnings.filterwarnings("ignore", category=RuntimeWarning)
            problem.solve(solver=solver, warm_start=False, **options)
    except cp.SolverError as error:
        return str(error).split(". ")[0]
    return "solved" if problem.status in cp.settings.SOLUTION_PRESENT else str(problem.status)
