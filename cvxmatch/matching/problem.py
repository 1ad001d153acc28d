"""The matching problem: state it, solve it, prove it."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.certificate import TOL, Certificate
from ..tables.partitioned import PartitionedTable
from ..tables.terms import MOST_BINS
from . import distances, routes, solving
from .layout import Layout
from .program import Program
from .solution import MatchingSolution
from .source import Source
from .vocabulary import Vocabulary
from .weighting import Weighting

if TYPE_CHECKING:
    import cvxpy as cp

    from ..core.declared import Declared
    from .matrix import Arrays

_DATA_OPTIONS = ("train", "target", "on", "bins", "base_weights", "target_weights")


class Matching(Vocabulary):
    """The weights nearest the base weights under which a training table matches a target.

        minimise    mean φ(weight / base weight)  +  Σ_soft (strength · T / 2) ‖m − ν‖²
        subject to  m = ν for hard terms, the total and the bounds,

    where a term has T levels, weighted shares or means m, and targets ν. `subject_to` and
    `penalize` add any convex constraint or penalty, written in CVXPY from `share`, `mean` and
    `weights`.

    Args:
        train: A pandas, Polars or PyArrow table, a 2-D array with columns named 0, 1, …,
            or a Dask DataFrame.
        target: Such a table, or a dict of margins such as `{"sex": {"f": 51, "m": 49}, "age": 40}`.
        on: Column names and terms. The default is a dict's keys, or every column of two arrays.
        bins: A column named in `on` that has more distinct numbers than this gets so many bins.
        strength: None is hard. A number s is soft, and closes about s / (1 + s) of the mismatch.
        distance: "quadratic", "entropy", "logit" or a `Distance`; or, for method="cvxpy", a
            function from the ratios to a CVXPY expression, or None.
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
        distance: Any = "quadratic",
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
        self._options = options
        self._declared: Declared | None = None
        self._read()
        self._pose()

    def replace(self, **changes: Any) -> Matching:
        """A new problem with some arguments changed. The tables are read again only if need be."""
        checks.no_other(changes, self._options, "Matching")
        problem = copy.copy(self)
        problem._options = self._options | changes
        if not changes.keys().isdisjoint(_DATA_OPTIONS):
            problem._read()
        return problem._pose()

    def subject_to(self, *constraints: Any) -> Matching:
        """A new problem with more constraints. A constraint's label names it in prices and errors.

        >>> import cvxmatch as cm
        >>> problem = cm.Matching(*cm.datasets.weather_split(), on=["origin"])
        >>> solution = problem.subject_to(problem.mean("temp") <= 45).solve()
        >>> solution.method, round(solution.value(problem.mean("temp")), 6)
        ('reduced', 45.0)
        """
        return self._declaring(self._so_far().subject_to(constraints))

    def penalize(self, *penalties: Any) -> Matching:
        """A new problem with convex CVXPY expressions added to its objective."""
        return self._declaring(self._so_far().penalize(penalties))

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
                `damping=`), "reduced" (for declarations on shares and means) or "cvxpy" (one
                variable for each row). "auto" takes the fastest that can do the job; if that is
                "newton", naming a solver makes it "cvxpy".
            solver: A conic solver, such as "CLARABEL", "ECOS" or "SCS".
            tol: The certificate's tolerance.
            max_iter: The most iterations to take.
            start: The solution of a similar problem, to start from.

        Raises:
            InfeasibleError: It is proved that no weights meet the constraints.
            ConvergenceError: The method stopped with neither proof.
        """
        options |= {"solver": solver, "max_iter": max_iter, "start": start}
        return solving.solve(self, method, tol, options)

    def certify(self, candidate: Any, tol: float = TOL) -> Certificate:
        """Judge weights, whoever made them."""
        checks.amount("tol", tol)
        if self._declared is not None:
            self._declared.check_parameters()
        weights = candidate.weights if isinstance(candidate, MatchingSolution) else candidate
        return routes.verify(self, weights, tol)

    def to_cvxpy(self) -> cp.Problem:
        """The problem in CVXPY, with labelled constraints. Solving it fills `weights.value`."""
        from .solvers.conic import RowLevel

        names = [reading.name for reading in self._layout.readings]
        return RowLevel(self._row_program, names, self._weighting, [self.weights]).problem

    def arrays(self) -> Arrays:
        """F, ν and b, for people who write their own solver."""
        import scipy.sparse as sp

        from .matrix import Arrays, term_matrices

        rows, layout, weighting = self._row_program.rows, self._layout, self._weighting
        matrix = sp.vstack([sp.csr_array((0, rows.n)), *term_matrices(rows)], format="csr")
        matched = np.arange(1, rows.size) < sum(len(r.levels) for r in layout.matched) + 1
        base = self._source.train.spread(rows.masses * weighting.total)
        return Arrays(
            weighting.placed(matrix), np.where(matched, self._program.target[1:], np.nan), base
        )

    def _read(self) -> None:
        train, target, on, bins, *weights = (self._options[name] for name in _DATA_OPTIONS)
        self._source = Source(train, target, checks.count("bins", bins, most=MOST_BINS), *weights)
        self._matched = self._source.read(self._source.terms(on))
        self._lay_out()

    def _lay_out(self) -> None:
        self._layout, self._declarations = self._matched, None
        if self._declared is not None:
            from .declaring import extend

            self._layout, self._declarations = extend(self._source, self._matched, self._declared)

    def _pose(self) -> Matching:
        options = self._options
        strength = math.inf if options["strength"] is None else options["strength"]
        self._strength = checks.amount("strength", strength, zero=True, infinite=True)
        self._weighting = Weighting(self._source.train, options["total"], options["bounds"])
        bounds = self._weighting.ratio_bounds
        self._distance = distances.choose(options["distance"], *bounds)
        self._program = self._layout.program(
            self._strength, self._weighting.fixed_total, self._distance, bounds
        )
        if self._declarations is not None:
            from .declaring import declare

            self._program = declare(self._source, self._layout, self._program, self._declarations)
        return self

    def _so_far(self) -> Declared:
        from ..core.declared import Declared

        return self._declared or Declared({})

    def _declaring(self, declared: Declared) -> Matching:
        problem = copy.copy(self)
        problem._declared = declared
        problem._lay_out()
        return problem._pose()

    def _banded(self, names: Collection[str], within: float) -> Matching:
        """A new problem in which the named terms have at least this band."""
        terms = {
            r.term: replace(r.term, strength=None, within=max(within, r.term.within or 0))
            for r in self._matched.readings
            if r.name in names
        }
        problem = copy.copy(self)
        problem._matched, problem._layout = (
            Layout(
                [replace(r, term=terms.get(r.term, r.term)) for r in old.readings],
                old.cells,
                len(old.matched),
            )
            for old in (self._matched, self._layout)
        )
        problem._options = self._options | {
            "on": list(dict.fromkeys(r.term for r in problem._matched.readings))
        }
        return problem._pose()

    @property
    def _row_program(self) -> Program:
        """The program on single rows, for judging weights that may differ within a cell."""
        if isinstance(train := self._source.train, PartitionedTable):
            raise train.refusal("Working on single rows, as method='cvxpy' does,")
        return replace(self._program, rows=self._layout.cells.each)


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
