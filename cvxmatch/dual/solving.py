"""Choosing a method, running it, and turning its outcome into a solution or an error."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import ConvergenceError, InputError
from ..core.history import History
from .certificate import DualCertificate, best_design, search, starts, statistical
from .regions import Simplex
from .regression import Linear
from .solution import DualSolution
from .solvers import large_sample as design_solvers
from .solvers.multiplicative import multiplicative
from .solvers.newton import newton
from .solvers.stochastic import stochastic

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
_STARTS = 4


def solve(
    problem: DualDistribution, method: str, tol: float, start: Any, options: dict[str, Any]
) -> DualSolution:
    """See `DualDistribution.solve`."""
    options = {name: value for name, value in options.items() if value is not None}
    checks.amount("tol", tol)
    checks.count("max_iter", options.get("max_iter", 1))
    if "solver" in options:
        from ..core import conic

        conic.solvers(options["solver"])  # Refused here, before any work is spent.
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
    checks.no_other(
        options, ["tol", "max_iter", "start", *METHODS[method]], f"The method {method!r}"
    )

    first = problem.test_distribution if start is None else problem._distribution(start, "start")
    history, region = History(), problem._region()
    p, certificate = _ROUTES[method](problem, region, first, tol, history, **options)
    if not certificate.ok:
        raise ConvergenceError(
            f"The method {method!r} did not converge. {certificate!r}. Try a larger max_iter, or "
            "another method.",
            history.table(),
            p,
        )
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


Found = tuple[Floats, DualCertificate]


def _by_newton(
    problem: DualDistribution,
    region: Simplex,
    first: Floats,
    tol: float,
    history: History,
    **limit: int,
) -> Found:
    best = search(problem._polynomial, region, first, history, **limit)
    return best.point.p, best.judge(best.point.p, best.point.value, region, tol)


def _restarting(
    problem: DualDistribution,
    region: Simplex,
    first: Floats,
    tol: float,
    descend: Callable[[Floats, float], Floats],
) -> Found:
    """Run a local method from one start after another. The fast path only sets the mark to meet."""
    polynomial = problem._polynomial
    best = search(polynomial, region, first, History())
    # The best basin may be too narrow for a random start to hit, so the last start is beside it.
    beside = 0.999 * best.point.p + 0.001 * region.near(first)
    for start in [*islice(starts(first, region), _STARTS), beside]:
        p = descend(start, best.point.value + tol / 10 * best.point.scale)
        certificate = best.judge(p, polynomial.at(p).value, region, tol)
        # Another start can help a run that ended in another basin, but not one that was cut short.
        if certificate.ok:
            break
        bottom = newton(polynomial, region, p, History())
        if best.judge(bottom.p, bottom.value, region, tol / 2).ok:
            break
    return p, certificate


def _by_multiplicative(
    problem: DualDistribution,
    region: Simplex,
    first: Floats,
    tol: float,
    history: History,
    **limit: int,
) -> Found:
    if type(region) is not Simplex:
        raise InputError("The method 'multiplicative' cannot handle constraints. Use 'newton'.")
    polynomial = problem._polynomial
    return _restarting(
        problem,
        region,
        first,
        tol,
        lambda p, _: multiplicative(polynomial, p, tol, history, **limit),
    )


def _by_gp(
    problem: DualDistribution,
    region: Simplex,
    first: Floats,
    tol: float,
    history: History,
    **options: Any,
) -> Found:
    from .solvers.gp import check_solver, gp

    check_solver(options.get("solver"))
    posynomial = problem._posynomial(region)
    return _restarting(
        problem, region, first, tol, lambda p, enough: gp(posynomial, p, enough, history, **options)
    )


def _by_large_sample(
    problem: DualDistribution,
    region: Simplex,
    first: Floats,
    tol: float,
    history: History,
    solver: str | None = None,
    **limit: int,
) -> Found:
    design = problem._design(region)
    start = region.near((first + 1 / problem.d) / 2)
    if solver is None:
        p = reference = design_solvers.large_sample(design, region, start, tol, history, **limit)
    else:
        reference = design_solvers.large_sample(design, region, start, tol, History())
        found = design_solvers.by_cvxpy(design, region, solver, limit.get("max_iter"))
        if isinstance(found, str):
            raise ConvergenceError(f"{solver} found no design: {found}. Try with no solver named.")
        p = found
    best, value = best_design(design, region, reference), design.at(p).value
    certificate = best.judge(p, value, region, tol)
    history.add(value, certificate.lower_bound, certificate.violation)
    return p, certificate


def _by_stochastic(
    problem: DualDistribution,
    region: Simplex,
    first: Floats,
    tol: float,
    history: History,
    random_state: Any = 0,
    **limit: int,
) -> Found:
    learner, rng, n = problem._learner, np.random.default_rng(random_state), problem.n
    start = region.near((first + 1 / problem.d) / 2)
    p = stochastic(learner, region, n, start, rng, history, **limit)
    # If the run had settled, more steps gain nothing. And it must not lose to the matched one.
    rivals = [problem._estimate(stochastic(learner, region, n, p, rng, History(), 20))]
    if region.holds(matched := problem.test_distribution):
        rivals.append(problem._estimate(matched))
        if problem._estimate(matched)[0] < problem._estimate(p)[0]:
            p = matched.copy()
    return p, statistical(p, problem._estimate(p), rivals, region, tol)


_ROUTES: dict[str, Callable[..., Found]] = {
    "newton": _by_newton,
    "multiplicative": _by_multiplicative,
    "gp": _by_gp,
    "large_sample": _by_large_sample,
    "stochastic": _by_stochastic,
}
