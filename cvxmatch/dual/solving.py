"""Choosing a method, running it, and turning its outcome into a solution or an error."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import ConvergenceError, InputError
from ..core.history import History
from ..core.solution import check_taken, given_options, require
from .certificate import DualCertificate, search, statistical
from .regression import Linear
from .routes import ROUTES
from .solution import DualSolution

if TYPE_CHECKING:
    from .problem import DualDistribution

METHODS = {
    "newton": [],
    "multiplicative": [],
    "gp": ["solver"],
    "large_sample": ["solver"],
    "stochastic": ["random_state"],
}
# With this many draws for each feature, the large-sample limit is near the truth.
_LARGE_SAMPLE = 50


def solve(
    problem: DualDistribution, method: str, tol: float, start: Any, options: dict[str, Any]
) -> DualSolution:
    """See `DualDistribution.solve`."""
    options = given_options(options, tol)
    if checks.choice("method", method, ["auto", *METHODS]) == "auto":
        if "solver" in options or problem._is_cheap:
            # A seed is moot where nothing is random.
            options.pop("random_state", None)
            return solve(problem, "gp" if "solver" in options else "newton", tol, start, options)
        learner = problem._learner
        if isinstance(learner, Linear) and problem.n >= _LARGE_SAMPLE * learner.k:
            limit = {name: value for name, value in options.items() if name != "random_state"}
            with suppress(ConvergenceError, InputError):  # The next method has fewer limits.
                solution = solve(problem, "large_sample", tol, start, limit)
                matched_is_allowed = problem._region().holds(problem.test_distribution)
                if solution.error <= solution.matched_error or not matched_is_allowed:
                    return solution
        method = "stochastic"
    check_taken(options, method, ["start", *METHODS[method]])

    first = problem.test_distribution if start is None else problem._distribution(start, "start")
    history, region = History(), problem._region()
    p, certificate = ROUTES[method](problem, region, first, tol, history, **options)
    require(certificate, method, history, p)
    return DualSolution(problem, p, method, certificate, history)


def verify(problem: DualDistribution, p: Floats, tol: float) -> DualCertificate:
    """See `DualDistribution.certify`."""
    region, nearest = problem._region(), p.clip(0) / (p.clip(0).sum() or 1)
    nearest = nearest if nearest.any() else problem.test_distribution
    if problem._is_listed:
        polynomial = problem._polynomial
        return search(polynomial, region, nearest, History()).judge(
            p, polynomial.at(nearest).value, region, tol
        )
    rival = problem._estimate(problem.solve().p)
    return statistical(p, problem._estimate(nearest), [rival], region, tol)
