"""Proofs that no weights meet the constraints. They never depend on the objective.

A direction y is a proof when every allowed m has a larger yᵀm than any weights can reach.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.methods import SolverResult
from ..lagrangian import Lagrangian
from ..program import MINUS_INFINITY, Program

# A proof must hold by this much, relative to its own size, to be safe from rounding.
_MARGIN = 1e-10


def proves(program: Program, result: SolverResult) -> bool:
    """Whether the multipliers that a solver offers as a direction are a proof."""
    if program.rows is not None and program.rows.has_empty_range((program.lower, program.upper)):
        return True
    if result.multipliers is None or not np.isfinite(result.multipliers).all():
        return False
    with np.errstate(all="ignore"):
        lagrangian = Lagrangian.of(program, result)
        if lagrangian.plane is not None and not lagrangian.plane.proved:
            return False
        if program.rows is None or result.cone_point is None:
            reached, tilt = lagrangian.reach()
        else:
            least, proved = lagrangian.least_over_rows(
                result, 2 * getattr(result, "largest", 1) + 1
            )
            reached, tilt = -least, not proved
    # A target far from zero was rounded by more than its spread would suggest.
    sizes = np.where(program.is_share, program.scale, 1 + abs(program.target)) * ~program.zeroed
    for term, part in program.split(sizes):
        part += 1e-5 * np.abs(term.centre / term.scale)
    size = sizes @ (abs(lagrangian.prices) + abs(lagrangian.multipliers))
    size += 100 * sum(lagrangian.plane.reliance) if lagrangian.plane else 0
    size += float(abs(lagrangian.penalties) @ program.rows.units) if program.rows else 0
    return not tilt and bool(lagrangian.constant - reached > _MARGIN * size)


def guesses(program: Program, *directions: Floats) -> Iterator[SolverResult]:
    """What may be proofs: one statistic that is out of reach by itself, and some directions."""
    design = program.design
    if program.rows is not None and program.rows.has_empty_range((program.lower, program.upper)):
        yield SolverResult(multipliers=np.zeros(design.size), infeasible=True)
    is_constant = design.base_squares == 0
    with np.errstate(invalid="ignore"):
        least, most = (
            np.where(is_constant, 0, design.base_sums * b) for b in (program.lower, program.upper)
        )
        short, over = program.target - program.band - most, least - program.target - program.band
    limited = program.hard & (program.is_share | is_constant)
    misses = np.where(limited, np.maximum(short, over) / program.scale, 0)
    worst = 0 if misses[0] > _MARGIN else int(misses.argmax())
    if misses[worst] > _MARGIN:
        alone = np.eye(1, design.size, worst)[0] * (1 if short[worst] > 0 else -1)
        yield SolverResult(multipliers=alone, infeasible=True)
    for direction in directions:
        held = np.where(program.zeroed, MINUS_INFINITY, direction * program.active)
        yield SolverResult(multipliers=held, infeasible=True)
