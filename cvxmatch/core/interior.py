"""A dense interior-point method, for quadratic programs that can solve their own Newton systems."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from .arrays import Floats


class Quadratic(Protocol):
    """Minimise a convex quadratic, with the Hessian P, where the slacks G x + h are not negative."""

    def gradient(self, x: Floats) -> Floats: ...

    def apply(self, x: Floats) -> Floats:
        """G x."""

    def transpose(self, z: Floats) -> Floats:
        """Gᵀ z."""

    def factor(self, ratios: Floats) -> Callable[[Floats], Floats]:
        """A solver for P + Gᵀ diag(ratios) G whose answers keep any equalities."""


def interior_points(
    program: Quadratic, x: Floats, slacks: Floats, duals: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Yield x and the duals after each of Mehrotra's steps, from a strictly feasible x.

    It ends when a factorisation breaks down, so the caller should keep its best iterate.
    """
    while True:
        try:
            solve = program.factor(duals / slacks)
        except np.linalg.LinAlgError:
            return
        gradient, aim = program.gradient(x), np.zeros(len(slacks))
        for predicting in (True, False):
            step = solve(program.transpose(aim / slacks) - gradient)
            slack_step = program.apply(step)
            dual_step = (aim - duals * slack_step) / slacks - duals
            length = 1 / max(1, (-slack_step / slacks).max(), (-dual_step / duals).max())
            if predicting:
                now = slacks @ duals
                reached = (slacks + length * slack_step) @ (duals + length * dual_step)
                aim = (reached / now) ** 3 * now / len(slacks) - slack_step * dual_step
        if not np.isfinite(step).all():
            return
        length *= 0.995
        x, slacks, duals = (
            x + length * step,
            slacks + length * slack_step,
            duals + length * dual_step,
        )
        yield x, duals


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
