"""Convex functions, each written twice: in NumPy to judge with, and in CVXPY to solve with."""

from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import special


@dataclass(frozen=True)
class Atom:
    """A convex function f of a vector, which is called the gap.

    Attributes:
        cvxpy: From a gap in some unit, and that unit, to unit ** degree · f(gap / unit).
        gauge: An increasing function under which f changes about as fast as the gap, so that a
            miss is a distance from the feasible set.
        positive: Whether f is defined only for gaps that are not negative.
        falls: Whether f can fall for ever, which makes it a penalty only for bounded weights.
    """

    name: str
    numpy: Callable
    cvxpy: Callable
    degree: float = 1
    gauge: Callable = float
    positive: bool = False
    falls: bool = False

    def __call__(self, gap):
        with np.errstate(divide="ignore"):
            return float(self.numpy(np.maximum(gap, 0.0) if self.positive else gap))


def _huber(gap, corner):
    return 2 * special.huber(corner, gap)


HIGHEST = Atom("max", np.max, lambda g, _: cp.max(g), falls=True)
LOWEST = Atom("-min", lambda g: -g.min(), lambda g, _: -cp.min(g), falls=True)
ABS = Atom("abs", lambda g: abs(g).sum(), lambda g, _: cp.sum(cp.abs(g)))
POS = Atom("pos", lambda g: g.clip(0).sum(), lambda g, _: cp.sum(cp.pos(g)))
NORM1 = Atom("norm1", lambda g: abs(g).sum(), lambda g, _: cp.norm1(g))
NORM2 = Atom("norm2", np.linalg.norm, lambda g, _: cp.norm2(g))
NORM_INF = Atom("norm_inf", lambda g: abs(g).max(), lambda g, _: cp.norm_inf(g))
SQUARE = Atom("square", lambda g: g @ g, lambda g, _: cp.sum(cp.square(g)), 2, np.sqrt)
SQUARES = Atom("sum_squares", lambda g: g @ g, lambda g, _: cp.sum_squares(g), 2, np.sqrt)
HUBER = Atom(
    "huber",
    lambda g: _huber(g, 0.05).sum(),
    lambda g, unit: cp.sum(cp.huber(g, 0.05 * unit)),
    degree=2,
    gauge=np.sqrt,
)
SIZES = [ABS, NORM1, NORM2, NORM_INF, SQUARE, SQUARES, HUBER]

# These take a gap of one number.
DECREASING = [
    Atom(name, numpy, cvxpy, degree, gauge, positive=True, falls=True)
    for name, numpy, cvxpy, degree, gauge in [
        ("-sqrt", lambda g: -np.sqrt(g[0]), lambda g, _: -cp.sqrt(g[0]), 0.5, lambda f: f * abs(f)),
        ("inv_pos", lambda g: 1 / g[0], lambda g, _: cp.inv_pos(g[0]), -1, lambda f: -1 / f),
        (
            "-log",
            lambda g: -np.log(g[0]),
            lambda g, unit: np.log(unit) - cp.log(g[0]),
            0,
            lambda f: -np.exp(-f),
        ),
    ]
]


def divergence(reference):
    return Atom(
        "kl_div",
        lambda g: special.kl_div(g, reference).sum(),
        lambda g, _: cp.sum(cp.kl_div(g, reference)),
        gauge=np.sqrt,
        positive=True,
    )


def largest(count):
    return Atom(
        f"sum_largest({count})",
        lambda g: np.sort(g)[-count:].sum(),
        lambda g, _: cp.sum_largest(g, count),
        falls=True,
    )


def ess_shortfall(size):
    """At most zero when the effective sample size is at least a size."""
    return Atom(
        f"min_ess({size:.4g})",
        lambda g: np.sqrt(size) * np.linalg.norm(g) - g.sum(),
        lambda g, _: np.sqrt(size) * cp.norm2(g) - cp.sum(g),
    )


@dataclass(frozen=True)
class Distance:
    """φ of each ratio, to be averaged under the base weights; or one number, used as it is."""

    name: str
    numpy: Callable
    cvxpy: Callable

    @property
    def is_built_in(self):
        return self.name in ("quadratic", "entropy", "logit")

    @property
    def option(self):
        """What the package is given."""
        if self.is_built_in:
            return self.name
        return None if self is NO_DISTANCE else self.cvxpy


QUADRATIC = Distance("quadratic", lambda r: (r - 1) ** 2 / 2, lambda r: cp.square(r - 1) / 2)
ENTROPY = Distance("entropy", lambda r: special.kl_div(r.clip(0), 1), lambda r: 1 - r - cp.entr(r))
NO_DISTANCE = Distance("no", lambda r: 0.0, lambda r: cp.Constant(0.0))
WRITTEN = [
    Distance("written square", lambda r: (r - 1) ** 2, lambda r: cp.square(r - 1)),
    Distance("written abs", lambda r: abs(r - 1), lambda r: cp.abs(r - 1)),
    Distance("written huber", lambda r: _huber(r - 1, 0.5), lambda r: cp.huber(r - 1, 0.5)),
    Distance("written norm_inf", lambda r: abs(r - 1).max(), lambda r: cp.norm_inf(r - 1)),
]


def logit(lower, upper):
    """Deville and Särndal's distance."""
    down, up = 1 - lower, upper - 1
    scale = down * up / (upper - lower)

    def numpy(ratios):
        r = ratios.clip(lower, upper)
        return scale * (special.rel_entr(r - lower, down) + special.rel_entr(upper - r, up))

    def cvxpy(r):
        return scale * (cp.rel_entr(r - lower, down) + cp.rel_entr(upper - r, up))

    return Distance("logit", numpy, cvxpy)
