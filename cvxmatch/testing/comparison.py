"""One problem, by every method that applies."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..core import checks, conic
from ..core.certificate import TOL
from ..core.errors import CvxmatchError, InputError
from ..density.problem import TargetedDensity
from ..density.solving import fast_methods
from ..display.progress import track
from ..dual.problem import DualDistribution
from ..dual.regression import Linear
from ..matching.problem import Matching
from ..matching.routes import fastest
from ..tables.partitioned import PartitionedTable

if TYPE_CHECKING:
    import pandas as pd

_UNKNOWNS = {Matching: "weights", DualDistribution: "p", TargetedDensity: "alpha"}


def compare(
    problem: Matching | DualDistribution | TargetedDensity, tol: float = TOL
) -> pd.DataFrame:
    """Solve a problem by each method and each installed conic solver that applies.

    Returns:
        A row for each, with `method`, `solver`, `seconds`, `objective`, `violation`, `gap`, `ok`,
        `distance` (the largest difference from the best answer's entries) and, for one that
        failed, its `error`. A dual distribution's objective is its expected error by any method.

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
        known = best and run["answer"] is not None
        run["distance"] = _furthest(run["answer"], best["answer"]) if best and known else math.nan
    columns = [
        "method",
        "solver",
        "seconds",
        "objective",
        "violation",
        "gap",
        "ok",
        "distance",
        "error",
    ]
    return pd.DataFrame(runs, columns=columns)


def _furthest(one: Any, other: Any) -> float:
    furthest = abs(one - other).max()
    return float(furthest.compute() if hasattr(furthest, "dask") else furthest)


def _routes(problem: Any) -> Iterator[tuple[str, str | None]]:
    if isinstance(problem, Matching):
        fast = {"newton": ["newton", "jacobi", "reduced"], "reduced": ["reduced"], "cvxpy": []}
        own = fast[fastest(problem._program)]
        conics = [] if own and isinstance(problem._source.train, PartitionedTable) else ["cvxpy"]
    elif isinstance(problem, DualDistribution):
        listed, linear = problem._is_listed, isinstance(problem._learner, Linear)
        own = ["newton"] * listed + ["multiplicative"] * (listed and not problem._declared)
        own += ["large_sample"] * linear + ["stochastic"]
        conics = ["gp"] if listed else ["large_sample"] * linear
    else:
        own, conics = [] if problem._declared else fast_methods(problem._program), ["cvxpy"]
    yield from ((method, None) for method in own)
    yield from ((method, solver) for method in conics for solver in conic.solvers())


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
        run["answer"], certificate = (
            getattr(solution, _UNKNOWNS[type(problem)]),
            solution.certificate,
        )
        run["objective"] = (
            solution.error if isinstance(problem, DualDistribution) else solution.objective
        )
    return run | {"violation": certificate.violation, "gap": certificate.gap}
