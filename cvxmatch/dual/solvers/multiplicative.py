"""The closed-form update of Baum and Eagon, which never raises the error, and is slow."""

from __future__ import annotations

import math

from ...core.arrays import Floats
from ...core.history import History
from ..objectives import Polynomial
from ..regions import Simplex


def multiplicative(
    polynomial: Polynomial, start: Floats, tol: float, history: History, max_iter: int = 200_000
) -> Floats:
    """Repeat p ∝ p (max E − g / n).

    That is the safe step. Lowering the ceiling max E lengthens it, which is kept while f falls.
    """
    point, ceiling, stride = polynomial.at(start), float(polynomial.errors.max()), 1.0
    for _ in range(max_iter):
        history.add(point.value, math.nan, 0.0)
        if Simplex().gap(point) <= tol / 10:
            break
        given = point.gradient / polynomial.lattice.n
        top = float(given.max())
        moved = point.p * (top + (ceiling - top) / stride + 1e-9 * point.scale - given)
        trial = polynomial.at(moved / moved.sum())
        if trial.value < point.value:
            point, stride = trial, min(stride * 2, 1e12)
        elif stride > 1:
            stride = max(stride / 8, 1)
        else:
            break
    return point.p
