"""The design that is best as the training set grows: minimise tr(S M(p)⁻¹), which is convex."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Floats
from ...core.history import History
from ..objectives import Design
from ..regions import Simplex
from .newton import newton


def large_sample(
    design: Design,
    region: Simplex,
    start: Floats,
    tol: float,
    history: History,
    max_iter: int = 2000,
) -> Floats:
    """Repeat p ∝ p √ψ, where ψ = −gradient; if that stalls, go on by Newton's method.

    The optimum need not be unique, and a spread one does far better on a finite sample than a
    sparse one. The update keeps p spread, and stalls when the optimum has to be sparse.
    """
    if type(region) is not Simplex:
        return newton(design, region, start, history, max_iter).p
    point, gaps = design.at(start), []
    for _ in range(max_iter):
        gaps.append(region.gap(point))
        history.add(point.value, point.value * (1 - gaps[-1]), 0.0)
        if gaps[-1] <= tol / 10:
            return point.p
        if len(gaps) > 30 and gaps[-1] > gaps[-16] / 1.5:
            return newton(design, region, _sparse(design, point.p), history, max_iter).p
        point = design.at(region.reweighted(point.p, -point.gradient))
    return point.p


def _sparse(design: Design, p: Floats) -> Floats:
    """A start on few points that span the features: pivoted QR picks them."""
    from scipy.linalg import qr

    chosen = qr(design.features.T * np.sqrt(p), mode="r", pivoting=True)[1][: len(design.root)]
    return np.bincount(chosen, minlength=len(p)) / len(chosen)


def by_cvxpy(design: Design, region: Simplex, solver: str, max_iter: int | None) -> Floats | str:
    """The same design from its conic form, or the reason that there is none."""
    import cvxpy as cp

    from ...core import conic
    from ..declaring import Constrained
    from ..formulation import large_sample_program

    p = cp.Variable(len(design.features))
    allowed = region.constraints(p) if isinstance(region, Constrained) else [cp.sum(p) == 1]
    problem = large_sample_program(p, design.features, design.root, allowed)
    for attempt in conic.attempts(problem, solver, max_iter):
        if attempt.solved:
            found: Floats = np.maximum(p.value, 0)
            return found / float(found.sum())
    return attempt.outcome
