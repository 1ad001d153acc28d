"""A dense interior-point method, for quadratic programs that can solve their own Newton systems."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np

from .arrays import Floats


class QuadraticProgram(Protocol):
    """Minimise a convex quadratic, with the Hessian P, subject to the slacks G x + h ≥ 0."""

    offsets: Floats

    def gradient(self, x: Floats) -> Floats: ...

    def apply(self, x: Floats) -> Floats:
        """G x."""

    def transpose(self, z: Floats) -> Floats:
        """Gᵀ z."""

    def factor(self, ratios: Floats) -> Callable[[Floats], Floats]:
        """A solver for P + Gᵀ diag(ratios) G whose answers keep any equalities."""


def interior_step(
    program: QuadraticProgram, x: Floats, slacks: Floats, duals: Floats, stiffest: float = 1e6
) -> tuple[Floats, Floats, Floats] | None:
    """x, the slacks and the duals after one of Mehrotra's steps; None if it breaks down.

    The slacks and duals must be positive, but x need not meet G x + h ≥ 0. The iterates need not
    improve, so the caller should keep its best.

    Args:
        stiffest: A proximal term keeps duals ÷ slacks below this, or rounding would spoil the last
            steps. It does not move the optimum, but slows the approach to large duals.
    """
    if (slacks * duals).min() < 1e-40:  # Nothing is left to gain, and a step could underflow.
        return None
    give = duals / stiffest
    try:
        solve = program.factor(duals / (slacks + give))
    except np.linalg.LinAlgError:
        return None
    gradient, aim = program.gradient(x), np.zeros(len(slacks))
    residual = program.apply(x) + program.offsets - slacks
    for predicting in (True, False):
        step = solve(
            program.transpose((aim + duals * (give - residual)) / (slacks + give)) - gradient
        )
        if not np.isfinite(step).all():
            return None
        moved = program.apply(step) + residual
        dual_step = (aim - duals * (slacks + moved)) / (slacks + give)
        slack_step = moved + dual_step / stiffest
        length = 1 / max(1, (-slack_step / slacks).max(), (-dual_step / duals).max())
        if predicting:
            now = slacks @ duals
            reached = (slacks + length * slack_step) @ (duals + length * dual_step)
            aim = (reached / now) ** 3 * now / len(slacks) - slack_step * dual_step
    length *= 0.995
    return x + length * step, slacks + length * slack_step, duals + length * dual_step


def cholesky_solver(matrix: Floats) -> Callable[[Floats], Floats]:
    """Factor a positive definite matrix, overwriting it. Only its lower triangle is read."""
    from scipy.linalg import cho_factor, cho_solve

    factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return lambda right: cho_solve(factor, right, check_finite=False)


def add_gram(matrix: Floats, root: Floats) -> Floats:
    """Add rootᵀ root to a matrix's lower triangle, in place."""
    from scipy.linalg.blas import dsyrk

    if len(root):
        dsyrk(1.0, root.T, beta=1.0, c=matrix.T, overwrite_c=True)
    return matrix
