"""A targeted density as plain arrays: all that the solvers know of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.convex.simplex import Simplex

LOSSES = ("squared", "absolute")


@dataclass(frozen=True)
class Loss:
    """max(|miss| − ε, 0), squared or not."""

    name: str
    epsilon: float

    @property
    def squared(self) -> bool:
        """Whether it is the squared loss, and not the absolute."""
        return self.name == "squared"

    def __call__(self, misses: Floats) -> Floats:
        excess: Floats = np.maximum(abs(misses) - self.epsilon, 0)
        return np.square(excess) if self.squared else excess

    @property
    def lipschitz(self) -> float:
        """Its steepest slope, for misses of at most 1."""
        return 2.0 if self.squared else 1.0


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise αᵀ K α + cost · Σ loss(B α) over a region of the simplex.

    K and B have a column for each distinct row, while an answer has a weight for every row.

    Attributes:
        kernel: K, scaled to a unit diagonal.
        misses: B, a row for each function: its integral against each kernel, less its sample mean.
        cost: The strength ÷ the number of functions.
        place: For each row of the sample, its column in K and B.
        region: Where the rows' weights may lie.
    """

    kernel: Floats
    misses: Floats
    cost: float
    loss: Loss
    place: Integers
    region: Simplex

    @property
    def folds(self) -> bool:
        """Whether the objective is the one quadratic form αᵀ(K + cost · BᵀB)α."""
        return not self.cost or (self.loss.squared and not self.loss.epsilon)

    def objective(self, alpha: Floats) -> float:
        """The value at a weight for each distinct row."""
        return float(alpha @ self.kernel @ alpha + self.cost * self.loss(self.misses @ alpha).sum())

    def merge(self, alpha: Floats) -> Floats:
        """The sum of the weights of each distinct row's copies."""
        return np.asarray(np.bincount(self.place, alpha), dtype=float)

    def split(self, merged: Floats) -> Floats:
        """Each distinct row's weight, shared equally among its copies."""
        return np.asarray(merged / np.bincount(self.place))[self.place]
