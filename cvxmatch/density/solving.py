"""Running a method, and turning its outcome into a certified density or an error."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.certificate import TOL, Certificate
from ..core.errors import ConvergenceError, InfeasibleError, InputError, listing
from ..core.history import History
from ..core.solution import check_taken, given_options, require, uncertified
from .certificate import judge
from .program import Program
from .solution import DensitySolution
from .solvers.interior import interior
from .solvers.pivoting import pivoting

if TYPE_CHECKING:
    from .problem import TargetedDensity

METHODS = {"interior": [], "pivoting": ["start"], "cvxpy": ["solver"]}
_AIM = 0.1


def solve(
    problem: TargetedDensity, method: str, tol: float, options: dict[str, Any]
) -> DensitySolution:
    """See `TargetedDensity.solve`."""
    options = given_options(options, tol)
    program, history = problem._program, History()
    if checks.choice("method", method, ["auto", *METHODS]) == "auto":
        methods = ["cvxpy"] if problem._declared or "solver" in options else fast_methods(program)
    elif method != "cvxpy" and problem._declared:
        raise InputError(f"The method {method!r} cannot handle constraints. Use method='cvxpy'.")
    elif method == "pivoting" and method not in fast_methods(program):
        raise InputError(
            "The method 'pivoting' is for the squared loss with epsilon=0. Use 'interior'."
        )
    else:
        methods = [method]
    check_taken(options, methods[0], METHODS[methods[0]])
    if methods == ["cvxpy"]:
        return _by_cvxpy(problem, tol, history, **options)
    if "start" in options:
        given = getattr(options["start"], "alpha", options["start"])
        options["start"] = problem._merge(checks.masses("start", given, len(problem._x)))
    method, merged, bound = _descend(program, methods, tol, history, **options)
    alpha = problem._split(merged)
    certificate = judge(problem, alpha, bound, "weak duality", tol)
    require(certificate, method, history, alpha)
    return DensitySolution(problem, alpha, method, None, certificate, history)


def verify(problem: TargetedDensity, alpha: Floats, tol: float) -> Certificate:
    """See `TargetedDensity.certify`."""
    if problem._declared:
        known = problem.solve(tol=min(tol, TOL)).certificate
        return judge(problem, alpha, known.lower_bound, known.basis, tol)
    return judge(problem, alpha, _fast_bound(problem._program, tol), "weak duality", tol)


def fast_methods(program: Program) -> list[str]:
    """The methods of the fast path that apply, in the order to try them."""
    return ["pivoting", "interior"] if program.folds else ["interior"]


def _fast_bound(program: Program, tol: float) -> float:
    return _descend(program, fast_methods(program), min(tol, TOL), History())[2]


def _descend(
    program: Program,
    methods: list[str],
    tol: float,
    history: History,
    max_iter: int = 200,
    start: Floats | None = None,
) -> tuple[str, Floats, float]:
    """Run methods in turn until the gap closes, keeping the best α and the best bound seen."""
    n = len(program.kernel)
    best, least, bound = np.full(n, 1 / n), math.inf, -math.inf
    for method in methods:
        steps = pivoting(program, start) if method == "pivoting" else interior(program)
        for alpha, multipliers in itertools.islice(steps, max_iter):
            value, below = program.objective(alpha), program.lower_bound(alpha, multipliers)
            history.add(value, below, 0.0)
            bound = max(bound, below)
            if value < least:
                best, least = alpha, value
            if least - bound <= _AIM * tol * least:
                return method, best, bound
    return method, best, bound


def _by_cvxpy(
    problem: TargetedDensity,
    tol: float,
    history: History,
    solver: str | None = None,
    max_iter: int | None = None,
) -> DensitySolution:
    """The answer is the conic solver's own; the fast path, where it applies, sets the bound."""
    import cvxpy as cp

    from ..core import conic

    declared, posed, failures, alpha = problem._declared, problem.to_cvxpy(), {}, None
    fast = None if declared else _fast_bound(problem._program, tol)
    # The optimum is about one over the number of kernels, which is too small for solvers' tests.
    n = len(problem._centres)
    scaled = cp.Problem(cp.Minimize(math.sqrt(n) * posed.objective.expr), posed.constraints)
    for attempt in conic.attempts(scaled, solver, max_iter):
        if attempt.outcome == "infeasible" and declared:
            names = conic.conflict(
                declared.labelled(), [problem.alpha >= 0, cp.sum(problem.alpha) == 1]
            )
            raise InfeasibleError(
                f"No density on these rows meets {listing(map(repr, names))}. Loosen a constraint.",
                names,
            )
        if not attempt.solved:
            failures[attempt.solver] = attempt.outcome
            continue
        alpha = problem.alpha.value.clip(0) / problem.alpha.value.clip(0).sum()
        if fast is None:
            basis = f"the dual of a conic solve by {attempt.solver}"
            certificate = judge(problem, alpha, attempt.bound / math.sqrt(n), basis, tol)
        else:
            certificate = judge(problem, alpha, fast, "weak duality", tol)
        history.add(certificate.objective, certificate.lower_bound, certificate.violation)
        if certificate.ok:
            return DensitySolution(problem, alpha, "cvxpy", attempt.solver, certificate, history)
        failures[attempt.solver] = repr(certificate)
    raise ConvergenceError(uncertified(failures), history.table(), alpha)
