"""The fast path: Newton's method, each step a small quadratic program over the region."""

from __future__ import annotations

import math

from ...core.arrays import Floats
from ...core.history import History
from ..objectives import Objective, Point
from ..regions import Simplex

_AIM = 1e-10


def newton(
    objective: Objective, region: Simplex, start: Floats, history: History, max_iter: int = 200
) -> Point:
    """Descend from an allowed start to a KKT point."""
    point, stalls = objective.at(start), 0
    for _ in range(max_iter):
        history.add(point.value, math.nan, 0.0)
        if stalls >= 2 or Simplex().gap(point) <= _AIM:
            break
        step = region.step(point) - point.p
        promised = (point.gradient - point.gradient @ point.p) @ step
        for length in (0.5**halvings for halvings in range(40)):
            trial = objective.at((point.p + length * step).clip(0))
            if trial.value <= point.value + 1e-4 * length * promised + 1e-13 * point.scale:
                break
        else:
            break
        stalls = stalls + 1 if point.value - trial.value <= 1e-13 * point.scale else 0
        point = trial
    return point
