"""The matching problem: state it, solve it, prove it."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..core import checks
from ..core.certificate import TOL, Certificate
from ..core.errors import InputError
from ..tables.terms import MOST_BINS
from . import solving
from .distances import DISTANCES, Distance
from .layout import Source
from .program import Program
from .solution import MatchingSolution
from .weighting import Weighting

if TYPE_CHECKING:
    import cvxpy as cp

# The row-level problem needs about 400 bytes for each row and term.
MOST_CONIC_ENTRIES = 12_000_000
_DATA_OPTIONS = ("train", "target", "on", "bins", "base_weights", "target_weights")


class Matching:
    """The weights nearest the base weights under which a training table matches a target.

        minimise    mean φ(weight / base weight)  +  Σ_soft (strength · T / 2) ‖m − ν‖²
        subject to  m = ν for hard terms, the total and the bounds,

    where a term has T levels, weighted shares or means m, and targets ν.

    Args:
        train: A pandas, Polars or PyArrow table, or a 2-D array with columns named 0, 1, ….
        target: Such a table, or a dict of margins such as `{"sex": {"f": 51, "m": 49}, "age": 40}`.
        on: Column names and terms. The default is a dict's keys, or every column of two arrays.
        bins: A column named in `on` that has more distinct numbers than this gets so many bins.
        strength: None is hard. A number s is soft, and closes about s / (1 + s) of the mismatch.
        distance: "quadratic" or "entropy".
        bounds: On weight ÷ base weight. Either end, or the pair, may be None.
        base_weights: A column name or an array.
        target_weights: The same, for a target table.
        total: What the weights sum to; by default, what the base weights do. "free" drops it.

    >>> import cvxmatch as cm
    >>> problem = cm.Matching([["a"], ["a"], ["b"]], {0: {"a": 1, "b": 1}}, base_weights=[1, 4, 5])
    >>> problem.replace(total=20).solve().weights.round(6)
    array([ 2.,  8., 10.])

    References:
        González and Abu-Mostafa (2014), Four Results in Matching Data Distributions, §2 and §3.
    """

    def __init__(
        self,
        train: Any,
        target: Any,
        on: Any = None,
        *,
        bins: int = 10,
        strength: float | None = None,
        distance: str | Distance = "quadratic",
        bounds: tuple[float | None, float | None] | None = (0, None),
        base_weights: Any = None,
        target_weights: Any = None,
        total: float | str | None = None,
        **unknown: Any,
    ) -> None:
        options = {
            name: value for name, value in locals().items() if name not in ("self", "unknown")
        }
        checks.no_other(unknown, options, "Matching")
        self._read(options)
        self._pose(options)

    def replace(self, **changes: Any) -> Matching:
        """A new problem with some arguments changed. The tables are read again only if need be."""
        checks.no_other(changes, self._options, "Matching")
        options, problem = self._options | changes, object.__new__(Matching)
        if changes.keys().isdisjoint(_DATA_OPTIONS):
            problem._source, problem._layout = self._source, self._layout
        else:
            problem._read(options)
        problem._pose(options)
        return problem

    def solve(
        self,
        method: str = "auto",
        solver: str | None = None,
        tol: float = TOL,
        max_iter: int | None = None,
        start: MatchingSolution | None = None,
        **options: Any,
    ) -> MatchingSolution:
        """Find certified weights, or raise.

        Args:
            method: "newton" (the fast path), "jacobi" (the paper's iteration, which takes
                `damping=`) or "cvxpy". "auto" takes the fast path unless a solver is named.
            solver: A conic solver, such as "CLARABEL", "ECOS" or "SCS".
            tol: The certificate's tolerance.
            max_iter: The most iterations to take.
            start: The solution of a similar problem, to start from.

        Raises:
            InfeasibleError: It is proved that no weights meet the constraints.
            ConvergenceError: The method stopped with neither proof.
        """
        return solving.solve(self, method, solver, tol, max_iter, start, options)

    def certify(self, candidate: Any, tol: float = TOL) -> Certificate:
        """Judge weights, whoever made them."""
        return solving.verify(self, candidate, tol)

    def to_cvxpy(self) -> cp.Problem:
        """The problem in CVXPY, with labelled constraints. Solving it fills `weights.value`."""
        import cvxpy as cp

        problem = self._formulate(self._ratios)
        if self._ratios is self.weights:
            return problem
        weighting, train = self._weighting, self._source.train
        base = train.spread(self._masses * weighting.total)
        link = self.weights == cp.multiply(base, self._ratios[self._positions])
        return cp.Problem(problem.objective, [*problem.constraints, link.set_label("the weights")])

    @cached_property
    def weights(self) -> cp.Variable:
        """The CVXPY variable of the weights."""
        import cvxpy as cp

        return cp.Variable(self._source.train.length, name="weights")

    def _read(self, options: dict[str, Any]) -> None:
        train, target, on, bins, *weights = (options[name] for name in _DATA_OPTIONS)
        self._source = Source(train, target, checks.count("bins", bins, most=MOST_BINS), *weights)
        self._layout = self._source.read(self._source.terms(on))

    def _pose(self, options: dict[str, Any]) -> None:
        self._options = options
        strength, distance = options["strength"], options["distance"]
        self._strength = checks.amount(
            "strength", math.inf if strength is None else strength, zero=True, infinite=True
        )
        self._weighting = Weighting(self._source.train, options["total"], options["bounds"])
        if not isinstance(distance, Distance):
            distance = DISTANCES[checks.choice("distance", distance, DISTANCES)]
        bounds = self._weighting.ratio_bounds
        self._distance = distance.between(*bounds)
        self._program = self._layout.program(
            self._strength, self._weighting.fixed_total, self._distance, bounds
        )

    @cached_property
    def _row_program(self) -> Program:
        """The program on single rows, for judging weights that may differ within a cell."""
        return replace(self._program, rows=self._layout.cells.each)

    @cached_property
    def _masses(self) -> Any:
        import numpy as np

        rows = self._layout.cells.each
        return rows.unit * (np.ones(rows.n) if rows.base is None else rows.base)

    @cached_property
    def _positions(self) -> Any:
        import numpy as np

        train = self._source.train
        return train.spread(np.arange(float(len(train)))).astype(int)

    @cached_property
    def _ratios(self) -> cp.Variable:
        import cvxpy as cp

        plain = self._source.train.weights is None and self._weighting.base == 1
        return self.weights if plain else cp.Variable(len(self._source.train), name="ratios")

    def _formulate(self, ratios: cp.Variable) -> cp.Problem:
        from .formulation import formulate

        rows = self._layout.cells.each
        entries = rows.n * (1 + sum(len(p) if p.ndim == 2 else 1 for p in rows.parts))
        if entries > MOST_CONIC_ENTRIES:
            raise InputError(
                f"The row-level CVXPY problem would have {entries:,} entries (rows × terms), past "
                f"the limit of {MOST_CONIC_ENTRIES:,}. Use method='newton', or fewer rows."
            )
        return formulate(
            ratios,
            self._masses,
            self._layout.readings,
            self._strength,
            self._weighting.fixed_total,
            self._distance,
            self._weighting.ratio_bounds,
        )


def match(train: Any, target: Any, on: Any = None, **options: Any) -> MatchingSolution:
    """State a `Matching` and solve it. The options are those of `Matching` and of its `solve`.

    >>> import cvxmatch as cm
    >>> train, december = cm.datasets.weather_split()
    >>> solution = cm.match(train, december, on=["temp", "origin"])
    >>> solution.certificate.ok, round(float(solution.weights.mean()), 6)
    (True, 1.0)
    """
    how = {name: options.pop(name) for name in solving.OPTIONS if name in options}
    return Matching(train, target, on, **options).solve(**how)
