"""A targeted density in CVXPY.

The density is p(x) = Σ α_i κ(x_i, x). With K the kernel matrix scaled to a unit diagonal,
A_ji = ∫ κ(x_i, x) f_j(x) dx, and b_j the sample mean of f_j:

    minimise    αᵀ K α  +  strength · mean_j loss((A α)_j − b_j)
    subject to  α ≥ 0,  Σ α = 1.

The first term spreads the density out; the second makes it reproduce the sample's expectations.
"""

from __future__ import annotations

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..core.arrays import Integers
from .program import Program


def formulate(alpha: cp.Expression, place: Integers, program: Program) -> cp.Problem:
    """The problem above. Since α sums to 1, A α − b is B α with B = A − b 1ᵀ.

    Args:
        place: For each entry of α, its column in K and B. Copies of a row share one.
    """
    K, B, cost, loss = program.kernel, program.misses, program.cost, program.loss
    constraints = [(alpha >= 0).set_label("α ≥ 0"), (cp.sum(alpha) == 1).set_label("the total")]
    if len(place) > len(K):
        alpha = sp.csr_array((np.ones(len(place)), (place, np.arange(len(place))))) @ alpha
    objective = cp.quad_form(alpha, cp.psd_wrap(K))
    if cost:
        misses = cp.Variable(len(B), name="misses")
        constraints.insert(0, (B @ alpha == misses).set_label("the misses"))
        excess = cp.pos(cp.abs(misses) - loss.epsilon) if loss.epsilon else misses
        objective += cost * (cp.sum_squares(excess) if loss.squared else cp.norm1(excess))
    return cp.Problem(cp.Minimize(objective), constraints)
