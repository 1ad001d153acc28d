"""Plain sums of the weights, simplified before any method sees them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum

from ...core.convex.declarations import Declarations, Requirement
from ...core.convex.expressions import leaves
from ..rows.conversion import NotSeparableError, convert
from .variables import Weights

# CVXPY writes a sum out in full for each row that it is compared with, which is affordable up to
# here.
_MOST_REPEATS = 1000


def with_total(declarations: Declarations, total: float | None) -> Declarations:
    """With numbers in place of any sums of no rows, and of all the weights if that is fixed."""

    def known(node: Any) -> Any:
        if node.size == 1 and node.args and not node.args[0].size:
            return cp.Constant(np.zeros(node.shape))
        if total is None or node.size != 1 or not node.is_affine():
            return None
        is_product = type(node) is MulExpression and all(arg.ndim == 1 for arg in node.args)
        if not (is_product or isinstance(node, Sum)):
            return None
        summand = cp.multiply(*node.args) if is_product else node.args[0]
        if {type(leaf) for leaf in leaves(summand)} != {Weights}:
            return None
        try:
            function, rows, _ = convert(summand, lambda leaf: 1.0)
        except NotSeparableError:
            return None
        if rows is not None or not function.is_uniform:
            return None
        return cp.Constant(
            np.full(node.shape, function.slope * total + function.constant * summand.size)
        )

    return _replacing(declarations, known)


def with_sums_named(declarations: Declarations) -> Declarations:
    """With a variable for each sum that is compared with many rows."""
    definitions: list[Requirement] = []

    def named(node: Any) -> Any:
        is_repeated = isinstance(node, Promote | cp.broadcast_to) and node.args[0].size == 1
        if not (is_repeated and node.size > _MOST_REPEATS and node.is_affine()):
            return None
        variable = cp.Variable(node.args[0].shape)
        name = f"the definition of sum {len(definitions) + 1}"
        definitions.append(Requirement(name, variable - node.args[0], True, implied=True))
        return node.copy([variable])

    changed = _replacing(declarations, named)
    return replace(changed, requirements=(*changed.requirements, *definitions))


def _replacing(declarations: Declarations, change: Callable[[Any], Any]) -> Declarations:
    """Replace each part that has weights in it, and for which a function has a replacement."""

    def walk(node: Any) -> Any:
        if not node.args or not leaves(node, kind=Weights):
            return node
        replacement = change(node)
        return node.copy(list(map(walk, node.args))) if replacement is None else replacement

    changed = (replace(one, expression=walk(one.expression)) for one in declarations.requirements)
    penalties = tuple(map(walk, declarations.penalties))
    return replace(declarations, requirements=tuple(changed), penalties=penalties)
