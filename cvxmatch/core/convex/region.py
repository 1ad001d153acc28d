"""The part of the simplex that declared constraints leave.

All that is proved of it rests on a *cut*: a vector s such that s · x ≤ 0 throughout the region.
`ConeForm.plane` makes one from any multipliers, so the solver that gave them is not believed.
Then g · x ≥ min(g + s) in the region, and the region is empty if min(s) > 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from ..arrays import Floats
from ..conflicts import smallest_conflict
from ..control import Control
from ..errors import InfeasibleError, listing
from .declarations import Declarations, Requirement
from .expressions import dense, evaluate
from .form import ConeForm, Plane
from .posed import Posed
from .scaling import Scale
from .simplex import Simplex, normalised
from .solvers import first_solved
from .violations import violations
from .witness import best_point


class Region(Simplex):
    """The x in the simplex that meet some declarations, with their parameters as they are now."""

    is_whole = False

    def __init__(self, variable: cp.Variable, declarations: Declarations, control: Control) -> None:
        super().__init__(variable.name(), variable.size)
        self._variable, self._frozen = variable, declarations.frozen()
        self._control = control.inner()
        for one in reversed(self._frozen.requirements):
            others = [v for v in one.expression.variables() if v is not variable]
            if others or not one.expression.is_affine():
                self.nonlinear = one.name

    def worst(self, x: Floats) -> tuple[str, float]:
        misses, values = [super().worst(x)], {self._variable: x}
        if np.isfinite(x).all():
            values |= self._form.users_values(best_point(self._form, values))
            misses += violations(self._form, values).worst
        return max(misses, key=lambda miss: miss[1])

    def lowest(self, slopes: Floats) -> tuple[float, bool]:
        least, spread = float(slopes.min()), float(np.ptp(slopes))
        if not 0 < spread < np.inf:
            return least, True
        scaled = (slopes - least) / spread
        _, plane = self._minimise(self._form, scaled, self._control)
        if plane is None or (rise := float((scaled + self._cut(plane)).min())) <= 0:
            return least, True
        return least + spread * rise, plane.proved

    def check_feasible(self) -> None:
        plane, requirements = self._least_violation[1], self._frozen.requirements
        if plane is None or (proof := self._refutation(plane)) is None:
            return
        shares = dict(zip(requirements, plane.reliance, strict=True))
        ranked = sorted(requirements, key=lambda one: -shares[one])

        def disprove(some: Sequence[Requirement], control: Control) -> Floats | None:
            plane = self._minimise(self._form.keeping(some), None, control)[1]
            return None if plane is None else self._refutation(plane)

        kept, proof = smallest_conflict(ranked, proof, disprove, self._control)
        names = [one.name for one in requirements if one in kept]
        together = " together" if len(names) > 1 else ""
        raise InfeasibleError(
            f"No distribution meets {listing(map(repr, names))}{together}. Loosen a constraint, "
            f"remembering that {self.name} sums to 1.",
            conflict=names,
            proof=proof,
        )

    def interior(self, x: Floats) -> Floats:
        self.check_feasible()
        if not self.holds(x):
            x = self.project(super().interior(x))
        # Where nothing need be violated, an interior-point method ends well inside the region.
        centre = self._least_violation[0]
        return x if centre is None else 0.9 * x + 0.1 * centre

    def project(self, x: Floats) -> Floats:
        """See `Simplex.project`. If the solver fails, x stays where it is."""
        problem, moved, weights, target = self._projection
        weights.value = (x + 1e-9) ** -0.5
        target.value = weights.value * x
        return normalised(moved.value) if first_solved(problem, self._control).solved else x

    def step(self, x: Floats, slopes: Floats, root: Floats) -> Floats:
        """See `Simplex.step`. If the solver fails, x stays where it is."""
        moved, _, constraints = self._pose(self._form)
        model = cp.Minimize(slopes @ moved + cp.sum_squares(root @ (moved - x)) / 2)
        solved = first_solved(cp.Problem(model, constraints), self._control).solved
        return normalised(moved.value) if solved else x

    def constraints(self, x: Any) -> list[Any]:
        return Posed(self._form, {self._variable: x}).constraints

    def linear_rows(self) -> tuple[Floats, Floats]:
        return self._linear_rows

    @cached_property
    def _linear_rows(self) -> tuple[Floats, Floats]:
        """On the simplex, an affine function is the mean of its values at the corners."""
        unequal, equal = ([rows] for rows in super().linear_rows())
        for one in self._frozen.requirements:
            values = [evaluate(one.expression, {self._variable: e}) for e in np.eye(self.size)]
            rows = np.column_stack([dense(value).ravel() for value in values])
            rows = rows[rows.any(axis=1) if one.is_equality else (rows > 0).any(axis=1)]
            (equal if one.is_equality else unequal).append(rows / abs(rows).max(1, keepdims=True))
        return np.vstack(unequal), np.vstack(equal)

    @cached_property
    def _form(self) -> ConeForm:
        uniform = np.full(self.size, 1 / self.size)
        return ConeForm(self._frozen, {self._variable: Scale(uniform, uniform, total=1.0)})

    @cached_property
    def _least_violation(self) -> tuple[Floats | None, Plane | None]:
        return self._minimise(self._form, None, self._control)

    @cached_property
    def _projection(self) -> tuple[cp.Problem, cp.Expression, cp.Parameter, cp.Parameter]:
        """Projections are many, so they share one problem, which CVXPY compiles once."""
        x, _, constraints = self._pose(self._form)
        weights, target = cp.Parameter(self.size), cp.Parameter(self.size)
        distance = cp.sum_squares(cp.multiply(weights, x) - target)
        return cp.Problem(cp.Minimize(distance), constraints), x, weights, target

    def _pose(self, form: ConeForm, relaxation: Any = None) -> tuple[Any, Posed, list[Any]]:
        """A new x, as a variable whose entries are near 1, and all the constraints on it."""
        ratios = cp.Variable(self.size, nonneg=True)
        posed = Posed(form, {self._variable: (x := ratios / self.size)}, relaxation)
        return x, posed, [cp.sum(x) == 1, *posed.constraints]

    def _minimise(
        self, form: ConeForm, slopes: Floats | None, control: Control
    ) -> tuple[Floats, Plane] | tuple[None, None]:
        """A solver's x and plane for the least slopes · x, or else for the least violation."""
        relaxation = cp.Variable() if slopes is None else None
        x, posed, constraints = self._pose(form, relaxation)
        objective = cp.Minimize(relaxation if slopes is None else slopes @ x)
        if not first_solved(cp.Problem(objective, constraints), control).solved:
            return None, None
        return normalised(x.value), form.plane(posed.point(), with_penalty=False, unit=1)

    def _cut(self, plane: Plane) -> Floats:
        slopes = plane.slopes.get(self._variable, np.zeros(self.size))
        return slopes + (plane.constant - float(slopes.mean()))

    def _refutation(self, plane: Plane) -> Floats | None:
        """The plane's cut, if it is proved and every entry is positive by more than rounding."""
        cut = self._cut(plane)
        return cut if plane.proved and cut.min() > 1e-10 * (1 + abs(cut).max()) else None
