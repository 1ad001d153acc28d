"""Correcting a solver's multipliers until they prove something.

A solver leaves them a little outside their cones, and its equations a little unmet. A bound needs
both to hold, so each is restored in turn until all that is left is rounding.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from ..arrays import Floats
from .cones import Cone

# An equation holds when what is left of it is under this share of its terms.
_ROUNDING = 1e-13
_ROUNDS = 20
_DROP_NOISE_AT_ROUND = 4


def repaired(
    given: Floats, matrix: Any, constant: Floats, cones: Sequence[Cone], unit: float
) -> tuple[Floats, bool]:
    """Multipliers v in the dual cones with constant + matrix v = 0, and whether they were found.

    Each equation must hold to the rounding of its own terms. However small they are, its variable
    could be large enough to make them count.

    Args:
        unit: The size of the bound that they are to prove.

    Returns:
        If none were found, the given ones moved into the cones, and False.
    """
    first = v = _into_cones(np.nan_to_num(given, posinf=0, neginf=0), cones)
    magnitudes = abs(matrix)
    for count in range(_ROUNDS):
        residual, terms = constant + matrix @ v, abs(constant) + magnitudes @ abs(v)
        if (abs(residual) <= _ROUNDING * terms + 1e-290).all():
            return v, True
        if count == _DROP_NOISE_AT_ROUND:
            v = _without_noise(v, (constant != 0) @ magnitudes > 0, cones, unit)
        else:
            moved = v - _least_change(
                v, sp.diags_array(1 / (terms + 1e-150)), matrix, residual, cones
            )
            v = _into_cones(np.where(abs(moved) > 1e-9 * abs(v), moved, 0), cones)
    return first, False


def _into_cones(v: Floats, cones: Sequence[Cone]) -> Floats:
    for cone in cones:
        v[cone.rows] = cone.into_dual(v[cone.rows])
    return v


def _without_noise(v: Floats, has_cost: Any, cones: Sequence[Cone], unit: float) -> Floats:
    """The multipliers of idle constraints are noise, which is best made exactly zero."""
    matters, v = has_cost | (abs(v) > 1e-7 * unit), v.copy()
    for cone in cones:
        v[cone.rows] *= matters[cone.rows].any(axis=() if cone.rows.ndim == 1 else 0)
    return v


def _least_change(
    v: Floats, relative: Any, matrix: Any, residual: Floats, cones: Sequence[Cone]
) -> Floats:
    """The least change that removes a residual, with each multiplier measured by its own size.

    It solves the regularised KKT system of that least-norm problem.
    """
    matrix = relative @ matrix
    influence = abs(matrix).max(axis=0).toarray().ravel()
    sizes = 1 / np.where(influence, influence, np.inf)
    for cone in cones:
        if cone.kind == "nonneg":
            sizes[cone.rows] = np.sqrt(sizes[cone.rows] * v[cone.rows])
        elif cone.kind != "zero":
            sizes[cone.rows] = np.minimum(sizes[cone.rows], abs(v[cone.rows]).max(axis=0))
    matrix = matrix @ sp.diags_array(sizes)
    equations, unknowns = matrix.shape
    system = [[sp.eye_array(unknowns), matrix.T], [matrix, -1e-12 * sp.eye_array(equations)]]
    right = np.concatenate([np.zeros(unknowns), relative @ residual])
    factors = splu(sp.block_array(system, format="csc"), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
    return np.asarray(np.nan_to_num(sizes * factors.solve(right)[:unknowns]))
