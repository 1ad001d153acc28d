"""The design that is best as the training set grows: minimise tr(S M(p)⁻¹), which is convex."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.simplex import Simplex, normalised
from ..objectives import LargeSampleError
from ..program import DualResult, Program
from .newton import newton


def run(program: Program, control: Control) -> Iterator[DualResult]:
    """By the conic form if a solver is asked for, and else by `large_sample`."""
    limit, region = program.error.limit(), program.region
    if control.solver or control.solver_options:
        yield from _by_conic_solver(limit, region, control)
    else:
        start = region.interior((program.start + 1 / region.size) / 2)
        yield DualResult(primal=large_sample(limit, region, start, control), objective="limit")


def large_sample(
    limit: LargeSampleError, region: Simplex, start: Floats, control: Control
) -> Floats:
    """Repeat p ∝ p √ψ, where ψ = −gradient; if that stalls, go on by Newton's method.

    The optimum need not be unique, and a spread one does far better on a finite sample than a
    sparse one. The update keeps p spread, and stalls when the optimum has to be sparse.
    """
    if not region.is_whole:
        return newton(limit, region, start, control).p
    point, gaps = limit.at(start), []
    for _ in control.steps(2000):
        gaps.append(point.kkt_gap)
        control.record(point.value, point.value * (1 - gaps[-1]))
        if gaps[-1] <= control.tol / 10:
            break
        if len(gaps) > 30 and gaps[-1] > gaps[-16] / 1.5:
            return newton(limit, region, _sparse(limit, point.p), control).p
        point = limit.at(normalised(point.p * np.sqrt(-point.gradient)))
    return point.p


def _sparse(limit: LargeSampleError, p: Floats) -> Floats:
    """A start on few points that span the features: pivoted QR picks them."""
    from scipy.linalg import qr

    chosen = qr(limit.features.T * np.sqrt(p), mode="r", pivoting=True)[1][: len(limit.root)]
    return np.bincount(chosen, minlength=len(p)) / len(chosen)


def _by_conic_solver(
    limit: LargeSampleError, region: Simplex, control: Control
) -> Iterator[DualResult]:
    """The features are orthonormal, and the test moments are scaled to a trace of 1."""
    import cvxpy as cp

    from ...core.convex.solvers import attempts
    from ..formulation import large_sample_program

    p = cp.Variable(region.size)
    posed = large_sample_program(p, limit.features, limit.root / np.linalg.norm(limit.root))
    problem = cp.Problem(posed.objective, posed.constraints + region.constraints(p))
    for attempt in attempts(problem, control):
        if not attempt.solved:
            yield DualResult(objective="limit", failure=f"{attempt.solver}: {attempt.status}.")
            continue
        found, unbiased = normalised(p.value), posed.constraints[0].dual_value
        yield DualResult(
            primal=found, objective="limit", multipliers=unbiased, solver=attempt.solver
        )
