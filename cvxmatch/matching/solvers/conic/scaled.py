"""The textbook form, scaled so that its numbers are near 1, and handed to a conic solver."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from ....core.arrays import Floats
from ....core.control import Control
from ....core.convex.posed import Posed
from ....core.convex.solvers import attempts
from ....core.methods import SolverResult
from ...formulation import formulate
from ...lagrangian import Lagrangian
from ...program import MINUS_INFINITY, Program
from ...term_arrays import binding_bounds, term_arrays


def solve_scaled(
    program: Program,
    control: Control,
    power: float,
    unit: float,
    relaxation: Any = None,
    parabola: tuple[Floats, ...] = (),
) -> Iterator[SolverResult]:
    """A result for each attempt, in new variables x = r / range ** power.

    Args:
        unit: What the objective is divided by.
        relaxation: If given, the objective is dropped, and this is minimised: how far the
            constraints must be loosened. If that is at all, the multipliers prove infeasibility.
        parabola: If given, the point, slope and curvature of what stands in for φ in each row.
    """
    rows = program.design.rows
    # A target of zero holds its rows at the edge of φ's domain, where conic solvers stall.
    is_open = rows.scores(1.0 * program.zeroed) == 0
    if not is_open.any():
        return
    F, masses = rows.matrix()[:, is_open], rows.masses[is_open]
    x, ranges = cp.Variable(len(masses)), program.ranges[is_open] ** power
    if parabola:
        ranges = ranges * np.sqrt(np.maximum(1 / parabola[2][is_open], 1))
    ratios = cp.multiply(ranges, x)
    units = np.where(
        program.is_share, np.maximum(program.scale, program.band), np.sqrt(program.scale)
    )
    terms, soft = term_arrays(program, F, units, relaxation), 0
    for place, (span, term) in enumerate(terms):
        if term.precision is not None:
            # A stiff term's price is lost in its tiny miss, so it is made a constraint's dual.
            z = cp.Variable(len(term.target))
            moved = term.target + z / np.sqrt(term.precision)
            terms[place] = span, term._replace(target=moved, precision=None)
            soft += cp.sum_squares(z) / 2
    phi: Any = None
    bounds = (program.lower, program.upper)
    if parabola:
        phi = partial(_parabola, *(part[is_open] for part in parabola))
    elif program.distance and relaxation is None:
        phi, bounds = program.distance.cvxpy, binding_bounds(program)
    textbook = formulate(ratios, masses, [term for _, term in terms], phi, (-math.inf, math.inf))
    objective, constraints, posed = textbook.objective.expr + soft, textbook.constraints, None
    for bound, sign in zip(bounds, (1, -1), strict=True):
        if math.isfinite(bound):
            sizes = np.maximum(ranges, abs(bound))
            constraints.append(cp.multiply(sign / sizes, ratios - bound) >= 0)
    if program.form is not None:
        spread = program.base_weights() @ program.design.placement()[:, is_open]
        values = program.values((F * masses).tocsr(), spread)
        posed = Posed(program.form, {v: A @ ratios for v, A in values.items()}, relaxation, power)
        objective, constraints = objective + posed.penalty, constraints + posed.constraints
    # The objective is a mean over rows. As a sum, each row's part of it stays near 1.
    unit /= len(masses)
    problem = cp.Problem(
        cp.Minimize((objective if relaxation is None else relaxation) / unit), constraints
    )

    for attempt in attempts(problem, control):
        if not attempt.solved:
            yield SolverResult(solver=attempt.solver, failure=attempt.status)
            continue
        found = np.zeros(rows.n)
        found[is_open] = ratios.value.clip(program.lower, program.upper)
        prices = np.zeros(rows.size)
        for (span, term), constraint in zip(terms, constraints, strict=False):
            dual = constraint.dual_value
            prices[span] = (
                unit / units[span] * (-dual if term.within is None else dual[1] - dual[0])
            )
        point = posed.point(unit) if posed else None
        result = SolverResult(
            primal=found, cone_point=point, infeasible=relaxation is not None, solver=attempt.solver
        )
        multipliers = prices - Lagrangian.of(program, result).slopes
        yield replace(result, multipliers=np.where(program.zeroed, MINUS_INFINITY, multipliers))


def _parabola(
    at: Floats, slopes: Floats, curvatures: Floats, ratios: cp.Expression
) -> cp.Expression:
    moves = ratios - at
    return cp.multiply(slopes, moves) + cp.square(cp.multiply(np.sqrt(curvatures / 2), moves))
