"""The dual distribution in CVXPY.

The expected error is a posynomial, f(p) = Σ_n multinomial(n) E(n) pⁿ, but Σ p = 1 is not a
constraint that a geometric program can have. Since f grows with p, it may be relaxed to Σ p ≥ 1.
By the AM–GM inequality, that follows from the monomial constraint Π (p / q)^q ≥ 1, which is tight
at an anchor q. On the simplex the multinomial terms sum to 1, so any constant k ≤ min E can be
taken out of the errors. With u = p / q, this is a true geometric program:

    minimise  k + Σ_n c_n uⁿ   subject to   Π u^q ≥ 1,   where c_n = multinomial(n) (E(n) − k) qⁿ.
"""

from __future__ import annotations

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..core.arrays import Floats


def geometric_program(
    monomials: cp.Expression, constant: float, constraints: list[cp.Constraint]
) -> cp.Problem:
    """The program above, with k left out if it is not positive, since no posynomial has one."""
    total = cp.Variable(pos=True, name="total")
    # This says Σ monomials ≤ total, and compiles hundreds of times faster than the sum. Any
    # divisor would do; with this one Clarabel needs no settings.
    bound = (cp.prod(cp.exp(monomials / (20 * total))) <= np.exp(1 / 20)).set_label("the error")
    objective = constant + total if constant > 0 else total
    return cp.Problem(cp.Minimize(objective), [bound, *constraints])


def monomials(u: cp.Variable, counts: Floats, terms: Floats) -> cp.Expression:
    """c_n uⁿ, for each row n of the counts and each of the terms c_n."""
    return cp.multiply(terms, cp.gmatmul(sp.csr_array(counts), u))


def condensed_constraints(
    u: cp.Variable, anchor: Floats, unequal: Floats, equal: Floats
) -> list[cp.Constraint]:
    """Σ p ≥ 1, `unequal` p ≤ 0 and `equal` p = 0, with the negative parts condensed by AM–GM.

    A row of one sign either always holds or forces zeros, which a positive u cannot have.
    """
    constraints = [(_condensed(anchor, u) >= 1).set_label("the total")]
    for row in unequal * anchor:
        if (plus := row > 0).any() and (row < 0).any():
            constraints.append(row[plus] @ u[plus] <= _condensed(-row.clip(max=0), u))
    for row in equal * anchor:
        if (row > 0).any() and (row < 0).any():
            constraints.append(_condensed(row.clip(min=0), u) == _condensed(-row.clip(max=0), u))
    return constraints


def _condensed(weights: Floats, u: cp.Expression) -> cp.Expression:
    """The monomial that lies below Σ weights · u, and touches it at u = 1."""
    return weights.sum() * cp.gmatmul(weights[None] / weights.sum(), u)


def large_sample_program(p: cp.Expression, features: Floats, root: Floats) -> cp.Problem:
    """Minimise tr(S M(p)⁻¹) over the simplex, where S = root rootᵀ and M(p) = Σ p z zᵀ.

    By the Gauss–Markov theorem that trace is the least Σ ‖v_i‖² / p_i with Σ z_i v_iᵀ = root. This
    needs only second-order cones, so unlike `matrix_frac` it suits every conic solver.
    """
    d, k = features.shape
    v, variances = cp.Variable((d, k), name="v"), cp.Variable(d, name="variances")
    difference = cp.reshape(p - variances, (d, 1), order="C")
    constraints = [
        (features.T @ v == root).set_label("unbiased"),
        cp.SOC(p + variances, cp.hstack([2 * v, difference]), axis=1).set_label("variances"),
        (cp.sum(p) == 1).set_label("the total"),
    ]
    return cp.Problem(cp.Minimize(cp.sum(variances)), constraints)
