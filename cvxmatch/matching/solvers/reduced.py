"""The reduced method: any convex declaration on statistics, at any number of rows.

This is proximal Newton on the dual. A pass over the rows gives the statistics m₀ and how they
respond to the multipliers, dm/dμ = L Lᵀ. CVXPY then finds the best m = m₀ + L z under the
declarations, without seeing a row, and μ moves toward the weights that have that m.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import cvxpy as cp
import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.form import ConePoint
from ...core.methods import SolverResult
from ..infeasibility.proofs import guesses
from ..program import MINUS_INFINITY, Program
from .ascent import AIM, line_search
from .dual_function import DualPoint
from .passes import MOST_DENSE
from .small import SmallProblem
from .sparse_step import SparseStep

_MOST_ROUNDS = 100
# Up to so many statistics, a dense problem in CVXPY is quick.
_FEW = 150


def reduced(
    program: Program, control: Control, start: Floats | None = None
) -> Iterator[SolverResult]:
    """Repeat until a pass reproduces the statistics that CVXPY asked for."""
    size = program.design.size
    warm = np.zeros(size) if start is None else np.where(abs(start) > 1e3, 0, start)
    point = DualPoint(program, np.where(program.zeroed, MINUS_INFINITY, warm))
    result = SolverResult(multipliers=point.multipliers)
    yield from guesses(program)
    is_large = size > _FEW and program.form and not (control.solver or control.solver_options)
    small = SparseStep(program, control) if is_large else SmallProblem(program, control)
    yield from small.inconsistency()
    exact = replace(program, precision=np.full(size, np.inf), band=np.zeros(size))
    caution, error, refusals = 1e-4, 1.0, 0
    for _ in control.steps(_MOST_ROUNDS):
        step = small.step(point, ridge=max(caution * min(error, 1), 1e-10), rough=error > 1e-3)
        if step.result.multipliers is None or step.result.infeasible:
            yield step.result
            if size <= MOST_DENSE:
                yield from SmallProblem(
                    program, control, cp.Variable(nonneg=True)
                ).least_violation()
            if caution >= 1:
                break
            caution, error = min(caution * 1000, 1), 1.0
            continue

        # A rise in the dual of "match m exactly" is a rise in the true dual, by concavity.
        aim = replace(exact, target=np.where(program.zeroed, 0, step.statistics))
        move = step.result.multipliers - point.multipliers
        if (found := line_search(point.aimed(aim), move)) is None:
            break
        (point, length), before = found, result
        result = replace(step.result, multipliers=point.multipliers)
        stalled, error = point.error > error / 2, point.error
        caution = caution / 10 if length == 1 else min(caution * 10, 1)
        control.record(
            point.distance + step.penalty,
            point.dual + step.penalty if length == 1 else math.nan,
            error,
        )
        if error <= AIM * control.tol or (stalled and error <= control.tol):
            yield result
            if (refusals := refusals + 1) > 5:
                break
        elif stalled:
            yield from _directions(program, step.result, before)
    yield result


def _directions(
    program: Program, now: SolverResult, before: SolverResult
) -> Iterator[SolverResult]:
    """Where there is no answer the multipliers diverge, and so does their change in a round."""
    assert now.multipliers is not None and before.multipliers is not None  # noqa: PT018
    yield replace(now, infeasible=True)
    change = np.where(program.zeroed, MINUS_INFINITY, now.multipliers - before.multipliers)
    point = now.cone_point
    if point and before.cone_point:
        point = ConePoint(point.x, point.y - before.cone_point.y)
    yield SolverResult(multipliers=change, cone_point=point, infeasible=True)
