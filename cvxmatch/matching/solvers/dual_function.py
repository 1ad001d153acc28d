"""The dual function at one point, from a pass over every block of rows.

With the ratios r that multipliers μ imply, and their statistics m,

    D(μ) = Σ p φ(r) + μᵀ(target − m) − band·|μ| − Σ_soft μ² / (2 precision)

is what the fast methods climb. The certificate works its own bound out afresh.
"""

from __future__ import annotations

import copy
import math
from functools import partial
from operator import attrgetter, methodcaller

import numpy as np

from ...core.arrays import Floats
from ...core.blocks import add_each
from ...core.methods import SolverResult
from ..program import Program
from .passes import is_linear_at, make_pass


class DualPoint:
    """The dual function and its derivatives.

    Attributes:
        statistics: m = F (p r).
        distance: Σ p φ(r).
        dual: D(μ).
        gradient: Its gradient, leaving out the bands' kinks.
        residual: Its steepest slope in each multiplier, which is zero at the optimum.
        error: The larger of the worst relative residual and the relative duality gap.
    """

    statistics: Floats
    distance: float

    def __init__(self, program: Program, multipliers: Floats) -> None:
        self.program, self.multipliers = program, multipliers
        self.passes = program.design.blocks.map(partial(make_pass, program.link, multipliers))
        self.statistics, self.distance = self.passes.reduce(
            attrgetter("statistics", "distance"), add_each
        )
        self._score()

    @property
    def result(self) -> SolverResult:
        """The multipliers; and the ratios too, where the pass has made one for each row."""
        only = self.passes.only
        is_whole = only is not None and only.rows is self.program.design.rows
        return SolverResult(
            primal=only.ratios if only and is_whole else None, multipliers=self.multipliers
        )

    @property
    def objective(self) -> float:
        """The objective of the implied weights, which need not be feasible."""
        return self.distance + self.program.penalty(self.statistics)

    @property
    def is_closed_form(self) -> bool:
        """Whether a Newton step from here solves the problem without its bounds."""
        return is_linear_at(self.program.link, self.multipliers)

    def gram(self) -> Floats:
        """dm/dμ = F diag(p dr/du) Fᵀ."""
        gram: Floats = self.passes.reduce(methodcaller("gram"))
        return gram

    def aimed(self, program: Program) -> DualPoint:
        """The same pass, scored against a program that differs only in its targets."""
        other: DualPoint = copy.copy(self)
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
            self.gradient = self.residual = shortfall * program.active
            if program.has_bands:
                band = program.band
                pull = np.where(
                    multipliers, band * np.sign(multipliers), shortfall.clip(-band, band)
                )
                self.residual = (shortfall - pull) * program.active
                dual -= band @ abs(multipliers)
            worst = (abs(self.residual) / program.scale).max()
            self.error = float(max(worst, abs(multipliers @ self.residual) / max(self.distance, 1)))
        self.dual = float(dual) if math.isfinite(dual) else -math.inf
