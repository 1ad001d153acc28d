"""Which scalings and solvers to try, and in which order."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cvxpy as cp
import numpy as np

from ....core.arrays import Floats
from ....core.control import Control
from ....core.convex.solvers import MOST_ATTEMPTS
from ....core.methods import SolverResult
from ...distances import Quadratic
from ...infeasibility.proofs import guesses
from ...program import Program
from .light_levels import refine_light_levels
from .scaled import solve_scaled


def conic(program: Program, control: Control) -> Iterator[SolverResult]:
    """Try each scaling, solver and setting. Where one finds no answer, look for a proof."""
    yield from guesses(program)
    # No one scaling suits base weights, or penalties, of very different sizes.
    powers = (0, 0.5, 1) if program.ranges.max() > 100 else (0,)
    unit = max(program.form.penalty_unit if program.form else 0, bool(program.distance)) or 1.0
    units = (unit, math.sqrt(unit), 1.0) if unit > 100 else (unit,)
    runs = [solve_scaled(program, control, power, unit) for unit in units for power in powers]
    tries = _in_turn(runs, MOST_ATTEMPTS)
    proofs = _in_turn(
        [solve_scaled(program, control.inner(), k, 1, cp.Variable(nonneg=True)) for k in powers], 1
    )
    if (first := next(tries, None)) is None:
        return
    yield from _with_implied_weights(program, first, control)
    if first.primal is None:
        yield from proofs
    if program.distance and not isinstance(program.distance, Quadratic):
        models = _by_quadratic_models(
            program, control, max(powers) / 2, math.sqrt(unit), first.primal
        )
        tries = itertools.chain(itertools.islice(tries, len(runs) - 1), models, tries)
    for result in tries:
        yield from _with_implied_weights(program, result, control)
        if result.primal is None:
            yield from itertools.islice(proofs, 1)
    yield from proofs


def _in_turn(runs: Iterable[Iterator[SolverResult]], rounds: int) -> Iterator[SolverResult]:
    """Each run's first result, then each one's second, and so on."""
    for _ in range(rounds):
        for run in runs:
            yield from itertools.islice(run, 1)


def _with_implied_weights(
    program: Program, result: SolverResult, control: Control
) -> Iterator[SolverResult]:
    """Rows of tiny mass are lost on a solver, but its multipliers may imply their weights."""
    yield result
    if result.primal is None or result.multipliers is None or program.on_single_rows:
        return
    yield replace(result, primal=None)
    if (refined := refine_light_levels(program, result.multipliers, control)) is not None:
        yield replace(result, primal=None, multipliers=refined)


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
        room = np.minimum(ratios - low, high - ratios)
        step = 1e-5 * np.minimum(room, 1 + abs(ratios))
        slopes = (distance.value(ratios + step) - distance.value(ratios - step)) / (2 * step)
        parabola = ratios, slopes, 1 / distance.slope(ratios)
        result = next(solve_scaled(program, control, power, unit, parabola=parabola), None)
        if result is None or result.primal is None:
            return
        found = result.primal
        yield result
