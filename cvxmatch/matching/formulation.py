"""Matching in CVXPY, with one variable for each observation.

With masses p that sum to 1, ratios r = weight / base weight, and for each term m = F (p r):

    minimise    Σ_i p_i φ(r_i)  +  Σ_soft (precision / 2) ‖m − ν‖²
    subject to  m = ν for hard terms,  |m − ν| ≤ within for banded ones,  lower ≤ r ≤ upper.

F has a row for each statistic: the indicator of a level, or a standardised column. The total,
Σ p r = 1, is a hard term whose F is all ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from ..core.arrays import Floats


class TermArrays(NamedTuple):
    """A term's F and ν. It is banded if it has `within`, soft if it has `precision`, else hard."""

    name: str
    F: Any
    target: Floats
    within: Any = None
    precision: Floats | None = None


def formulate(
    ratios: cp.Expression,
    masses: Floats,
    terms: Sequence[TermArrays],
    phi: Callable[[cp.Expression], cp.Expression] | None,
    bounds: tuple[float, float],
) -> cp.Problem:
    """The problem above. Its constraints are labelled, and the terms' come first, in order."""
    objective = masses @ phi(ratios) if phi else 0
    constraints = []
    for name, F, target, within, precision in terms:
        miss = F @ cp.multiply(masses, ratios) - target
        if precision is not None:
            objective += cp.sum_squares(cp.multiply(np.sqrt(precision / 2), miss))
        elif within is not None:
            constraints.append((cp.vstack([miss - within, -miss - within]) <= 0).set_label(name))
        else:
            constraints.append((miss == 0).set_label(name))

    lower, upper = bounds
    if lower > -math.inf:
        constraints.append((ratios >= lower).set_label("the lower bound"))
    if upper < math.inf:
        constraints.append((ratios <= upper).set_label("the upper bound"))
    return cp.Problem(cp.Minimize(objective), constraints)
