"""Constraints and penalties that users write in CVXPY: checking, evaluating and pricing them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.lin_ops import lin_utils

from . import conic
from .arrays import Floats
from .errors import InputError

# A value for each variable or parameter, by its CVXPY id.
Values: TypeAlias = Mapping[int, Any]


class Reservation:
    """Pickled beside CVXPY objects, it keeps the process that loads them from reusing their ids.

    CVXPY tells variables apart by a counter, which starts again in each process.
    """

    def __init__(self, used: int = 0) -> None:
        lin_utils.ID_COUNTER.count = max(lin_utils.ID_COUNTER.count, used)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reservation, (lin_utils.ID_COUNTER.count,)


@dataclass(frozen=True, eq=False)
class Declared:
    """Named convex constraints, and convex penalties to add to an objective."""

    constraints: Mapping[str, cp.Constraint]
    penalties: tuple[cp.Expression, ...] = ()
    _ids: Reservation = field(default_factory=Reservation, repr=False)

    def subject_to(self, constraints: Iterable[Any]) -> Declared:
        """These and some more, each named by its label or else by its number."""
        named = dict(self.constraints)
        for constraint in _flatten(constraints):
            name = getattr(constraint, "label", None) or f"constraint {len(named) + 1}"
            if not isinstance(constraint, cp.Constraint):
                raise InputError(f"{name} is {constraint!r}, not a CVXPY constraint.")
            _check_convex(f"{name}, {_brief(constraint)},", constraint, constraint.is_dcp())
            named[f"{name} ({len(named) + 1})" if name in named else name] = constraint
        return replace(self, constraints=named)

    def penalize(self, penalties: Iterable[Any]) -> Declared:
        """These and some more."""
        added = list(_flatten(penalties))
        for penalty in added:
            if not isinstance(penalty, cp.Expression) or penalty.size != 1:
                raise InputError(f"A penalty is a scalar CVXPY expression, not {_brief(penalty)}.")
            _check_convex(f"The penalty {_brief(penalty)}", penalty, penalty.is_convex())
        return replace(self, penalties=(*self.penalties, *map(cp.sum, added)))

    @property
    def penalty(self) -> cp.Expression:
        """The sum of the penalties."""
        return self._posed[1]

    @cached_property
    def _posed(self) -> tuple[dict[str, cp.Constraint], cp.Expression]:
        """The constraints and the penalty, with the zeros that a divergence forces written out."""
        posed = {name: split_zeros(c) for name, c in self.constraints.items()}
        constraints = {name: constraint for name, (constraint, _) in posed.items()}
        penalty = split_zeros(sum(self.penalties, cp.Constant(0.0)))
        for name, (_, zeros) in [*posed.items(), ("the penalty", penalty)]:
            if zeros:
                constraints[f"the zeros of the divergence in {name}"] = cp.hstack(zeros) == 0
        return constraints, penalty[0]

    @cached_property
    def leaves(self) -> list[Any]:
        """Every variable and parameter that appears."""
        return leaves_of(*self.constraints.values(), *self.penalties)

    def labelled(self) -> list[cp.Constraint]:
        """Copies of the constraints, labelled by name, so that the user's own are left alone."""
        return [constraint.copy().set_label(name) for name, constraint in self._posed[0].items()]

    def check_parameters(self) -> None:
        """Refuse a parameter that has no value."""
        for leaf in self.leaves:
            if isinstance(leaf, cp.Parameter) and leaf.value is None:
                raise InputError(f"The parameter {leaf.name()} has no value. Set its .value.")

    def values(self) -> dict[int, Any]:
        """A copy of the values that the variables and parameters hold now."""
        return {leaf.id: np.array(leaf.value) for leaf in self.leaves if leaf.value is not None}

    def judge(self, values: Values) -> tuple[dict[str, Floats], dict[str, float], float]:
        """Each constraint's violations, its worst relative to max(1, |sides|), and the penalty."""
        absolute, relative = {}, {}
        with np.errstate(all="ignore"):
            for name, constraint in self._posed[0].items():
                absolute[name], size = measure(constraint, values)
                relative[name] = float(np.max(absolute[name] / np.maximum(size, 1)))
            penalty = float(substitute(self.penalty, values).value)
        return absolute, relative, math.inf if math.isnan(penalty) else penalty

    def complete(self, known: Values) -> dict[int, Any]:
        """Add the values of users' own variables that suit some known values best."""
        free = [v for v in self.leaves if isinstance(v, cp.Variable) and v.id not in known]
        if not free:
            return dict(known)
        # The known values may miss by a hair, so the least violation is found first.
        slack = cp.Variable(nonneg=True)
        fixed = [substitute(constraint, known) for constraint in self._posed[0].values()]
        loose = [_excess(c) <= slack if _has_sides(c) else c for c in fixed if c.variables()]
        if conic.settle(cp.Problem(cp.Minimize(slack), loose)).solved or not loose:
            penalty = cp.Minimize(substitute(self.penalty, known))
            least = 0 if slack.value is None else slack.value
            if penalty.variables():
                conic.settle(cp.Problem(penalty, [*loose, slack <= least + 1e-10]))
        return {v.id: np.zeros(v.shape) if v.value is None else v.value for v in free} | dict(known)


def leaves_of(*expressions: Any) -> list[Any]:
    """The distinct variables and parameters in some expressions or constraints."""
    found = {leaf.id: leaf for e in expressions for leaf in (*e.variables(), *e.parameters())}
    return list(found.values())


def substitute(expression: Any, values: Values) -> Any:
    """A copy of an expression or constraint with constants in place of some of its leaves."""
    known = [leaf for leaf in leaves_of(expression) if leaf.id in values]
    return expression.tree_copy({id(leaf): cp.Constant(values[leaf.id]) for leaf in known})


def measure(constraint: cp.Constraint, values: Values) -> tuple[Floats, Floats]:
    """A constraint's violations, and the size of its larger side."""
    fixed = substitute(constraint, values)
    with np.errstate(all="ignore"):
        sides = [np.nan_to_num(abs(side.value), posinf=0) for side in fixed.args]
        if _has_sides(fixed):
            miss, size = np.maximum(_excess(fixed).value, 0), np.maximum(*sides)
        else:
            miss, size = abs(fixed.violation()), max(np.max(side) for side in sides)
    return np.where(np.isnan(miss), math.inf, miss), size


def split_zeros(expression: Any) -> tuple[Any, list[cp.Expression]]:
    """An expression whose divergences avoid constant zeros, and what must be zero to equal it.

    x log(x / 0) is finite only at exactly x = 0, which no solver reaches. So it becomes
    (x + 1) log((x + 1) / 1), beside the plain requirement x = 0.
    """
    parts = [split_zeros(arg) for arg in expression.args]
    args, zeros = [arg for arg, _ in parts], [zero for _, found in parts for zero in found]
    if isinstance(expression, cp.kl_div | cp.rel_entr) and not leaves_of(args[1]):
        empty = np.broadcast_to(args[1].value == 0, expression.shape)
        if empty.any() and args[0].variables():
            args = [arg + 1.0 * empty for arg in args]
            zeros.append(cp.vec(args[0], order="C")[np.flatnonzero(empty)] - 1)
    return expression.copy(args) if zeros else expression, zeros


def price(constraint: cp.Constraint) -> Floats | None:
    """The rise in the optimum for a unit of tightening, or of an equality's right-hand side."""
    kinds = cp.constraints
    signed = isinstance(constraint, kinds.NonNeg | kinds.Zero)
    if not (signed or _has_sides(constraint)) or constraint.dual_value is None:
        return None
    sign = -1 if isinstance(constraint, kinds.Equality | kinds.Zero) else 1
    return sign * np.asarray(constraint.dual_value, dtype=float).reshape(constraint.shape)


def _has_sides(constraint: cp.Constraint) -> bool:
    return isinstance(constraint, cp.constraints.Equality | cp.constraints.Inequality)


def _excess(constraint: cp.Constraint) -> cp.Expression:
    """Positive where a constraint with two sides is broken, by so much."""
    left, right = constraint.args
    return cp.abs(left - right) if isinstance(constraint, cp.constraints.Equality) else left - right


def _flatten(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, list | tuple | Iterator):
            yield from _flatten(item)
        else:
            yield item


def _check_convex(what: str, expression: Any, follows_rules: bool) -> None:
    if not follows_rules:
        raise InputError(
            f"{what} is not convex by CVXPY's rules (DCP). Write it as convex <= concave or "
            "affine == affine, and multiply out any ratio."
        )
    for constant in expression.constants():
        if np.isnan(constant.value.data if sp.issparse(constant.value) else constant.value).any():
            raise InputError(f"{what} holds NaN. Fill or drop the missing values.")
    for variable in expression.variables():
        if variable.attributes["boolean"] or variable.attributes["integer"]:
            raise InputError(f"{what} is not convex: {variable.name()} takes whole values.")


def _brief(expression: object) -> str:
    text = " ".join(str(expression).split())
    return text if len(text) <= 80 else text[:79] + "…"
