"""Each method's way from a problem to a distribution and its certificate."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import ConvergenceError, InputError
from ..core.history import History
from .certificate import DualCertificate, best_design, search, starts, statistical
from .regions import Simplex
from .solvers import large_sample as design_solvers
from .solvers.multiplicative import multiplicative
from .solvers.newton import newton
from .solvers.stochastic import stochastic

if TYPE_CHECKING:
    from .problem import DualDistribution

_STARTS = 4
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


ROUTES: dict[str, Callable[..., Found]] = {
    "newton": _by_newton,
    "multiplicative": _by_multiplicative,
    "gp": _by_gp,
    "large_sample": _by_large_sample,
    "stochastic": _by_stochastic,
}
