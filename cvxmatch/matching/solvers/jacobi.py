"""The paper's iteration: every multiplier moves at once, each as if the others stood still."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ...core import checks
from ...core.arrays import Floats
from ...core.control import Control
from ...core.methods import SolverResult
from ..distances import Quadratic
from ..program import Program
from .ascent import climb, first_point, line_search
from .dual_function import DualPoint


def jacobi(
    program: Program, control: Control, start: Floats | None = None, damping: float | None = None
) -> Iterator[SolverResult]:
    """Repeat μ ← μ + damping · (target − m − μ / precision) / (share + 1 / precision).

    With C coordinates this converges only for a damping below 2 / C; the default is 1 / C. With
    bounds or another distance no fixed step is safe, so the step is shortened when it must be.
    """
    if damping is None:
        coordinates = int(program.active[0])
        for term, active in program.split(program.active):
            coordinates += int(active.sum() if term.is_mean else active.any())
        damping = 1 / max(coordinates, 1)
    points = _iterates(first_point(program, start), checks.amount("damping", damping))
    return climb(points, control, patience=100)


def _iterates(point: DualPoint, damping: float) -> Iterator[DualPoint]:
    program = point.program
    design, active = program.design, program.active
    unbounded = (program.lower, program.upper) == (-math.inf, math.inf)
    linear = unbounded and isinstance(program.distance, Quadratic)
    whole = active & program.is_share & (program.band == 0)
    partitions = [span for span in (slice(0, 1), *design.spans) if whole[span].all()]
    while point.error < 1e100:
        yield point
        diagonal = design.base_squares
        if not linear:
            current = point.passes.reduce(lambda one: one.rows.squares(one.slopes))
            diagonal = np.maximum(current, 1e-3 * diagonal)
        length = damping * active / np.where(active, diagonal + program.softness, 1)
        moved = point.multipliers + length * point.gradient
        moved -= moved.clip(-length * program.band, length * program.band)
        moved = _levelled(program, moved, partitions)
        if linear:
            point = DualPoint(program, moved)
        elif found := line_search(point, moved - point.multipliers):
            point = found[0]
        else:
            return


def _levelled(program: Program, multipliers: Floats, partitions: list[slice]) -> Floats:
    """Move constants between terms' multipliers to where soft terms charge least for them.

    No weight changes. Left to the iteration, this takes a number of steps that grows with strength.
    """
    softness = np.array([program.softness[span].sum() for span in partitions])
    if not softness.any():
        return multipliers
    means = np.array([multipliers[span].mean() for span in partitions])
    room = 1 / softness if softness.all() else softness == 0
    for span, shift in zip(partitions, means.sum() * room / room.sum() - means, strict=True):
        multipliers[span] += shift
    return multipliers
