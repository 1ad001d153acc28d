"""The targeted density problem: state it, solve it, prove it."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.certificate import TOL, Certificate
from ..core.errors import InputError
from ..tables.matrices import Columns
from . import bandwidth as bandwidths
from . import solving, touchstones
from .classes import Touchstones
from .kernels import AitchisonAitken, Gaussian, binary
from .program import Loss, Program
from .solution import LOSSES, DensitySolution

if TYPE_CHECKING:
    import cvxpy as cp

    from ..core.declared import Declared

# The solvers hold three matrices of distinct rows × distinct rows: 1.5 GB at this limit.
MOST_ROWS = 8_000
MOST_INTEGRALS = 50_000_000
_STRENGTHS = {"squared": 1000.0, "absolute": 10.0}


class TargetedDensity:
    """The density Σ α_i κ(x_i, ·) that best gives the expectations of some functions:

        minimise  αᵀ K α + strength · mean_j loss(E f_j − sample mean of f_j)   over the simplex.

    Args:
        X: The sample, as a table or an array.
        functions: Touchstones, your own functions, or None.
        loss: "squared" or "absolute".
        epsilon: A miss of up to this much costs nothing.
        strength: "auto" is 1000 for the squared loss and 10 for the absolute.
        bandwidth: σ in the data's units, for all columns or for each; with marginals, the chance λ
            that a variable keeps its value. "auto" is by leave-one-out likelihood.

    >>> import cvxmatch as cm
    >>> X = cm.datasets.weather_split()[1]["temp"]
    >>> density = cm.TargetedDensity(X, cm.touchstones.orthants(X, 50, random_state=0)).solve()
    >>> density.certificate.ok, density.error(cm.touchstones.orthants(X, 50, random_state=1)) < 1e-3
    (True, True)

    References:
        Shawe-Taylor, with Dolia and De Bie (2006), Targeted PDF Learning.
    """

    def __init__(
        self,
        X: Any,
        functions: Any = None,
        loss: str = "squared",
        epsilon: float = 0.0,
        strength: float | str = "auto",
        bandwidth: Any = "auto",
    ) -> None:
        self._options = {name: value for name, value in locals().items() if name != "self"}
        self._declared: Declared | None = None
        self._variables: dict[str, cp.Variable] = {}
        self._read_sample(self._options.pop("X"))
        self._integrate()

    @property
    def bandwidth(self) -> Any:
        """σ for each column, or λ."""
        return self._kernel.bandwidth

    @property
    def alpha(self) -> cp.Variable:
        """The CVXPY variable of the kernels' weights, one for each row, for `subject_to`."""
        import cvxpy as cp

        return self._variables.setdefault("alpha", cp.Variable(len(self._x), name="alpha"))

    def expect(self, functions: Any) -> cp.Expression:
        """The CVXPY expression for each function's expectation under the density."""
        return (
            self._usable(functions).integrals(self._centres, self._kernel)[self._place].T
            @ self.alpha
        )

    def subject_to(self, *constraints: Any) -> TargetedDensity:
        """A new problem with more convex constraints on `alpha`. It is solved through CVXPY."""
        from ..core.declared import Declared

        problem = copy.copy(self)
        problem._declared = (self._declared or Declared({})).subject_to(constraints)
        if constraints and all(leaf is not self.alpha for leaf in problem._declared.leaves):
            raise InputError("These constraints do not use this problem's own variable, .alpha.")
        return problem

    def replace(self, **changes: Any) -> TargetedDensity:
        """A new problem with some arguments changed."""
        checks.no_other(changes, ["X", *self._options], "TargetedDensity")
        problem = copy.copy(self)
        problem._options = self._options | changes
        if changes.keys() <= {"loss", "epsilon", "strength"}:
            problem._pose(self._program.kernel, self._program.misses)
            return problem
        if self._declared and changes.keys() & {"X", "bandwidth"}:
            raise InputError(
                "Constraints hold for one sample and bandwidth. Declare them afterwards."
            )
        if "X" in changes:
            problem._variables = {}
            problem._read_sample(problem._options.pop("X"))
        problem._integrate()
        return problem

    def solve(
        self,
        method: str = "auto",
        solver: str | None = None,
        tol: float = TOL,
        max_iter: int | None = None,
        start: DensitySolution | None = None,
    ) -> DensitySolution:
        """Find a certified density, or raise.

        Args:
            method: "interior"; "pivoting", for the squared loss in many dimensions; or "cvxpy".
                "auto" takes the fastest that works, or "cvxpy" if a solver is named.
            start: An earlier answer, whose kernels "pivoting" takes as its first guess.
        """
        options = {"solver": solver, "max_iter": max_iter, "start": start}
        return solving.solve(self, method, tol, options)

    def certify(self, candidate: Any, tol: float = TOL) -> Certificate:
        """Judge an α, whoever made it."""
        alpha = candidate.alpha if isinstance(candidate, DensitySolution) else candidate
        return solving.verify(
            self, checks.vector("alpha", alpha, len(self._x)), checks.amount("tol", tol)
        )

    def to_cvxpy(self) -> cp.Problem:
        """The problem in CVXPY, with labelled constraints. Solving it fills `alpha.value`."""
        import cvxpy as cp
        import scipy.sparse as sp

        from .formulation import formulate

        rows = np.arange(len(self._x))
        extra = self._declared.labelled() if self._declared else []
        if self._declared:
            self._declared.check_parameters()
        if len(self._centres) == len(rows):
            merged = self.alpha
        else:  # Copies of a row share one kernel.
            merged = sp.csr_array((np.ones(len(rows)), (self._place, rows))) @ self.alpha
            extra.append((self.alpha >= 0).set_label("α ≥ 0 on each copy"))
        posed = formulate(self._program, merged)
        return cp.Problem(posed.objective, posed.constraints + extra)

    def _read_sample(self, X: Any) -> None:
        self._columns, x = Columns.read(X, "the sample")
        self._x = x = x.copy()
        if len(x) > MOST_ROWS:  # A quick look spares sorting a huge sample only to refuse it.
            _check_rows(len(np.unique(x[: 2 * MOST_ROWS], axis=0)))
        first, place, copies = np.unique(
            x, axis=0, return_index=True, return_inverse=True, return_counts=True
        )[1:]
        _check_rows(len(first))
        order = np.argsort(first)
        self._centres, self._copies = x[first[order]], copies[order]
        self._place = np.argsort(order)[place.ravel()]

    def _integrate(self) -> None:
        functions = self._functions = _as_touchstones(self._options["functions"])
        if len(functions) * (rows := len(self._centres)) > MOST_INTEGRALS:
            raise InputError(
                f"{len(functions):,} functions × {rows:,} distinct rows is past the limit of "
                f"{MOST_INTEGRALS:,} integrals. Use fewer functions."
            )
        order = np.lexsort(self._centres.T)  # So that the rows' order cannot change the bandwidth.
        self._kernel = self._choose_kernel(self._centres[order], self._copies[order])
        means = self._copies @ self._usable(functions).values(self._centres) / len(self._x)
        misses = np.ascontiguousarray((functions.integrals(self._centres, self._kernel) - means).T)
        # Far below rounding, an exact zero spares LAPACK its slow path for tiny numbers.
        exponents = self._kernel.exponents(self._centres, self._centres)
        kernel = np.exp(np.maximum(exponents + exponents.T, -80) / 2) * (exponents > -40)
        np.fill_diagonal(kernel, 1)
        self._pose(kernel, misses)

    def _pose(self, kernel: Floats, misses: Floats) -> None:
        options = self._options
        loss, strength = checks.choice("loss", options["loss"], LOSSES), options["strength"]
        strength = (
            _STRENGTHS[loss]
            if strength == "auto"
            else checks.amount("strength", strength, zero=True)
        )
        epsilon = checks.amount("epsilon", options["epsilon"], zero=True)
        cost = strength / len(misses) if len(misses) else 0.0
        self._program = Program(kernel, misses, cost, Loss(loss == "squared", epsilon))

    def _choose_kernel(self, distinct: Floats, copies: Any) -> Gaussian | AitchisonAitken:
        given, d = self._options["bandwidth"], distinct.shape[1]
        automatic = isinstance(given, str) and checks.choice("bandwidth", given, ["auto"])
        if automatic and len(self._x) < 2:
            raise InputError("One row cannot choose a bandwidth. Give bandwidth=.")
        if self._functions.binary:
            binary(self._x)
            if automatic:
                return bandwidths.aitchison_aitken(distinct, copies)
            if not 0.5 < checks.amount("bandwidth", given) <= 1:
                raise InputError(
                    f"For marginals, bandwidth must be above 0.5 and at most 1, not {given}."
                )
            return AitchisonAitken(float(given), d)
        if not automatic:
            return Gaussian(checks.widths("bandwidth", given, d))
        if not (spread := np.ptp(distinct, axis=0)).all():
            raise InputError(
                f"Column {self._columns.names[spread.argmin()]!r} is constant, so it has no "
                "density. Drop it, or give bandwidth=."
            )
        return bandwidths.gaussian(distinct, copies)

    def _usable(self, functions: Any) -> Touchstones:
        """Functions whose integrals hold for this sample's columns and kernel."""
        usable = _as_touchstones(functions)
        ours, theirs = self._columns, usable.columns or self._columns
        if len(ours.names) != len(theirs.names) or (ours.named and theirs.named and ours != theirs):
            raise InputError(f"The functions are of the columns {theirs.names}, not {ours.names}.")
        if usable.binary not in (None, isinstance(self._kernel, AitchisonAitken)):
            raise InputError(
                "Marginals go with a density that was fitted to marginals, and the other "
                "touchstones with one that was not. touchstones.custom(functions) suits either."
            )
        return usable

    def _merge(self, alpha: Floats) -> Floats:
        return np.asarray(np.bincount(self._place, alpha), dtype=float)

    def _split(self, merged: Floats) -> Floats:
        shares: Floats = (merged / self._copies)[self._place]
        return shares


def _as_touchstones(functions: Any) -> Touchstones:
    if isinstance(functions, Touchstones):
        return functions
    return touchstones.custom(
        [] if functions is None else functions, 1 if functions is None else 1000
    )


def _check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(
            f"The sample has more than {MOST_ROWS:,} distinct rows, the limit for its kernel "
            "matrix. Fit a random subset, and check it on the rest with error(functions, X)."
        )
