"""Judging the weights of a density's kernels, whoever made them."""

from __future__ import annotations

import math

import numpy as np

from ..core.arrays import Floats
from ..core.certificate import THE_BOUND, Certificate
from ..core.convex.simplex import is_optimal
from .program import Program


def certify(program: Program, alpha: Floats, bound: tuple[float, bool], tol: float) -> Certificate:
    """Compare α, a weight for each row, with what `lower_bound` gives."""
    worst, violation = program.region.worst(alpha)
    value = program.objective(program.merge(alpha)) if violation < math.inf else math.nan
    gap = (value - bound[0]) / (abs(value) or 1)
    feasible, optimal = violation <= tol, is_optimal(gap, violation, tol)
    if feasible and not optimal:
        worst = "the objective" if 0 < gap < math.inf else THE_BOUND
    lowest, proved = bound if bound[1] else (-math.inf, False)
    return Certificate(feasible, optimal, violation, value, lowest, worst, tol, proved=proved)


def lower_bound(program: Program, multipliers: Floats | None) -> tuple[float, bool]:
    """Weak duality, and whether it is proved. The multipliers are any β, followed by any u.

    The tangent at β lies below αᵀKα, and uᵀBα less the conjugate at u lies below the loss. So the
    objective is at least  −βᵀKβ − conjugate(u) + (2Kβ + Bᵀu)ᵀα,  which is linear in α.
    """
    if multipliers is None or not np.isfinite(multipliers).all():
        return -math.inf, True
    beta, u = np.split(multipliers, [len(program.kernel)])
    cost, loss, conjugate = program.cost, program.loss, 0.0
    if loss.squared and cost:
        conjugate = float(u @ u) / (4 * cost)
    else:  # The conjugate of an absolute loss is infinite beyond this.
        u = u.clip(-cost, cost)
    conjugate += loss.epsilon * abs(u).sum()
    pull = program.kernel @ beta
    lowest, proved = program.region.lowest((2 * pull + u @ program.misses)[program.place])
    bound = float(lowest - beta @ pull - conjugate)
    return bound if math.isfinite(bound) else -math.inf, proved
