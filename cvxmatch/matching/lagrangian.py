"""Weak duality, in plain arithmetic. It holds for any multipliers, so their source does not matter.

The declarations lie above a plane in the statistics m and the weights. With that plane's slopes,
and with a price λ for each target, every row has a score u = Fᵀ(λ − slopes), and

    objective  ≥  λᵀν − band·|λ| − Σ_soft λ² / (2 precision) + the plane's constant − Σ p φ*(u)

for all feasible weights, where φ*(u) is the greatest u r − φ(r) within the bounds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from ..core.blocks import Blocks, greater
from ..core.methods import SolverResult
from .design.blocks import Block
from .program import Program

if TYPE_CHECKING:
    from ..core.convex.form import Plane
    from .rows.passes import Prices

# Where ratios have no bound, scores must be level to within this share of the multipliers.
_LEVEL = 1e-11


@dataclass(frozen=True)
class Lagrangian:
    """All of the bound above but its sum over rows.

    Attributes:
        prices: λ: how fast the bound rises with each statistic's target.
        multipliers: λ − slopes, which gives the scores.
        row_scores: What declarations on the weights add to each score, if there are any.
        constant: The terms that do not depend on the rows.
        plane: The plane below the declarations, if there are any.
        penalties: Its slope along each row statistic, if those have been lifted out.
    """

    program: Program
    prices: Floats
    multipliers: Floats
    row_scores: Floats | None
    constant: float
    plane: Plane | None
    penalties: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    @np.errstate(all="ignore")  # Wild multipliers overflow, and then give no bound.
    def of(cls, program: Program, result: SolverResult) -> Lagrangian:
        """From a solver's multipliers. For a proof of infeasibility, the objective is left out."""
        slopes, row_scores, constant, plane = np.zeros(program.design.size), None, 0.0, None
        size, penalties = (
            program.design.size,
            np.zeros(len(program.rows.sums) if program.rows else 0),
        )
        given = slopes if result.multipliers is None else result.multipliers
        if program.form is not None:
            unit = program.form.penalty_unit + bool(program.distance)
            unit = (
                float(abs(given * ~program.zeroed) @ program.scale) if result.infeasible else unit
            )
            plane = program.form.plane(result.cone_point, not result.infeasible, unit)
            constant, slopes = plane.constant, np.concatenate([slopes, penalties])
            for variable, span in program.places.items():
                slope = plane.slopes[variable]
                constant -= float(slope @ program.form.own[variable].centre)
                if span is None:
                    slope = program.design.gather(program.design.table.keep(slope))
                    added = -program.normalisation.total * slope
                    row_scores = added if row_scores is None else row_scores + added
                else:
                    slopes[span] += slope / program.divisor(variable)
        slopes, penalties = slopes[:size], slopes[size:]
        priced = program.hard if result.infeasible else program.precision > 0
        prices = np.where(priced, given + slopes, 0)
        constant += float(prices @ (program.target - program.softness * prices / 2))
        constant -= float(program.band @ abs(prices))
        return cls(program, prices, prices - slopes, row_scores, constant, plane, penalties)

    @property
    def slopes(self) -> Floats:
        """The plane's slope along each statistic. They do not depend on the prices."""
        return self.prices - self.multipliers

    def row_prices(self, result: SolverResult) -> Prices:
        """What each row's problem is, where declarations have been lifted."""
        from .rows.passes import Prices

        program, rows = self.program, self.program.rows
        assert rows is not None
        shared = result.prices.shared if hasattr(result, "prices") else rows.shared
        # Declarations rise with a convex statistic, so a negative slope is rounding.
        is_affine = [one.is_affine for one in rows.sums]
        penalties = np.where(is_affine, self.penalties, np.maximum(self.penalties, 0))
        return Prices(
            self.multipliers,
            np.append(penalties, 0),
            shared,
            rows.units_at(shared),
            (program.lower, program.upper),
            weight=float(not result.infeasible),
        )

    def least_over_rows(self, result: SolverResult, reach: float) -> tuple[float, bool]:
        """The rows' part of the bound where declarations have been lifted, and if it is proved."""
        from .rows.bound import least_over_rows

        program, rows = self.program, self.program.rows
        assert rows is not None
        size = float(abs(self.multipliers * ~program.zeroed) @ program.scale)
        size += float(abs(self.penalties) @ rows.units) + bool(
            program.distance and not result.infeasible
        )
        return least_over_rows(rows, self.row_prices(result), reach, program.total_is_fixed, size)

    def reach(self) -> tuple[float, float]:
        """The largest Σ p r u that the bounds and the total allow, which is Σ p φ*(u) for φ = 0.

        For any θ that is at most θ + Σ p max(lower (u − θ), upper (u − θ)). The best θ leaves above
        it just the mass that the total can lift to the upper bound.

        Returns:
            That value, and how far any score tilts toward a side on which ratios have no bound.
            Unless the tilt is zero, the value leaves those rows out and is no bound.
        """
        program, multipliers = self.program, self.multipliers
        lower, upper = program.lower, program.upper
        if self.row_scores is None:
            scored = program.design.blocks.map(lambda block: (block, block.scores(multipliers)))
        else:
            rows = program.design.rows
            scored = Blocks((rows, rows.scores(multipliers) + self.row_scores))
        highest, depth = scored.reduce(
            lambda pair: np.array([pair[1].max(), -pair[1].min()]), greater
        )
        if not (program.total_is_fixed and lower <= 1 <= upper):
            threshold = 0.0
        elif math.isinf(upper) or lower == upper:
            threshold = highest
        elif math.isinf(lower):
            threshold = -depth
        else:
            threshold = _quantile(scored, min(max((upper - 1) / (upper - lower), 0), 1))

        def sides(pair: tuple[Block, Floats]) -> Floats:
            block, over = pair[0], pair[1] - threshold
            return np.array([block.total(np.maximum(over, 0)), block.total(np.minimum(over, 0))])

        reached, tilt = threshold + 1e-13 * abs(threshold), 0.0
        size = max(
            [abs(multipliers[~program.zeroed]).max(), *(self.plane.reliance if self.plane else ())]
        )
        furthest = highest - threshold, depth + threshold
        for bound, mass, far in zip((upper, lower), scored.reduce(sides), furthest, strict=True):
            if math.isfinite(bound):
                reached += bound * mass
            elif not far <= _LEVEL * size:
                tilt = max(far, tilt)
        return float(reached), float(tilt)


def _quantile(scored: Blocks[tuple[Block, Floats]], share: float) -> float:
    """The score with a share of the mass below it: exact in memory, and near enough otherwise."""

    def sketch(pair: tuple[Block, Floats]) -> list[Floats]:
        block, scores = pair
        levels = np.linspace(0, 1, 500)
        points = np.quantile(scores, levels, weights=block.base, method="inverted_cdf")
        return [np.array([points, np.full(len(points), block.base_sums[0])])]

    if scored.only is None:
        scores, masses = np.hstack(scored.reduce(sketch))
    else:
        scores, masses = scored.only[1], scored.only[0].base
    return float(np.quantile(scores, share, weights=masses, method="inverted_cdf"))
