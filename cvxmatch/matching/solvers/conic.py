"""The CVXPY route: the textbook form, scaled, and handed to a conic solver.

It uses nothing of the fast path, so its answer is a second opinion.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.posed import Posed
from ...core.convex.solvers import MOST_ATTEMPTS, attempts
from ...core.methods import SolverResult
from ..distances import Quadratic
from ..formulation import TermArrays, formulate
from ..infeasibility.proofs import guesses
from ..lagrangian import Lagrangian
from ..program import MINUS_INFINITY, Program


def conic(program: Program, control: Control) -> Iterator[SolverResult]:
    """Try each solver and setting. Where one finds no answer, look at the constraints alone."""
    yield from guesses(program)
    # No one scaling suits base weights, or penalties, of very different sizes.
    unit = program.form.penalty_unit if program.form else 0
    powers = (0, 0.5, 1) if program.ranges.max() > 100 else (0,)
    unit = max(unit, bool(program.distance)) or 1.0
    units = (unit, math.sqrt(unit), 1.0) if unit > 100 else (unit,)
    runs = [_solve(program, control, power, unit) for unit in units for power in powers]
    # Each scaling gets its first try before any gets its second.
    tries: Iterator[SolverResult]
    tries = filter(None, (next(run, None) for _ in range(MOST_ATTEMPTS) for run in runs))
    if (first := next(tries, None)) is None:
        return
    yield from _with_implied_weights(program, first)
    relaxed = (_solve(program, control.inner(), k, 1, cp.Variable(nonneg=True)) for k in powers)
    proofs = filter(None, (next(run, None) for run in relaxed))
    if first.primal is None:
        yield from proofs
    if program.distance and not isinstance(program.distance, Quadratic):
        models = _by_quadratic_models(
            program, control, max(powers) / 2, math.sqrt(unit), first.primal
        )
        tries = itertools.chain(itertools.islice(tries, len(runs) - 1), models, tries)
    for result in tries:
        yield from _with_implied_weights(program, result)
        yield from itertools.islice(proofs, 1 if result.primal is None else 0)
    yield from proofs


def _with_implied_weights(program: Program, result: SolverResult) -> Iterator[SolverResult]:
    """Rows of tiny mass are lost on a solver, but its multipliers may imply their weights."""
    yield result
    if result.primal is not None and not program.on_single_rows:
        yield replace(result, primal=None)


def _by_quadratic_models(
    program: Program, control: Control, power: float, unit: float, found: Floats | None
) -> Iterator[SolverResult]:
    """Solvers that fail on exponential cones succeed on φ's parabola at the last answer."""
    assert program.distance is not None
    distance, (low, high) = program.distance, program.distance.domain
    ratios = np.ones(program.design.rows.n)
    for _ in control.steps(25):
        if found is not None:  # The parabola touches φ near the last answer, inside φ's domain.
            ratios = found.clip(
                *(ratios + 0.98 * (end - ratios) for end in (low + 1e-9, high - 1e-9))
            )
        step = 1e-5 * np.minimum(np.minimum(ratios - low, high - ratios), 1 + abs(ratios))
        slopes = (distance.value(ratios + step) - distance.value(ratios - step)) / (2 * step)
        parabola = ratios, slopes, 1 / distance.slope(ratios)
        result = next(_solve(program, control, power, unit, parabola=parabola), None)
        if result is None or result.primal is None:
            return
        found = result.primal
        yield result


def term_arrays(
    program: Program, F: Any, units: Floats, slack: Any = None
) -> list[tuple[slice, TermArrays]]:
    """The matched terms and then the total, with their places, and with each statistic in a unit.

    Args:
        slack: What to widen every hard term's band by, if anything. Soft terms are then left out.
    """
    design, terms = program.design, []
    names = [*(term.name for term in design.terms), "the total"]
    for name, span in zip(names, [*design.spans, slice(0, 1)], strict=True):
        unit, precision = units[span], program.precision[span.start]
        term = TermArrays(name, sp.diags_array(1 / unit) @ F[span], program.target[span] / unit)
        if precision == math.inf:
            within = program.band[span] / unit if program.band[span.start] else None
            if slack is not None and span.start:
                within = program.band[span] / unit + slack
            terms.append((span, term._replace(within=within)))
        elif precision and slack is None:
            terms.append((span, term._replace(precision=precision * unit**2)))
    return terms


def binding_bounds(program: Program) -> tuple[float, float]:
    """The bounds, less any that the distance's domain implies."""
    low, high = program.distance.domain if program.distance else (-math.inf, math.inf)
    lower = program.lower if program.lower > low else -math.inf
    return lower, program.upper if program.upper < high else math.inf


def _solve(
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
        spread = program.design.placement()[:, is_open] * (program.normalisation.total * masses)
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
