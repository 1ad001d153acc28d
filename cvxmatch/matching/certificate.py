"""Judging weights, whoever made them: from the program, the weights, and some multipliers.

None of them is believed. The statistics and the objective are summed from the very array that the
user has, and the bound is worked out from the multipliers by weak duality.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.blocks import Blocks
from ..core.certificate import THE_BOUND, Certificate
from ..core.methods import SolverResult
from .design.design import Weighted
from .lagrangian import Lagrangian
from .program import Program
from .row_sums import RowCheck, RowSums

if TYPE_CHECKING:
    from ..core.convex.form import ConePoint
    from .rows.measures import Measures

# A conic solver's multipliers say nothing of a row whose error costs under this share of tol: for
# declarations on statistics, and for those on single rows, where each row has multipliers too.
_RESOLUTION, _ROW_RESOLUTION = 1e-4, 1e-2
# A gap is measured against the distance, or this if that is less. A bound gives up a share of the
# size of its terms, for rounding.
LEAST_SCALE, ROUNDING = 0.01, 1e-15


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


class _Declared(NamedTuple):
    """What the declarations come to.

    Attributes:
        misses: Each constraint's name, with its relative miss.
        explained: What those misses are worth, at their prices.
        size: The penalty, less any constant in it.
        scales: How much each term of the penalty changes with a small move.
    """

    values: Mapping[Any, Any] = {}
    misses: Sequence[tuple[str, float]] = ()
    explained: float = 0.0
    penalty: float = 0.0
    size: float = 0.0
    scales: Sequence[float] = ()


@np.errstate(all="ignore")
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
    lagrangian = Lagrangian.of(program, result)
    resolution = _ROW_RESOLUTION if program.on_single_rows else _RESOLUTION
    rows = RowCheck(
        distance=program.distance,
        bounds=(program.lower, program.upper),
        normalisation=program.normalisation,
        multipliers=None if program.rows else lagrangian.multipliers,
        row_scores=lagrangian.row_scores,
        resolution=resolution * tol if program.form else 0.0,
    )
    sums = weighted.reduce(rows.sums)
    weights = weighted.only.weights if weighted.only else None
    measures = None
    if program.rows is not None and np.isfinite(sums.statistics).all():
        from .rows.measures import Measures

        prices = lagrangian.row_prices(result)
        measures = Measures.of(program.rows, weighted, prices.shared)
        sums.misses += measures.misses
        sums.stray = measures.stray(prices, rows.resolution) if program.distance else sums.stray
    point = witness or result.cone_point
    declared = _declared(lagrangian, sums.statistics, weights, measures, point)

    missed = program.miss(sums.statistics)
    relative = np.where(np.isnan(missed), math.inf, missed / program.scale)
    of_targets = program.label(int(relative.argmax())), float(relative.max())
    worst, violation = max([*sums.misses, of_targets, *declared.misses], key=lambda miss: miss[1])

    soft = program.penalty(sums.statistics)
    objective = sums.distance + soft + declared.penalty
    bound, proved = _lower_bound(lagrangian, result, sums, measures)
    unit, scale = _objective_scale(program, sums.distance, soft, declared)
    explained = float(abs(lagrangian.prices * program.active) @ missed) + declared.explained
    allowed = float(allowed_gap(tol, unit, scale, soft, explained, objective))

    # The gap alone would pass a few wrong rows among a million.
    feasible, gap, (stray, stray_row) = violation <= tol, objective - bound, sums.stray
    optimal = bool(abs(gap) <= allowed < math.inf and stray <= math.sqrt(tol))
    if feasible and (gap < -allowed or bound == -math.inf):
        worst, proved = THE_BOUND, False
    elif feasible and not optimal:
        worst = stray_row if stray > math.sqrt(tol) else "the objective"
    basis = "weak duality" if proved else "the optimality conditions"
    if result.solver:
        basis += f", from the multipliers of a conic solve by {result.solver}"
    certificate = Certificate(
        feasible=bool(feasible),
        optimal=optimal,
        violation=float(violation),
        objective=objective,
        lower_bound=bound if proved else -math.inf,
        worst=worst,
        tol=tol,
        basis=basis,
        proved=proved,
    )
    return Judgement(certificate, sums.statistics, declared.values, lagrangian, stray)


def allowed_gap(
    tol: float, unit: float, scale: Any, soft: Any, explained: Any, objective: Any
) -> Any:
    """The gap that passes, for numbers or for arrays of them.

    Args:
        unit, scale: See `_objective_scale`.
        explained: What the misses of requirements are worth at their prices. A candidate may gain
            or lose by those, but never much.
    """
    explained = np.minimum(explained, tol * (unit + 4 * (scale + soft)))
    return tol * scale + explained + 1e-14 * abs(objective)


def _lower_bound(
    lagrangian: Lagrangian, result: SolverResult, sums: RowSums, measures: Measures | None
) -> tuple[float, bool]:
    """The bound by weak duality, less its rounding; and whether it is more than an estimate."""
    program, bound = lagrangian.program, lagrangian.constant - sums.conjugate
    proved = lagrangian.plane is None or lagrangian.plane.proved
    if program.rows is not None:
        least, is_exact = lagrangian.least_over_rows(result, measures.reach if measures else 1)
        bound, proved = bound + least, proved and is_exact
    elif program.distance is None:
        # Where ratios have no limit, they are taken to stay about as large as the candidate's.
        reached, tilt = lagrangian.reach()
        bound, proved = bound - reached - tilt * max(sums.size, 1), proved and not tilt
    bound -= ROUNDING * float(abs(lagrangian.multipliers * ~program.zeroed) @ abs(sums.statistics))
    return bound if math.isfinite(bound) else -math.inf, proved


def _objective_scale(
    program: Program, distance: float, soft: float, declared: _Declared
) -> tuple[float, float]:
    """The objective's unit, and the scale that the gap is measured against.

    A steep penalty must not hide errors in the distance, or in a gentler penalty. So penalties
    count by their steepness only as far as their size, and the gentlest part sets the floor.
    """
    steepness = sum(declared.scales)
    penalty = min(steepness, declared.size)
    if program.distance:
        return 1.0, max(distance, LEAST_SCALE, penalty, min(steepness / 1e4, 1))
    parts = [*declared.scales, program.penalty(program.target + program.scale / 100)]
    gentlest = min(filter(None, parts), default=program.form.penalty_unit if program.form else 0)
    scale = max(penalty + soft, gentlest) or 1.0
    return scale, scale


def _declared(
    lagrangian: Lagrangian,
    statistics: Floats,
    weights: Floats | None,
    measures: Measures | None,
    point: ConePoint | None,
) -> _Declared:
    program, form, plane = lagrangian.program, lagrangian.program.form, lagrangian.plane
    if form is None or plane is None or not np.isfinite(statistics).all():
        return _Declared()

    from ..core.convex.violations import violations

    # A whole move is a share's own size, a mean's spread, or a row's weight.
    shares = np.maximum(program.design.base_sums, abs(statistics))
    moves = np.where(program.is_share, shares, program.scale)
    if measures is not None:
        statistics, moves = np.append(statistics, measures.values), np.append(moves, measures.units)
    units = program.values(moves, weights)
    for variable in (v for v, span in program.places.items() if span is None):
        units[variable] = np.maximum(form.own[variable].centre, abs(units[variable]))
    values = program.values(statistics, weights) | form.users_values(point)
    found = violations(form, values, units)
    costs = [
        float(np.vdot(abs(price), miss))
        for price, miss in zip(plane.prices, found.misses, strict=True)
    ]
    penalty = found.penalty
    for one, cost in zip(form.declarations.requirements, costs, strict=True):
        # A user's variable can lower the penalty by missing its constraint. That is added back.
        if 0 < cost < math.inf and any(v not in form.own for v in one.expression.variables()):
            penalty += cost
    return _Declared(
        values, found.worst, sum(costs), penalty, found.penalty_size, found.penalty_scales
    )
