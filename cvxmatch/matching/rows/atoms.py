"""Elementwise functions with their first two derivatives. The chain rule does the rest.

To put another of CVXPY's atoms on the fast path, add it to `ATOMS`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.special import expit

# One float for all the rows, or an array with one for each.
type PerRow = Any

# At the edge of a domain, slopes are taken this far inside, where they are finite.
_INSIDE = 1e-300


@dataclass(frozen=True)
class Atom:
    """A function of one argument, or of two.

    Attributes:
        derivatives: From x to f, f′ and f″; or from x and y to f, f_x, f_y, f_xx, f_xy and f_yy.
        corners: The values of x at which f′ or f″ jumps.
        degree: 1 or 2 if f is linear or quadratic between its corners, and otherwise None.
        is_steep_at_zero: Whether Newton's method does better on the logarithm of x.
    """

    derivatives: Callable[..., tuple[Any, ...]]
    corners: tuple[float, ...] = ()
    degree: int | None = None
    is_steep_at_zero: bool = False


def _positive_part(x: PerRow) -> tuple[Any, ...]:
    return np.maximum(x, 0.0), np.greater(x, 0).astype(float), 0.0


def _absolute(x: PerRow) -> tuple[Any, ...]:
    return abs(x), np.copysign(1.0, x), 0.0


def _square(x: PerRow) -> tuple[Any, ...]:
    return x * x, 2 * x, 2.0


def _power(p: float, x: PerRow) -> tuple[Any, ...]:
    """As in CVXPY, a power is of a positive number unless its exponent is 2, 4, 8, …."""
    if p > 1 and np.log2(p).is_integer():
        return x**p, p * x ** (p - 1), p * (p - 1) * x ** (p - 2)
    inside = np.maximum(x, _INSIDE)
    slope = p * inside ** (p - 1)
    value = inside * slope / p
    return value if p > 0 else np.where(x > 0, value, np.inf), slope, (p - 1) * slope / inside


def _huber(corner: float, x: PerRow) -> tuple[Any, ...]:
    inner = np.clip(x, -corner, corner)
    return inner * (2 * x - inner), 2 * inner, 2.0 * (inner == x)


def _entropy(x: PerRow) -> tuple[Any, ...]:
    x = np.maximum(x, _INSIDE)
    minus_log = -np.log(x)
    return x * minus_log, minus_log - 1, -1 / x


def _log(shift: float, x: PerRow) -> tuple[Any, ...]:
    slope = 1 / np.maximum(x + shift, _INSIDE)
    return np.log(np.maximum(x + shift, 0)), slope, -slope * slope


def _exp(x: PerRow) -> tuple[Any, ...]:
    return (np.exp(x),) * 3


def _x_exp(x: PerRow) -> tuple[Any, ...]:
    exponential = np.exp(x)
    return x * exponential, (x + 1) * exponential, (x + 2) * exponential


def _logistic(x: PerRow) -> tuple[Any, ...]:
    chance = expit(x)
    return np.logaddexp(0, x), chance, chance * (1 - chance)


def _relative_entropy(linear: float, x: PerRow, y: PerRow) -> tuple[Any, ...]:
    """x log(x / y) + linear · (y − x)."""
    is_infinite = (y <= 0) & (x > 0)
    x, y = np.maximum(x, _INSIDE), np.maximum(y, _INSIDE)
    log, ratio = np.log(x) - np.log(y), x / y
    value = x * log + linear * (y - x)
    value = np.where(is_infinite, np.inf, value) if np.any(is_infinite) else value
    return value, log + 1 - linear, linear - ratio, 1 / x, -1 / y, ratio / y


def _perspective(p: float, x: PerRow, y: PerRow) -> tuple[Any, ...]:
    """y |x / y|ᵖ."""
    ratio = x / y
    curvature = p * (p - 1) * (1.0 if p == 2 else np.maximum(abs(ratio), _INSIDE) ** (p - 2))
    slope = curvature * ratio / (p - 1)
    power, across = slope * ratio / p, -curvature * ratio / y
    return y * power, slope, (1 - p) * power, curvature / y, across, -across * ratio


def power(p: float) -> Atom:
    """xᵖ."""
    return Atom(_square, degree=2) if p == 2 else Atom(partial(_power, p), is_steep_at_zero=p < 2)


def perspective(p: float) -> Atom:
    """y |x / y|ᵖ, by which a norm becomes a sum over rows."""
    return Atom(partial(_perspective, p), degree=2 if p == 2 else None)


def huber(corner: float) -> Atom:
    """x² up to a corner, and linear beyond."""
    return Atom(partial(_huber, corner), corners=(-corner, corner), degree=2)


POSITIVE_PART = Atom(_positive_part, corners=(0.0,), degree=1)
ABSOLUTE = Atom(_absolute, corners=(0.0,), degree=1)

# For each of CVXPY's classes, a function from an instance to its atom. `maximum` and `minimum` are
# written with the positive part, and CVXPY writes the likes of `sqrt` and `inv_pos` with `power`.
ATOMS: dict[type, Callable[[Any], Atom]] = {
    cp.abs: lambda _: ABSOLUTE,
    cp.Power: lambda node: power(float(node.p.value)),
    cp.HuberAtom: lambda node: huber(float(node.M.value)),
    cp.entr: lambda _: Atom(_entropy, is_steep_at_zero=True),
    cp.log1p: lambda _: Atom(partial(_log, 1.0)),
    cp.log: lambda _: Atom(partial(_log, 0.0), is_steep_at_zero=True),
    cp.exp: lambda _: Atom(_exp),
    cp.xexp: lambda _: Atom(_x_exp),
    cp.logistic: lambda _: Atom(_logistic),
    cp.rel_entr: lambda _: Atom(partial(_relative_entropy, 0.0), is_steep_at_zero=True),
    cp.kl_div: lambda _: Atom(partial(_relative_entropy, 1.0), is_steep_at_zero=True),
}
