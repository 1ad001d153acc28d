"""The fast path: Newton's method on the dual, which has one variable for each statistic."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.history import History
from ..distances import Quadratic
from ..program import Program
from ..responses import MANY_ROWS
from .ascent import Run, first_pass, line_search
from .curvature import curvature_at, newton_step

_SAMPLE = 32  # A warm start is solved on one row in so many.


def newton(
    program: Program, tol: float, history: History, max_iter: int = 200, start: Floats | None = None
) -> Run:
    """Climb the dual function until it gives the optimum or a proof of infeasibility.

    The Hessian is always singular, since each term's shares add up to the total, and bounds make
    it more so. A ridge that shrinks with the gradient copes with that and keeps the convergence
    quadratic (Levenberg and Marquardt). On many rows, a Hessian is kept while it works.
    """
    if start is None:
        start = _rehearse(program)
    run = Run(first_pass(program, start), tol, history, patience=2)
    diagonal = program.rows.base_squares
    caution, curvature, brisk = 1e-4, None, True
    for _ in range(max_iter):
        if run.finished:
            break
        point = run.last
        curvature = curvature or curvature_at(point)
        # While progress is brisk, a floor keeps rounding from driving steps along flat directions.
        ridge = max(caution * min(abs(point.residual).max(), 1), 1e-9 if brisk else 1e-15)
        step = newton_step(point, curvature, (1e-11 if point.is_closed_form else ridge) * diagonal)
        found = line_search(point, step)
        if found is None:
            run.seek_proof(step)
            break
        run.advance(found[0])
        caution = caution / 10 if found[1] == 1 else min(caution * 10, 1)
        brisk = run.last.error < point.error / 8
        if brisk and program.rows.n >= MANY_ROWS and not run.finished:
            curvature.learn(point, run.last)
        else:
            curvature = None
    return run


def _rehearse(program: Program) -> Floats | None:
    """Rough multipliers from a sample of the rows, where that is cheaper than the first steps."""
    rows, n = program.rows, program.rows.n // _SAMPLE
    if (
        isinstance(program.distance, Quadratic)
        or rows.blocks.only is None
        or n < max(5000, 50 * rows.size)
    ):
        return None
    offsets = np.random.default_rng(0).integers(_SAMPLE, size=n)
    sample = rows.subset(_SAMPLE * np.arange(n) + offsets, rows.unit * rows.n / n)
    # Softened as if each statistic had one more row, so that the sample is never infeasible.
    softened = replace(program, rows=sample, precision=np.minimum(program.precision, n))
    return newton(softened, 10.0, History(), max_iter=8).best.multipliers
