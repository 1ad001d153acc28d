"""The targeted density problem: state it, solve it, prove it."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks, methods
from ..core.arrays import Floats
from ..core.certificate import TOL, Certificate
from ..core.control import Control
from ..core.convex.simplex import Simplex
from ..core.convex.unknown import Unknown
from ..core.errors import InfeasibleError, InputError
from ..tables.matrices import Columns
from ..tables.snapshots import snapshot
from ..tables.table import TableLike
from .basis import Bandwidth, Functions, KernelBasis
from .certificate import certify, lower_bound
from .program import LOSSES, Loss, Program
from .solution import DensitySolution
from .solvers.registry import METHODS

if TYPE_CHECKING:
    import cvxpy as cp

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

    Attributes:
        options: The arguments other than X.
        basis: The sample and its kernel.
        program: The objective, as arrays.
        unknown: The variable α, with its constraints.

    Raises:
        InputError: An argument cannot be used, or the sample is past the limits on size.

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
        X: TableLike,
        functions: Functions | None = None,
        loss: Literal["squared", "absolute"] = "squared",
        epsilon: float = 0.0,
        strength: float | Literal["auto"] = "auto",
        bandwidth: Bandwidth = "auto",
    ) -> None:
        given = {name: one for name, one in locals().items() if name not in ("self", "X")}
        self.options: dict[str, Any] = snapshot(given)
        self.basis = KernelBasis(*Columns.read(X, "the sample"), functions, bandwidth)
        self.unknown = Unknown("alpha", len(self.basis.x))
        self.program = _program(self.basis, self.options)

    @property
    def bandwidth(self) -> Floats | float:
        """σ for each column, or λ."""
        return self.basis.kernel.bandwidth

    @property
    def alpha(self) -> cp.Variable:
        """The CVXPY variable of the kernels' weights, one for each row, for `subject_to`."""
        return self.unknown.variable

    def expect(self, functions: Functions) -> cp.Expression:
        """Expectations under the density, for `subject_to`.

        Args:
            functions: Touchstones, or your own functions of an array.

        Returns:
            A CVXPY expression, affine in `alpha`, with an entry for each function.

        Raises:
            InputError: The functions do not suit the sample's columns or its kernel.
        """
        integrals = self.basis.usable(functions).integrals(self.basis.centres, self.basis.kernel)
        return integrals[self.basis.place].T @ self.alpha

    def subject_to(self, *constraints: cp.Constraint | Iterable[cp.Constraint]) -> TargetedDensity:
        """Declare convex constraints on `alpha`. The problem is then solved through CVXPY.

        Args:
            constraints: CVXPY constraints, or lists of them. They may use variables of your own.

        Returns:
            A new problem, which has these constraints too.

        Raises:
            InputError: A constraint is not convex by CVXPY's rules, or is on another problem's α.
        """
        problem = copy.copy(self)
        problem.unknown = self.unknown.subject_to(constraints)
        return problem

    def replace(self, **changes: object) -> TargetedDensity:
        """Change some of the constructor's arguments.

        Args:
            changes: The new values, by name.

        Returns:
            A new problem, with the same constraints.

        Raises:
            InputError: A name or a value cannot be used, or there are constraints and the sample
                or the bandwidth would change.
        """
        checks.no_other(changes, ["X", *self.options], "TargetedDensity")
        if self.unknown.declarations and changes.keys() & {"X", "bandwidth"}:
            raise InputError(
                "Constraints hold for one sample and bandwidth. Declare them afterwards."
            )
        options: dict[str, Any] = self.options | snapshot(changes)
        if "X" in changes:
            return TargetedDensity(**options)
        problem = copy.copy(self)
        problem.options = options
        if changes.keys() & {"functions", "bandwidth"}:
            sample = self.basis.columns, self.basis.x
            problem.basis = KernelBasis(*sample, options["functions"], options["bandwidth"])
            problem.program = _program(problem.basis, options)
        else:
            problem.program = _program(self.basis, options, known=self.program)
        return problem

    def methods(self) -> list[str]:
        """The methods that accept this problem.

        Returns:
            Their names, the fastest first.
        """
        return methods.applicable(METHODS, self._constrained(Control()))

    def solve(
        self,
        method: str = "auto",
        solver: str | None = None,
        tol: float = TOL,
        max_iter: int | None = None,
        start: ArrayLike | DensitySolution | None = None,
        *,
        time_limit: float | None = None,
        verbose: bool = False,
        solver_options: Mapping[str, object] | None = None,
    ) -> DensitySolution:
        """Find a certified density, or raise.

        Args:
            method: "interior"; "pivoting", for the squared loss in many dimensions; or "cvxpy".
                "auto" takes the fastest that works, or "cvxpy" given a solver or its options.
            solver: A conic solver, for "cvxpy".
            tol: The relative violation and gap to allow.
            max_iter: The most iterations. Each method has its own default.
            start: An earlier answer, whose kernels "pivoting" takes as its first guess.
            time_limit: The most seconds to spend. It is checked between iterations.
            verbose: Whether to print each iteration.
            solver_options: Settings for the conic solver, which is Clarabel if none is named.

        Returns:
            The density.

        Raises:
            InputError: An option cannot be used, or the method does not accept this problem.
            InfeasibleError: It is proved that no weights meet the constraints.
            ConvergenceError: The method stopped short. Its `.last` is where it had got to.
        """
        control = Control(tol, max_iter, time_limit, verbose, solver, solver_options)
        program, names = self._constrained(control), [method]
        if method == "auto":
            names = ["cvxpy"] if solver or solver_options else _automatic(program)
        if start is not None:
            start = checks.masses("start", getattr(start, "alpha", start), self.unknown.size)
        reason, last = "", np.full(self.unknown.size, 1 / self.unknown.size)
        for name in names:
            for result in methods.run(METHODS, name, program, control, start=start):
                if result.primal is None:
                    program.region.check_feasible()
                    reason = result.failure
                    continue
                last, bound = result.primal, lower_bound(program, result.multipliers)
                if result.multipliers is None:
                    bound = _best_bound(program, control.inner(tol=tol))
                certificate = certify(program, last, bound, tol)
                if result.solver:
                    control.record(certificate.objective, bound[0], certificate.violation)
                if certificate.ok:
                    return DensitySolution(
                        problem=self,
                        alpha=last,
                        method=name,
                        solver=result.solver,
                        certificate=certificate,
                        control=control,
                        basis=self.basis,
                        program=self.program,
                    )
                program.region.check_feasible()
                reason = f"{certificate!r}."
            start = None  # Only the first method was given it.
        raise control.failure(name, reason, last, self.methods())

    def certify(self, candidate: ArrayLike | DensitySolution, tol: float = TOL) -> Certificate:
        """Judge an α, whoever made it.

        Args:
            candidate: A weight for each row of the sample, or a solution.
            tol: The relative violation and gap to allow.

        Returns:
            The certificate. Its lower bound is infinite if no weights meet the constraints.

        Raises:
            InputError: The candidate is not a number for each row.
        """
        alpha = checks.vector("alpha", getattr(candidate, "alpha", candidate), self.unknown.size)
        control = Control(min(checks.amount("tol", tol), TOL))
        program = self._constrained(control)
        try:
            bound = _best_bound(program, control)
        except InfeasibleError:
            bound = math.inf, True
        return certify(program, alpha, bound, tol)

    def to_cvxpy(self) -> cp.Problem:
        """The problem in CVXPY. Solving it fills `alpha.value`.

        Returns:
            The textbook form, with labelled constraints.
        """
        import cvxpy as cp

        from .formulation import formulate

        posed = formulate(self.alpha, self.basis.place, self.program)
        return cp.Problem(posed.objective, posed.constraints + self.unknown.constraints())

    def _constrained(self, control: Control) -> Program:
        return dataclasses.replace(self.program, region=self.unknown.region(control))


def _program(
    basis: KernelBasis, options: Mapping[str, Any], known: Program | None = None
) -> Program:
    """The problem without its constraints. K and B are worked out unless a program has them."""
    name, strength = checks.choice("loss", options["loss"], LOSSES), options["strength"]
    if strength == "auto":
        strength = _STRENGTHS[name]
    strength = checks.amount("strength", strength, zero=True)
    loss = Loss(name, checks.amount("epsilon", options["epsilon"], zero=True))
    kernel, misses = (known.kernel, known.misses) if known else (basis.gram(), basis.misses())
    cost = strength / len(misses) if len(misses) else 0.0
    return Program(kernel, misses, cost, loss, basis.place, Simplex("alpha", len(basis.x)))


def _automatic(program: Program) -> list[str]:
    """The methods to try in turn. CVXPY is far slower, so only constraints call for it."""
    names = methods.applicable(METHODS, program)
    return [name for name in names if name != "cvxpy" or not program.region.is_whole]


def _best_bound(program: Program, control: Control) -> tuple[float, bool]:
    """The highest bound that our own methods' multipliers give, for judging someone else's α."""
    best = -math.inf, True
    for name in _automatic(program):
        for result in methods.run(METHODS, name, program, control):
            best = max(best, lower_bound(program, result.multipliers))
            if result.primal is not None and certify(
                program, result.primal, best, control.tol / 10
            ):
                return best
            program.region.check_feasible()
    return best
