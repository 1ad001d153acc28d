"""How far some values are from meeting declared constraints, in a way that has no units.

A constraint's violation is about how many units the variables would have to move to remove its
miss. Multiplying a constraint by 1e-12, or adding 1e9 to both sides, does not change that. Only
moves that help are counted, so a steep part of a constraint cannot excuse a gentle one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression

from ..arrays import Floats
from .declarations import Requirement
from .expressions import Values, apply, dense, evaluate
from .form import ConeForm
from .scaling import Scale, largest, random_moves

_STEPS = (1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Violations:
    """What some values come to.

    Attributes:
        misses: For each requirement, by how much each entry misses, in its own units.
        worst: Each requirement's name, with its violation.
        penalty: The value of the penalty.
        penalty_scales: How much each term of that changes when the variables move 0.1 units.
    """

    misses: Sequence[Floats]
    worst: Sequence[tuple[str, float]]
    penalty: float
    penalty_scales: Sequence[float]


@np.errstate(all="ignore")
def violations(form: ConeForm, values: Values, units: Values | None = None) -> Violations:
    """Judge a value for every variable.

    Args:
        units: For any of the problem's own variables, the units to use in place of the form's.
    """
    point, as_given, scales = dict(values), dict(values), {}
    for variable in form.declarations.variables:
        value, scale = values[variable], form.scales[variable]
        unit = (units or {}).get(variable, scale.unit)
        if variable not in form.own:
            unit = np.clip(abs(value), *scale.limits)
        scales[variable] = Scale(scale.centre, unit, scale.total)
        # The total is judged elsewhere. A hair's miss of it must not count twice, times an offset.
        if scale.total and (excess := abs(value.sum() / scale.total - 1)) < 1e-3:
            point[variable] = value * (scale.total / value.sum())
            as_given[variable] = point[variable] if excess < 1e-9 else value
    moves = random_moves(scales, 3)
    # Random moves of many rows cancel in a sum. The way back to the centre does not.
    moves.append({v: s.move(np.sign(s.centre - point[v])) for v, s in scales.items()})
    near = _Neighbourhood(point, moves, form.declarations.floors)

    requirements, penalty = form.declarations.requirements, form.declarations.penalty
    judged = [near.judge(one) for one in requirements]
    value = float(dense(evaluate(penalty, as_given, form.declarations.floors)))
    terms = penalty.args if isinstance(penalty, AddExpression) else [penalty]
    return Violations(
        misses=[miss for miss, _ in judged],
        worst=[(one.name, worst) for one, (_, worst) in zip(requirements, judged, strict=True)],
        penalty=math.inf if math.isnan(value) else value,
        penalty_scales=[float(largest(near.changes(term, 0.1)).max()) for term in terms],
    )


class _Neighbourhood:
    """The values of expressions at a point, and at moves from it."""

    def __init__(self, point: Values, moves: Sequence[Values], floors: Values) -> None:
        self._point, self._moves, self._floors = point, moves, floors
        self._values: dict[Any, Any] = {}
        self._slopes: dict[Any, list[Floats]] = {}

    def judge(self, one: Requirement) -> tuple[Floats, float]:
        """A requirement's miss in each entry, and its violation."""
        value = self._value(one.expression)
        sides = (
            sum(largest([self._value(side)]) for side in one.expression.args)
            if isinstance(one.expression, AddExpression)
            else 0
        )
        miss = (abs(value) if one.is_equality else value) - _ROUNDING * sides
        miss = np.where(np.isnan(miss), math.inf, np.maximum(miss, 0))
        violation, left, shorter = 0.0, miss > 0, 0.0
        for step in _STEPS:
            if not left.any():
                break
            fall = np.nan_to_num(value - self._least(one.expression, step, 1), posinf=0).clip(0)
            removed = left & ((fall >= miss) | (step == _STEPS[-1]))
            if removed.any():
                violation = max(shorter, float((step * miss / fall)[removed].max()))
            left, shorter = left & ~removed, step
        return miss, violation

    def changes(self, expression: Any, step: float) -> list[Floats]:
        """How an expression changes with a step along each move, either way."""
        variables, value, changes = expression.variables(), self._value(expression), []
        for move, length in ((move, sign * step) for move in self._moves for sign in (1, -1)):
            moved = {v: self._point[v] + length * move[v] for v in variables}
            changes.append(dense(evaluate(expression, moved, self._floors)) - value)
        return changes

    def _value(self, expression: Any) -> Floats:
        return np.asarray(dense(evaluate(expression, self._point, self._floors, self._values)))

    def _least(self, node: Any, step: float, sign: int) -> Any:
        """About the least that sign × an expression can be made, by moves of a step."""
        if not node.variables():
            return evaluate(node, {})
        if node.is_affine():
            least = self._value(node) - sign * step * largest(self._slopes_of(node))
        else:
            # An atom that is not monotone in an argument, which is then affine, has it tried
            # along each move and drawn toward zero.
            choices = []
            for place, arg in enumerate(node.args):
                if node.is_incr(place) or node.is_decr(place) or not arg.variables():
                    moved = self._least(arg, step, sign if node.is_incr(place) else -sign)
                    if arg.variables() and not node.is_atom_affine():  # It is monotone on one side.
                        moved = np.clip(
                            moved, 0 if arg.is_nonneg() else None, 0 if arg.is_nonpos() else np.inf
                        )
                    choices.append([moved])
                else:
                    value, slopes = self._value(arg), self._slopes_of(arg)
                    shrunk = np.sign(value) * np.maximum(abs(value) - step * largest(slopes), 0)
                    choices.append([value, shrunk, *(value + step * slope for slope in slopes)])
            tries = [
                [some[k % len(some)] for some in choices] for k in range(max(map(len, choices)))
            ]
            least = sign * np.fmin.reduce(
                [sign * dense(apply(node, args, self._floors)) for args in tries]
            )
        return least

    def _slopes_of(self, affine: Any) -> list[Floats]:
        if affine not in self._slopes:
            self._slopes[affine] = self.changes(affine, 1.0)
        return self._slopes[affine]
