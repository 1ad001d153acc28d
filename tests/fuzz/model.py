"""A matching problem as plain numbers in natural units, evaluated with NumPy alone.

Its unknowns are the portions q = weights / total. Every term and declaration is a function of a
gap, `matrix @ q - centre`.
"""

from dataclasses import dataclass, field

import numpy as np

from tests.fuzz.functions import NO_DISTANCE, Atom, Distance

TOLERANCE = 1e-5


@dataclass
class Part:
    """A term or a declaration. `rounding` is how far the package's own gap may be from this one."""

    name: str
    matrix: np.ndarray
    centre: np.ndarray
    rounding: float

    def gap(self, portions):
        return self.matrix @ portions - self.centre


@dataclass
class Equality(Part):
    """gap = 0, with misses relative to `size`."""

    size: np.ndarray | float = 1.0

    def miss(self, portions):
        return np.max(abs(self.gap(portions)) / self.size)


@dataclass
class Limit(Part):
    """atom(gap) ≤ most."""

    atom: Atom
    most: float

    def miss(self, portions):
        gap = self.gap(portions)
        excess = self.atom.gauge(self.atom(gap)) - self.atom.gauge(self.most)
        return max(excess, -gap.min()) if self.atom.positive else excess


@dataclass
class Penalty(Part):
    """weight · atom(gap), added to the objective."""

    atom: Atom
    weight: float

    def miss(self, portions):
        return -self.gap(portions).min() if self.atom.positive else -np.inf

    def value(self, portions):
        return self.weight * self.atom(self.gap(portions))

    def blur(self, portions):
        """How much the value can change when the gap is known only to rounding."""
        gap, step = self.gap(portions), self.rounding + 1e-8
        moves = [step, -step, step * np.sign(gap)]
        return self.weight * max(abs(self.atom(gap + move) - self.atom(gap)) for move in moves)


@dataclass
class Model:
    """The whole problem.

    Attributes:
        masses: The base weights, rescaled to sum to 1. A ratio is a portion ÷ its mass.
        lower, upper: The bounds on ratios, within the distance's domain.
        planted: Portions that meet the equalities, and every inequality strictly. The exception is
            the rows that a target of zero holds at a lower bound of zero.
    """

    masses: np.ndarray
    distance: Distance
    lower: float
    upper: float
    planted: np.ndarray
    parts: list = field(default_factory=list)

    def every(self, kind):
        return [part for part in self.parts if isinstance(part, kind)]

    def ratios(self, portions):
        kept = self.masses > 0
        return portions[kept] / self.masses[kept]

    def bounds_miss(self, portions):
        ratios = self.ratios(portions)
        return max(self.lower - ratios.min(), ratios.max() - self.upper)

    def worst_miss(self, portions):
        """The greatest miss of any requirement, and that requirement's name."""
        if not np.isfinite(portions).all():
            return np.inf, "finite weights"
        return max(
            (self.bounds_miss(portions), "the bounds"),
            (np.inf if portions[self.masses == 0].any() else 0.0, "a base weight of zero"),
            *((part.miss(portions), part.name) for part in self.parts),
        )

    def objective(self, portions):
        distance = self.distance.numpy(self.ratios(portions))
        if np.ndim(distance):
            distance = self.masses[self.masses > 0] @ distance
        return distance + sum(penalty.value(portions) for penalty in self.every(Penalty))

    @property
    def scale(self):
        """The size below which an objective is no longer judged relative to itself."""
        if self.distance is NO_DISTANCE:
            return sum(penalty.weight for penalty in self.every(Penalty)) or 1.0
        return 0.1

    def leeway(self, portions):
        """How far another number must be from the objective here to differ from it clearly."""
        blur = sum(penalty.blur(portions) for penalty in self.every(Penalty))
        return TOLERANCE * max(abs(self.objective(portions)), self.scale) + blur
