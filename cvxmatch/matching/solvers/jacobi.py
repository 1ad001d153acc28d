"""The paper's iteration: every multiplier moves at once, each as if the others stood still."""

from __future__ import annotations

import math

import numpy as np

from ...core.arrays import Floats
from ...core.history import History
from ..distances import Quadratic
from ..passes import Pass
from ..program import Program
from .ascent import Run, first_pass, line_search


def jacobi(
    program: Program,
    tol: float,
    history: History,
    max_iter: int = 100_000,
    start: Floats | None = None,
    damping: float | None = None,
) -> Run:
    """Repeat μ ← μ + damping · (target − m − μ / precision) / (share + 1 / precision).

    With C coordinates this converges only for a damping below 2 / C; the default is 1 / C. With
    bounds or another distance no fixed step is safe, so the step is shortened when it must be.
    """
    rows, movable = program.rows, program.movable
    if damping is None:
        coordinates = movable[0] + sum(
            movable[span].any() if program.is_share[span.start] else movable[span].sum()
            for span in rows.spans
        )
        damping = 1 / max(coordinates, 1)
    linear = isinstance(program.distance, Quadratic) and program.bounds == (-math.inf, math.inf)
    whole = movable & program.is_share & (program.band == 0)
    partitions = [span for span in (slice(0, 1), *rows.spans) if whole[span].all()]
    run = Run(first_pass(program, start), tol, history, patience=100)
    for _ in range(max_iter):
        if run.finished or run.last.error > 1e100:
            break
        point = run.last
        diagonal = rows.base_squares
        if not linear:
            diagonal = np.maximum(
                point.responses.reduce(lambda r: r.rows.squares(r.slopes)), 1e-3 * diagonal
            )
        length = damping * movable / np.where(movable, diagonal + program.softness, 1)
        moved = point.multipliers + length * point.gradient
        moved -= moved.clip(-length * program.band, length * program.band)
        if linear:
            run.advance(Pass(program, _levelled(program, moved, partitions)))
        elif found := line_search(point, _levelled(program, moved, partitions) - point.multipliers):
            run.advance(found[0])
        else:
            break
    return run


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
