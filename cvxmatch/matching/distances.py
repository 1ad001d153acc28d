"""Distances: the price φ(r) of giving a row r times its base weight."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import Advice, InputError

if TYPE_CHECKING:
    import cvxpy as cp


class Distance(ABC):
    """A strictly convex function φ of the ratio r, with its minimum φ(1) = 0.

    A subclass that gives the four abstract methods works with every method of solving.
    """

    @property
    def domain(self) -> tuple[float, float]:
        """The lowest and highest ratios at which φ is defined."""
        return -math.inf, math.inf

    @property
    def name(self) -> str:
        """What summaries call it."""
        return type(self).__name__.lower()

    @abstractmethod
    def cvxpy(self, ratios: cp.Expression) -> cp.Expression:
        """The form for CVXPY.

        Args:
            ratios: r for each row.

        Returns:
            φ(r) for each, as a convex expression.
        """

    @abstractmethod
    def value(self, ratios: Floats) -> Floats:
        """The form for NumPy.

        Args:
            ratios: r for each row.

        Returns:
            φ(r) for each.
        """

    @abstractmethod
    def ratio(self, scores: Floats) -> Floats:
        """The inverse of φ′.

        Args:
            scores: u for each row.

        Returns:
            The r at which φ′(r) = u; infinity where no r has so steep a slope.
        """

    @abstractmethod
    def slope(self, ratios: Floats) -> Floats:
        """How fast a ratio grows with its score.

        Args:
            ratios: r for each row.

        Returns:
            1 / φ″(r) for each.
        """

    def between(self, lower: float, upper: float) -> Distance:
        """Adapt to a problem's bounds, as the logit distance does.

        Args:
            lower: The least ratio allowed.
            upper: The greatest.

        Returns:
            The distance to use. By default, this one.
        """
        return self

    def conjugate(self, scores: Floats, lower: float, upper: float) -> tuple[Floats, Floats]:
        """φ*(u), the greatest u r − φ(r) within some bounds, on which every lower bound rests.

        `ratio` only proposes where the greatest is. That is believed if no neighbour is better,
        which is enough because u r − φ(r) is concave.

        Args:
            scores: u for each row.
            lower: The least ratio allowed.
            upper: The greatest.

        Returns:
            φ*(u), and the ratios that attain it.

        Raises:
            InputError: `ratio` and `value` disagree.
        """
        ratios = self.ratio(scores).clip(lower, upper)
        values = self.value(ratios)
        rounding = 1e-11 * (1 + abs(values) + abs(ratios) * (1 + abs(scores)))
        for step in (1e-4 * ratios, -1e-4 * ratios, 1e-4, -1e-4):
            beside = (ratios + step).clip(lower, upper)
            gains = scores * (beside - ratios) - (self.value(beside) - values)
            if (wrong := gains > rounding).any():
                raise InputError(
                    f"The distance {self.name!r} breaks the rule that ratio inverts the derivative "
                    f"of value, at the score {scores[wrong.argmax()]:.6g}."
                )
        return scores * ratios - values, ratios


@dataclass(frozen=True)
class Quadratic(Distance):
    """φ(r) = ½ (r − 1)²: the paper's distance, and linear calibration in survey statistics."""

    def cvxpy(self, ratios: cp.Expression) -> cp.Expression:
        import cvxpy as cp

        return cp.square(ratios - 1) / 2

    def value(self, ratios: Floats) -> Floats:
        values = ratios - 1.0
        values *= values
        values *= 0.5
        return values

    def ratio(self, scores: Floats) -> Floats:
        return 1 + scores

    def slope(self, ratios: Floats) -> Floats:
        return np.ones_like(ratios)

    def conjugate(self, scores: Floats, lower: float, upper: float) -> tuple[Floats, Floats]:
        if type(self) is not Quadratic:
            return super().conjugate(scores, lower, upper)
        moves = scores.clip(lower - 1, upper - 1)
        ratios = moves + 1
        values = scores * ratios
        values -= 0.5 * np.square(moves, out=moves)
        return values, ratios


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

    def conjugate(self, scores: Floats, lower: float, upper: float) -> tuple[Floats, Floats]:
        if type(self) is not Entropy:
            return super().conjugate(scores, lower, upper)
        with np.errstate(divide="ignore"):
            logs = scores.clip(np.log(lower), np.log(upper))
        ratios = np.exp(logs)
        return ratios * (scores - logs + 1) - 1, ratios


@dataclass(frozen=True)
class Logit(Distance):
    """Deville and Särndal's distance, which keeps every ratio strictly between its bounds L and U.

    φ(r) = [(r − L) log((r − L) / (1 − L)) + (U − r) log((U − r) / (U − 1))] / A,
    with A = (U − L) / ((1 − L) (U − 1)).
    """

    lower: float = 0.0
    upper: float = 2.0

    @property
    def domain(self) -> tuple[float, float]:
        return self.lower, self.upper

    def between(self, lower: float, upper: float) -> Distance:
        if not -math.inf < lower < 1 < upper < math.inf:
            raise InputError(
                "The logit distance needs both bounds, one on each side of the mean ratio of "
                "weight to base weight.",
                advice=[Advice("If that ratio is near 1", "bounds", (0.2, 5))],
            )
        return Logit(lower, upper)

    def cvxpy(self, ratios: cp.Expression) -> cp.Expression:
        import cvxpy as cp

        below, above = ratios - self.lower, self.upper - ratios
        return (cp.rel_entr(below, 1 - self.lower) + cp.rel_entr(above, self.upper - 1)) / self._a

    def value(self, ratios: Floats) -> Floats:
        down, up = 1 - self.lower, self.upper - 1
        below, above = (ratios - self.lower) / down, (self.upper - ratios) / up
        return (down * _x_log_x(below) + up * _x_log_x(above)) / self._a

    def ratio(self, scores: Floats) -> Floats:
        odds = (self.upper - 1) / (1 - self.lower) * np.exp(-self._a * scores)
        ratios: Floats = self.lower + (self.upper - self.lower) / (1 + odds)
        return ratios

    def slope(self, ratios: Floats) -> Floats:
        room: Floats = (ratios - self.lower) * (self.upper - ratios)
        return room * (self._a / (self.upper - self.lower))

    @property
    def _a(self) -> float:
        return (self.upper - self.lower) / ((1 - self.lower) * (self.upper - 1))


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.maximum(x, 1e-300))


@dataclass(frozen=True)
class Link:
    """From a row's score u = Fᵀμ to its best ratio, r = clip((φ′)⁻¹(u), lower, upper)."""

    distance: Distance
    lower: float
    upper: float

    @classmethod
    def within(cls, distance: Distance, lower: float, upper: float) -> Link:
        """The link for what both some bounds and the distance's domain allow."""
        return cls(distance, max(lower, distance.domain[0]), min(upper, distance.domain[1]))

    def ratios(self, scores: Floats) -> Floats:
        """r for each score."""
        with np.errstate(all="ignore"):
            ratios = self.distance.ratio(scores)
        for bound, limit in (self.lower, np.maximum), (self.upper, np.minimum):
            if math.isfinite(bound):
                limit(ratios, bound, out=ratios)
        return ratios

    @property
    def clips(self) -> bool:
        """Whether the bounds are tighter than the distance's own domain."""
        return (self.lower, self.upper) != self.distance.domain


type DistanceLike = str | Distance | Callable[[cp.Expression], cp.Expression] | None
DISTANCES: dict[str, Distance] = {"quadratic": Quadratic(), "entropy": Entropy(), "logit": Logit()}


def choose(distance: Any, lower: float, upper: float) -> Distance | None:
    """The distance that a user's option stands for. A CVXPY function is a penalty instead."""
    if isinstance(distance, type) and issubclass(distance, Distance):
        distance = distance()
    if isinstance(distance, Distance):
        return _checked(distance.between(lower, upper))
    if distance is None or callable(distance):
        return None
    return DISTANCES[checks.choice("distance", distance, DISTANCES)].between(lower, upper)


def _checked(distance: Distance) -> Distance:
    """Refuse a distance whose forms disagree at a few scores, before any work is spent."""
    scores, step = np.array([-3, -1, -0.3, -0.1, 0, 0.1, 0.3, 0.6, 3]), 1e-6
    with np.errstate(all="ignore"):
        ratios = distance.ratio(scores)
        inside = (ratios > distance.domain[0] + 1e-3) & (ratios < distance.domain[1] - 1e-3)
        scores, ratios = scores[inside], ratios[inside]
        pairs = {
            "value(1) is 0, and ratio(0) is 1": (
                np.r_[distance.value(np.ones(1)), distance.ratio(np.zeros(1))],
                np.array([0.0, 1.0]),
            ),
            "ratio inverts the derivative of value": (
                (distance.value(ratios + step) - distance.value(ratios - step)) / (2 * step),
                scores,
            ),
            "slope is the derivative of ratio": (
                (distance.ratio(scores + step) - distance.ratio(scores - step)) / (2 * step),
                distance.slope(ratios),
            ),
        }
    for rule, (found, wanted) in pairs.items():
        if not np.allclose(found, wanted, rtol=1e-4, atol=1e-6):
            raise InputError(f"The distance {distance.name!r} breaks the rule that {rule}.")
    return distance
