"""The fast path: Newton's method on the dual, which has one variable for each statistic."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.methods import SolverResult
from ..design.design import Design
from ..distances import Quadratic
from ..program import Program
from .ascent import climb, first_point, line_search
from .curvature import curvature_at, newton_step
from .dual_function import DualPoint
from .passes import MANY_ROWS, MOST_DENSE, sample_of


def newton(
    program: Program, control: Control, start: Floats | None = None
) -> Iterator[SolverResult]:
    """Climb the dual function until it gives the optimum or a proof of infeasibility.

    The Hessian is always singular, since each term's shares add up to the total, and bounds make
    it more so. A ridge that shrinks with the gradient copes with that and keeps the convergence
    quadratic (Levenberg and Marquardt). On many rows, a Hessian is kept while it works.
    """
    first = first_point(program, _from_a_sample(program) if start is None else start)
    return climb(_iterates(first, control), control, patience=2)


def _iterates(point: DualPoint, control: Control) -> Iterator[DualPoint]:
    design = point.program.design
    caution, curvature, converging_fast = 1e-4, None, True
    errors: list[float] = []
    rows = design.blocks.only
    is_dear = rows is not None and rows.is_wide and rows.size <= MOST_DENSE
    yield point
    while True:
        curvature = curvature or curvature_at(point, control)
        # While progress is fast, a floor keeps rounding from driving steps along flat directions.
        floor = 1e-9 if converging_fast else 1e-15
        ridge = max(caution * min(abs(point.residual).max(), 1), floor)
        ridge = 1e-11 if point.is_closed_form else ridge
        try:
            found = line_search(
                point, newton_step(point, curvature, ridge * design.base_squares, control)
            )
        except np.linalg.LinAlgError:
            found = None
        if found is None:
            if caution >= 1:
                return
            caution, curvature, converging_fast = min(caution * 1e6, 1), None, True
            continue
        before, (point, length) = point, found
        yield point
        caution = max(caution / 10, 1e-16) if length == 1 else min(caution * 10, 1)
        converging_fast = point.error < before.error / 8
        errors.append(point.error)
        # A wide term's Hessian costs as much as many steps, so it is kept while those do any good.
        is_worth_keeping = is_dear and (len(errors) < 3 or errors[-1] < errors[-3] / 3)
        if (converging_fast and design.count >= MANY_ROWS) or is_worth_keeping:
            curvature.learn(before, point)
        else:
            curvature, errors = None, []


def _from_a_sample(program: Program) -> Floats | None:
    """Rough multipliers from a sample of the rows, where that is cheaper than the first steps."""
    design, rows = program.design, program.design.blocks.only
    if rows is None or (isinstance(program.distance, Quadratic) and not rows.is_sampled):
        return None
    if (chosen := sample_of(rows)) is None:
        return None
    n = len(chosen)
    sample = Design(
        design.table, design.terms, rows.subset(chosen, rows.unit * rows.n / n), merge=False
    )
    # Softened as if each statistic had one more row, so that the sample is never infeasible.
    softened = replace(program, design=sample, precision=np.minimum(program.precision, n))
    for point in itertools.islice(_iterates(first_point(softened, None), Control()), 9):
        if point.error <= 0.01:
            break
    return point.multipliers
