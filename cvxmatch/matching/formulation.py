"""Matching in CVXPY, with one variable for each row.

With masses p that sum to 1, ratios r = weight / base weight, and statistics m = F (p r):

    minimise    Σ_i p_i φ(r_i)  +  Σ_soft (strength · T / 2) ‖m − ν‖²
    subject to  m = ν for hard terms,  |m − ν| ≤ within for banded ones,
                Σ p r = 1,  lower ≤ r ≤ upper.

A term has T levels in the training table and the target ν. F has a line for each statistic: the
indicator of a level, or a column standardised by its training mean and standard deviation.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..core.arrays import Floats
from ..tables.levels import Coded
from ..tables.readings import Reading
from .distances import Distance


def formulate(
    ratios: cp.Variable,
    masses: Floats,
    readings: Sequence[Reading],
    strength: float,
    fixed_total: bool,
    distance: Distance,
    bounds: tuple[float, float],
) -> cp.Problem:
    """The problem above."""
    objective = masses @ distance.cvxpy(ratios)
    constraints = {}

    for reading in readings:
        term = reading.term
        miss = (matrix(reading) @ sp.diags_array(masses)) @ ratios - reading.target
        if term.within:
            constraints[reading.name] = cp.abs(miss) <= term.within
        elif term.strength_given(strength) == math.inf:
            constraints[reading.name] = miss == 0
        else:
            levels = 1 if reading.is_mean else np.count_nonzero(reading.train)
            objective += term.strength_given(strength) * levels / 2 * cp.sum_squares(miss)

    lower, upper = bounds
    if fixed_total:
        constraints["the total"] = masses @ ratios == 1
    if lower > distance.domain[0]:
        constraints["the lower bound"] = ratios >= lower
    if upper < distance.domain[1]:
        constraints["the upper bound"] = ratios <= upper

    labelled = [constraint.set_label(label) for label, constraint in constraints.items()]
    return cp.Problem(cp.Minimize(objective), labelled)


def matrix(reading: Reading) -> sp.csr_array:
    """A term's lines of F."""
    data = reading.data
    if not isinstance(data, Coded):
        return sp.csr_array(data.values)
    n = len(data.codes)
    return sp.csr_array((np.ones(n), (data.codes, np.arange(n))), shape=(len(data.levels), n))
