"""A targeted density as plain arrays: all that the solvers know of it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats


@dataclass(frozen=True)
class Loss:
    """max(|miss| − ε, 0), squared or not."""

    squared: bool
    epsilon: float

    def __call__(self, misses: Floats) -> Floats:
        excess: Floats = np.maximum(abs(misses) - self.epsilon, 0)
        return np.square(excess) if self.squared else excess

    @property
    def lipschitz(self) -> float:
        """Its steepest slope, for misses of at most 1."""
        return 2.0 if self.squared else 1.0


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise αᵀ K α + cost · Σ loss(B α) over the simplex.

    Attributes:
        kernel: K, scaled to a unit diagonal.
        misses: B, a line for each function: its integral against each kernel, less its sample mean.
        cost: The strength ÷ the number of functions.
    """

    kernel: Floats
    misses: Floats
    cost: float
    loss: Loss

    @property
    def folds(self) -> bool:
        """Whether the objective is the one quadratic form αᵀ(K + cost · BᵀB)α."""
        return not self.cost or (self.loss.squared and not self.loss.epsilon)

    def objective(self, alpha: Floats) -> float:
        """The value at α."""
        return float(alpha @ self.kernel @ alpha + self.cost * self.loss(self.misses @ alpha).sum())

    def lower_bound(self, alpha: Floats, multipliers: Floats) -> float:
        """A bound from any α and any multipliers u: the tangent at α, and the loss's conjugate.

        That is −αᵀKα + min(2Kα + Bᵀu) − ε ‖u‖₁, less ‖u‖² / (4 cost) for a squared loss. For an
        absolute loss u is first clipped to ± cost.
        """
        squared = self.loss.squared and self.cost
        u = multipliers if squared else multipliers.clip(-self.cost, self.cost)
        conjugate = self.loss.epsilon * abs(u).sum() + (u @ u / (4 * self.cost) if squared else 0)
        pull = self.kernel @ alpha
        bound = float((2 * pull + u @ self.misses).min() - alpha @ pull - conjugate)
        return bound if math.isfinite(bound) else -math.inf
