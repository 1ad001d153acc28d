"""The dual distribution in CVXPY.

The expected error is a posynomial, f(p) = Σ_n multinomial(n) E(n) pⁿ, but Σ p = 1 is not a
constraint that a geometric program can have. Since f grows with p, it may be relaxed to Σ p ≥ 1.
By the AM–GM inequality, that follows from the monomial constraint Π (p / q)^q ≥ 1, which is tight
at an anchor q. So with u = p / q, this is a true geometric program:

    minimise  Σ_n c_n uⁿ   subject to   Π u^q ≥ 1,   where c_n ∝ multinomial(n) E(n) qⁿ.
"""

from __future__ import annotations

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..core.arrays import Floats


def geometric_program(
    u: cp.Expression, anchor: Floats, counts: Floats, terms: Floats, unequal: Floats, equal: Floats
) -> cp.Problem:
    """The program above, with the linear constraints `unequal` p ≤ 0 and `equal` p = 0.

    Args:
        u: A positive variable, for p ÷ anchor.
        counts: A line for each training set.
        terms: Its term of f at the anchor.
    """
    monomials = cp.multiply(terms / terms.sum(), cp.gmatmul(sp.csr_array(counts), u))
    # This is exp of the posynomial: the same minimum, and it compiles 600 times faster than a sum.
    objective = cp.prod(cp.exp(monomials))
    constraints = [(_condensed(anchor, u) >= 1).set_label("the total")]

    # A row's positive part may not pass its negative part, which is condensed in the same way.
    for row in unequal * anchor:
        if (plus := row > 0).any():
            constraints.append(row[plus] @ u[plus] <= _condensed(np.maximum(-row, 0), u))
    for row in equal * anchor:
        if (row > 0).any() and (row < 0).any():
            constraints.append(
                _condensed(np.maximum(row, 0), u) == _condensed(np.maximum(-row, 0), u)
            )
    return cp.Problem(cp.Minimize(objective), constraints)


def _condensed(weights: Floats, u: cp.Expression) -> cp.Expression:
    """The monomial that lies below Σ weights · u, and touches it at u = 1."""
    return weights.sum() * cp.gmatmul(weights[None] / weights.sum(), u)


def large_sample_program(
    p: cp.Expression, features: Floats, root: Floats, region: list[cp.Constraint]
) -> cp.Problem:
    """Minimise tr(S M(p)⁻¹), where S = root rootᵀ and M(p) = Σ p z zᵀ.

    By the Gauss–Markov theorem that trace is the least Σ ‖v_i‖² / p_i with Σ z_i v_iᵀ = root. This
    needs only second-order cones, so unlike `matrix_frac` it suits every conic solver.
    """
    d, k = features.shape
    v, variances = cp.Variable((d, k), name="v"), cp.Variable(d, name="variances")
    difference = cp.reshape(p - variances, (d, 1), order="C")
    constraints = [
        (features.T @ v == root).set_label("unbiased"),
        cp.SOC(p + variances, cp.hstack([2 * v, difference]), axis=1).set_label("variances"),
    ]
    return cp.Problem(cp.Minimize(cp.sum(variances)), constraints + region)
