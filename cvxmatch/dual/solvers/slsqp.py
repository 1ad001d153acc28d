"""SciPy's SLSQP, which finds the point at which the geometric programs' answer is judged.

Those programs get the error right to many digits, but not its gradient, which the proof needs.
Using Newton's method for that would make the second opinion depend on the first.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lstsq, null_space, orth
from scipy.optimize import minimize

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.simplex import Simplex, normalised
from ..objectives import Expansion, Polynomial


def slsqp(polynomial: Polynomial, region: Simplex, start: Floats, control: Control) -> Expansion:
    """Descend from an allowed start to a KKT point, under linear constraints."""
    unequal, equal = region.linear_rows()
    # SLSQP needs independent equalities. Each says that a move from the start is orthogonal to it.
    fixed, first = orth(np.vstack([np.ones(len(start)), equal]).T).T, polynomial.at(start)
    size = max(first.scale, float(np.ptp(first.gradient)))

    def error(p: Floats) -> tuple[float, Floats]:
        point = polynomial.at(p)
        return point.value / size, point.gradient / size

    constraints = [
        {"type": "eq", "fun": lambda p: fixed @ (p - start), "jac": lambda p: fixed},
        {"type": "ineq", "fun": lambda p: -unequal @ p, "jac": lambda p: -unequal},
    ]
    settings = {"bounds": [(0, 1)] * len(start), "constraints": constraints, "tol": 1e-16}
    p = normalised(minimize(error, start, method="SLSQP", jac=True, **settings).x)

    # Rounding in the error hides the last digits of p. The KKT equations on its face give them.
    point, drawn = polynomial.at(p), np.flatnonzero(p > 1e-12)
    tight = np.vstack([fixed, unequal[unequal @ p > -1e-10]])[:, drawn]
    along = null_space(tight)
    curvature = along.T @ point.hessian(drawn) @ along
    polished = np.zeros(len(p))
    polished[drawn] = p[drawn] - along @ lstsq(curvature, point.gradient[drawn] @ along, 1e-10)[0]
    for found in (polynomial.at(normalised(polished)), point):
        if region.holds(found.p) and found.value <= min(point.value, first.value) + 1e-13 * size:
            return found
    return first
