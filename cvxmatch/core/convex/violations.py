"""How far some values are from meeting declared constraints, in a way that has no units.

A constraint's violation is about how many units the variables would have to move to remove its
miss. Multiplying a constraint by 1e-12, or adding 1e9 to both sides, does not change that. Only
moves that help are counted, so a steep part of a constraint cannot excuse a gentle one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression

from ..arrays import Floats
from .declarations import Requirement
from .expressions import Values, dense, evaluate
from .form import ConeForm
from .neighbourhood import Neighbourhood
from .scaling import Scale, largest

_STEPS = (1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Violations:
    """What some values come to.

    Attributes:
        misses: For each requirement, by how much each entry misses, in its own units.
        worst: Each requirement's name, with its violation.
        penalty: The value of the penalty.
        penalty_size: That value, but no more than a move of one unit could take off it.
        penalty_scales: How much each term of the penalty changes with a move of 0.1 units.
    """

    misses: Sequence[Floats]
    worst: Sequence[tuple[str, float]]
    penalty: float
    penalty_size: float
    penalty_scales: Sequence[float]


@np.errstate(all="ignore")
def violations(form: ConeForm, values: Values, units: Values | None = None) -> Violations:
    """Judge a value for every variable.

    Args:
        units: For any of the problem's own variables, the units to use in place of the form's.
    """
    declarations = form.declarations
    point, priced, scales = dict(values), dict(values), {}
    for variable in declarations.variables:
        value, scale = values[variable], form.scales[variable]
        unit = (units or {}).get(variable, scale.unit)
        if variable not in form.own:
            unit = np.clip(abs(value), *scale.limits)
        scales[variable] = replace(scale, unit=unit)
        # The total is judged elsewhere, and a large offset would magnify its error here. So that
        # is taken out; but out of the penalty, which the user reads, only if it is rounding.
        if scale.total and (excess := abs(value.sum() / scale.total - 1)) < 1e-3:
            point[variable] = value * (scale.total / value.sum())
            priced[variable] = point[variable] if excess < 1e-9 else value
    near = Neighbourhood(point, _no_steeper_than_own(form, point, scales), declarations.floors)

    judged = [_judge(one, near) for one in declarations.requirements]
    penalty = float(dense(evaluate(declarations.penalty, priced, declarations.floors)))
    terms = list(_summands(declarations.penalty))
    return Violations(
        misses=[miss for miss, _ in judged],
        worst=[
            (one.name, violation)
            for one, (_, violation) in zip(declarations.requirements, judged, strict=True)
        ],
        penalty=math.inf if math.isnan(penalty) else penalty,
        penalty_size=min(abs(penalty), sum(float(near.reduction(term, 1.0)) for term in terms)),
        penalty_scales=[_steepness(term, near) for term in terms],
    )


def _judge(one: Requirement, near: Neighbourhood) -> tuple[Floats, float]:
    """A requirement's miss in each entry, and its violation."""
    value = near.value(one.expression)
    terms = one.expression.args if isinstance(one.expression, AddExpression) else ()
    rounding = _ROUNDING * sum(largest([near.value(term)]) for term in terms)
    miss = (abs(value) if one.is_equality else value) - rounding
    miss = np.where(np.isnan(miss), math.inf, np.maximum(miss, 0))
    # Try longer steps until one removes the miss, and then interpolate.
    violation, unresolved, previous_step = 0.0, miss > 0, 0.0
    for step in _STEPS:
        if not unresolved.any():
            break
        reduction = near.reduction(one.expression, step)
        removed = unresolved & ((reduction >= miss) | (step == _STEPS[-1]))
        if removed.any():
            violation = max(previous_step, float((step * miss / reduction)[removed].max()))
        unresolved, previous_step = unresolved & ~removed, step
    return miss, violation


def _steepness(term: Any, near: Neighbourhood) -> float:
    """A term's change with a small move; zero if that is only rounding, as it is for the total."""
    change = float(near.change(term, 0.1))
    return change if change > _ROUNDING * abs(near.value(term)) else 0.0


def _no_steeper_than_own(
    form: ConeForm, point: Values, scales: dict[Any, Scale]
) -> dict[Any, Scale]:
    """Shrink each user's unit until it moves no constraint much more than the problem's own do."""
    users = [variable for variable in scales if variable not in form.own]
    if not users:
        return scales
    near, shrunk = Neighbourhood(point, scales, form.declarations.floors), dict(scales)
    for one in form.declarations.requirements:
        shared = [variable for variable in one.expression.variables() if variable not in form.own]
        if not shared or not (own := near.change(one.expression, 1.0, only=form.own)).any():
            continue
        for variable in shared:
            step = np.ones(own.shape)
            for shorter in 0.1 ** np.arange(15):
                too_far = near.change(one.expression, shorter, only={variable}) > 10 * own
                if not (too_far := too_far & (own > 0)).any():
                    break
                step[too_far] = shorter / 10
            unit = scales[variable].unit * (step if step.shape == variable.shape else step.max())
            shrunk[variable] = replace(
                shrunk[variable], unit=np.minimum(shrunk[variable].unit, unit)
            )
    return shrunk


def _summands(node: Any) -> Iterator[Any]:
    """The terms of a sum, however it is bracketed, stacked or multiplied by constants."""
    if isinstance(node, AddExpression):
        for arg in node.args:
            yield from _summands(arg)
    elif node.is_affine() or not node.is_atom_affine():
        yield node
    else:
        zeros = [cp.Constant(np.zeros(arg.shape)) if arg.variables() else arg for arg in node.args]
        for place, arg in enumerate(node.args):
            for part in _summands(arg) if arg.variables() else ():
                yield node.copy([*zeros[:place], zeros[place] + part, *zeros[place + 1 :]])
