"""Choosing a method, running it, and turning its outcome into a solution or an error."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.certificate import TOL, Certificate
from ..core.errors import ConvergenceError, InputError
from ..core.history import History
from ..tables.table import Table
from .certificate import Audit, Names, certify
from .diagnosis import diagnose
from .overlap import check_overlap
from .passes import evaluate
from .program import Program
from .solution import MatchingSolution
from .solvers.ascent import Run
from .solvers.jacobi import jacobi
from .solvers.newton import newton

if TYPE_CHECKING:
    from .problem import Matching

OPTIONS = ("method", "solver", "tol", "max_iter", "start", "damping")
_TAKES = {"newton": ["start"], "jacobi": ["start", "damping"], "cvxpy": ["solver"]}


def solve(
    problem: Matching,
    method: str,
    solver: str | None,
    tol: float,
    max_iter: int | None,
    start: MatchingSolution | None,
    options: dict[str, Any],
) -> MatchingSolution:
    """See `Matching.solve`."""
    if checks.choice("method", method, ["auto", *_TAKES]) == "auto":
        method = "newton" if solver is None else "cvxpy"
    options = options | {"solver": solver, "start": start, "max_iter": max_iter}
    options = {name: value for name, value in options.items() if value is not None}
    checks.no_other(options, ["tol", "max_iter", *_TAKES[method]], f"The method {method!r}")
    checks.amount("tol", tol)
    if max_iter is not None:
        checks.count("max_iter", max_iter)
    if "damping" in options:
        checks.amount("damping", options["damping"])
    if start is not None:
        options["start"] = _warm(problem, start)
    if isinstance(target := problem._source.target, Table):
        hard = [r for r, part in problem._layout.split(problem._program.hard) if part.all()]
        check_overlap(hard, len(problem._source.train), len(target))
    if method == "cvxpy":
        return _by_cvxpy(problem, tol, solver, max_iter)

    history = History()
    run = (newton if method == "newton" else jacobi)(problem._program, tol, history, **options)
    _raise_if_infeasible(problem, run)
    point, cells, weighting = run.best, problem._layout.cells, problem._weighting
    names = _names(problem)
    audit = Audit.of(problem._program, point.ratios, names)
    certificate = certify(audit, point, names, tol)
    if not (certificate.ok and point.error <= tol):
        raise ConvergenceError(
            f"The method {method!r} did not converge in {len(history) - 1:,} iterations, and found "
            f"no proof of infeasibility. {certificate!r}. Try "
            + ("a smaller damping, " if "damping" in options else "")
            + "a larger max_iter, another method, or a strength.",
            history.table(),
            weighting.weights(cells.expand(weighting.multiples(run.last.ratios))),
        )
    weights = weighting.weights(cells.expand(weighting.multiples(point.ratios)))
    return MatchingSolution(
        problem, weights, method, None, certificate, audit.statistics, point.multipliers, history
    )


def verify(problem: Matching, candidate: Any, tol: float) -> Certificate:
    """See `Matching.certify`."""
    checks.amount("tol", tol)
    train = problem._source.train
    weights = checks.vector("The weights", getattr(candidate, "weights", candidate), train.length)
    run = newton(problem._program, min(tol, TOL), History())
    if not (finite := np.isfinite(weights)).all():
        worst = f"row {finite.argmin()}, whose weight is {weights[finite.argmin()]}"
        return Certificate(False, False, math.inf, math.nan, run.best.dual, worst, tol)
    return _judge(problem, weights, run.best.multipliers, tol)[1]


def _by_cvxpy(
    problem: Matching, tol: float, solver: str | None, max_iter: int | None
) -> MatchingSolution:
    """The weights are the conic solver's own. The fast path only supplies the bound to beat."""
    from ..core.conic import solvers
    from .solvers.conic import conic_ratios

    solvers(solver)
    history, program, weighting = History(), problem._program, problem._weighting
    formulated = problem._formulate(problem._ratios)
    run = newton(program, min(tol, TOL), History())
    _raise_if_infeasible(problem, run)
    multipliers, failures, weights = run.best.multipliers, {}, None
    for name, ratios in conic_ratios(formulated, problem._ratios, solver, max_iter):
        if isinstance(ratios, str):
            failures[name] = ratios
            continue
        weights = weighting.weights(weighting.multiples(ratios.clip(program.lower, program.upper)))
        audit, certificate = _judge(problem, weights, multipliers, tol)
        history.add(certificate.objective, certificate.lower_bound, certificate.violation)
        if certificate.ok:
            return MatchingSolution(
                problem, weights, "cvxpy", name, certificate, audit.statistics, multipliers, history
            )
        failures[name] = repr(certificate)
    reasons = " ".join(f"{name}: {reason}." for name, reason in failures.items())
    raise ConvergenceError(
        f"No conic solver gave weights that could be certified. {reasons} Try method='newton'.",
        history.table(),
        weights,
    )


def _judge(
    problem: Matching, weights: Floats, multipliers: Floats, tol: float
) -> tuple[Audit, Certificate]:
    program, names, train = problem._row_program, _names(problem), problem._source.train
    with np.errstate(over="ignore", invalid="ignore"):
        audit = Audit.of(program, problem._weighting.ratios(weights), names)
        if train.kept is not None:
            stray = abs(weights - train.spread(train.keep(weights)))
            miss = stray.max() * len(train) / problem._weighting.total
            audit.misses[f"row {stray.argmax()}, whose base weight is 0"] = miss
        return audit, certify(audit, evaluate(program, multipliers), names, tol)


def _names(problem: Matching) -> Names:
    kept = problem._source.train.kept
    return Names(problem._layout.label, lambda row: f"row {row if kept is None else kept[row]}")


def _raise_if_infeasible(problem: Matching, run: Run) -> None:
    def disprove(program: Program) -> Floats | None:
        return newton(program, TOL, History(), max_iter=50).proof

    if run.proof is not None:
        raise diagnose(problem._program, run.proof, problem._layout, problem._weighting, disprove)


def _warm(problem: Matching, start: object) -> Floats:
    """Another solution's multipliers, for the terms and levels that the two problems share."""
    if not isinstance(start, MatchingSolution):
        raise InputError(f"start must be the solution of a Matching, not {type(start).__name__}.")
    known = {
        (reading.name, level): multiplier
        for reading, part in start.problem._layout.split(start._multipliers)
        for level, multiplier in zip(reading.levels, part, strict=True)
    }
    readings = problem._layout.readings
    shared = [known.get((r.name, level), 0.0) for r in readings for level in r.levels]
    return np.array([start._multipliers[0], *shared])
