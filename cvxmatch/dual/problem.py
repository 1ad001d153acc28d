"""The dual distribution problem: state it, solve it, prove it."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks, methods
from ..core.arrays import Array, Floats, Integers
from ..core.certificate import TOL
from ..core.control import Control
from ..core.convex.simplex import normalised
from ..core.convex.unknown import Unknown
from ..core.errors import ConvergenceError, InfeasibleError, InputError
from ..tables.pairing import check_row_order
from ..tables.snapshots import snapshot
from ..tables.table import TableLike
from . import learners, regression
from .certificate import DualCertificate, certify
from .misfit import Misfit
from .program import DualResult, ExpectedError, Program
from .selecting import SAFE_MISFIT, DualSelection, select
from .solution import DualSolution
from .solvers.newton import newton
from .solvers.registry import METHODS
from .solvers.restarts import search
from .spaces import CellGrid, Points

if TYPE_CHECKING:
    import cvxpy as cp
    from sklearn.base import BaseEstimator

_LEARNERS = {"ridge": regression.Ridge, "minimum_norm": regression.MinimumNorm}
# With this many draws for each feature, the large-sample limit is near the truth.
_LARGE_SAMPLE = 50


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class DualDistribution:
    """The distribution p to draw n training inputs from, among d points, for the least test error:

        minimise  Σ_counts multinomial(counts) · E(counts) · p^counts   over distributions p.

    Make one with `linear`, `from_errors`, `from_estimator` or `from_samples`.

    Attributes:
        expected: The expected error of any distribution.
        space: What the points are.
        unknown: The variable p, with its constraints.
        recipe: The name of the constructor and its arguments, for `replace`.

    >>> import cvxmatch as cm
    >>> solution = cm.DualDistribution.linear([[1, 0], [0, 1]], [0.9, 0.1], n=4).solve()
    >>> solution.p.round(3), round(solution.error, 3), round(solution.matched_error, 3)
    (array([0.712, 0.288]), 0.712, 0.938)
    >>> solution.certificate.is_global
    True

    References:
        González and Abu-Mostafa (2014), Four Results in Matching Data Distributions, §4.
    """

    expected: ExpectedError
    space: Points
    unknown: Unknown
    recipe: tuple[str, dict[str, Any]]

    @classmethod
    def linear(
        cls,
        features: ArrayLike,
        test_distribution: ArrayLike,
        n: int,
        noise: float = 1.0,
        prior: float = 10.0,
        learner: Literal["ridge", "minimum_norm"] = "ridge",
        misfit: float | None = None,
    ) -> DualDistribution:
        """Linear regression, whose errors have a closed form.

        Args:
            features: A row for each point.
            test_distribution: Each point's probability, or its count, in the test data.
            n: How many training inputs will be drawn.
            noise: The variance of the labels' noise.
            prior: The variance of each true coefficient.
            learner: "ridge", with the penalty noise / prior, or "minimum_norm" least squares.
            misfit: The share of the noise's variance that is really a smooth function which the
                features miss, from 0 to below 1. None is 0 for `solve`, and 0.7 for `select`.

        Returns:
            The problem.

        Raises:
            InputError: An argument cannot be used, or the features are past the limit.
        """
        recipe = _recipe("linear", locals())
        check_row_order(test_distribution, features, "test_distribution", "features")
        z = checks.matrix("features", features).copy()
        test = checks.distribution("test_distribution", test_distribution, len(z))
        variances = checks.amount("noise", noise), checks.amount("prior", prior)
        model = _LEARNERS[checks.choice("learner", learner, _LEARNERS)](z, test, *variances)
        if misfit is not None and checks.amount("misfit", misfit, zero=True) >= 1:
            raise InputError(f"misfit is a share, from 0 to below 1, not {misfit!r}.")
        wrong = Misfit(model, test, misfit) if misfit else None
        return cls._of(wrong or model, test, n, np.arange(len(z)), recipe)

    @classmethod
    def from_errors(
        cls,
        error: Callable[[Integers], float],
        d: int,
        n: int,
        test_distribution: ArrayLike | None = None,
    ) -> DualDistribution:
        """Any learner, by its test error as a function of how often each point was drawn.

        Args:
            error: A function from d counts to a finite number.
            d: The number of points.
            n: How many training inputs will be drawn.
            test_distribution: Uniform by default. It serves as a start and for `matched_error`.

        Returns:
            The problem.

        Raises:
            InputError: An argument cannot be used.
        """
        recipe = _recipe("from_errors", locals())
        test: Floats = np.ones(checks.count("d", d)) / d
        if test_distribution is not None:
            test = checks.distribution("test_distribution", test_distribution, d)
        return cls._of(learners.ErrorFunction(error), test, n, np.arange(d), recipe)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        points: ArrayLike,
        label: ArrayLike | Callable[..., ArrayLike],
        test_distribution: ArrayLike,
        n: int,
        repeats: int = 20,
        random_state: int | np.random.Generator | None = 0,
    ) -> DualDistribution:
        """A scikit-learn estimator, by its squared or 0/1 error on held-out labels.

        Args:
            estimator: A regressor or a classifier, which is cloned for each training set.
            points: The d inputs.
            label: A label for each point; or a function `label(X)` or `label(X, rng)` that draws
                one for each row. Each call is one world, so it may draw a target function too.
            test_distribution: Each point's probability, or its count, in the test data.
            n: How many training inputs will be drawn.
            repeats: How many worlds each error is averaged over.
            random_state: A seed or a NumPy generator, for the labels.

        Returns:
            The problem.

        Raises:
            InputError: An argument cannot be used.
        """
        recipe = _recipe("from_estimator", locals())
        check_row_order(label, points, "label", "points")
        check_row_order(test_distribution, points, "test_distribution", "points")
        x = checks.matrix("points", points).copy()
        test = checks.distribution("test_distribution", test_distribution, len(x))
        sizes = checks.count("n", n), checks.count("repeats", repeats)
        worlds = learners.draw_labels(x, label, *sizes, np.random.default_rng(random_state))
        model = learners.EstimatorError(estimator, x, worlds, test)
        return cls._of(model, test, n, x if np.ndim(points) == 2 else x[:, 0], recipe)

    @classmethod
    def from_samples(
        cls,
        X_test: TableLike,
        features: Callable[[Floats], ArrayLike],
        n: int,
        bins: int = 10,
        noise: float = 1.0,
        prior: float = 10.0,
        learner: Literal["ridge", "minimum_norm"] = "ridge",
        misfit: float | None = None,
    ) -> DualDistribution:
        """Linear regression on continuous inputs, with each column cut into equal bins.

        Args:
            X_test: A sample of test inputs.
            features: A function from inputs to features, such as `cm.features.fourier(5)`. It is
                applied to the cells' centres.
            n: How many training inputs will be drawn.
            bins: How many bins each column's range is cut into.
            noise: The variance of the labels' noise.
            prior: The variance of each true coefficient.
            learner: "ridge", with the penalty noise / prior, or "minimum_norm" least squares.
            misfit: The share of the noise's variance that is really a smooth function which the
                features miss, from 0 to below 1. None is 0 for `solve`, and 0.7 for `select`.

        Returns:
            The problem, whose points are the cells.

        Raises:
            InputError: An argument cannot be used, a column is constant, or cells are too many.
        """
        recipe = _recipe("from_samples", locals())
        if not callable(features):
            raise InputError("features must be a function, such as cm.features.polynomial(2).")
        grid, test = CellGrid.over(X_test, bins)
        problem = cls.linear(features(grid.points), test, n, noise, prior, learner, misfit)
        return dataclasses.replace(problem, space=grid, recipe=recipe)

    @property
    def d(self) -> int:
        """The number of points."""
        return self.unknown.size

    @property
    def n(self) -> int:
        """How many training inputs will be drawn."""
        return self.expected.n

    @property
    def test_distribution(self) -> Floats:
        """Each point's probability in the test data."""
        return self.expected.test

    @property
    def points(self) -> Array:
        """The d points: their numbers, their coordinates, or the centres of their bins."""
        return self.space.points

    @property
    def p(self) -> cp.Variable:
        """The positive CVXPY variable of the distribution, for `subject_to`."""
        return self.unknown.variable

    def subject_to(self, *constraints: cp.Constraint | Iterable[cp.Constraint]) -> DualDistribution:
        """Declare convex constraints on `p`.

        Args:
            constraints: CVXPY constraints, or lists of them. They may use variables of your own.

        Returns:
            A new problem, which has these constraints too.

        Raises:
            InputError: A constraint is not convex by CVXPY's rules, or is on another problem's p.
        """
        return dataclasses.replace(self, unknown=self.unknown.subject_to(constraints))

    def replace(self, **changes: object) -> DualDistribution:
        """Change some arguments of the constructor that made this problem.

        Args:
            changes: The new values, by name.

        Returns:
            A new problem, with the same constraints.

        Raises:
            InputError: A name or a value cannot be used, or the constraints are on other points.
        """
        name, arguments = self.recipe
        checks.no_other(changes, arguments, f"DualDistribution.{name}")
        problem: DualDistribution = getattr(DualDistribution, name)(**arguments | changes)
        if problem.d == self.d:
            return dataclasses.replace(problem, unknown=self.unknown)
        if self.unknown.declarations:
            raise InputError(f"The constraints are on {self.d} points, not {problem.d}.")
        return problem

    def methods(self) -> list[str]:
        """The methods that accept this problem.

        Returns:
            Their names, the preferred ones first.
        """
        return methods.applicable(METHODS, self._program(Control()))

    def solve(
        self,
        method: str = "auto",
        solver: str | None = None,
        tol: float = TOL,
        max_iter: int | None = None,
        start: ArrayLike | DualSolution | None = None,
        *,
        time_limit: float | None = None,
        verbose: bool = False,
        solver_options: Mapping[str, object] | None = None,
        **options: object,
    ) -> DualSolution:
        """Find the best distribution, or raise.

        Args:
            method: "newton", "multiplicative" or "gp", which list every training set;
                "large_sample" or "stochastic", which do not; or "auto", which lists them while
                that is cheap.
            solver: A conic solver for "gp", or for the CVXPY form of "large_sample".
            tol: The relative violation and gap to allow.
            max_iter: The most iterations from each start. Each method has its own default.
            start: A distribution or a solution to start from. By default, the test distribution.
            time_limit: The most seconds to spend. It is checked between iterations.
            verbose: Whether to print each iteration.
            solver_options: Settings for the conic solver, which is Clarabel if none is named.
            options: A method's own options: "stochastic" takes `random_state`.

        Returns:
            The solution. Its `certificate.proved` says whether it is proved or only checked.

        Raises:
            InputError: An option cannot be used, or the method does not accept this problem.
            InfeasibleError: It is proved that no distribution meets the constraints.
            ConvergenceError: The method stopped short. Its `.last` is where it had got to.
        """
        control = Control(tol, max_iter, time_limit, verbose, solver, solver_options)
        program = self._program(control, None if start is None else self._read(start, "start"))
        if method != "auto":
            return self._solve(method, program, control, options)
        seed = {"random_state": options.pop("random_state", None)}
        if solver or solver_options:
            return self._solve("gp", program, control, options)
        if self.expected.is_cheap:
            return self._solve("newton", program, control, options)
        model = self.expected.model
        if isinstance(model, regression.Linear) and self.n >= _LARGE_SAMPLE * model.k:
            try:
                solution = self._solve("large_sample", program, control, options)
                matched_is_allowed = program.region.holds(self.test_distribution)
                if solution.error <= solution.matched_error or not matched_is_allowed:
                    return solution
            except ConvergenceError, InputError:  # The next method has fewer limits.
                if control.out_of_time:
                    raise
            control.iterations.clear()
        return self._solve("stochastic", program, control, options | seed)

    def select(self, random_state: int | np.random.Generator | None = 0) -> DualSelection:
        """Choose n distinct points to label, for linear regression.

        Unless the problem has a `misfit`, this allows for one that is safe on real labels.

        Args:
            random_state: A seed or a NumPy generator, for the points that are looked at.

        Returns:
            The choice. Its `rows` are of the features, or for `from_samples` of the sample itself.

        Raises:
            InputError: The learner is not linear, there are constraints, or n is over the rows.

        >>> import cvxmatch as cm
        >>> temp = cm.datasets.weather()["temp"]
        >>> features = cm.features.polynomial(2)((temp - temp.mean()) / temp.std())
        >>> chosen = cm.DualDistribution.linear(features, [1] * len(temp), n=20).select()
        >>> len(chosen.rows), chosen.error < chosen.random_error / 2
        (20, True)
        """
        name, given = self.recipe
        if self.unknown.declarations:
            raise InputError("Constraints are on a distribution, so select cannot keep them.")
        if isinstance(self.space, CellGrid):
            rows = self.space.inputs(given["X_test"])
            options = {key: given[key] for key in ("n", "noise", "prior", "learner", "misfit")}
            pool = DualDistribution.linear(given["features"](rows), np.ones(len(rows)), **options)
            return pool.select(random_state)
        model, test = self.expected.model, self.test_distribution
        if isinstance(model, regression.Linear):
            model = Misfit(model, test, SAFE_MISFIT if given["misfit"] is None else 0.0)
        if not isinstance(model, Misfit):
            raise InputError(f"select is for linear regression, not {name}. Use solve and sample.")
        if self.n > self.d:
            raise InputError(f"There are only {self.d:,} rows, so {self.n:,} cannot be chosen.")
        return select(model, test, self.n, checks.generator(random_state))

    def certify(self, candidate: ArrayLike | DualSolution, tol: float = TOL) -> DualCertificate:
        """Judge a distribution, whoever made it.

        Args:
            candidate: A probability for each point, or a solution.
            tol: The relative violation and gap to allow.

        Returns:
            The certificate. Where listing is not cheap, it is only a statistical test.

        Raises:
            InputError: The candidate is not d numbers.
        """
        given = candidate.p if isinstance(candidate, DualSolution) else candidate
        p, control = checks.vector("p", given, self.d), Control(tol)
        program = self._program(control, normalised(p))
        try:
            return certify(program, self._with_reference(p, program, control), tol)
        except InfeasibleError:
            worst, violation = program.region.worst(p)
            return DualCertificate(False, False, violation, math.nan, math.inf, worst, tol)

    def expected_error(self, p: ArrayLike | DualSolution) -> float:
        """The expected test error of training on draws from p.

        Args:
            p: A probability or a count for each point, or a solution.

        Returns:
            The error: exact where listing is cheap, and else from seeded draws.

        Raises:
            InputError: p is not a distribution on the d points.
        """
        return self.expected.estimate(self._read(p, "p"))[0]

    def to_cvxpy(
        self, at: ArrayLike | DualSolution | None = None, large_sample: bool = False
    ) -> cp.Problem:
        """The geometric program at an anchor, to solve with `gp=True`; or the large-sample design.

        Solving it fills `p.value`, which must be normalised to give the next anchor. Its value lies
        between the expected errors at the two anchors, so at the optimum it is the expected error.
        If some training set's error is not positive, a shift is added: 1.01 times the size of the
        least error; or if that is 0, a hundredth of the greatest (or of 1, if all are 0).

        Args:
            at: The anchor; by default, the test distribution. One that breaks a constraint, or has
                zeros and is far from optimal, is first moved into the interior.
            large_sample: Whether to give the convex program of the large-sample limit instead.

        Returns:
            The problem, with labelled constraints.

        Raises:
            InputError: The matching method, "gp" or "large_sample", does not accept this problem.
            InfeasibleError: It is proved that no anchor meets the constraints.
        """
        import cvxpy as cp

        from .formulation import geometric_program, large_sample_program
        from .solvers.gp import Posynomial

        program = self._program(Control(), None if at is None else self._read(at, "at"))
        if obstacle := METHODS["large_sample" if large_sample else "gp"].obstacle(program):
            raise InputError(f"This CVXPY form cannot handle {obstacle}.")
        if large_sample:
            limit = self.expected.limit()
            posed = large_sample_program(self.p, limit.features, limit.root)
            return cp.Problem(posed.objective, posed.constraints + self.unknown.constraints())
        anchor, region, polynomial = program.start, program.region, self.expected.polynomial()
        kkt_gap = -region.lowest(polynomial.at(anchor).slopes)[0]
        if not region.holds(anchor) or (anchor.min() <= 1e-9 and kkt_gap > 0.01):
            anchor = region.interior(anchor)
        anchor, f = anchor * (anchor > 1e-9), Posynomial(polynomial, region)
        u, drawn = cp.Variable(np.count_nonzero(anchor), pos=True, name="u"), anchor > 0
        terms, constraints = f.parts(anchor, u, faint=1e-11, unit=1.0)
        constraints.append((self.p[drawn] == cp.multiply(anchor[drawn], u)).set_label("p"))
        if not drawn.all():
            constraints.append((self.p[~drawn] == 1e-12).set_label("the zeros"))
        return geometric_program(terms, f.constant, constraints)

    @classmethod
    def _of(
        cls, model: learners.ErrorModel, test: Floats, n: int, points: Array, recipe: Any
    ) -> DualDistribution:
        expected = ExpectedError(model, test, checks.count("n", n))
        return cls(expected, Points(points), Unknown("p", len(test), positive=True), recipe)

    def _read(self, p: ArrayLike | DualSolution, name: str) -> Floats:
        return checks.distribution(name, p.p if isinstance(p, DualSolution) else p, self.d)

    def _program(self, control: Control, start: Floats | None = None) -> Program:
        start = self.test_distribution.copy() if start is None else start
        return Program(self.expected, self.unknown.region(control), start)

    def _solve(
        self, method: str, program: Program, control: Control, options: Mapping[str, object]
    ) -> DualSolution:
        reason, last = "", program.start
        for result in methods.run(METHODS, method, program, control, **options):
            if result.primal is None:
                program.region.check_feasible()
                reason = result.failure
                continue
            last = result.primal
            if not isinstance(result, DualResult):
                result = self._with_reference(last, program, control.inner())
            if control.out_of_time:  # The search that the answer is compared with was cut short.
                break
            certificate = certify(program, result, control.tol)
            if result.solver:
                control.record(certificate.objective, certificate.lower_bound)
            if certificate.ok:
                return DualSolution(
                    problem=self,
                    p=last,
                    method=method,
                    certificate=certificate,
                    control=control,
                    expected=self.expected,
                    space=self.space,
                )
            reason = f"{certificate!r}."
        raise control.failure(method, reason, last)

    def _with_reference(self, p: Floats, program: Program, control: Control) -> DualResult:
        """Someone's distribution, with the best that our own search finds."""
        if self.expected.is_exact:
            best = search(program, control, newton).p
            return DualResult(primal=p, objective="list", reference=best)
        best = self.solve(time_limit=control.time_limit).p
        return DualResult(primal=p, objective="draws", reference=best)


def _recipe(constructor: str, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    # Copies, so that `replace` is not swayed by what happens to the user's arrays.
    kept = {name: snapshot(one) for name, one in arguments.items() if name != "cls"}
    return constructor, kept
