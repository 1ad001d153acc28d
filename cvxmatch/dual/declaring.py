"""The part of the simplex that declared constraints leave, explored through CVXPY."""

from __future__ import annotations

from functools import cached_property

import cvxpy as cp
import numpy as np

from ..core import conic
from ..core.arrays import Floats
from ..core.declared import Declared, substitute
from ..core.errors import ConvergenceError, InfeasibleError, InputError, listing
from .objectives import Point
from .regions import Simplex, convex_root


class Constrained(Simplex):
    """The distributions that meet a user's convex constraints on the variable p."""

    def __init__(self, p: cp.Variable, declared: Declared, solver: str | None = None) -> None:
        declared.check_parameters()
        self.p, self.declared, self._solver = p, declared, solver
        # A plain variable stands in for the user's, whose sign attribute would clip its values.
        self._x = cp.Variable(p.size)

    def constraints(self, x: cp.Expression) -> list[cp.Constraint]:
        """The region, for another variable."""
        own = self.declared.labelled()
        return [x >= 0, cp.sum(x) == 1, *(c.tree_copy({id(self.p): x}) for c in own)]

    def misses(self, p: Floats) -> dict[str, float]:
        return super().misses(p) | self.declared.judge(self.declared.complete({self.p.id: p}))[1]

    def near(self, p: Floats) -> Floats:
        nearest = p if self.holds(p) else self._minimum(cp.sum_squares(self._x - p))
        return 0.9 * nearest + 0.1 * self._centre

    def project(self, p: Floats) -> Floats:
        """The nearest allowed distribution, with each move measured against the size of p there."""
        return self._minimum(cp.sum_squares(cp.multiply((p + 1e-9) ** -0.5, self._x - p)))

    def gap(self, point: Point) -> float:
        slope = (point.gradient - point.gradient @ point.p) / point.scale
        problem = cp.Problem(cp.Minimize(slope @ self._x), self.constraints(self._x))
        return -conic.settle(problem, self._solver).bound

    def step(self, point: Point) -> Floats:
        root = convex_root(point.hessian(np.arange(len(point.p))) / point.scale)
        slope, move = (point.gradient - point.gradient @ point.p) / point.scale, self._x - point.p
        return self._minimum(slope @ move + cp.sum_squares(root @ move) / 2)

    def reweighted(self, p: Floats, gains: Floats) -> Floats:
        return self.project(p * (1 + gains / float(gains @ p)) / 2)

    def linear(self) -> tuple[Floats, Floats]:
        """G and E such that the region is G p ≤ 0 and E p = 0, given that p sums to 1."""
        sides: dict[type, list[Floats]] = {
            cp.constraints.Inequality: [],
            cp.constraints.Equality: [],
        }
        for name, constraint in self.declared.constraints.items():
            plain = type(constraint) in sides and constraint.expr.is_affine()
            if not plain or any(variable is not self.p for variable in constraint.variables()):
                raise InputError(
                    f"The geometric program takes only constraints that are linear in p, and "
                    f"{name} is not. Use method='newton'."
                )
            corners = (
                substitute(constraint.expr, {self.p.id: e}).value for e in np.eye(self.p.size)
            )
            sides[type(constraint)] += list(np.array([np.ravel(value) for value in corners]).T)
        unequal, equal = (np.reshape(rows, (-1, self.p.size)) for rows in sides.values())
        return unequal, equal

    @cached_property
    def _centre(self) -> Floats:
        """A point well inside: with nothing to minimise, an interior-point method ends at one."""
        return self._minimum(cp.Constant(0))

    def _minimum(self, objective: cp.Expression) -> Floats:
        problem = cp.Problem(cp.Minimize(objective), self.constraints(self._x))
        attempt = conic.settle(problem, self._solver)
        if attempt.outcome == "infeasible":
            raise self._conflict()
        if not attempt.solved:
            raise ConvergenceError(
                f"{attempt.solver} failed on the constraints: {attempt.outcome}."
            )
        p: Floats = np.maximum(self._x.value, 0)
        return p / float(p.sum())

    def _conflict(self) -> InfeasibleError:
        floor, total, *own = self.constraints(self._x)
        names = conic.conflict(own, [floor, total])
        return InfeasibleError(
            f"No distribution meets {listing(map(repr, names))}{' together' * (len(names) > 1)}. "
            "Loosen a constraint, remembering that p sums to 1.",
            names,
        )
