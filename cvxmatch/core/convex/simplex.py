"""The probability simplex, in which a dual distribution and a density's weights both lie.

`Region` is the same with a user's constraints. This file does not load CVXPY.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..arrays import Floats


class Simplex:
    """Every x ≥ 0 with Σ x = 1.

    Attributes:
        name: What messages call x.
        is_whole: Whether no constraints are declared.
        nonlinear: The name of a declared constraint that is not linear in x, if there is one.
    """

    is_whole = True
    nonlinear: str | None = None

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size

    def worst(self, x: Floats) -> tuple[str, float]:
        """The requirement that x misses most, and by how much."""
        if not np.isfinite(x).all():
            return f"{self.name}[{np.isfinite(x).argmin()}]", math.inf
        excess, negative = abs(float(x.sum()) - 1), -float(x.clip(max=0).sum())
        if negative > excess:
            return f"{self.name}[{x.argmin()}] ≥ 0", negative
        return "the total", excess

    def holds(self, x: Floats) -> bool:
        """Whether x meets every requirement."""
        return self.worst(x)[1] <= 1e-9

    def lowest(self, slopes: Floats) -> tuple[float, bool]:
        """A lower bound on slopes · x, and whether it is proved."""
        return float(slopes.min()), True

    def check_feasible(self) -> None:
        """Raise `InfeasibleError` if it can be proved that no x is allowed."""

    def interior(self, x: Floats) -> Floats:
        """An allowed point near the distribution x, which is zero only where it must be."""
        return x if x.all() else 0.9 * x + 0.1 / self.size

    def project(self, x: Floats) -> Floats:
        """The allowed point nearest to the distribution x, with each move relative to √x."""
        return x

    def step(self, x: Floats, slopes: Floats, root: Floats) -> Floats:
        """The allowed x + δ that minimises slopes · δ + ½ ‖root δ‖², for an invertible root."""
        from scipy.optimize import nnls

        # Since Σ x = 1, this is ½ ‖corners x‖² plus a constant: a polytope's point of least norm.
        corners = root - (root @ x - np.linalg.solve(root.T, slopes))[:, None]
        corners /= np.linalg.norm(corners, axis=0).min() or 1
        lifted = np.vstack([corners, np.ones(len(x))])
        return normalised(nnls(lifted, np.eye(len(lifted))[-1], maxiter=30 * len(x))[0])

    def constraints(self, x: Any) -> list[Any]:
        """The declared constraints, scaled for a solver, on any CVXPY expression."""
        return []

    def linear_rows(self) -> tuple[Floats, Floats]:
        """G and E such that linear constraints say G x ≤ 0 and E x = 0, given that Σ x = 1."""
        return np.zeros((0, self.size)), np.zeros((0, self.size))


def normalised(x: Floats) -> Floats:
    """The positive part of x, scaled to sum to 1; or the uniform distribution, if it has none.

    A distribution comes back with the very same digits.
    """
    positive = np.where(np.isfinite(x) & (x > 0), x, 0.0)
    if not (total := float(positive.sum())):
        return np.full(len(x), 1 / len(x))
    return positive if abs(total - 1) < 1e-14 else positive / total


def is_optimal(gap: float, violation: float, tol: float) -> bool:
    """Whether a relative gap is closed, and no further below zero than the violation explains."""
    return -(tol + 100 * violation) <= gap <= tol
