"""Distances: the price φ(r) of giving a row r times its base weight."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ..core.arrays import Floats

if TYPE_CHECKING:
    import cvxpy as cp


class Distance(ABC):
    """A strictly convex function φ of the ratio r, with its minimum φ(1) = 0.

    Attributes:
        domain: The lowest and highest ratios at which φ is defined.
    """

    domain: ClassVar[tuple[float, float]] = (-math.inf, math.inf)

    @property
    def name(self) -> str:
        """What summaries call it."""
        return type(self).__name__.lower()

    @abstractmethod
    def cvxpy(self, ratios: cp.Expression) -> cp.Expression:
        """φ(r) for each ratio, as a convex CVXPY expression."""

    @abstractmethod
    def value(self, ratios: Floats) -> Floats:
        """φ(r) for each ratio."""

    @abstractmethod
    def ratio(self, scores: Floats) -> Floats:
        """The r at which φ′(r) equals each score; infinity where no r has so steep a slope."""

    @abstractmethod
    def slope(self, ratios: Floats) -> Floats:
        """How fast each ratio grows with its score: 1 / φ″(r)."""

    def between(self, lower: float, upper: float) -> Distance:
        """The distance to use with these bounds on the ratios."""
        return self


@dataclass(frozen=True)
class Quadratic(Distance):
    """φ(r) = ½ (r − 1)²: the paper's distance, and linear calibration in survey statistics."""

    def cvxpy(self, ratios: cp.Expression) -> cp.Expression:
        import cvxpy as cp

        return cp.square(ratios - 1) / 2

    def value(self, ratios: Floats) -> Floats:
        return np.square(ratios - 1) / 2

    def ratio(self, scores: Floats) -> Floats:
        return 1 + scores

    def slope(self, ratios: Floats) -> Floats:
        return np.ones_like(ratios)


@dataclass(frozen=True)
class Entropy(Distance):
    """φ(r) = r log r − r + 1: raking, or entropy balancing."""

    domain = (0.0, math.inf)

    def cvxpy(self, ratios: cp.Expression) -> cp.Expression:
        import cvxpy as cp

        return -cp.entr(ratios) - ratios + 1

    def value(self, ratios: Floats) -> Floats:
        return _x_log_x(ratios) - ratios + 1

    def ratio(self, scores: Floats) -> Floats:
        return np.exp(scores)

    def slope(self, ratios: Floats) -> Floats:
        return ratios


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.maximum(x, 1e-300))


DISTANCES: dict[str, Distance] = {"quadratic": Quadratic(), "entropy": Entropy()}
