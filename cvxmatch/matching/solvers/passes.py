"""One pass over one block of rows: the ratios that multipliers imply there, and their sums."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ...core.arrays import Floats, Integers, stretches
from ..design.blocks import Block
from ..distances import Entropy, Link, Quadratic
from ..program import MINUS_INFINITY

# The short cuts below save time on this many rows, and lose no digits up to this multiplier.
MANY_ROWS = 20_000
_MODEST = 30
# A warm start is solved on one row in so many.
_SAMPLE = 32
# Past this many statistics, conjugate gradients replace the Hessian.
MOST_DENSE = 1000


def is_linear_at(link: Link, multipliers: Floats) -> bool:
    """Whether the distance is quadratic, and every row has the unclipped ratio 1."""
    inside = link.lower < 1 < link.upper
    return type(link.distance) is Quadratic and inside and not multipliers.any()


class Pass:
    """For any distance.

    Attributes:
        statistics: m = F (p r).
        distance: Σ p φ(r).
    """

    def __init__(self, link: Link, multipliers: Floats, rows: Block) -> None:
        self.link, self.multipliers, self.rows = link, multipliers, rows
        with np.errstate(all="ignore"):  # A step too long overflows, and is then shortened.
            self.statistics, self.distance = self._sum()

    @cached_property
    def ratios(self) -> Floats:
        """r for each row."""
        return self.link.ratios(self.rows.scores(self.multipliers))

    @cached_property
    def slopes(self) -> Floats | None:
        """dr/du for each row: zero where a bound holds it. None stands for 1 everywhere."""
        link, ratios = self.link, self.ratios
        slopes = link.distance.slope(ratios)
        return slopes * ((ratios > link.lower) & (ratios < link.upper)) if link.clips else slopes

    def gram(self) -> Floats:
        """dm/dμ = F diag(p dr/du) Fᵀ."""
        return self.rows.rough_gram(self.slopes)

    def _sum(self) -> tuple[Floats, float]:
        rows, value = self.rows, self.link.distance.value
        self.ratios, statistics = rows.respond(self.multipliers, self.link.ratios)
        distance = sum(rows.total(value(self.ratios[some]), some) for some in stretches(rows.n))
        return statistics, distance

    def _clip(self, ratios: Floats) -> tuple[Integers, Floats]:
        """Keep ratios as this pass's, clipped. Returns the rows that moved, and what they had."""
        lower, upper = self.link.lower, self.link.upper
        outside = ratios < lower if math.isinf(upper) else (ratios < lower) | (ratios > upper)
        index = np.flatnonzero(outside)
        before = ratios[index]
        ratios[index], self.ratios = before.clip(lower, upper), ratios
        return index, before


class _BaseWeightsPass(Pass):
    """The quadratic distance with no multipliers: the base weights, which need no pass."""

    slopes = None

    def _sum(self) -> tuple[Floats, float]:
        return self.rows.base_sums, 0.0


class _QuadraticPass(Pass):
    """Unclipped, m is linear in μ. So the rows are counted once, and the clipped ones taken off."""

    def gram(self) -> Floats:
        gram = self.rows.base_gram
        return gram if self._clipped is None else gram - self._clipped.gram()

    def _sum(self) -> tuple[Floats, float]:
        rows, multipliers = self.rows, self.multipliers
        change = rows.base_gram @ multipliers
        statistics, distance = rows.base_gram[0] + change, float(multipliers @ change) / 2
        index, before = self._clip(rows.scores(multipliers + np.eye(1, rows.size)[0]))
        self._clipped = rows.subset(index) if len(index) else None
        if self._clipped is not None:
            after, value = self.ratios[index], self.link.distance.value
            statistics += self._clipped.sums(after - before)
            distance += self._clipped.total(value(after) - value(before))
        return statistics, distance


class _EntropyPass(Pass):
    """Unclipped, log r is the score. So Σ p r log r is μᵀm, and no row needs a logarithm."""

    def _sum(self) -> tuple[Floats, float]:
        rows, excess = self.rows, 0.0
        self.ratios = rows.exp_scores(self.multipliers)
        if self.link.clips:
            index, before = self._clip(self.ratios)
            after, base = self.ratios[index], 1 if rows.base is None else rows.base[index]
            excess = float(after @ (base * np.log(before / after)))
        statistics = rows.sums(self.ratios)
        entropy = self.multipliers @ statistics - rows.unit * excess
        return statistics, float(entropy - statistics[0] + rows.base_sums[0])


def _keeps_gram(rows: Block) -> bool:
    """Whether the base weights' exact F diag(p) Fᵀ is worth having."""
    if rows.is_wide:
        return rows.size <= MOST_DENSE and not rows.is_sampled
    return 4 * rows.size**2 <= rows.n


def make_pass(link: Link, multipliers: Floats, rows: Block) -> Pass:
    """Make a pass, by the fastest route that is exact here."""
    route, kind = Pass, type(link.distance)
    if is_linear_at(link, multipliers):
        route = _BaseWeightsPass
    elif rows.n >= MANY_ROWS:
        if (
            kind is Entropy
            and not rows.is_wide
            and abs(multipliers[multipliers != MINUS_INFINITY]).max() <= _MODEST
        ):
            route = _EntropyPass
        elif kind is Quadratic and abs(multipliers).max() <= _MODEST and _keeps_gram(rows):
            route = _QuadraticPass
    return route(link, multipliers, rows)


def sample_of(rows: Block) -> Integers | None:
    """The rows on which to find a warm start, or None if there are too few for that to pay."""
    n = rows.n // _SAMPLE
    if n < max(4000, 50 * rows.size):
        return None
    return _SAMPLE * np.arange(n) + np.random.default_rng(0).integers(_SAMPLE, size=n)
