"""Declarations that are written once, and hold within each group.

A share or a mean is a stand-in, which holds each group's own expression. The weights, and any
vector with a value for each row, are cut down to the group's rows.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum

from ...core.arrays import Integers
from ...core.convex.declarations import Declarations
from ...core.convex.expressions import leaves
from ...core.errors import InputError
from ...tables.levels import Level, locate, spelt
from .variables import Ratios, RowConstant, Weights, new_id


class InGroups(cp.Variable):  # type: ignore[misc]
    """An affine expression that each group has its own of."""

    def __init__(self, each: Mapping[Level, Any], subject: str) -> None:
        super().__init__(next(iter(each.values())).shape, name=subject, var_id=new_id())
        self.each, self.subject = each, subject


class TargetInGroups(cp.Parameter):  # type: ignore[misc]
    """A number or a vector that each group has its own of."""

    def __init__(self, each: Mapping[Level, Any], subject: str) -> None:
        is_nonneg = all(np.all(value >= 0) for value in each.values())
        shape = np.shape(next(iter(each.values())))
        super().__init__(shape, name=f"target({subject})", id=new_id(), nonneg=is_nonneg)
        self.each = each


def aligned(shares: Any, own: Sequence[Level], levels: Sequence[Level]) -> Any:
    """A group's shares, with zero for the levels that only other groups have."""
    places = locate(own, levels)
    return shares if len(own) == len(levels) else np.eye(len(levels))[:, places] @ shares


class Restriction:
    """Rewrites expressions for one group.

    Attributes:
        rows: The group's positions in the whole table, which has `length` rows.
        weights, ratios: The group's own variables.
    """

    def __init__(self, key: Level, rows: Integers, length: int, weights: Any, ratios: Any) -> None:
        self.key, self.rows, self.length = key, rows, length
        self.weights, self.ratios = weights, ratios

    def declarations(self, declared: Declarations) -> Declarations:
        """The group's own."""
        requirements = (replace(r, expression=self(r.expression)) for r in declared.requirements)
        penalties = tuple(map(self, declared.penalties))
        return replace(declared, requirements=tuple(requirements), penalties=penalties)

    def __call__(self, node: Any) -> Any:
        """An expression as it is within the group."""
        if not node.args:
            return self._leaf(node)
        if not leaves(node, kind=(Weights, RowConstant)):
            has_stand_in = leaves(node, kind=(InGroups, TargetInGroups))
            return node.copy(list(map(self, node.args))) if has_stand_in else node
        if isinstance(node, index | special_index) and self.length in node.args[0].shape:
            raise InputError(
                "With by=, a declaration cannot pick rows by position. Multiply by a 0/1 array."
            )
        args = list(map(self._beside_rows, node.args))
        if isinstance(node, DivExpression) and not node.shape and _is_number(args[1], self.length):
            if not isinstance(args[0], Sum):
                raise InputError(
                    f"A declaration divides by {self.length:,}, the number of rows, which with by= "
                    "could mean each group's. For that, use cp.mean or p.mean; for the number "
                    "itself, multiply by its reciprocal."
                )
            return args[0] / len(self.rows)  # This is how CVXPY writes cp.mean.
        if isinstance(node, cp.reshape):
            return cp.reshape(args[0], self._shape(node), order=node.order)
        if isinstance(node, Promote | cp.broadcast_to):
            return type(node)(args[0], self._shape(node))
        return node.copy(args)

    def _leaf(self, leaf: Any) -> Any:
        if isinstance(leaf, InGroups | TargetInGroups):
            if self.key not in leaf.each:
                raise InputError(f"A declaration is of a table with no group {spelt(self.key)}.")
            return cp.Expression.cast(leaf.each[self.key])
        if isinstance(leaf, Weights | RowConstant) and leaf.size != self.length:
            raise InputError(
                f"A declaration uses the weights of another table, of {leaf.size:,} rows."
            )
        if isinstance(leaf, RowConstant):
            return RowConstant(len(self.rows), leaf.side)
        if isinstance(leaf, Ratios):
            return Ratios(len(self.rows), rescaled=True) if leaf.rescaled else self.ratios
        return self.weights if isinstance(leaf, Weights) else leaf

    def _beside_rows(self, node: Any) -> Any:
        """An argument of an atom that works on rows."""
        if self.length not in node.shape or leaves(node, kind=(Weights, RowConstant)):
            return self(node)
        if isinstance(node, Promote):
            return Promote(self(node.args[0]), self._shape(node))
        for axis in (axis for axis, size in enumerate(node.shape) if size == self.length):
            own = (slice(None),) * axis + (self.rows,)
            node = self(node)[own] if leaves(node) else cp.Constant(node.value[own])
        return node

    def _shape(self, node: Any) -> tuple[int, ...]:
        return tuple(len(self.rows) if size == self.length else size for size in node.shape)


def _is_number(expression: Any, number: int) -> bool:
    return not leaves(expression) and bool(np.all(expression.value == number))
