"""Judging the weights of a density's kernels, whoever made them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from ..core.certificate import Certificate

if TYPE_CHECKING:
    from .problem import TargetedDensity


def judge(
    problem: TargetedDensity, alpha: Floats, bound: float, basis: str, tol: float
) -> Certificate:
    """Compare α with a lower bound, such as `Program.lower_bound` gives."""
    if not (finite := np.isfinite(alpha)).all():
        worst = f"alpha[{finite.argmin()}]"
        return Certificate(False, False, math.inf, math.nan, bound, worst, tol, basis)
    misses = {
        "the total": abs(float(alpha.sum()) - 1),
        f"alpha[{alpha.argmin()}] ≥ 0": -float(alpha.clip(max=0).sum()),
    }
    if declared := problem._declared:
        misses |= declared.judge(declared.complete({problem.alpha.id: alpha}))[1]
    worst, violation = max(misses.items(), key=lambda miss: miss[1])
    value = problem._program.objective(problem._merge(alpha))
    feasible, optimal = violation <= tol, value - bound <= tol * abs(value)
    worst = "the objective" if feasible and not optimal else worst
    return Certificate(feasible, optimal, violation, value, bound, worst, tol, basis)
