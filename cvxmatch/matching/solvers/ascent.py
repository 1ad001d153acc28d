"""What the iterative solvers share: a line search, and knowing when to stop."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.methods import SolverResult
from ..infeasibility.proofs import guesses
from ..program import MINUS_INFINITY, Program
from .dual_function import DualPoint

# Solvers aim this far inside the certificate's tolerance.
AIM = 1e-3


def climb(points: Iterator[DualPoint], control: Control, patience: int) -> Iterator[SolverResult]:
    """Follow a method's iterates, and offer the best, or directions that may show infeasibility.

    Args:
        patience: The number of iterations in which the error ought to halve. A run gives up when,
            in a hundred times that, neither has it halved nor has the dual function risen.
    """
    best = last = next(points)
    program, aim, mark, since_halved = last.program, AIM * control.tol, last.error, 0
    duals = collections.deque([last.dual], maxlen=100 * patience)
    _record(last, control)
    if not program.active.all():  # A statistic that no row has is no part of the climb.
        yield from guesses(program)
    for _ in control.steps(2000 * patience):
        stalled = since_halved >= 5 * patience and best.error <= control.tol / 2
        is_level = last.dual - duals[0] <= control.tol * abs(last.dual)
        if stalled or (is_level and since_halved >= 100 * patience):
            break
        if best.error <= aim:
            yield best.result
            aim = min(aim, best.error) * AIM - 1e-300  # The certificate asks for more digits.
        if (point := next(points, None)) is None:
            break
        step, last = point.multipliers - last.multipliers, point
        duals.append(point.dual)
        _record(point, control)
        best = min(best, point, key=lambda one: one.error)
        since_halved += 1
        if point.error < mark / 2:
            since_halved, mark = 0, point.error
        elif since_halved % patience == 0:
            yield from guesses(program, point.multipliers, step)
    yield best.result
    yield from guesses(program, last.multipliers)
    if last is not best:
        yield last.result


def _record(point: DualPoint, control: Control) -> None:
    violation = (point.program.miss(point.statistics) / point.program.scale).max()
    control.record(point.objective, point.dual, violation)


def line_search(point: DualPoint, step: Floats) -> tuple[DualPoint, float] | None:
    """Shorten a step until the dual function rises. Returns the new point and the length."""
    program, multipliers = point.program, point.multipliers
    promised = point.gradient @ step
    if program.has_bands:
        promised -= program.band @ (abs(multipliers + step) - abs(multipliers))
    # Near the optimum the gain is below rounding, and the step is right all the same.
    rounding = 1e-14 * (1 + abs(point.dual) + abs(multipliers * program.active) @ program.scale)
    length = 1.0
    for _ in range(60):
        trial = DualPoint(program, multipliers + length * step)
        if trial.dual >= point.dual + 1e-4 * length * promised - rounding:
            return trial, length
        length *= 0.5 if math.isfinite(trial.dual) else 0.1
    return None


def first_point(program: Program, start: Floats | None) -> DualPoint:
    """Start from the given multipliers, where they apply, unless they are worse than none."""
    cold = np.where(program.zeroed, MINUS_INFINITY, 0.0)
    if start is not None:
        warm = DualPoint(program, np.where(program.active & (start > -1e29), start, cold))
        if warm.dual > 0:
            return warm
    return DualPoint(program, cold)
