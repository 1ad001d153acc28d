"""Proving that a local minimum of the expected error is global.

Around p, f(x) = f(p) + g·δ + ½ δᵀ Q(x) δ exactly, with δ = x − p and

    Q(x) = 2 ∫ (1 − t) ∇²f(p + t δ) dt,

a matrix polynomial in x. Where its Bernstein coefficients are all positive semidefinite on vectors
that sum to zero, f lies above its tangent at p. Elsewhere, f is at least its own least Bernstein
coefficient. Halving the simplex sharpens both tests.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Flags, Floats, stretches
from .objectives import Expansion, Polynomial

# What the proof gives away, relative to the error, to be safe from rounding.
SLACK = 1e-9
# Branching stops after handling this many coefficients, which takes about a second.
_BUDGET = 4e7


@dataclass(frozen=True)
class GlobalProof:
    """The outcome of an attempt at the proof.

    Attributes:
        floor: A lower bound on f, whether or not the proof went through.
        branched: Whether the simplex was halved.
        better: An allowed distribution with a lower error, if one was met.
    """

    proved: bool
    floor: float
    branched: bool = False
    better: Floats | None = None


def prove(polynomial: Polynomial, point: Expansion, *, anywhere: bool, branch: bool) -> GlobalProof:
    """Show that everywhere f is above its tangent at a point, or no lower than at that point.

    Args:
        anywhere: Whether every distribution is allowed.
        branch: Whether to halve the simplex if the test fails on the whole.
    """
    lattice, enough = polynomial.lattice, point.value - SLACK * point.scale
    least = float(polynomial.errors.min())
    if lattice.n == 1 or least >= enough:
        return GlobalProof(True, least)
    d, n = lattice.d, lattice.n
    # The pieces of the simplex run along the second axis of each array.
    errors = polynomial.errors[:, None]
    remainders = _remainder(polynomial, point, anywhere)[:, None]
    if not branch:
        parts = (remainders[some] for some in stretches(len(remainders), 2048))
        return GlobalProof(all(_definite(part, d).all() for part in parts), least)
    corners, spent = np.eye(d)[:, None], 0
    at_corners = lattice.counts[n].argmax(axis=1)
    while (spent := spent + errors.size + remainders.size) <= _BUDGET:
        values = errors[at_corners]
        if anywhere and values.min() < enough:
            better = corners[np.unravel_index(values.argmin(), values.shape)]
            return GlobalProof(False, least, branched=True, better=better)
        tangent = point.value + (corners - point.p) @ point.gradient
        if (values < np.minimum(tangent - SLACK * point.scale, enough)).any():
            break  # A corner fails both tests, and no halving will change that.
        left = np.flatnonzero(errors.min(axis=0) < enough)
        left = left[~_definite(remainders[:, left], d).all(axis=0)]
        if not len(left):
            return GlobalProof(True, least, branched=True)
        least = float(errors[:, left].min())
        edges = np.square(corners[:, None, left] - corners[:, left]).sum(axis=-1)
        longest, halves = edges.reshape(d * d, -1).argmax(axis=0), []
        for edge in np.unique(longest):
            some = left[longest == edge]
            flat = remainders[:, some].reshape(len(remainders), -1)
            for moved, toward in (divmod(int(edge), d), divmod(int(edge), d)[::-1]):
                moved_corners = corners[:, some]
                moved_corners[moved] = (moved_corners[moved] + moved_corners[toward]) / 2
                new_errors = lattice.halving(n, moved, toward) @ errors[:, some]
                halved = lattice.halving(n - 2, moved, toward) @ flat
                halves.append((new_errors, halved.reshape(len(flat), len(some), -1), moved_corners))
        errors, remainders, corners = (np.concatenate(a, axis=1) for a in zip(*halves, strict=True))
    return GlobalProof(False, least, branched=True)


def _remainder(polynomial: Polynomial, point: Expansion, anywhere: bool) -> Floats:
    """Q's Bernstein coefficients in the basis e_a − e_last, each as the lower triangle of a matrix.

    With M = n − 2, Q = Σ_j 2 (M − j + 1) / ((M + 1)(M + 2)) H_j, where H_j has degree j: the
    Hessian's coefficients, contracted M − j times with p.
    """
    lattice, levels = polynomial.lattice, polynomial.de_casteljau(point.p)
    d, n = lattice.d, lattice.n
    a, b = np.tril_indices(d - 1)
    total = np.zeros((1, len(a)))
    for j in range(n - 1):
        total = lattice.elevation(j - 1) @ total if j else total
        level = levels[j + 2] * (2 * (n - 1 - j) / point.scale)
        # First differences are taken once, on the level between.
        slopes = level.take(lattice.up[j + 1][:-1].T) - level.take(lattice.up[j + 1][-1])[:, None]
        for some in stretches(len(total), 2048):
            up = lattice.up[j][:, some].T
            second = slopes[up[:, :-1]] - slopes[up[:, -1:]]
            total[some] += second[:, a, b]
    spare = np.full(d, SLACK)
    if anywhere:  # Where p is 0, 0 ≤ δ ≤ 1, so the tangent's own rise s δ is at least s δ².
        spare += 2 * np.maximum(point.slopes, 0) * (point.p == 0)
    total += (np.diag(spare[:-1]) + spare[-1])[a, b]
    return total


def _definite(triangles: Floats, d: int) -> Flags:
    """Which matrices are positive definite: Cholesky's method on all of them at once."""
    flat = np.ascontiguousarray(triangles.reshape(-1, triangles.shape[-1]).T)
    work, positive = np.empty((d - 1, d - 1, flat.shape[1])), np.ones(flat.shape[1], bool)
    work[np.tril_indices(d - 1)] = flat
    with np.errstate(all="ignore"):
        for j in range(d - 1):
            column = work[j:, j]
            column -= np.einsum("ilb,lb->ib", work[j:, :j], work[j, :j])
            positive &= column[0] > 0
            column /= np.sqrt(column[0])
    return positive.reshape(triangles.shape[:-1])
