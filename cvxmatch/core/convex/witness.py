"""Values for users' own variables, when only the problem's are given."""

from __future__ import annotations

import cvxpy as cp

from ..control import Control
from .expressions import Values
from .form import ConeForm, ConePoint
from .posed import Posed
from .solvers import first_solved


def best_point(form: ConeForm, values: Values) -> ConePoint:
    """The point that suits the given values best. A certificate judges it like any other."""
    if all(variable in form.own for variable in form.declarations.variables):
        return form.origin
    # The given values may miss by a hair, so the least violation is found first.
    relaxation = cp.Variable(nonneg=True)
    posed = Posed(form, values, relaxation)
    if not first_solved(cp.Problem(cp.Minimize(relaxation), posed.constraints), Control()).solved:
        return form.origin
    point, as_little = posed.point(), relaxation <= relaxation.value + 1e-11
    cheapest = cp.Minimize(posed.penalty / (form.penalty_unit or 1))
    solved = first_solved(cp.Problem(cheapest, [*posed.constraints, as_little]), Control()).solved
    return posed.point() if solved else point
