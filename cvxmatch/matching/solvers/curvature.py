"""The dual function's curvature, and the Newton step that it gives."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.control import Control
from .dual_function import DualPoint
from .implicit import ImplicitCurvature
from .passes import MOST_DENSE


class Curvature:
    """H = F diag(p dr/du) Fᵀ + diag(softness), as a matrix."""

    def __init__(self, point: DualPoint) -> None:
        self._matrix = point.gram()
        if point.program.has_soft:
            self._matrix = self._matrix + np.diag(point.program.softness)

    def times(self, vector: Floats) -> Floats:
        """H v."""
        return np.asarray(self._matrix @ vector)

    def solve(self, among: Flags, right: Floats, ridge: Floats) -> Floats:
        """Solve (H + diag(ridge)) x = right for the chosen entries; the others are zero."""
        matrix = self._matrix + np.diag(ridge)
        if among.all():
            return np.linalg.solve(matrix, right)
        solution = np.zeros(len(right))
        system, pull = matrix[among][:, among], right[among]
        found = np.linalg.solve(system, pull)
        solution[among] = found
        return solution

    def learn(self, before: DualPoint, after: DualPoint) -> None:
        """Correct H by the change of gradient that a step met (the BFGS update)."""
        step = after.multipliers - before.multipliers
        expected, seen = self.times(step), before.gradient - after.gradient
        if step @ seen > 0 and step @ expected > 0:
            self._matrix = self._matrix + np.outer(seen, seen / (step @ seen))
            self._matrix -= np.outer(expected, expected / (step @ expected))


def curvature_at(
    point: DualPoint, control: Control, accuracy: float | None = None
) -> Curvature | ImplicitCurvature:
    """The curvature, in the form that suits the number of statistics."""
    if point.program.design.size <= MOST_DENSE:
        return Curvature(point)
    return ImplicitCurvature(point, control, accuracy)


def newton_step(
    point: DualPoint, curvature: Curvature | ImplicitCurvature, ridge: Floats, control: Control
) -> Floats:
    """The step d that maximises gradientᵀd − ½ dᵀ(H + ridge)d − band·|μ + d|."""
    program = point.program
    if not program.has_bands:
        return curvature.solve(program.active, point.gradient, ridge)

    # Active sets: a banded multiplier rests at zero, or keeps its sign until it gets there.
    banded, multipliers = program.band > 0, point.multipliers.copy()
    sign, settled = np.sign(multipliers) * banded, True
    for _ in control.inner().steps(20 + 4 * int(banded.sum())):
        step = multipliers - point.multipliers
        slope = point.gradient - curvature.times(step) - ridge * step
        resting = banded & (sign == 0)
        if settled:
            waking = resting & program.active & (abs(slope) > program.band * (1 + 1e-12))
            if step.any() and not waking.any():
                break
            sign, resting = np.where(waking, np.sign(slope), sign), resting & ~waking
        slope -= program.band * sign
        move = curvature.solve(program.active & ~resting, slope, ridge)
        room = np.full(len(move), np.inf)
        np.divide(-multipliers, move, out=room, where=sign * move < 0)
        settled = room.min() >= 1
        length = 1.0 if settled else _length(curvature, ridge, slope, move, room)
        multipliers += length * move
        multipliers[room <= length] = sign[room <= length] = 0
    return multipliers - point.multipliers


def _length(
    curvature: Curvature | ImplicitCurvature,
    ridge: Floats,
    slope: Floats,
    move: Floats,
    room: Floats,
) -> float:
    """How far to go, if each entry stops at the end of its room.

    Going only as far as the first stop would take a solve for each of thousands of levels.
    """

    def gain(length: float) -> float:
        step = np.minimum(room, length) * move
        return float(step @ (slope - (curvature.times(step) + ridge * step) / 2))

    stops = np.sort(room[room < 1])
    return float(max([*stops[2 ** np.arange(len(stops).bit_length()) - 1], 1.0], key=gain))
