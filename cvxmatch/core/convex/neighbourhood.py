"""How expressions change near a point, when each variable moves by some of its units."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..arrays import Floats
from .expressions import Values, apply, dense, evaluate
from .scaling import Scale, largest, random_moves


class Neighbourhood:
    """A point, and a few seeded moves from it."""

    def __init__(self, point: Values, scales: Mapping[Any, Scale], floors: Values) -> None:
        self._point, self._floors = point, floors
        self._moves = random_moves(scales, 3)
        # Random moves of many entries cancel in a sum. The way back to the centre does not.
        self._moves.append(
            {
                variable: scale.move(np.sign(scale.centre - point[variable]))
                * (scale.loadings is None)
                for variable, scale in scales.items()
            }
        )
        self._values: dict[Any, Any] = {}
        self._slopes: dict[Any, Floats] = {}

    def value(self, expression: Any) -> Floats:
        """An expression's value at the point."""
        return np.asarray(dense(evaluate(expression, self._point, self._floors, self._values)))

    def change(self, expression: Any, step: float, only: Collection[Any] | None = None) -> Floats:
        """The most that each entry changes with a step along a move, of all variables or some."""
        return largest(self._changes(expression, step, only))

    def reduction(self, expression: Any, step: float) -> Floats:
        """About the most by which a step can lower each entry of a convex expression.

        Two estimates are each too hopeful in their own way, so the lesser counts. Moving every
        part as suits it overlooks parts that cancel. The change along whole moves overlooks that
        a kink makes both ways uphill.
        """
        by_parts = self.value(expression) - self._least(expression, step, 1)
        by_parts = np.nan_to_num(by_parts, posinf=0).clip(0)
        if expression.is_affine():
            return np.asarray(by_parts)
        entries = sum(variable.size for variable in expression.variables())
        as_a_whole = 3 * math.sqrt(entries) * self.change(expression, step)
        return np.asarray(np.minimum(by_parts, as_a_whole))

    def _changes(
        self, expression: Any, step: float, only: Collection[Any] | None = None
    ) -> list[Floats]:
        moving = [v for v in expression.variables() if only is None or v in only]
        value, changes = self.value(expression), []
        for move in self._moves:
            for length in (step, -step):
                moved = {**self._point, **{v: self._point[v] + length * move[v] for v in moving}}
                changes.append(dense(evaluate(expression, moved, self._floors)) - value)
        return changes

    def _slopes_of(self, affine: Any) -> Floats:
        if affine not in self._slopes:
            self._slopes[affine] = np.array(self._changes(affine, 1.0))
        return self._slopes[affine]

    def _least(self, node: Any, step: float, sign: int) -> Any:
        """The value at which sign × an expression is least, if each part moves as suits it."""
        if not node.variables():
            return evaluate(node, {})
        if node.is_affine():
            return self.value(node) - sign * step * largest(self._slopes_of(node))
        choices = [self._choices(node, place, step, sign) for place in range(len(node.args))]
        tries = [[some[k % len(some)] for some in choices] for k in range(max(map(len, choices)))]
        values = [sign * dense(apply(node, args, self._floors)) for args in tries]
        return sign * np.fmin.reduce(values)

    def _choices(self, atom: Any, place: int, step: float, sign: int) -> list[Any]:
        """The values worth trying for one of an atom's arguments."""
        arg = atom.args[place]
        if not arg.variables():
            return [evaluate(arg, {})]
        if not (atom.is_incr(place) or atom.is_decr(place)):  # The argument is then affine.
            value, slopes = self.value(arg), self._slopes_of(arg)
            nearer_zero = np.sign(value) * np.maximum(abs(value) - step * largest(slopes), 0)
            return [value, nearer_zero, *(value + step * slopes)]
        moved = self._least(arg, step, sign if atom.is_incr(place) else -sign)
        if atom.is_atom_affine():
            return [moved]
        # An atom such as square is monotone only while its argument keeps its sign.
        return [np.clip(moved, 0 if arg.is_nonneg() else None, 0 if arg.is_nonpos() else np.inf)]
