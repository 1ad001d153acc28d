"""A line search on a convex function, which may be smooth or have corners."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple


class Probe(NamedTuple):
    """The function at one distance along the line, with whatever was worked out on the way."""

    x: float
    value: float
    slope: float
    curvature: float = 0.0
    payload: Any = None

    @property
    def newton(self) -> float:
        """Where Newton's method goes from here, or NaN if there is no curvature."""
        return self.x - self.slope / self.curvature if self.curvature > 0 else math.nan


def search(
    probe: Callable[[float], Probe],
    origin: Probe,
    is_done: Callable[[Probe], bool],
    limit: float = math.inf,
    gap: float = -math.inf,
    width: float = 0.0,
    most: int = 60,
) -> Probe:
    """From an origin where the slope is negative, try 1, go on until the slope turns, and close in.

    Args:
        limit: The furthest to go.
        gap: Stop when the tangents show that no value is lower by more than this.
        width: Stop at a corner that is known to within this. It is given infinite curvature.
        most: How many probes to make before giving up.

    Returns:
        The first probe that is good enough, or else the lowest.
    """
    left, right, x = origin, None, min(1.0, limit)
    for count in range(most):
        latest = probe(x)
        if not math.isfinite(latest.value + latest.slope):  # Beyond the domain, turn back.
            x = limit = left.x + (x - left.x) / 8
            continue
        if is_done(latest):
            return latest
        if latest.slope >= 0:
            right = latest
        elif right is None:
            if x >= limit:
                return latest
            # Newton's steps are trusted while they flatten the slope. Otherwise steps grow.
            is_working = latest.slope > left.slope / 3 and latest.newton < 8 * x
            left, x = latest, min(latest.newton if is_working else 8 * x, limit)
            continue
        else:
            left = latest
        if not left.slope < right.slope:
            break
        crossing = _crossing(left, right)
        lowest = left.value + left.slope * (crossing - left.x)
        if min(left.value, right.value) - lowest <= gap:
            break
        if right.x - left.x <= max(width, 1e-14 * right.x):
            return (left if -left.slope < right.slope else right)._replace(curvature=math.inf)
        x = _inside(left, right, latest, crossing, count)
        x = min(max(x, left.x + 0.45 * width), right.x - 0.45 * width)
    return left if right is None or left.value < right.value else right


def _crossing(left: Probe, right: Probe) -> float:
    """Where the two tangents meet, which is the corner if there is just one between them."""
    rise = right.value - left.value - right.slope * (right.x - left.x)
    return left.x + rise / (left.slope - right.slope)


def _inside(left: Probe, right: Probe, latest: Probe, crossing: float, count: int) -> float:
    """Newton's point, or the tangents' crossing where a corner lies between the ends."""
    width, rise = right.x - left.x, right.slope - left.slope
    secant = left.x - left.slope * width / rise
    # Curvature that explains little of the change of slope is a sign of a corner.
    has_corner = max(left.curvature, right.curvature) * width < rise / 2
    tries = [latest.newton, crossing, secant]
    if has_corner:
        tries = [crossing, secant] if count % 3 < 2 else [latest.newton, secant]
    if right.slope > -100 * left.slope and count % 3 == 0 and crossing > left.x:
        # Far past the minimum, the secant falls short by as much as the tangents overshoot.
        tries = [left.x + math.sqrt((secant - left.x) * (crossing - left.x))]
    if count % 6 == 5:
        tries = []
    return next((x for x in tries if left.x <= x <= right.x and x != latest.x), left.x + width / 2)
