"""Each row's problem in one variable: the ratio r, within bounds, that minimises f(r) − u r."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers
from .atoms import PerRow
from .functions import Jet, RowFunction, pick

# Slopes are taken this near a corner or a bound, relative to its size.
_NEAR = 1e-13
# After a Newton step this small, the error is rounding.
_SETTLED = 1e-8
_MOST_STEPS = 200
# A ratio beyond this is as good as unbounded.
_FAR = 1e15


def best_ratios(
    f: RowFunction, tau: Floats, scores: Floats, bounds: tuple[PerRow, PerRow], start: PerRow
) -> tuple[Floats, Floats]:
    """The ratios, and their response dr/du, which is 1 / f″, or 0 at a kink or a bound.

    The slopes on either side of each corner say in which piece a ratio lies. Within that, it takes
    one Newton step if f is quadratic there, and otherwise a few. A row that fails gets NaN.
    """
    lower, upper = bounds
    low, high = np.full(len(scores), lower), np.full(len(scores), upper)
    inside = _beside(lower, 1), _beside(upper, -1)
    points = [point for point in inside if np.isfinite(point).any()]
    points += [_beside(corner, side) for corner in f.corners(tau) for side in (-1, 1)]
    for point in points:
        least, most = np.maximum(inside[0], -1e150), np.minimum(inside[1], 1e150)
        point = np.fmax(point, least)
        point = np.fmin(point, most)
        _narrow(low, high, point, scores - f.jet(point, tau, with_value=False).slope)
    high = np.maximum(low, high, out=high)
    is_free = high - low > 4 * _NEAR * np.minimum(abs(low), abs(high)).clip(max=_FAR) + 4e-300
    least, most = np.maximum(low, inside[0]), np.minimum(high, inside[1])
    r = np.maximum(start, least)
    r = np.minimum(r, most)
    if f.is_piecewise_quadratic:
        _, slope, curvature = f.jet(r, tau, with_value=False)
        response = 1 / np.maximum(curvature, 1e-200)
        r += (scores - slope) * response
        return np.minimum(np.maximum(r, low, out=r), high, out=r), is_free * response
    in_logs = bool(np.min(lower) >= 0) and any(t.atom.is_steep_at_zero for t in f.applications)
    return _newton(_Rows(f, scores, lower, upper, low, high), tau, r, in_logs, 0)


def level_set(f: RowFunction, bounds: tuple[PerRow, PerRow], length: int) -> tuple[Floats, Floats]:
    """The interval of ratios on which a convex function is at most zero; reversed if empty."""
    zeros, none = np.zeros(length), np.zeros(0)
    lower, upper = np.maximum(bounds[0], -_FAR), np.minimum(bounds[1], _FAR)
    lowest = best_ratios(f, none, zeros, (lower, upper), 1.0)[0]
    start = best_ratios(_Integral(derivative=f * -1.0), none, zeros, (lower, lowest), 1.0)[0]
    stop = best_ratios(_Integral(derivative=f), none, zeros, (lowest, upper), 1.0)[0]
    is_empty = f.jet(lowest, none).value > 1e-12 * abs(f.constant)
    start = np.where(f.jet(lower, none).value <= 0, -np.inf, start)
    stop = np.where(f.jet(upper, none).value <= 0, np.inf, stop)
    return start, np.where(is_empty, -np.inf, stop)


@dataclass(frozen=True)
class _Integral(RowFunction):
    """The function whose slope is another. Its least is where the other, if rising, is zero."""

    is_piecewise_quadratic, is_uniform = False, False

    derivative: RowFunction = field(default_factory=RowFunction)

    def jet(self, r: PerRow, tau: Floats, *_: Any, **__: Any) -> Jet:
        return Jet(0.0, *self.derivative.jet(r, tau)[:2])

    def at(self, rows: slice | Integers) -> RowFunction:
        return _Integral(derivative=self.derivative.at(rows))


@dataclass(frozen=True)
class _Rows:
    """Some rows' problems, with the brackets `low` and `high` that hold their answers."""

    f: RowFunction
    scores: Floats
    lower: PerRow
    upper: PerRow
    low: Floats
    high: Floats

    def at(self, rows: Integers) -> _Rows:
        lower, upper = pick(self.lower, rows), pick(self.upper, rows)
        return _Rows(
            self.f.at(rows), self.scores[rows], lower, upper, self.low[rows], self.high[rows]
        )


def _newton(
    rows: _Rows, tau: Floats, r: Floats, in_logs: bool, first: int
) -> tuple[Floats, Floats]:
    """Newton's method inside the brackets, which bisects where a step would leave them."""
    low, high = rows.low, rows.high
    for count in range(first, _MOST_STEPS):
        _, slope, curvature = rows.f.jet(r, tau, with_value=False)
        shortfall, response = rows.scores - slope, 1 / np.maximum(curvature, 1e-200)
        step = shortfall * response
        # Near the edge of f's domain, even a small step may be far from the last.
        room = np.minimum(r - rows.lower, rows.upper - r)
        room = np.minimum(room, abs(r) + 1)
        is_level = abs(shortfall) <= 1e-4 * abs(rows.scores)
        is_settled = abs(step) <= np.where(is_level, _SETTLED, _NEAR) * room
        _narrow(low, high, r, shortfall)
        is_open = ~is_settled & (high - low > 4 * _NEAR * abs(r) + 4e-300)
        new = np.minimum(r * np.exp(step / r), 20 * r + 1) if in_logs else r + step
        np.fmax(new, low, out=new)
        np.fmin(new, high, out=new)
        if not (left := np.count_nonzero(is_open)):
            return new, response * is_settled
        for corner in rows.f.nearest_corners(r, tau):  # A step stops just past a corner.
            past = corner + np.copysign(_NEAR * corner, step)
            new = np.where(is_open & ((past - r) * (new - past) > 0), past, new)
        is_slow = count > 12 and count % 2 == 1
        if len(stray := np.flatnonzero(is_open & ((new == low) | (new == high) | is_slow))):
            new[stray] = _between(low[stray], high[stray])
        r = new
        if left <= len(r) / 4:
            response, open_rows = response * is_settled, np.flatnonzero(is_open)
            r[open_rows], response[open_rows] = _newton(
                rows.at(open_rows), tau, r[open_rows], in_logs, count + 1
            )
            return r, response
    return np.full(len(r), np.nan), np.zeros(len(r))


def _narrow(low: Floats, high: Floats, point: PerRow, shortfall: Floats) -> None:
    """Move to a point each bracket's lower end if f′ is short of u there, and else its upper."""
    side = np.copysign(np.inf, shortfall)
    np.maximum(low, np.minimum(point, side), out=low)
    np.minimum(high, np.maximum(point, side, out=side), out=high)


def _between(low: Floats, high: Floats) -> Floats:
    """The middle, in the sense that suits a bracket which may span many orders of magnitude."""
    middle = np.sinh((np.arcsinh(low.clip(-1e150)) + np.arcsinh(high.clip(max=1e150))) / 2)
    middle = np.where(high - low < 1 + np.minimum(abs(low), abs(high)), (low + high) / 2, middle)
    return np.where(
        (low > 0) & (low < high / 1e3) & (high < 1), np.sqrt(low) * np.sqrt(high), middle
    )


def _beside(point: PerRow, side: int) -> PerRow:
    return point * (1 + side * _NEAR * np.sign(point)) + side * 1e-300
