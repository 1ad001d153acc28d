"""Proximal Newton on the dual of a lifted problem.

Where nothing makes a row's problem strictly convex, as in a linear program, the dual has corners.
So ε/2 (r − 1)² is added, and ε falls in stages. For small ε the answer is the optimum that is
nearest the base weights. The multipliers are nearly linear in ε, so the step to ε = 0 gives both
the start of the next stage and the multipliers of the bound.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from ....core.arrays import Floats
from ....core.control import Control
from ....core.methods import SolverResult
from ...infeasibility.proofs import guesses
from ...program import Program
from ..ascent import AIM
from ..passes import sample_of
from .climb import ROUGH, Climb, Start
from .step import SmallProblem

_LEAST_SMOOTHING = 1e-14
_MOST_PASSES = 5000


def by_rows(
    program: Program, control: Control, start: Floats | None = None, passes: float | None = None
) -> Iterator[SolverResult]:
    """Climb the dual, with less and less smoothing if there is no distance.

    Args:
        passes: How many passes over the rows to allow.
    """
    yield from guesses(program)
    small = SmallProblem(program)
    first = _from_a_sample(small, control) if start is None else None
    budget = math.inf if control.max_iter else passes or _MOST_PASSES
    yield from _results(Climb(small, control, first or Start.of(small, start), budget), control.tol)


def _results(climb: Climb, tol: float) -> Iterator[SolverResult]:
    if climb.smoothing:
        yield from _with_falling_smoothing(climb, tol)
        return
    for digits in (1, 1e-2, 1e-4):  # The certificate may ask for more.
        has_arrived = yield from climb.until(AIM * tol * digits)
        if climb.step is not None:
            yield climb.result(climb.step)
        if not has_arrived:
            return


def _with_falling_smoothing(climb: Climb, tol: float) -> Iterator[SolverResult]:
    """ε falls faster while stages are easy, and at once where the rows are curved without it."""
    fall, unit = 4.0, climb.small.unit
    while (smoothing := climb.smoothing) > _LEAST_SMOOTHING * unit:
        before = climb.count
        if not (yield from climb.until(climb.stage_goal)):
            break
        if climb.is_running_away:
            yield SolverResult(failure="unbounded")
            return
        fall = min(fall * 2, 100) if climb.count - before <= 2 else max(fall / 2, 3)
        outlook, flatness = climb.outlook(), climb.point.flatness
        # What the smoothing still costs, as a multiple of what the certificate can afford.
        cost = smoothing * abs(outlook.predicted[-1]) / 2 / (0.01 * tol * unit)
        if cost <= 1 and not 1e-7 < flatness < 0.5:
            yield from climb.until(AIM * tol)
            outlook = climb.outlook()
            yield climb.result(outlook)
        elif flatness < 0.5:
            fall = max(fall, 1 / math.sqrt(flatness) if flatness else 1e6)
        else:
            fall = max(min(fall, 1.5 * math.sqrt(cost)), 2)
        climb.follow(outlook, 1 - 1 / fall)
    if climb.step is not None:
        yield climb.result(climb.outlook())


class _RoughClimb(Climb):
    """A climb on a sample, which goes on only while many of the sample's rows are free to move.

    Attributes:
        furthest: The last point at which that held.
    """

    furthest: Start | None = None

    def until(self, goal: float) -> Generator[SolverResult, None, bool]:
        has_arrived = yield from super().until(ROUGH)
        free = self.point.passes.reduce(lambda one: np.count_nonzero(one.response))
        if has_arrived and free >= 20 * len(self.small.scale):
            self.furthest = self.here
            return True
        return False


def _from_a_sample(small: SmallProblem, control: Control) -> Start | None:
    """A start from a sample of the rows, where that is cheaper than the first steps."""
    program = small.program
    assert program.rows is not None
    block = program.rows.blocks.only
    if block is None or (chosen := sample_of(block.rows)) is None:
        return None
    # Softened as if each statistic had one more row, so that the sample can meet its targets.
    precision = np.minimum(
        program.precision, np.where(program.zeroed, np.inf, len(chosen) * small.unit)
    )
    sample = SmallProblem(replace(program, rows=program.rows.sample(chosen), precision=precision))
    climb = _RoughClimb(sample, control.inner(), Start.of(sample, None), passes=600)
    next(_results(climb, control.tol), None)
    return climb.furthest
