"""Proofs that no weights meet the constraints.

A direction y is a proof when every allowed m has a larger yᵀm than any weights can reach.
"""

from __future__ import annotations

import math

import numpy as np

from ..core.arrays import Floats
from ..core.blocks import Blocks, greater
from .program import Program
from .rows import Rows

# A proof must hold by this much, relative to its own size, to be safe from rounding.
_MARGIN = 1e-10
_FLAT = 1e-11


def total_is_fixed(program: Program) -> bool:
    """Whether the weights' sum is given: outright, or by exact shares that add up to it."""
    exact = program.hard & program.is_share & (program.band == 0)
    return bool(exact[0] or any(exact[span].all() for span in program.rows.spans))


def reach(program: Program, direction: Floats) -> float:
    """The largest yᵀm that the bounds and the total allow.

    For any θ that is at most θ + Σ p max(lower (u − θ), upper (u − θ)), with u = Fᵀy. The best θ
    leaves above it just the mass that the total can lift to the upper bound.
    """
    lower, upper = program.lower, program.upper
    scored = program.rows.blocks.map(lambda rows: (rows, rows.scores(direction)))
    highest, depth = scored.reduce(_extremes, greater)
    if not total_is_fixed(program):
        threshold = 0.0
    elif math.isinf(upper) or lower == upper:
        threshold = highest
    elif math.isinf(lower):
        threshold = -depth
    else:
        threshold = _quantile(scored, min(max((upper - 1) / (upper - lower), 0), 1))

    def sides(block: tuple[Rows, Floats]) -> Floats:
        rows, over = block[0], block[1] - threshold
        return np.array([rows.total(np.maximum(over, 0)), rows.total(np.minimum(over, 0))])

    reached, furthest = float(threshold), (highest - threshold, depth + threshold)
    for bound, mass, far in zip((upper, lower), scored.reduce(sides), furthest, strict=True):
        if math.isfinite(bound):
            reached += bound * mass
        elif far > _FLAT * abs(direction).max():
            return math.inf
    return reached


def _extremes(block: tuple[Rows, Floats]) -> Floats:
    return np.array([block[1].max(), -block[1].min()])


def _quantile(scored: Blocks[tuple[Rows, Floats]], share: float) -> float:
    """The score with a share of the mass below it: exact in memory, and near enough otherwise."""

    def sketch(block: tuple[Rows, Floats]) -> list[Floats]:
        rows, scores = block
        points = np.quantile(
            scores, np.linspace(0, 1, 500), weights=rows.base, method="inverted_cdf"
        )
        return [np.array([points, np.full(len(points), rows.base_sums[0])])]

    if scored.only is None:
        scores, masses = np.hstack(scored.reduce(sketch))
    else:
        scores, masses = scored.only[1], scored.only[0].base
    return float(np.quantile(scores, share, weights=masses, method="inverted_cdf"))


def proves(program: Program, direction: Floats) -> bool:
    """Whether a direction is a proof."""
    required = float(direction @ program.target - program.band @ abs(direction))
    return required - reach(program, direction) > _MARGIN * float(abs(direction).sum())


def proof_from(program: Program, guess: Floats) -> Floats | None:
    """Make a proof of diverging multipliers, or of a step, if they hold one."""
    direction = direction_of(program, guess * (program.hard & program.movable))
    return direction if direction is not None and proves(program, direction) else None


def direction_of(program: Program, direction: Floats) -> Floats | None:
    """Scale a direction to unit size, and set it against the rows that must have no weight."""
    if not direction.any() or not np.isfinite(direction).all():
        return None
    direction = direction / float(abs(direction).max())
    if program.shut.any():
        furthest = program.rows.blocks.reduce(lambda rows: abs(rows.scores(direction)).max(), max)
        direction[program.shut] = -4 * furthest
    return direction


def plain_proof(program: Program) -> Floats | None:
    """A proof that rests on one statistic: a share that its rows cannot make up, or shed."""
    shares, mass = program.hard & program.is_share, program.rows.base_sums
    fixed = program.hard & (program.rows.base_squares == 0)
    with np.errstate(invalid="ignore"):
        least, most = (np.where(fixed, 0, mass * bound) for bound in (program.lower, program.upper))
        short, over = program.target - program.band - most, least - program.target - program.band
    misses = np.where(shares | fixed, np.maximum(short, over) / program.scale, 0)
    worst = 0 if misses[0] > _MARGIN else int(misses.argmax())
    if misses[worst] <= _MARGIN:
        return None
    direction = np.zeros(len(misses))
    direction[worst] = 1 if short[worst] > 0 else -1
    return direction
