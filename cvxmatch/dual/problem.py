"""The dual distribution problem: state it, solve it, prove it."""

from __future__ import annotations

import copy
import inspect
import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats, Integers
from ..core.certificate import TOL
from ..core.errors import InputError
from . import learners, limits, regression, solving
from .certificate import DualCertificate
from .lattice import Lattice
from .objectives import Design, Polynomial
from .regions import Simplex
from .solution import DualSolution
from .spaces import Grid, Points

if TYPE_CHECKING:
    import cvxpy as cp

    from ..core.declared import Declared
    from .solvers.gp import Posynomial

_LEARNERS = {"ridge": regression.Ridge, "minimum_norm": regression.MinimumNorm}
# It tells another problem's p, which is a mistake, from a variable of the user's own.
_MARK = "_is_dual_distribution"


class DualDistribution:
    """The distribution p to draw n training inputs from, among d points, for the least test error:

        minimise  Σ_counts multinomial(counts) · E(counts) · p^counts   over distributions p.

    Make one with `linear`, `from_errors`, `from_estimator` or `from_samples`.

    >>> import cvxmatch as cm
    >>> solution = cm.DualDistribution.linear([[1, 0], [0, 1]], [0.9, 0.1], n=4).solve()
    >>> solution.p.round(3), round(solution.error, 3), round(solution.matched_error, 3)
    (array([0.712, 0.288]), 0.712, 0.938)
    >>> solution.certificate.is_global
    True

    References:
        González and Abu-Mostafa (2014), Four Results in Matching Data Distributions, §4.
    """

    def __init__(self, learner: learners.Learner, space: Points, test: Floats, n: int) -> None:
        self._learner, self._space, self.test_distribution = learner, space, test
        self.d, self.n = len(test), checks.count("n", n)
        self._declared: Declared | None = None
        self._recipe: tuple[str, dict[str, Any]] = "", {}
        # Shared with the problems that `subject_to` derives, which have the same errors.
        self._shared: dict[Any, Any] = {}

    @classmethod
    def linear(
        cls,
        features: Any,
        test_distribution: Any,
        n: int,
        noise: float = 1.0,
        prior: float = 10.0,
        learner: str = "ridge",
    ) -> DualDistribution:
        """Linear regression, whose errors have a closed form.

        Args:
            features: A row for each point.
            noise: The variance of the labels' noise.
            prior: The variance of each true coefficient.
            learner: "ridge", with the penalty noise / prior, or "minimum_norm" least squares.
        """
        recipe = dict(locals())
        z = checks.matrix("features", features)
        test = checks.distribution("test_distribution", test_distribution, len(z))
        variances = checks.amount("noise", noise), checks.amount("prior", prior)
        model = _LEARNERS[checks.choice("learner", learner, _LEARNERS)](z, test, *variances)
        return cls(model, Points(np.arange(len(z))), test, n)._made("linear", recipe)

    @classmethod
    def from_errors(
        cls, error: Callable[[Integers], float], d: int, n: int, test_distribution: Any = None
    ) -> DualDistribution:
        """Any learner, by its test error as a function of how often each point was drawn.

        The test distribution, uniform by default, serves only as a start and for `matched_error`.
        """
        recipe = dict(locals())
        given = (
            np.ones(checks.count("d", d)) / d if test_distribution is None else test_distribution
        )
        test = checks.distribution("test_distribution", given, d)
        return cls(learners.Function(error), Points(np.arange(d)), test, n)._made(
            "from_errors", recipe
        )

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        points: Any,
        label: Any,
        test_distribution: Any,
        n: int,
        repeats: int = 20,
        random_state: Any = 0,
    ) -> DualDistribution:
        """A scikit-learn estimator, by its squared or 0/1 error on held-out labels.

        Args:
            points: The d inputs.
            label: A label for each point; or a function `label(X)` or `label(X, rng)` that draws
                one for each row. Each call is one world, so it may draw a target function too.
            repeats: How many worlds each error is averaged over.
        """
        recipe = dict(locals())
        x = checks.matrix("points", points)
        test = checks.distribution("test_distribution", test_distribution, len(x))
        sizes = checks.count("n", n), checks.count("repeats", repeats)
        model = learners.Estimator(estimator, x, label, test, *sizes, random_state)
        space = Points(x if np.ndim(points) == 2 else x[:, 0])
        return cls(model, space, test, n)._made("from_estimator", recipe)

    @classmethod
    def from_samples(
        cls,
        X_test: Any,
        features: Callable[[Any], Any],
        n: int,
        bins: int = 10,
        noise: float = 1.0,
        prior: float = 10.0,
        learner: str = "ridge",
    ) -> DualDistribution:
        """Linear regression on continuous inputs, with each column cut into equal bins.

        Args:
            features: A function from inputs to features, such as `cm.features.fourier(5)`. It is
                applied to the cells' centres.
        """
        recipe = dict(locals())
        if not callable(features):
            raise InputError("features must be a function, such as cm.features.polynomial(2).")
        grid, test = Grid.over(X_test, bins)
        problem = cls.linear(features(grid.points), test, n, noise, prior, learner)
        problem._space = grid
        return problem._made("from_samples", recipe)

    @property
    def points(self) -> Any:
        """The d points: their numbers, their coordinates, or the centres of their bins."""
        return self._space.points

    @property
    def p(self) -> cp.Variable:
        """The positive CVXPY variable of the distribution, for `subject_to`."""
        import cvxpy as cp

        variable: cp.Variable = self._shared.setdefault("p", cp.Variable(self.d, "p", pos=True))
        setattr(variable, _MARK, True)
        return variable

    def subject_to(self, *constraints: Any) -> DualDistribution:
        """A new problem with more convex constraints on `p`."""
        from ..core.declared import Declared

        problem = copy.copy(self)
        problem._declared = (self._declared or Declared({})).subject_to(constraints)
        ours = [leaf is self.p for leaf in problem._declared.leaves if hasattr(leaf, _MARK)]
        if problem._declared.constraints and not (ours and all(ours)):
            raise InputError("These constraints do not use this problem's own variable, problem.p.")
        return problem

    def replace(self, **changes: Any) -> DualDistribution:
        """A new problem with some of the constructor's arguments changed."""
        name, arguments = self._recipe
        make = getattr(DualDistribution, name)
        checks.no_other(changes, inspect.signature(make).parameters, f"DualDistribution.{name}")
        problem: DualDistribution = make(**arguments | changes)
        if problem.d == self.d:
            problem._declared = self._declared
            problem._shared = {key: value for key, value in self._shared.items() if key == "p"}
        elif self._declared is not None:
            raise InputError(f"The constraints are on {self.d} points, not {problem.d}.")
        return problem

    def solve(
        self,
        method: str = "auto",
        solver: str | None = None,
        tol: float = TOL,
        max_iter: int | None = None,
        start: Any = None,
        **options: Any,
    ) -> DualSolution:
        """Find a certified distribution, or raise.

        Args:
            method: "newton", "multiplicative" or "gp", which list every training set;
                "large_sample" or "stochastic" (which takes `random_state=`), which do not; or
                "auto", which lists them while that is cheap.
            solver: A conic solver for "gp", or for the CVXPY form of "large_sample".
            start: A distribution or a solution to start from.
        """
        return solving.solve(
            self, method, tol, start, options | {"solver": solver, "max_iter": max_iter}
        )

    def certify(self, candidate: Any, tol: float = TOL) -> DualCertificate:
        """Judge a distribution, whoever made it."""
        p = checks.vector(
            "p", candidate.p if isinstance(candidate, DualSolution) else candidate, self.d
        )
        if not np.isfinite(p).all():
            worst = f"p[{np.isfinite(p).argmin()}]"
            return DualCertificate(False, False, math.inf, math.nan, -math.inf, worst, tol)
        return solving.verify(self, p, checks.amount("tol", tol))

    def expected_error(self, p: Any) -> float:
        """The expected test error under p: exact where listing is cheap, else from seeded draws."""
        return self._estimate(self._distribution(p, "p"))[0]

    def to_cvxpy(self, at: Any = None, large_sample: bool = False) -> cp.Problem:
        """The geometric program at an anchor, to solve with `gp=True`; or the large-sample design.

        The anchor is the test distribution by default. The program's variable is u = p / anchor,
        tied to `p`, whose value must be normalised to give the next anchor.
        """
        import cvxpy as cp

        from .declaring import Constrained
        from .formulation import large_sample_program

        region = self._region()
        if large_sample:
            design, p = self._design(region), self.p
            allowed = region.constraints(p) if isinstance(region, Constrained) else [cp.sum(p) == 1]
            return large_sample_program(p, design.features, design.root, allowed)
        anchor = self.test_distribution if at is None else self._distribution(at, "at")
        anchor = anchor if anchor.all() and region.holds(anchor) else region.near(anchor)
        u = cp.Variable(np.count_nonzero(anchor), pos=True, name="u")
        program = self._posynomial(region).program(anchor, u)
        tie = self.p[anchor > 0] == cp.multiply(anchor[anchor > 0], u)
        return cp.Problem(program.objective, [*program.constraints, tie.set_label("p")])

    def _made(self, constructor: str, arguments: dict[str, Any]) -> DualDistribution:
        # Copies, so that `replace` is not swayed by what happens to the user's arrays.
        kept = {k: v if callable(v) else copy.copy(v) for k, v in arguments.items() if k != "cls"}
        self._recipe = constructor, kept
        return self

    def _distribution(self, p: Any, name: str) -> Floats:
        return checks.distribution(name, p.p if isinstance(p, DualSolution) else p, self.d)

    def _region(self) -> Simplex:
        if self._declared is None or not self._declared.constraints:
            return Simplex()

        from .declaring import Constrained

        return Constrained(self.p, self._declared)

    @cached_property
    def _is_cheap(self) -> bool:
        return limits.is_cheap(self.d, self.n, self._learner)

    @property
    def _is_listed(self) -> bool:
        return self._is_cheap or "polynomial" in self._shared

    @property
    def _polynomial(self) -> Polynomial:
        if "polynomial" not in self._shared:
            limits.check_listing(self.d, self.n, self._learner)
            lattice = Lattice(self.d, self.n)
            self._shared["polynomial"] = Polynomial(
                lattice, self._learner.errors(lattice.counts[-1])
            )
        polynomial: Polynomial = self._shared["polynomial"]
        return polynomial

    def _posynomial(self, region: Simplex) -> Posynomial:
        from .solvers.gp import Posynomial

        limits.check_geometric(self.d, self.n, self._learner)
        return Posynomial(self._polynomial.lattice.counts[-1], self._polynomial.errors, region)

    def _design(self, region: Simplex) -> Design:
        if not isinstance(self._learner, regression.Linear):
            raise InputError(
                "The method 'large_sample' is for linear regression. Use 'stochastic'."
            )
        limits.check_design(self.d, constrained=type(region) is not Simplex)
        return Design(self._learner.features, self.test_distribution)

    def _draw_errors(self, p: Floats) -> Floats:
        """Errors on fresh draws, which take the same seed for every p so that they compare well."""
        drawn, key = self._shared.setdefault("drawn", {}), p.tobytes()
        if key not in drawn:
            if len(drawn) > 8:
                del drawn[next(iter(drawn))]
            rng = np.random.default_rng(20140621)
            drawn[key] = self._learner.draw_errors(p, self.n, 64 * self._learner.draws, rng)
        errors: Floats = drawn[key]
        return errors

    def _estimate(self, p: Floats) -> tuple[float, float]:
        if self._is_listed:
            return self._polynomial.at(p).value, 0.0
        errors = self._draw_errors(p)
        return float(errors.mean()), float(errors.std() / math.sqrt(len(errors)))
