"""Judging a training distribution, whoever made it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.certificate import Certificate
from ..core.history import History
from .objectives import Design, Point, Polynomial
from .proof import SLACK, prove
from .regions import Simplex
from .solvers.newton import newton

# An expected error and its standard error.
Estimate = tuple[float, float]

RESTARTS = 24
# Random draws cannot tell errors apart more finely than this share, plus three standard errors.
_RESOLUTION = 0.01


@dataclass(frozen=True, repr=False)
class DualCertificate(Certificate):
    """A certificate for an objective that need not be convex.

    Attributes:
        optimal: Whether the answer is as good as the best KKT point that a search found.
        is_global: Whether it is proved that no allowed distribution has a lower expected error.
        shortfall: What `gap` gives.
    """

    is_global: bool = False
    shortfall: float = math.nan

    @property
    def gap(self) -> float:
        """How far the answer is above that KKT point's tangent, relative to the error."""
        return self.shortfall


@dataclass(frozen=True)
class Best:
    """The best KKT point known, its KKT gap, and what is proved of it."""

    point: Point
    gap: float
    proved: bool
    floor: float
    basis: str

    def judge(self, p: Floats, value: float, region: Simplex, tol: float) -> DualCertificate:
        """Compare a distribution, whose objective is given, with this one."""
        point = self.point
        worst, violation = _worst(region, p)
        shortfall = (value - point.value) / point.scale + self.gap
        feasible, optimal = violation <= tol, shortfall <= tol
        if feasible and not optimal:
            worst = f"p[{abs(p - point.p).argmax()}]"
        tangent = point.value - (self.gap + 2 * SLACK) * point.scale
        bound = tangent if self.proved else min(self.floor, tangent)
        is_global = feasible and optimal and self.proved and self.basis != _LIMIT
        return DualCertificate(
            feasible, optimal, violation, value, bound, worst, tol, self.basis, is_global, shortfall
        )


_LIMIT = "convexity of the large-sample limit"


def starts(first: Floats, region: Simplex) -> Iterator[Floats]:
    """A given start, then the uniform distribution, then seeded random ones."""
    d, rng = len(first), np.random.default_rng(0)
    yield region.near(first)
    yield region.near(np.full(d, 1 / d))
    for restart in range(RESTARTS - 2):
        yield region.near(rng.dirichlet(np.full(d, 0.3 if restart % 2 else 2.0)))


def search(
    polynomial: Polynomial, region: Simplex, first: Floats, history: History, max_iter: int = 200
) -> Best:
    """Descend and try the proof. Where it declines, restart, and then branch."""
    anywhere = type(region) is Simplex
    places = starts(first, region)
    point = newton(
        polynomial, region, first if region.holds(first) else next(places), history, max_iter
    )
    verdict = prove(polynomial, point, anywhere=anywhere, branch=False)
    basis = "a global proof"
    if not verdict.proved:
        # Restarts on a large polynomial, or through CVXPY, are dear.
        affordable = int(np.clip(5e6 / polynomial.errors.size, 3, RESTARTS if anywhere else 8))
        others = [start for _, start in zip(range(affordable), places, strict=False)]
        point = _lowest(polynomial, region, point, others, history, max_iter)
        basis = "a global proof, with branching"
        for _ in range(RESTARTS):
            verdict = prove(polynomial, point, anywhere=anywhere, branch=False)
            if not verdict.proved:
                verdict = prove(polynomial, point, anywhere=anywhere, branch=True)
            if verdict.better is None:
                break
            point = _lowest(polynomial, region, point, [verdict.better], history, max_iter)
    basis = basis if verdict.proved else "restarts, with no global proof"
    return Best(point, region.gap(point), verdict.proved, verdict.floor, basis)


def best_design(design: Design, region: Simplex, p: Floats) -> Best:
    """The large-sample objective is convex, so its tangent anywhere is a lower bound."""
    point = design.at(p)
    return Best(point, region.gap(point), True, 0.0, _LIMIT)


def statistical(
    p: Floats, error: Estimate, rivals: Sequence[Estimate], region: Simplex, tol: float
) -> DualCertificate:
    """Compare a distribution's error with those of its rivals. This is no proof."""
    worst, violation = _worst(region, p)
    value, rival = error[0], min(rivals)
    excess, noise = value - rival[0], math.hypot(error[1], rival[1])
    # An error near zero is no scale, so a tenth of the gain over the worst rival stands in.
    scale = max(abs(value), (max(rivals)[0] - value) / 10)
    optimal = bool(excess <= _RESOLUTION * scale + 3 * noise)
    return DualCertificate(
        violation <= tol,
        optimal,
        violation,
        value,
        -math.inf,
        worst if optimal or violation > tol else "the error",
        tol,
        "a statistical test on fresh draws" if noise else "a comparison with a longer run",
        shortfall=float(excess / (scale or 1)),
    )


def _lowest(
    polynomial: Polynomial,
    region: Simplex,
    best: Point,
    others: Sequence[Floats],
    history: History,
    max_iter: int,
) -> Point:
    for start in others:
        found = newton(polynomial, region, start, History(), max_iter)
        if found.value < best.value - 1e-12 * best.scale:
            best = found
            history.add(best.value, math.nan, 0.0)
    return best


def _worst(region: Simplex, p: Floats) -> tuple[str, float]:
    return max(region.misses(p).items(), key=lambda miss: miss[1])
