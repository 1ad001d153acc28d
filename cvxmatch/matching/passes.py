"""One pass over a block of rows: the weights that given multipliers imply, and their sums.

With scores u = Fᵀμ, each row's best ratio is r = clip((φ′)⁻¹(u)). The dual function

    D(μ) = Σ p φ(r) + μᵀ(target − m) − band·|μ| − Σ_soft μ² / (2 precision)

is then a lower bound on the optimum, whatever μ is.
"""

from __future__ import annotations

import copy
import math
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Integers
from .distances import Entropy, Quadratic
from .program import Program
from .rows import Rows

# The short cuts below save time on this many rows, and lose no digits up to this multiplier.
MANY_ROWS = 20_000
_MODEST = 30


class Pass:
    """The dual function and its derivatives at one point, for any distance.

    Attributes:
        ratios: The ratio r that the multipliers imply for each row.
        statistics: m = F (p r).
        distance: Σ p φ(r).
        dual: D(μ).
        gradient: Its gradient, leaving out the bands' kinks.
        residual: Its steepest slope in each multiplier, which is zero at the optimum.
        error: The larger of the worst relative residual and the duality gap.
    """

    def __init__(self, program: Program, multipliers: Floats) -> None:
        self.program, self.multipliers = program, multipliers
        with np.errstate(all="ignore"):  # A step too long overflows, and is then shortened.
            self.statistics, self.distance = self._sum()
        self._score()

    def aimed(self, program: Program) -> Pass:
        """The same pass, scored against a program that differs only in its targets."""
        other = copy.copy(self)
        other.program = program
        other._score()
        return other

    def _score(self) -> None:
        program, multipliers = self.program, self.multipliers
        with np.errstate(all="ignore"):
            shortfall = program.target - self.statistics
            dual = self.distance + multipliers @ shortfall
            if program.has_soft:
                pull = program.softness * multipliers
                shortfall, dual = shortfall - pull, dual - pull @ multipliers / 2
            self.gradient = self.residual = shortfall * program.movable
            if program.has_bands:
                band = program.band
                pull = np.where(
                    multipliers, band * np.sign(multipliers), shortfall.clip(-band, band)
                )
                self.residual = (shortfall - pull) * program.movable
                dual -= band @ abs(multipliers)
            worst = (abs(self.residual) / program.scale).max()
            self.error = float(max(worst, abs(multipliers @ self.residual)))
        self.dual = float(dual) if math.isfinite(dual) else -math.inf

    @property
    def objective(self) -> float:
        """The objective of the implied weights, which need not be feasible."""
        return self.distance + self.program.penalty(self.statistics)

    @property
    def is_closed_form(self) -> bool:
        """Whether a Newton step from here solves the problem without its bounds."""
        inside = self.program.lower < 1 < self.program.upper
        return type(self.program.distance) is Quadratic and inside and not self.multipliers.any()

    @cached_property
    def slopes(self) -> Floats:
        """dr/du for each row: zero where a bound holds it."""
        program, ratios = self.program, self.ratios
        slopes = program.distance.slope(ratios)
        if program.bounds[0] <= program.distance.domain[0] and math.isinf(program.bounds[1]):
            return slopes
        return slopes * ((ratios > program.lower) & (ratios < program.upper))

    def gram(self) -> Floats:
        """dm/dμ = F diag(p dr/du) Fᵀ."""
        rows = self.program.rows
        return rows.base_gram if self.is_closed_form else rows.gram(self.slopes)

    def _sum(self) -> tuple[Floats, float]:
        program, rows = self.program, self.program.rows
        ratios = program.distance.ratio(rows.scores(self.multipliers))
        self.ratios: Floats = np.minimum(np.maximum(ratios, program.lower), program.upper)
        return rows.sums(self.ratios), rows.total(program.distance.value(self.ratios))

    def _clip(self, ratios: Floats) -> tuple[Integers, Floats]:
        """Clip in place, and return the rows that moved with the ratios that they had."""
        lower, upper = self.program.lower, self.program.upper
        outside = ratios < lower if math.isinf(upper) else (ratios < lower) | (ratios > upper)
        index = np.flatnonzero(outside)
        before = ratios[index]
        ratios[index] = before.clip(lower, upper)
        return index, before


class QuadraticPass(Pass):
    """Unclipped, m is linear in μ. So the rows are counted once, and the clipped ones taken off."""

    def gram(self) -> Floats:
        gram = self.program.rows.base_gram
        return gram if self._clipped is None else gram - self._clipped.gram()

    def _sum(self) -> tuple[Floats, float]:
        program, rows, multipliers = self.program, self.program.rows, self.multipliers
        change = rows.base_gram @ multipliers
        statistics, distance = rows.base_gram[0] + change, float(multipliers @ change) / 2
        self._clipped: Rows | None = None
        if not multipliers.any() and program.lower <= 1 <= program.upper:
            self.ratios = np.ones(rows.n)
            return statistics, distance
        self.ratios = rows.scores(multipliers + np.eye(1, rows.size)[0])
        index, before = self._clip(self.ratios)
        if len(index):
            self._clipped, after = rows.subset(index), self.ratios[index]
            value = program.distance.value
            statistics += self._clipped.sums(after - before)
            distance += self._clipped.total(value(after) - value(before))
        return statistics, distance


class EntropyPass(Pass):
    """Unclipped, log r is the score. So Σ p r log r is μᵀm, and no row needs a logarithm."""

    def _sum(self) -> tuple[Floats, float]:
        program, rows = self.program, self.program.rows
        self.ratios = rows.exp_scores(self.multipliers)
        excess = 0.0
        if program.lower > 0 or math.isfinite(program.upper):
            index, before = self._clip(self.ratios)
            after = self.ratios[index]
            base = 1 if rows.base is None else rows.base[index]
            excess = float(after @ (base * np.log(before / after)))
        statistics = rows.sums(self.ratios)
        entropy = self.multipliers @ statistics - rows.unit * excess
        return statistics, float(entropy - statistics[0] + rows.base_sums[0])


def evaluate(program: Program, multipliers: Floats) -> Pass:
    """Make a pass, by the fastest route that is exact here."""
    rows, kind = program.rows, type(program.distance)
    if rows.n >= MANY_ROWS:
        if kind is Entropy and abs(multipliers[~program.shut]).max() <= _MODEST:
            return EntropyPass(program, multipliers)
        if kind is Quadratic and abs(multipliers).max() <= _MODEST and 4 * rows.size**2 <= rows.n:
            return QuadraticPass(program, multipliers)
    return Pass(program, multipliers)
