"""The fast path: Newton's method, each step a small quadratic program over the region."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.simplex import Simplex
from ..objectives import Expansion, LargeSampleError, Polynomial
from ..program import DualResult, Program
from .restarts import search

_AIM = 1e-10
# So many points may join the support at a step.
_ADMITTED = 20


def run(program: Program, control: Control) -> Iterator[DualResult]:
    """The lowest point that a search by Newton's method finds."""
    yield DualResult(primal=search(program, control, newton).p, objective="list")


def newton(
    objective: Polynomial | LargeSampleError, region: Simplex, start: Floats, control: Control
) -> Expansion:
    """Descend from an allowed start to a KKT point."""
    point, stalls = objective.at(start), 0
    for _ in control.steps(200):
        control.record(point.value)
        if stalls >= 2 or point.kkt_gap <= _AIM:
            break
        step = _model_minimum(point, region) - point.p
        promised = point.slopes @ step
        for length in (0.5**halvings for halvings in range(40)):
            trial = objective.at((point.p + length * step).clip(0))
            if trial.value <= point.value + (1e-4 * length * promised + 1e-13) * point.scale:
                break
        else:
            break
        stalls = stalls + 1 if point.value - trial.value <= 1e-13 * point.scale else 0
        point = trial
    return point


def _model_minimum(point: Expansion, region: Simplex) -> Floats:
    """The allowed minimum of the quadratic model, with any negative curvature mirrored."""
    p, slopes, among = point.p, point.slopes, np.arange(region.size)
    if region.is_whole:
        wanted = np.flatnonzero((p == 0) & (slopes < 0))
        wanted = wanted[np.argsort(slopes[wanted])]
        # Neighbours on a fine grid are near copies, so candidates are taken at every depth.
        among = np.r_[np.flatnonzero(p), wanted[:: len(wanted) // _ADMITTED + 1]]
    # Only the curvature along the simplex matters, so the Hessian is centred.
    hessian = point.hessian(among) / point.scale
    hessian -= hessian.mean(axis=0)
    hessian -= hessian.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(hessian + 1 / len(among))
    root = np.sqrt(np.maximum(abs(values), 1e-9))[:, None] * vectors.T
    moved = np.zeros(len(p))
    moved[among] = region.step(p[among], slopes[among], root)
    return moved
