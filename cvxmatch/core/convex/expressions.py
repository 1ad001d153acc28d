"""Walking, copying and evaluating CVXPY expressions, without ever writing into their variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..errors import InputError

# A value for each variable or parameter.
type Values = Mapping[Any, Any]


def nodes(expression: Any) -> Iterator[Any]:
    """An expression and all its parts, including any outside `.args`, such as huber's M."""
    yield expression
    for part in (*expression.args, *_settings(expression)):
        if isinstance(part, cp.Expression):
            yield from nodes(part)


def leaves(*expressions: Any, kind: Any = (cp.Variable, cp.Parameter)) -> list[Any]:
    """The distinct variables and parameters in some expressions."""
    parts = (node for expression in expressions for node in nodes(expression))
    return list(dict.fromkeys(node for node in parts if isinstance(node, kind)))


def value_of(parameter: cp.Parameter) -> Any:
    """A copy of the value that a parameter holds now."""
    value = parameter.value_sparse if parameter.attributes["sparsity"] else parameter.value
    if value is None:
        raise InputError(f"The parameter {parameter.name()} has no value. Set its .value.")
    return value.toarray() if sp.issparse(value) else np.array(value)


def substitute(expression: Any, replacements: Values) -> Any:
    """A copy of an expression with numbers or expressions in place of some of its leaves."""
    if not isinstance(expression, cp.Expression) or not replacements:
        return expression
    if expression in replacements:
        return cp.Expression.cast(replacements[expression])
    if not expression.args:
        return expression
    args = [substitute(arg, replacements) for arg in expression.args]
    if any(isinstance(setting, cp.Expression) for setting in _settings(expression)):
        return type(expression)(
            *args, *(substitute(s, replacements) for s in _settings(expression))
        )
    return expression.copy(args)


def evaluate(
    expression: Any,
    values: Values,
    floors: Values | None = None,
    seen: dict[Any, Any] | None = None,
) -> Any:
    """An expression's value, which is NaN or infinite outside its domain.

    Args:
        floors: The least value that each of some parts may take as the argument of an atom. A share
            of −1e-17 then has a square root; whether it is too far below 0 is judged separately.
        seen: Filled with the value of each part.
    """
    seen = {} if seen is None else seen
    if expression in values:
        seen[expression] = values[expression]
    elif not expression.args:
        seen[expression] = expression.value
    elif expression not in seen:
        args = [evaluate(arg, values, floors, seen) for arg in expression.args]
        seen[expression] = apply(expression, args, floors or {})
    return seen[expression]


@np.errstate(all="ignore")
def apply(atom: Any, args: list[Any], floors: Values) -> Any:
    """An atom's value, given values for its arguments."""
    if not atom.is_atom_affine():
        pairs = zip(atom.args, args, strict=True)
        args = [np.maximum(x, floors[arg]) if arg in floors else x for arg, x in pairs]
    return atom.numeric(args)


def dense(value: Any) -> Any:
    """A value as an array."""
    return value.toarray() if sp.issparse(value) else np.asarray(value, dtype=float)


def split_zeros(expression: Any) -> tuple[Any, list[cp.Expression]]:
    """An expression whose divergences avoid constant zeros, and what must be zero to equal it.

    x log(x / 0) is finite only at exactly x = 0, which no solver reaches. So it becomes
    (x + 1) log((x + 1) / 1), beside the plain requirement x = 0.
    """
    parts = [split_zeros(arg) for arg in expression.args]
    args, zeros = [arg for arg, _ in parts], [zero for _, found in parts for zero in found]
    if isinstance(expression, cp.kl_div | cp.rel_entr) and not leaves(args[1]):
        empty = np.broadcast_to(args[1].value == 0, expression.shape)
        if empty.any() and args[0].variables():
            zeros.append(cp.vec(args[0] + 0.0 * empty, order="C")[np.flatnonzero(empty)])
            args = [arg + 1.0 * empty for arg in args]
    return expression.copy(args) if zeros else expression, zeros


def _settings(expression: Any) -> list[Any]:
    return (expression.get_data() if expression.args else None) or []
