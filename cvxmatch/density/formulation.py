"""A targeted density in CVXPY.

The density is p(x) = Σ α_i κ(x_i, x). With K the kernel matrix scaled to a unit diagonal,
A_ji = ∫ κ(x_i, x) f_j(x) dx, and b_j the sample mean of f_j:

    minimise    αᵀ K α  +  strength · mean_j loss((A α)_j − b_j)
    subject to  α ≥ 0,  Σ α = 1.

The first term spreads the density out; the second makes it reproduce the sample's expectations.
"""

from __future__ import annotations

import cvxpy as cp

from .program import Program


def formulate(program: Program, alpha: cp.Expression) -> cp.Problem:
    """The problem above. Since α sums to 1, A α − b is B α with B = A − b 1ᵀ."""
    objective = cp.quad_form(alpha, cp.psd_wrap(program.kernel))
    if program.cost:
        excess = program.misses @ alpha
        if program.loss.epsilon:
            excess = cp.pos(cp.abs(excess) - program.loss.epsilon)
        objective += program.cost * (
            cp.sum_squares(excess) if program.loss.squared else cp.norm1(excess)
        )
    simplex = [(alpha >= 0).set_label("α ≥ 0"), (cp.sum(alpha) == 1).set_label("the total")]
    return cp.Problem(cp.Minimize(objective), simplex)
