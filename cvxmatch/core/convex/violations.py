"""How far some values are from meeting declared constraints, in a way that has no units.

A constraint's miss is divided by its slope, which gives about how many units the variables would
have to move to meet it. Multiplying a constraint by 1e-12, or adding 1e9 to both sides, changes
neither.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats
from .declarations import Requirement
from .expressions import Values, dense, evaluate
from .form import ConeForm
from .scaling import Scale, largest, random_moves

# The slope is the gentler of two secants: beside a pole, as of 1 / x, a short one is too steep.
_STEPS = (1e-6, 1e-2)
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Violations:
    """What some values come to.

    Attributes:
        misses: For each requirement, by how much each entry misses, in its own units.
        worst: Each requirement's name, with its largest miss relative to its slope.
        penalty: The value of the penalty.
        penalty_scale: How much that changes when the variables move a tenth of a unit.
    """

    misses: Sequence[Floats]
    worst: Sequence[tuple[str, float]]
    penalty: float
    penalty_scale: float


def violations(form: ConeForm, values: Values, units: Values | None = None) -> Violations:
    """Judge a value for every variable.

    Args:
        units: For any of the problem's own variables, the units to use in place of the form's.
    """
    floors, point, given, scales = form.declarations.floors, dict(values), dict(values), {}
    for variable in form.declarations.variables:
        value = point[variable]
        scale = form.scales.get(variable) or Scale(value, np.full(variable.shape, abs(value).max()))
        scales[variable] = Scale(scale.centre, (units or {}).get(variable, scale.unit), scale.total)
        # The total is judged elsewhere. A hair's miss of it must not count twice, times an offset.
        if scale.total and (excess := abs(value.sum() / scale.total - 1)) < 1e-3:
            point[variable] = value * (scale.total / value.sum())
            given[variable] = point[variable] if excess < 1e-9 else value
    moves = random_moves(scales, 3)
    # Random moves of many rows cancel in a sum. The way back to the centre does not.
    moves.append({v: s.move(np.sign(s.centre - point[v])) for v, s in scales.items()})

    def change(expression: Any, value: Floats, step: float) -> Floats:
        """The most that a step along any of the moves changes each entry."""
        variables, changes = expression.variables(), []
        for move, length in ((move, sign * step) for move in moves for sign in (1, -1)):
            moved = {variable: point[variable] + length * move[variable] for variable in variables}
            changes.append(dense(evaluate(expression, moved, floors)) - value)
        return largest(changes)

    def judge(one: Requirement) -> tuple[Floats, float]:
        seen: dict[Any, Any] = {}
        value = dense(evaluate(one.expression, point, floors, seen))
        sides = sum(largest([seen[side]]) for side in one.expression.args if side in seen)
        miss = (abs(value) if one.is_equality else value) - _ROUNDING * sides
        miss = np.where(np.isnan(miss), math.inf, np.maximum(miss, 0))
        if not miss.any():
            return miss, 0.0
        slope = np.minimum(*(change(one.expression, value, step) / step for step in _STEPS))
        return miss, float(np.max(np.where(miss > 0, miss / slope, 0)))

    requirements = form.declarations.requirements
    with np.errstate(all="ignore"):
        judged = [judge(one) for one in requirements]
        penalty = dense(evaluate(form.declarations.penalty, given, floors))
        return Violations(
            misses=[miss for miss, _ in judged],
            worst=[(one.name, worst) for one, (_, worst) in zip(requirements, judged, strict=True)],
            penalty=math.inf if np.isnan(penalty) else float(penalty),
            penalty_scale=float(change(form.declarations.penalty, penalty, 0.1)),
        )
