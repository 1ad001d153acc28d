"""The rows' part of the lower bound: the least, over the ratios and over τ, of

    Σ p [ φ(r) + Σ λ ψ(r, τ) − u r ].

A tangent to a row's function lies below it, wherever it is taken. At any τ, the tangents on either
side of the row's best ratio are blended until they are level in r, and what tilt is left is charged
for. So the search for that ratio is not believed. The rows then add up to a plane in τ, and a level
blend of such planes lies below the minimum.
"""

from __future__ import annotations

import functools
import math
import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import nnls

from ...core.arrays import Floats
from .atoms import PerRow
from .blocks import RowBlock
from .functions import pick
from .passes import Prices, RowPass
from .program import RowProgram

# A slope is level when it is under this share of the terms that it is made of.
_LEVEL = 1e-11
_MOST_PLANES = 24
# A row's two tangents are taken this far to either side, relative to its ratio.
_APART = 1e-10


def least_over_rows(
    rows: RowProgram, prices: Prices, reach: float, total_is_fixed: bool, size: float
) -> tuple[float, bool]:
    """That least value, and whether it is proved and not only estimated.

    Args:
        reach: Where ratios have no bound, they are followed this far and then by their tangents.
        size: That of the whole objective, against which rounding is measured.
    """
    plane = partial(_plane, rows, prices, reach, total_is_fixed, size)
    # A solver may leave τ just at a corner, where a row's slope could be taken from the wrong side.
    units = prices.units
    centre = prices.shared + 1e-9 * units * np.sqrt(np.arange(2, 2 + len(units)))

    def is_level(slopes: Floats, affordable: float) -> bool:
        """A τ above zero can fall by only its own size, so a slope that way is simply charged."""
        charged = np.logical_and(rows.is_positive, slopes > 0)
        return bool(np.where(charged, slopes <= affordable, abs(slopes) <= _LEVEL * size).all())

    value, tilt, proved = plane(centre)
    heights, gradients, length = [value], [tilt], 1e-7
    for _ in range(_MOST_PLANES):
        if is_level(tilt, 1e-8 * size) or not np.isfinite([value, *tilt]).all():
            break
        move = -length * tilt / abs(tilt).max()
        move = np.where(rows.is_positive, np.maximum(move, 1e-3 - 1), move)
        there, slopes, is_proved = plane(centre + move * units)
        if not np.isfinite([there, *slopes]).all():
            break
        heights.append(there - slopes @ move)  # Each plane is kept as its height at the centre.
        gradients.append(slopes)
        blend, before = _most_level(np.array(gradients)), tilt
        value, tilt = float(blend @ heights), blend @ np.array(gradients)
        proved &= is_proved
        if abs(tilt).sum() > abs(before).sum() / 2:
            length *= 16
    proved = proved and is_level(tilt, math.inf) and math.isfinite(value)
    return value - float(abs(tilt).sum()), proved


def _most_level(gradients: Floats) -> Floats:
    """The convex weights under which some gradients come nearest to cancelling."""
    sizes = np.maximum(abs(gradients).max(axis=1), 1e-300)
    system = np.vstack([(gradients / sizes[:, None]).T, np.full(len(sizes), 1e-3)])
    weights = nnls(system, np.eye(len(system))[-1] * 1e-3)[0] / sizes
    return np.asarray(weights / weights.sum())


def _plane(
    rows: RowProgram,
    prices: Prices,
    reach: float,
    total_is_fixed: bool,
    size: float,
    shared: Floats,
) -> tuple[float, Floats, bool]:
    """At one τ: the height of a plane, its slope along each τ, and whether it is proved."""
    lower, upper = prices.bounds
    near = -reach if lower == -math.inf else lower, reach if upper == math.inf else upper
    at = replace(prices, shared=shared, bounds=near)
    found = rows.blocks.reduce(partial(_tangents, at, prices.bounds))
    height, proved = found.height, True
    # With the total fixed, the rows together can move only so far from the opposite limit.
    rooms = found.highest - 1, 1 - found.lowest
    for charge, tilt, room in zip(found.charges, found.tilts, rooms, strict=True):
        if total_is_fixed and tilt:
            charge = min(charge, tilt * room)
        if math.isinf(charge):
            charge, proved = tilt * reach, proved and tilt <= _LEVEL * size
        height -= charge
    return float(height), found.slopes, proved


@dataclass(frozen=True)
class _Tangents:
    """The sum of some rows' blended tangents.

    Attributes:
        slopes: Along each τ.
        tilts: The steepest that any row still falls toward its lower limit, and toward its upper.
        charges: What the rows would gain by going all the way to each.
        lowest, highest: The widest limits.
    """

    height: float
    slopes: Floats
    tilts: Floats
    charges: Floats
    lowest: float
    highest: float

    def __add__(self, other: _Tangents) -> _Tangents:
        return _Tangents(
            self.height + other.height,
            self.slopes + other.slopes,
            np.maximum(self.tilts, other.tilts),
            self.charges + other.charges,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
        )


def _tangents(prices: Prices, bounds: tuple[float, float], block: RowBlock) -> _Tangents:
    one, limits = RowPass(prices, block), [np.clip(end, *block.bounds) for end in bounds]
    parts = (
        _blend(one, some, pick(limits[0], some), pick(limits[1], some)) for some in one.stretches
    )
    return functools.reduce(operator.add, parts)


@np.errstate(all="ignore")
def _blend(one: RowPass, some: slice, lower: PerRow, upper: PerRow) -> _Tangents:
    f, r, scores, tau = (
        one.objective.at(some),
        one.ratios[some],
        one.scores[some],
        one.prices.shared,
    )
    total = partial(one.block.rows.total, some=some)
    apart = _APART * (abs(r) + 1e-3)
    left, right = np.maximum(r - apart, (r + lower) / 2), np.minimum(r + apart, (r + upper) / 2)
    at_left, at_right = f.jet(left, tau), f.jet(right, tau)
    falling, rising = at_left.slope - scores, at_right.slope - scores
    share = np.fmin(np.fmax(falling / (falling - rising), 0), 1)
    share[falling >= 0], share[rising <= 0] = 0, 1

    def blended(on_left: PerRow, on_right: PerRow) -> Floats:
        return np.asarray((1 - share) * on_left + share * on_right)

    heights = (
        at_left.value + at_left.slope * (r - left),
        at_right.value + at_right.slope * (r - right),
    )
    slopes = [
        total(blended(*(f.jet(x, tau, 0.0, {k: float(unit)}, False).slope for x in (left, right))))
        for k, unit in enumerate(one.prices.units)
    ]
    tilts, charges = np.zeros((2, 2))
    for side, (tilt, room) in enumerate(
        [(np.minimum(falling, rising), r - lower), (-rising, upper - r)]
    ):
        tilt = np.maximum(tilt, 0) * (room > 1e-290)
        tilts[side] = tilt.max()
        charges[side] = total(np.where(tilt > 0, tilt * room, 0)) if tilts[side] else 0
    height = total(blended(*heights) - scores * r)
    return _Tangents(
        height, np.array(slopes), tilts, charges, float(np.min(lower)), float(np.max(upper))
    )
