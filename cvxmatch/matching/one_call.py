"""Stating and solving a matching problem in one call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from ..core import checks
from ..core.certificate import TOL
from ..tables.table import ColumnLike, TableLike
from ..tables.term import Missing
from .distances import DistanceLike
from .problem import DATA_OPTIONS, OTHER_OPTIONS, Bounds, Columns, Matching, On, Target
from .solution import MatchingSolution


@checks.known_options
def match(
    train: TableLike,
    target: Target,
    on: On = None,
    *,
    bins: int = 10,
    missing: Missing = "auto",
    strength: float | None = None,
    distance: DistanceLike = "quadratic",
    bounds: Bounds = (0, None),
    base_weights: ColumnLike | None = None,
    target_weights: ColumnLike | None = None,
    total: float | Literal["target", "free"] | None = None,
    by: Columns = None,
    same_within: Columns = None,
    method: str = "auto",
    solver: str | None = None,
    tol: float = TOL,
    max_iter: int | None = None,
    start: MatchingSolution | None = None,
    time_limit: float | None = None,
    verbose: bool = False,
    solver_options: Mapping[str, object] | None = None,
    damping: float | None = None,
) -> MatchingSolution:
    """Find the weights nearest the base weights under which a training table matches a target.

    This is `Matching(...).solve(...)` in one call.

    Args:
        train: A pandas, Polars or PyArrow table, a 2-D array with columns named 0, 1, …,
            or a Dask DataFrame.
        target: Such a table, or a dict of margins such as `{"sex": {"f": 51, "m": 49}, "age": 40}`.
        on: Column names and terms. The default is a dict's keys, or every column of two arrays.
        bins: A column named in `on` that has more distinct numbers than this gets so many bins.
        missing: "ignore" matches a term among the rows that have a value, and "level" matches the
            share of those that do not, too. "auto" takes "level" if the target has gaps itself.
        strength: None is hard. A number s is soft, and closes about s / (1 + s) of the mismatch.
        distance: "quadratic", "entropy", "logit", a `Distance`, a function from the ratios to a
            CVXPY expression, or None.
        bounds: On weight ÷ base weight. Each end is a number, None, a column's name or a value for
            each row.
        base_weights: A column's name, or a value for each row.
        target_weights: The same, for a target table.
        total: What the weights sum to; by default, what the base weights do. "target" takes
            the sum of the target's counts, and "free" drops the constraint.
        by: A column's name, or a list of them. Each of its groups is matched to its own rows of a
            target table, or to its own margins in `{group: margins}`.
        same_within: A column's name, or a list of them, that names units such as households. The
            rows of a unit get one ratio of weight to base weight.
        method: "newton" (the fast path), "jacobi" (the paper's iteration), "reduced" (for
            declarations on shares and means), "rows" (for sums over rows) or "cvxpy" (one
            variable for each row). "auto" takes the fastest that can do the job; naming a solver
            turns "newton" and "rows" to "cvxpy".
        solver: A conic solver, such as "CLARABEL", "ECOS" or "SCS".
        tol: The relative violation and gap that the certificate allows.
        max_iter: The most iterations to take. By default, a run goes on while it progresses.
        start: The solution of a similar problem, to start from.
        time_limit: The most seconds to take. It is checked between iterations.
        verbose: Whether to print each iteration, and the log of a conic solve of the rows.
        solver_options: The conic solver's own settings, as CVXPY takes them.
        damping: The length of the step of "jacobi".

    Returns:
        The weights, with their certificate.

    Raises:
        InputError: The data or an option cannot be used, or the method cannot handle it.
        InfeasibleError: It is proved that no weights meet the constraints.
        OverlapError: Much of the target lies beyond the training range.
        ConvergenceError: The method stopped with neither weights nor that proof.

    >>> import cvxmatch as cm
    >>> train, december = cm.datasets.weather_split()
    >>> solution = cm.match(train, december, on=["temp", "origin"])
    >>> solution.certificate.ok, round(float(solution.weights.mean()), 6)
    (True, 1.0)
    """
    options = dict(locals())
    stated = {name: options.pop(name) for name in (*DATA_OPTIONS, *OTHER_OPTIONS)}
    return Matching(**stated).solve(**options)
