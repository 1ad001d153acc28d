"""Judging weights, whoever made them: from the program, the weights, and some multipliers.

None of them is believed. The statistics and the objective are summed from the very array that the
user has, and the bound is worked out from the multipliers by weak duality.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Floats, stretches
from ..core.blocks import Blocks
from ..core.certificate import THE_BOUND, Certificate
from ..core.methods import SolverResult
from .design.design import Weighted
from .distances import Distance
from .lagrangian import Lagrangian
from .program import Program

if TYPE_CHECKING:
    from ..core.convex.form import ConePoint

# Multipliers from a conic solver say nothing of a row whose error costs under this share of tol.
_CONIC_RESOLUTION = 1e-4


@dataclass(frozen=True)
class Judgement:
    """A certificate, with what was worked out on the way.

    Attributes:
        statistics: m under the weights.
        values: The value of each variable in the declarations.
        stray: The furthest that a ratio is from the one that the multipliers imply.
    """

    certificate: Certificate
    statistics: Floats
    values: Mapping[Any, Any]
    lagrangian: Lagrangian
    stray: float


@dataclass
class _Sums:
    """What weights come to over some rows.

    Attributes:
        distance: Σ p φ(r).
        conjugate: Σ p φ*(u).
        size: Σ p |r|.
        stray: The furthest that a ratio is from the one that the multipliers imply, with its row.
        misses: The worst miss of each requirement on single rows, with its name.
    """

    statistics: Any = 0.0
    distance: float = 0.0
    conjugate: float = 0.0
    size: float = 0.0
    stray: tuple[float, str] = (0.0, "")
    misses: list[tuple[str, float]] = field(default_factory=list)

    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(
            self.statistics + other.statistics,
            self.distance + other.distance,
            self.conjugate + other.conjugate,
            self.size + other.size,
            max(self.stray, other.stray),
            self.misses + other.misses,
        )


def certify(
    program: Program,
    weighted: Blocks[Weighted],
    result: SolverResult,
    tol: float,
    witness: ConePoint | None = None,
) -> Judgement:
    """Judge weights against the bound that a result's multipliers give.

    Args:
        witness: Values for the user's own variables, in place of the result's.
    """
    lagrangian, form = Lagrangian.of(program, result), program.form
    rows = _RowCheck(
        distance=program.distance,
        bounds=(program.lower, program.upper),
        total=program.normalisation.total,
        mean=program.normalisation.mean,
        multipliers=lagrangian.multipliers,
        row_scores=lagrangian.row_scores,
        resolution=_CONIC_RESOLUTION * tol if form else 0.0,
    )
    with np.errstate(all="ignore"):
        sums = weighted.reduce(rows.sums)
        statistics, soft = sums.statistics, program.penalty(sums.statistics)
        missed = program.miss(statistics)
        relative = np.where(np.isnan(missed), math.inf, missed / program.scale)
        misses = [*sums.misses, (program.label(int(relative.argmax())), float(relative.max()))]
        # A candidate that misses a requirement slightly may gain or lose this much by it.
        explained = float(abs(lagrangian.prices * program.active) @ missed)
        objective, values, penalty_scale = sums.distance + soft, {}, 0.0
        if form is not None and lagrangian.plane is not None and np.isfinite(statistics).all():
            from ..core.convex.violations import violations

            weights = weighted.only.weights if weighted.only else None
            values = program.values(statistics, weights)
            units = _units(program, statistics, weights)
            values |= form.users_values(witness or result.cone_point)
            declared = violations(form, values, units)
            misses += declared.worst
            objective, penalty_scale = objective + declared.penalty, declared.penalty_scale
            for one, price, miss in zip(
                form.declarations.requirements,
                lagrangian.plane.prices,
                declared.misses,
                strict=True,
            ):
                cost = float(np.vdot(abs(price), miss))
                # What a user's own variable saves by missing its definition is no saving at all.
                if cost < math.inf and any(v not in form.own for v in one.expression.variables()):
                    objective += cost
                explained += cost

        bound, proved = lagrangian.constant - sums.conjugate, True
        if program.distance is None:
            reached, tilt = lagrangian.reach()
            bound, proved = bound - reached - tilt * max(sums.size, 1), not tilt
        proved = proved and (lagrangian.plane is None or lagrangian.plane.proved)
        bound -= 1e-15 * abs(lagrangian.multipliers * ~program.zeroed) @ abs(statistics)
        bound = float(bound) if math.isfinite(bound) else -math.inf

    if program.distance:
        # A steep penalty must not hide errors in the distance, so it counts by its size here.
        steepness = max(
            min(penalty_scale, abs(objective - sums.distance - soft)), penalty_scale / 1e4
        )
        unit, scale = 1.0, max(sums.distance, 0.01, steepness)
    else:
        scale = penalty_scale + soft + program.penalty(program.target + program.scale / 10)
        unit = scale = scale or (form.penalty_unit if form else 0) or 1.0
    explained = min(explained, tol * (unit + 4 * (scale + soft)))
    allowed = tol * scale + explained + 1e-14 * abs(objective)

    worst, violation = max(misses, key=lambda miss: miss[1])
    feasible, gap = violation <= tol, objective - bound
    # The gap alone would pass a few wrong rows among a million.
    optimal = abs(gap) <= allowed < math.inf and sums.stray[0] <= math.sqrt(tol)
    if feasible and (gap < -allowed or bound == -math.inf):
        worst, proved = THE_BOUND, False
    elif feasible and not optimal:
        worst = sums.stray[1] if sums.stray[0] > math.sqrt(tol) else "the objective"
    certificate = Certificate(
        feasible=feasible,
        optimal=bool(optimal),
        violation=violation,
        objective=objective,
        lower_bound=bound if proved else -math.inf,
        worst=worst,
        tol=tol,
        basis=_basis(result, proved),
        proved=proved,
    )
    return Judgement(certificate, statistics, values, lagrangian, sums.stray[0])


def _basis(result: SolverResult, proved: bool) -> str:
    source = f", from the multipliers of a conic solve by {result.solver}" if result.solver else ""
    return ("weak duality" if proved else "the optimality conditions") + source


def _units(program: Program, statistics: Floats, weights: Floats | None) -> dict[Any, Floats]:
    """What counts as a whole move of each variable: a share, a mean's spread, or a weight."""
    shares = np.maximum(program.design.base_sums, abs(statistics))
    units = program.values(np.where(program.is_share, shares, program.scale), weights)
    for variable, span in program.places.items():
        if span is None and program.form is not None:
            units[variable] = np.maximum(program.form.own[variable].centre, abs(units[variable]))
    return units


@dataclass(frozen=True, kw_only=True)
class _RowCheck:
    """The part of the work that visits the rows. It holds none, so it can travel to them."""

    distance: Distance | None
    bounds: tuple[float, float]
    total: float
    mean: float
    multipliers: Floats
    row_scores: Floats | None
    resolution: float

    @np.errstate(all="ignore")
    def sums(self, weighted: Weighted) -> _Sums:
        """Sum over one block."""
        block, weights, kept = weighted
        sums, name = _Sums(), partial(_row_name, kept)
        if kept is not None:
            others = np.nan_to_num(abs(weights), nan=math.inf)
            others[kept], weights = 0, weights[kept]
            sums.misses.append(
                (f"row {others.argmax()}, whose base weight is 0", others.max() / self.mean)
            )
        if block is None:
            return sums
        # Weights that are the same throughout each cell are summed on the cells.
        ratios = None
        if block.cells and self.row_scores is None:
            ratios = block.cells.common(weights, block.base, 1e-12 * self.total * block.unit)
        if block.cells and ratios is not None:
            block, name = block.cells.block, partial(_cell_name, name, block.cells)
        else:
            ratios = weights if block.base is None else weights / block.base
        if (factor := self.total * block.unit) != 1:
            ratios = ratios / factor

        sums.statistics = block.sums(ratios)
        low, high = int(ratios.argmin()), int(ratios.argmax())
        if not math.isfinite(ratios[high] - ratios[low]):
            row = int(np.isfinite(ratios).argmin())
            sums.misses.append((f"{name(row)}, whose weight is missing or infinite", math.inf))
        for side, bound, row, sign in (
            ("lower", self.bounds[0], low, -1),
            ("upper", self.bounds[1], high, 1),
        ):
            if (over := sign * (ratios[row] - bound)) > 0:
                sums.misses.append((f"the {side} bound at {name(row)}", over / max(abs(bound), 1)))
                ratios = ratios.clip(*self.distance.domain) if self.distance else ratios
        if self.distance is None:
            sums.size = block.total(abs(ratios))
            return sums

        scores = block.scores(self.multipliers)
        if self.row_scores is not None:
            scores += self.row_scores
        for some in stretches(block.n):
            conjugates, implied = self.distance.conjugate(scores[some], *self.bounds)
            sums.conjugate += block.total(conjugates, some)
            sums.distance += block.total(self.distance.value(ratios[some]), some)
            implied -= ratios[some]
            if not implied @ implied <= 1e-18:
                strays = np.nan_to_num(
                    abs(implied) / np.maximum(abs(ratios[some]), 1), nan=math.inf
                )
                if self.resolution:
                    masses = block.unit * (1 if block.base is None else block.base[some])
                    strays[masses * strays**2 <= self.resolution] = 0
                row = int(strays.argmax())
                if strays[row] > sums.stray[0]:
                    sums.stray = float(strays[row]), name(some.start + row)
        return sums


def _row_name(kept: Any, row: int) -> str:
    return f"row {row if kept is None else kept[row]}"


def _cell_name(name: Any, cells: Any, cell: int) -> str:
    return str(name(cells.first_row(cell)))
