"""Choosing a method, checking its options, and explaining a problem that has no answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.solution import check_taken, given_options
from ..tables.table import Table
from . import routes
from .diagnosis import diagnose
from .overlap import check_overlap
from .solution import MatchingSolution
from .solvers.curvature import MOST_DENSE

if TYPE_CHECKING:
    from .problem import Matching

OPTIONS = ("method", "solver", "tol", "max_iter", "start", "damping")
METHODS = {
    "newton": ["start"],
    "jacobi": ["start", "damping"],
    "reduced": ["start", "solver"],
    "cvxpy": ["solver"],
}


def solve(problem: Matching, method: str, tol: float, options: dict[str, Any]) -> MatchingSolution:
    """See `Matching.solve`."""
    options = given_options(options, tol)
    if checks.choice("method", method, ["auto", *METHODS]) == "auto":
        method = routes.fastest(problem._program)
        method = "cvxpy" if method == "newton" and "solver" in options else method
    check_taken(options, method, METHODS[method])
    checks.amount("damping", options.get("damping", 1))
    if method == "reduced" and problem._declared is None:
        problem = problem.subject_to()
    _check_method(problem, method)
    if "start" in options:
        options["start"] = _warm(problem, options["start"])
    if isinstance(target := problem._source.target, Table):
        layout = problem._layout
        hard = [r for r, part in layout.split(problem._program.hard) if r.hidden and part.all()]
        check_overlap(hard, len(problem._source.train), len(target))
    try:
        if method == "cvxpy":
            return routes.by_cvxpy(problem, tol, **options)
        return routes.by_multipliers(problem, method, tol, **options)
    except routes.DisprovedError as disproved:
        raise diagnose(problem, disproved.proof) from None


def _check_method(problem: Matching, method: str) -> None:
    program = problem._program
    if program.declarations is not None:
        program.declarations.declared.check_parameters()
    fastest = routes.fastest(program)
    if method in ("cvxpy", fastest) or fastest == "newton":
        return
    if program.on_single_rows:
        single = program.declarations is not None and program.declarations.weights
        cause = "declarations on single rows" if single else "a distance that is not a cm.Distance"
    elif method == "reduced":
        cause = f"{program.rows.size:,} statistics (its limit is {MOST_DENSE:,})"
    else:
        cause = "declared constraints or penalties"
    raise InputError(f"The method {method!r} cannot handle {cause}. Use method={fastest!r}.")


def _warm(problem: Matching, start: object) -> Floats:
    """Another solution's multipliers, for the terms and levels that the two problems share."""
    if not isinstance(start, MatchingSolution):
        raise InputError(f"start must be the solution of a Matching, not {type(start).__name__}.")
    multipliers = start._scores()
    known = {
        (reading.name, level): multiplier
        for reading, part in start.problem._layout.split(multipliers)
        for level, multiplier in zip(reading.levels, part, strict=True)
    }
    readings = problem._layout.readings
    shared = [known.pop((r.name, level), 0.0) for r in readings for level in r.levels]
    return np.array([multipliers[0], *shared])
