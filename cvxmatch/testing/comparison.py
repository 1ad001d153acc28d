"""One problem, by every method that applies."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..core import checks
from ..core.certificate import TOL
from ..core.convex.solvers import installed
from ..core.errors import CvxmatchError, InputError
from ..density.problem import TargetedDensity
from ..display.progress import track
from ..dual.problem import DualDistribution
from ..matching.problem import Matching

if TYPE_CHECKING:
    import pandas as pd

_UNKNOWNS = {Matching: "weights", DualDistribution: "p", TargetedDensity: "alpha"}
_COLUMNS = "method solver seconds objective violation gap ok distance error"


def compare(
    problem: Matching | DualDistribution | TargetedDensity, tol: float = TOL
) -> pd.DataFrame:
    """Solve a problem by each method and each installed conic solver that applies.

    Args:
        problem: Any of the three problems.
        tol: The relative violation and gap to allow.

    Returns:
        A row for each, with `method`, `solver`, `seconds`, `objective`, `violation`, `gap`, `ok`,
        `distance` (the largest difference from the best answer's entries) and, for one that
        failed, its `error`. A dual distribution's objective is its expected error by any method.

    Raises:
        InputError: It is not a problem, or the tolerance is not positive.

    >>> import cvxmatch as cm
    >>> table = cm.compare(cm.Matching([[0], [0], [1]], [[0], [1]]))
    >>> table["method"].unique().tolist(), bool(table["distance"].max() < 1e-6)
    (['newton', 'jacobi', 'reduced', 'cvxpy'], True)
    """
    import pandas as pd

    if type(problem) not in _UNKNOWNS:
        raise InputError(f"compare takes a problem, not {type(problem).__name__}.")
    routes, tol = list(_routes(problem)), checks.amount("tol", tol)
    runs = track((_run(problem, *route, tol) for route in routes), "Comparing", len(routes))
    best = min((run for run in runs if run["ok"]), key=lambda run: run["objective"], default=None)
    for run in runs:
        if best and run["answer"] is not None:
            run["distance"] = _furthest(run["answer"], best["answer"])
    return pd.DataFrame(runs, columns=_COLUMNS.split())


def _furthest(one: Any, other: Any) -> float:
    furthest = abs(one - other).max()
    return float(furthest.compute() if hasattr(furthest, "dask") else furthest)


def _routes(problem: Any) -> Iterator[tuple[str, str | None]]:
    """The methods that need no conic solver, and then one that does with each solver."""
    names = problem.methods()
    yield from ((name, None) for name in names if name not in ("cvxpy", "gp"))
    conic = [name for name in ("cvxpy", "gp", "large_sample") if name in names]
    yield from ((name, solver) for name in conic[:1] for solver in installed())


def _run(problem: Any, method: str, solver: str | None, tol: float) -> dict[str, Any]:
    run: dict[str, Any] = {"method": method, "solver": solver or "", "ok": False, "error": ""}
    started = time.perf_counter()
    try:
        solution = problem.solve(method, solver, tol)
    except CvxmatchError as error:
        run |= {"seconds": time.perf_counter() - started, "error": str(error)}
        run["answer"] = getattr(error, "last", None)
        if run["answer"] is None:
            return run
        certificate = problem.certify(run["answer"], tol)
        run["objective"] = certificate.objective
    else:
        run |= {"seconds": time.perf_counter() - started, "ok": solution.certificate.ok}
        run["answer"] = getattr(solution, _UNKNOWNS[type(problem)])
        certificate, is_dual = solution.certificate, isinstance(problem, DualDistribution)
        run["objective"] = solution.error if is_dual else solution.objective
    return run | {"violation": certificate.violation, "gap": certificate.gap}
