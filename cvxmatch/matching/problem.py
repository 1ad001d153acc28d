"""The matching problem: state it, solve it, prove it."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks, methods
from ..core.arrays import Floats
from ..core.certificate import TOL, Certificate
from ..core.control import Control
from ..core.errors import InputError, counted, listing
from ..display.text import printable
from ..tables.fitted import FittedTerm
from ..tables.fitting import Fitter
from ..tables.snapshots import snapshot
from ..tables.table import ColumnLike, Table, TableLike
from ..tables.term import Missing, Term
from ..tables.terms import Total
from . import distances, solving
from .certificate import Judgement
from .constraints.expressions import Expressions
from .design.tables import TablePair
from .discrepancy import discrepancies, with_exact_gap
from .distances import DistanceLike, Logit, Quadratic
from .fit import Fit
from .groups.posing import FirstGroup
from .groups.running import certify_groups, solve_groups
from .groups.split import Groups
from .infeasibility.conflicts import diagnose
from .infeasibility.overlap import check_overlap
from .normalisation import Normalisation
from .observed import settle
from .overlapping import shared_cells
from .posing import pose
from .program import Program
from .ranges import Range, minimise
from .relaxing import restated
from .route import Route
from .selecting.search import check_selectable
from .selecting.selection import Selection, select
from .solution import MatchingSolution
from .solvers.registry import METHODS

if TYPE_CHECKING:
    import cvxpy as cp
    import scipy.sparse as sp

    from ..core.convex.declarations import Declarations
    from .constraints.in_groups import Restriction

type Target = TableLike | Mapping[Any, object]
type On = Iterable[Term | Hashable] | Term | Hashable | None
type Columns = Iterable[Hashable] | Hashable | None
type Bounds = tuple[float | ColumnLike | None, float | ColumnLike | None] | None

DATA_OPTIONS = (
    "train",
    "target",
    "on",
    "bins",
    "missing",
    "base_weights",
    "target_weights",
    "by",
    "same_within",
)
OTHER_OPTIONS = ("strength", "distance", "bounds", "total")


class Arrays(NamedTuple):
    """A problem's data. Weights w that sum to W = Σ b have the statistics m = F w / W.

    Attributes:
        F: A row for each statistic, in the order of `balance()`, and a column for each observation.
        nu: The targets; means are standardised, as F is. Statistics that only declarations use
            come next, with the target NaN; and last, any that hold the share of missing values.
        b: The base weights, rescaled to the total.
    """

    F: sp.csr_array
    nu: Floats
    b: Floats


class Matching(Expressions):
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

    Raises:
        InputError: The data or an option cannot be used as given.

    >>> import cvxmatch as cm
    >>> problem = cm.Matching([["a"], ["a"], ["b"]], {0: {"a": 1, "b": 1}}, base_weights=[1, 4, 5])
    >>> problem.replace(total=20).solve().weights.round(6)
    array([ 2.,  8., 10.])

    References:
        González and Abu-Mostafa (2014), Four Results in Matching Data Distributions, §2 and §3.
    """

    # Whether means are standardised by the target's deviations, and not the training table's.
    _SCALES_BY_TARGET = False

    @checks.known_options
    def __init__(
        self,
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
    ) -> None:
        given = locals()
        self._options = {name: snapshot(given[name]) for name in (*DATA_OPTIONS, *OTHER_OPTIONS)}
        self._declarations: Declarations | None = None
        self._fitter: Fitter | None = None
        self._read()
        self._pose()

    def replace(self, **changes: object) -> Matching:
        """Change some arguments. The tables are read again only if need be.

        Args:
            changes: Any of the arguments of `Matching`.

        Returns:
            A new problem, with the same declarations.

        Raises:
            InputError: The data or an option cannot be used as given.
        """
        checks.no_other(changes, self._options, "Matching")
        problem: Matching = copy.copy(self)
        problem._options = self._options | snapshot(changes)
        needed = set(DATA_OPTIONS)
        if changes.keys() & {"train", "target", "bins", "by"}:
            problem._fitter = None
        if any(isinstance(fitted.term, Total) or fitted.per_unit for fitted in self._matched):
            needed.add("total")
        if any(fitted.term.follows_strength for fitted in self._matched):
            needed.add("strength")
        if changes.keys() & needed:
            problem._read()
        return problem._pose()

    def with_same_edges(self, copies: Floats | None = None, **changes: object) -> Matching:
        """As `replace`, but bins, axes and landmarks stay those that were fitted here.

        Args:
            copies: In a resample, how many rows each row stands for in declarations.
            changes: Any arguments but the tables, `bins` and `by`; typically other weights.

        Returns:
            A new problem, with the same declarations.

        Raises:
            InputError: The data or an option cannot be used as given.
        """
        problem: Matching = copy.copy(self)
        problem._fitter = dataclasses.replace(self._whole.fitter, is_shared=True)
        if copies is not None and self._declarations:
            from .constraints.copies import among_copies

            total = self._program.normalisation.total
            problem._declarations = among_copies(self._declarations, copies, total)
        return problem.replace(**changes)

    def subject_to(self, *constraints: cp.Constraint | Iterable[cp.Constraint]) -> Matching:
        """Add convex constraints. A constraint's label names it in prices and errors.

        Args:
            constraints: CVXPY constraints, or lists of them.

        Returns:
            A new problem.

        Raises:
            InputError: A constraint is not convex by CVXPY's rules.

        >>> import cvxmatch as cm
        >>> problem = cm.Matching(*cm.datasets.weather_split(), on=["origin"])
        >>> solution = problem.subject_to(problem.mean("temp") <= 45).solve()
        >>> solution.method, round(solution.value(problem.mean("temp")), 6)
        ('reduced', 45.0)
        """
        return self._declaring(self._declared().subject_to(constraints))

    def penalize(self, *penalties: cp.Expression | Iterable[cp.Expression]) -> Matching:
        """Add to the objective.

        Args:
            penalties: Convex scalar CVXPY expressions, or lists of them.

        Returns:
            A new problem.

        Raises:
            InputError: A penalty is not a convex scalar.
        """
        return self._declaring(self._declared().penalize(penalties))

    def group(self, key: Hashable) -> Matching:
        """One group's own problem, with the edges that all the groups share.

        Args:
            key: Its value of `by`, or its tuple of values.

        Returns:
            A problem with no groups, on that group's rows.

        Raises:
            InputError: There is no such group.
        """
        return self._group(self._require_groups().index(key))

    def within(self, key: Hashable, expression: cp.Expression) -> cp.Expression:
        """An expression of this problem, as one of a group's.

        Args:
            key: The group.
            expression: Any that could be declared.

        Returns:
            The same in the shares, means and weights of `group(key)`.

        Raises:
            InputError: There is no such group.
        """
        index = self._require_groups().index(key)
        return self._restriction(index, self._bare_group(index))(expression)

    @property
    def route(self) -> Route:
        """The `method` that `solve` will take; and if that is "cvxpy", the `reason`.

        >>> import cvxmatch as cm, cvxpy as cp
        >>> p = cm.Matching(*cm.datasets.weather_split(), on=["origin"])
        >>> print(p.subject_to(p.min_ess(3000)).route)
        'rows'
        >>> print(p.subject_to((cp.tv(p.weights) <= 50).set_label("smooth")).route)
        'cvxpy', because of smooth, which ties different rows together
        """
        return Route.of(self._frozen())

    def __repr__(self) -> str:
        terms = listing(term.name for term in self._matched) or "nothing"
        groups = f" in {counted(len(self._groups), 'group')}" if self._groups else ""
        words = f"Matching of {counted(self._whole.train.length, 'row')}{groups} on {terms}."
        with contextlib.suppress(InputError):  # A parameter may have no value yet.
            words += f" Its method is {self.route}."
        return printable(words, width=400)

    def methods(self) -> list[str]:
        """The methods that can solve this problem, with the fastest first."""
        return methods.applicable(METHODS, self._frozen())

    def solve(
        self,
        method: str = "auto",
        solver: str | None = None,
        tol: float = TOL,
        max_iter: int | None = None,
        start: MatchingSolution | None = None,
        *,
        time_limit: float | None = None,
        verbose: bool = False,
        solver_options: Mapping[str, object] | None = None,
        damping: float | None = None,
        **options: object,
    ) -> MatchingSolution:
        """Find certified weights, or raise.

        Args:
            method: "newton" (the fast path), "jacobi" (the paper's iteration), "reduced" (for
                declarations on shares and means), "rows" (for sums over rows) or "cvxpy" (one
                variable for each row). "auto" takes the fastest that can do the job; naming a
                solver turns "newton" and "rows" to "cvxpy".
            solver: A conic solver, such as "CLARABEL", "ECOS" or "SCS".
            tol: The relative violation and gap that the certificate allows.
            max_iter: The most iterations to take. By default, a run goes on while it progresses.
            start: The solution of a similar problem, to start from.
            time_limit: The most seconds to take. It is checked between iterations.
            verbose: Whether to print each iteration, and the log of a conic solve of the rows.
            solver_options: The conic solver's own settings, as CVXPY takes them.
            damping: The length of the step of "jacobi".
            options: Those of a method that you have added.

        Returns:
            The weights, with their certificate.

        Raises:
            InputError: The data or an option cannot be used, or the method cannot handle it.
            InfeasibleError: It is proved that no weights meet the constraints.
            OverlapError: Much of the target lies beyond the training range.
            ConvergenceError: The method stopped with neither weights nor that proof.
        """
        control = Control(tol, max_iter, time_limit, verbose, solver, solver_options)
        if not isinstance(start, MatchingSolution | None):
            raise InputError(
                f"start must be the solution of a Matching, not {type(start).__name__}."
            )
        if self._groups:
            first = FirstGroup(self._program, self._matched, self._strengths)
            stated = {**self._options, "declared": bool(self._declarations)}
            asked = {"method": method, "damping": damping, **options}
            return solve_groups(
                self, self._groups, self._group, first, stated, control, start, asked
            )
        program = self._settled(control)
        if start is not None:
            options["start"] = start.start_for(program)
        if isinstance(target := self._tables.target, Table):
            check_overlap(program, len(target))
        outcome = solving.solve(program, method, control, damping=damping, **options)
        judgement = self._accepted(outcome, control)
        kernels = discrepancies(self._tables, program, outcome.weights)
        return MatchingSolution(
            problem=self,
            weights=outcome.weights,
            method=outcome.method,
            solver=outcome.result.solver,
            certificate=with_exact_gap(judgement, list(kernels.values())),
            control=control,
            _own_fit=Fit(
                tables=self._tables,
                result=dataclasses.replace(outcome.result, primal=None),
                judgement=judgement,
                strengths=self._strengths,
                declarations=self._declarations,
                kernels=kernels,
                has_own_distance=self._has_own_distance,
                total_is_chosen=self._options["total"] is not None,
                total_is_known=self._options["total"] not in (None, "free"),
            ),
        )

    def range(
        self,
        quantity: ColumnLike | Term | cp.Expression,
        *,
        tol: float = TOL,
        time_limit: float | None = None,
    ) -> Range:
        """The least and the greatest value that the hard terms, bounds and constraints allow.

        Soft terms and penalties play no part, and the distance only by its domain. Rows that lack a
        value keep the share that they have in `solve`. Each end is certified.

        Args:
            quantity: A column's name, a value for each row or a term, which stand for their
                weighted mean; or an affine expression.
            tol: The relative violation and gap that the certificates allow.
            time_limit: The most seconds to take.

        Returns:
            `low` and `high`: numbers, or arrays for a vector. An end is infinite if the solver
            finds no limit to it.

        Raises:
            InputError: The expression is not affine.
            InfeasibleError: It is proved that no weights meet the constraints.
            ConvergenceError: An end was not found.

        >>> import cvxmatch as cm
        >>> p = cm.Matching(*cm.datasets.weather_split(), on=["temp"], bounds=(0, 8))
        >>> [round(end, 1) for end in p.range("humid")]
        [36.3, 82.1]
        """
        import cvxpy as cp

        self._refuse_groups("range")
        expression = quantity if isinstance(quantity, cp.Expression) else self.mean(quantity)
        if not expression.is_affine():
            raise InputError("range takes an affine expression, such as a share or a mean.")
        control, entries = Control(tol, time_limit=time_limit), cp.vec(expression, order="C")
        problem: Matching = self.penalize(cp.sum(entries))  # Its design has their statistics.
        program = problem._settled(control)

        def least(entry: cp.Expression) -> float:
            outcome = minimise(program, entry, program.requirements, "auto", control)
            if outcome.is_unbounded:
                return -math.inf
            return self._accepted(outcome, control).certificate.objective

        ends = np.array([[least(entry), -least(-entry)] for entry in entries]).T
        return Range(
            *(end.reshape(expression.shape) if expression.shape else end.item() for end in ends)
        )

    def select(self, k: int, random_state: int | np.random.Generator | None = None) -> Selection:
        """Choose k distinct rows whose plain shares, means and distribution best match the target.

        Each level of a hard term is brought within one row of its target, if that is found
        possible. A band counts as its centre, and base weights make a row likelier to be chosen.

        Args:
            k: How many rows.
            random_state: A seed or a generator. The same seed gives the same rows.

        Returns:
            The `rows`, their `balance()` and `mismatch`, and a `bound` on that of any choice.

        Raises:
            InputError: There are too few rows; or the problem has declarations, or bounds that some
                choice would break; or the table is a Dask table.

        >>> import cvxmatch as cm
        >>> problem = cm.Matching(*cm.datasets.weather_split(), on=["temp", "origin"])
        >>> balance = problem.select(100, random_state=0).balance()
        >>> bool((100 * abs(balance["weighted"] - balance["target"]) <= 1).all())
        True
        """
        self._refuse_groups("select")
        declared = self._declarations.names if self._declarations else []
        check_selectable(self._program, checks.count("k", k), declared)
        program = restated(self._program, Quadratic(), ())
        return select(settle(program, Control()), self._tables, self._strengths, k, random_state)

    def certify(self, candidate: ArrayLike | MatchingSolution, tol: float = TOL) -> Certificate:
        """Judge weights, whoever made them.

        Args:
            candidate: A weight for each row, or a solution. For a Dask table, a Dask series.
            tol: The relative violation and gap to allow.

        Returns:
            The certificate, which is true if the weights are feasible and optimal.

        Raises:
            InputError: There is not one number for each row.
        """
        weights = candidate.weights if isinstance(candidate, MatchingSolution) else candidate
        if self._groups:
            return certify_groups(self._groups, self._group, weights, checks.amount("tol", tol))
        return solving.verify(self._settled(), weights, checks.amount("tol", tol))

    def to_cvxpy(self) -> cp.Problem:
        """The textbook form.

        Returns:
            The problem in CVXPY, with labelled constraints. Solving it fills `weights.value`, and
            `ratios.value` if `ratios` has been used by then.

        Raises:
            InputError: The table is too large for a variable for each row, or is a Dask table.
        """
        from .constraints.placing import textbook_problem

        self._refuse_groups("to_cvxpy")
        if obstacle := METHODS["cvxpy"].obstacle(self._program):
            raise InputError(f"The CVXPY form cannot handle {obstacle}.")
        program = self._settled() if self._program.observed else self._program
        return textbook_problem(
            program, self._in_full(), self.weights, self._tables.variables.get("ratios")
        )

    def arrays(self) -> Arrays:
        """The problem's data, for people who write their own solver.

        Returns:
            F, ν and b.

        Raises:
            InputError: The table is a Dask table.
        """
        self._refuse_groups("arrays")
        program = self._settled() if self._program.observed else self._program
        design, matched = program.design, program.precision[1:] > 0
        matched[: sum(len(term.levels) for term in self._matched)] = True
        return Arrays(
            F=(design.rows.matrix()[1:] @ design.placement().T).tocsr(),
            nu=np.where(matched, program.target[1:], np.nan),
            b=design.masses * program.normalisation.total,
        )

    @property
    def _strength(self) -> float:
        strength = math.inf if self._options["strength"] is None else self._options["strength"]
        return checks.amount("strength", strength, zero=True, infinite=True)

    def _read(self) -> None:
        options = {name: self._options[name] for name in DATA_OPTIONS}
        options |= {"strength": self._strength, "fitter": self._fitter}
        self._groups = None if options["by"] is None else Groups(options)
        if self._groups:
            return
        del options["by"]
        self._tables = TablePair(**options, scales_by_target=self._SCALES_BY_TARGET)
        self._design = self._tables.match(self._options["total"])
        self._matched = self._design.terms

    def _pose(self) -> Matching:
        """Make the program, with a design that has every statistic that it needs."""
        if self._groups:
            return self._pose_first_group()
        distance, bounds, total = (self._options[name] for name in ("distance", "bounds", "total"))
        self._strengths = [one.term.strength_in(self._strength) for one in self._matched]
        normalisation = Normalisation.of(self._tables.train, self._tables.total(total), bounds)
        chosen = distances.choose(distance, *normalisation.ratio_bounds)
        if isinstance(chosen, Logit) and any(one is not None for one in normalisation.row_bounds):
            raise InputError("The logit distance needs the same bounds for every row.")
        self._has_own_distance = chosen is None and distance is not None
        if (terms := self._terms()) != list(self._design.terms):
            self._design = self._tables.design(terms)
        design = (
            self._design.reading(normalisation.columns) if normalisation.columns else self._design
        )
        self._program = pose(design, self._strengths, chosen, normalisation, total == "free")
        if self._declarations is not None:
            from .constraints.placing import check_declared

            check_declared(self._program, self._declarations)
        return self

    def _pose_first_group(self) -> Matching:
        """That checks the options, and says what the terms are. The others wait for `solve`."""
        first: Matching = self._group(0)
        self._tables, self._matched = first._tables, first._matched
        self._program, self._strengths = first._program, first._strengths
        return self

    def _bare_group(self, index: int) -> Matching:
        """A group's problem, without the declarations and not yet posed."""
        groups = self._require_groups()
        problem: Matching = copy.copy(self)
        problem._options = groups.options(index, self._options)
        problem._groups, problem._declarations, problem._fitter = None, None, groups.tables.fitter
        if index not in groups.read:
            with groups.naming(index):
                problem._read()
            groups.read[index] = problem._tables, problem._design
        problem._tables, problem._design = groups.read[index]
        problem._matched = problem._design.terms
        return problem

    def _group(self, index: int, declared: bool = True) -> Matching:
        problem: Matching = self._bare_group(index)
        if declared and self._declarations:
            restriction = self._restriction(index, problem)
            problem._declarations = restriction.declarations(self._declarations)
        with self._require_groups().naming(index):
            return problem._pose()

    def _restriction(self, index: int, own: Matching) -> Restriction:
        from .constraints.in_groups import Restriction

        groups, length = self._require_groups(), self._whole.train.length
        rows = groups.rows.positions(index)
        return Restriction(groups.keys[index], rows, length, own.weights, own.ratios)

    def _require_groups(self) -> Groups:
        if self._groups is None:
            raise InputError("This problem has no groups. State it with by=.")
        return self._groups

    def _refuse_groups(self, what: str) -> None:
        if self._groups:
            raise InputError(f"{what} is for one problem. Use problem.group(key).{what}.")

    def _terms(self) -> list[FittedTerm]:
        """The matched terms, then the declared ones, then those that hold the missing in place."""
        terms = list(self._matched)
        if self._declarations is not None:
            from .constraints.placing import declared_terms

            terms = list(dict.fromkeys([*terms, *declared_terms(self._declarations)]))
        # Exact shares leave the missing level no freedom, so they need no such term.
        exact = {
            term
            for term, strength in zip(self._matched, self._strengths, strict=True)
            if strength == math.inf and not (term.is_mean or term.term.within)
        }
        loose = [term for term in terms if term.is_conditional and term not in exact]
        shared = (self._tables.fit_untargeted(one) for one in shared_cells(self._matched))
        return [*terms, *map(self._tables.is_missing, loose), *shared]

    def _frozen(self) -> Program:
        """The program with its declarations, at the values that their parameters have now."""
        if self._groups:
            first: Matching = self._group(0)
            return first._frozen()
        program = self._program
        has_row_bounds = any(one is not None for one in program.normalisation.row_bounds)
        if program.distance and not self._declarations and not has_row_bounds:
            return program

        from .constraints.placing import declare

        return declare(program, self._in_full())

    def _settled(self, control: Control | None = None) -> Program:
        """The same, with the share of the weight on the rows that have values worked out."""
        return settle(self._frozen(), control or Control())

    def _declared(self) -> Declarations:
        from ..core.convex.declarations import Declarations

        return self._declarations or Declarations()

    def _in_full(self) -> Declarations:
        """The declarations, with any bounds for each row and a distance that is only a function."""
        from .constraints.implied import distance_penalty, row_bounds

        declarations = self._declared()
        requirements = (*declarations.requirements, *row_bounds(self._program))
        declarations = dataclasses.replace(declarations, requirements=requirements)
        if not self._has_own_distance:
            return declarations
        penalty = distance_penalty(self._options["distance"], self._tables.train)
        return declarations.penalize([penalty.set_label("the distance")])

    def _declaring(self, declarations: Declarations) -> Matching:
        problem: Matching = copy.copy(self)
        problem._declarations = declarations
        return problem._pose()

    def _accepted(self, outcome: solving.Outcome, control: Control) -> Judgement:
        """The judgement of weights that passed. Any other outcome is raised."""
        if outcome.is_infeasible:
            raise diagnose(outcome, self._restate, control)
        if not outcome.is_solved or outcome.judgement is None:
            raise solving.failure(outcome, control)
        return outcome.judgement

    def _restate(self, changes: dict[str, Any]) -> tuple[Matching, Program]:
        """See `remedies.Restate`."""
        if "requirement" in changes:
            looser: Matching = self._declaring(self._declared().changing(*changes["requirement"]))
            return looser, looser._settled()
        if banded := changes.get("on"):
            terms = dict.fromkeys(fitted.term for fitted in self._matched)
            changes = {"on": [banded.get(term, term) for term in terms]}
        problem: Matching = self.replace(**changes)
        return problem, problem._settled()
