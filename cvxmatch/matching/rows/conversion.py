"""From an elementwise CVXPY expression of the weights to a function of each row's ratio."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.wraps import Wrap

from ...core.arrays import Integers
from ...core.convex.expressions import dense, evaluate
from ..constraints.variables import RowConstant, Weights
from .atoms import ATOMS, POSITIVE_PART, PerRow
from .functions import RowFunction
from .variables import SharedNumber

UNCHANGING = (Promote, cp.broadcast_to, cp.reshape, cp.conj, cp.transpose, Wrap)
INDEXING = (index, special_index)
ARITHMETIC = (
    AddExpression,
    NegExpression,
    cp.multiply,
    DivExpression,
    cp.maximum,
    cp.minimum,
)

# What each leaf is for each row: a constant's value, or a variable's value at the ratio 1.
Leaves = Callable[[Any], PerRow]


class NotSeparableError(Exception):
    """An expression is not a sum over rows. The message says why, as a phrase."""


class Entries(NamedTuple):
    """A vector expression, entry by entry.

    Attributes:
        rows: The row that each entry is a function of, or None for all the rows in order.
        has_rows: False if it is made of constants and shared numbers, which suit any rows.
    """

    function: RowFunction
    rows: Integers | None = None
    has_rows: bool = False


def is_unchanging(node: Any) -> bool:
    """Whether a node leaves a vector's entries as they are, or repeats a scalar."""
    return isinstance(node, UNCHANGING) or (isinstance(node, Hstack) and len(node.args) == 1)


def convert(node: Any, leaves: Leaves) -> Entries:
    """An expression whose only variables are weights, ratios and shared numbers."""
    if isinstance(node, Weights):
        return Entries(RowFunction(slope=leaves(node)), has_rows=True)
    if isinstance(node, RowConstant):
        return Entries(RowFunction(constant=leaves(node)), has_rows=True)
    if isinstance(node, SharedNumber):
        return Entries(RowFunction(shared={node.place: 1.0}))
    if sum(length > 1 for length in node.shape) > 1:
        raise NotSeparableError("makes a matrix of the weights")
    if is_unchanging(node):
        inner = convert(node.args[0], leaves)
        if inner.has_rows and node.size != node.args[0].size:
            raise NotSeparableError("compares one row's weight with the others")
        return inner
    if node.is_constant() and not node.parameters():
        return Entries(RowFunction(constant=compact(dense(evaluate(node, {})).ravel())))
    if isinstance(node, INDEXING):
        return _indexed(node, leaves)
    if not issubclass(type(node), (*ARITHMETIC, *ATOMS)):
        raise NotSeparableError(f"uses {type(node).__name__}, which is not a sum over rows")
    parts = [convert(arg, leaves) for arg in node.args]
    rows = [part.rows for part in parts if part.has_rows]
    if any(not np.array_equal(some, rows[0]) for some in rows[1:]):  # type: ignore[arg-type]
        raise NotSeparableError("ties different rows together")
    function = _apply(node, [part.function for part in parts])
    return Entries(function, rows[0] if rows else None, bool(rows))


def compact(values: PerRow) -> PerRow:
    """One number, if all the rows have the same one but for rounding."""
    if not isinstance(values, np.ndarray):
        return float(values)
    first = float(values.flat[0])
    if not np.allclose(values.flat[-1], first, rtol=1e-15, atol=0):
        return values
    is_same = values.min() == values.max() or np.ptp(values) <= 1e-15 * abs(first) < np.inf
    return first if is_same else values


def _indexed(node: Any, leaves: Leaves) -> Entries:
    whole = convert(node.args[0], leaves)
    places = np.ravel(node.numeric([np.arange(node.args[0].size).reshape(node.args[0].shape)]))
    places = places.astype(np.intp)
    if whole.has_rows and np.bincount(places, minlength=1).max() > 1:
        raise NotSeparableError("takes a row more than once")
    if not places.size:
        raise NotSeparableError("selects no rows")
    if np.array_equal(places, np.arange(node.args[0].size)):
        return whole
    rows = places if whole.rows is None else whole.rows[places]
    return Entries(whole.function.at(places), rows if whole.has_rows else None, whole.has_rows)


def _apply(node: Any, args: list[RowFunction]) -> RowFunction:
    if isinstance(node, AddExpression):
        return functools.reduce(operator.add, args)
    if isinstance(node, NegExpression):
        return args[0] * -1.0
    if isinstance(node, DivExpression):
        quotient: RowFunction = args[0] * (1 / args[1].constant)
        return quotient
    if isinstance(node, cp.multiply):
        factor, other = args if node.args[0].is_constant() else args[::-1]
        product: RowFunction = other * factor.jet(1.0, np.zeros(0)).value
        return product
    if isinstance(node, cp.maximum):
        return functools.reduce(_maximum, args)
    if isinstance(node, cp.minimum):
        return functools.reduce(_maximum, [arg * -1.0 for arg in args]) * -1.0
    if isinstance(node, cp.Power) and float(node.p.value) in (0, 1):
        return args[0] if node.p.value else RowFunction(constant=1.0)
    atom = next(ATOMS[kind] for kind in type(node).__mro__ if kind in ATOMS)
    return RowFunction.of(atom(node), *args)


def _maximum(one: RowFunction, other: RowFunction) -> RowFunction:
    if not np.isfinite(other.constant).all():
        one, other = other, one
    return other + RowFunction.of(POSITIVE_PART, one - other)
