"""The cones K of a standard form, b − A x ∈ K: each as a CVXPY constraint, and its dual cone K*."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Integers


@dataclass(frozen=True)
class Cone:
    """Some cones of one kind.

    Attributes:
        kind: "zero", "nonneg", "soc", "psd", "exp" or "power".
        rows: Their rows of A, with a column for each cone; or a semidefinite cone's matrix.
        alpha: The exponents of power cones.
    """

    kind: str
    rows: Integers
    alpha: Floats | None = None

    def constraint(self, slack: Callable[[Integers], cp.Expression]) -> cp.Constraint:
        """That the slacks, which a function gives for any rows, lie in the cones."""
        rows = self.rows
        if self.kind == "zero":
            return -slack(rows) == 0
        if self.kind == "nonneg":
            return slack(rows) >= 0
        if self.kind == "soc":
            return cp.SOC(slack(rows[0]), slack(rows[1:]), axis=0)
        if self.kind == "psd":
            return cp.multiply(slack(rows), self._unpacking) >> 0
        if self.kind == "exp":
            return cp.ExpCone(*map(slack, rows))
        return cp.PowCone3D(*map(slack, rows), self.alpha)

    def multipliers(self, constraint: cp.Constraint) -> Floats:
        """The solved constraint's dual value, in the shape of `rows`."""
        dual = constraint.dual_value
        if self.kind == "psd":
            return np.asarray(dual / self._unpacking)
        parts = dual if isinstance(dual, list) else [dual]
        return np.concatenate([np.ravel(part) for part in parts]).reshape(self.rows.shape)

    def interior(self) -> Floats | float:
        """A point inside the cones: adding a multiple of it to the slacks relaxes them all."""
        if self.kind == "soc":
            return np.eye(len(self.rows), 1)
        if self.kind == "psd":
            return np.eye(len(self.rows))
        corner = {"zero": 0, "nonneg": 1, "exp": [[-1], [1], [1]], "power": [[1], [1], [0]]}
        return np.array(corner[self.kind], dtype=float)

    def into_dual(self, y: Floats) -> Floats:
        """A point of K* near y, which is y itself if that is in K*."""
        if self.kind == "nonneg":
            return np.maximum(y, 0)
        if self.kind == "soc":
            norms = np.linalg.norm(y[1:], axis=0)
            heights = np.maximum(y[0], norms)
            return np.vstack([heights, y[1:]])
        if self.kind == "psd":
            values, vectors = np.linalg.eigh(y * self._unpacking)
            return np.asarray((vectors * values.clip(0)) @ vectors.T / self._unpacking)
        if self.kind == "exp":
            # K* holds (u, v, w) with u ≤ 0, w ≥ 0 and v ≥ u − u log(−u / w).
            u, w = np.minimum(y[0], -1e-300), np.maximum(y[2], 1e-300)
            least = u - u * (np.log(-u) - np.log(w))
            v = np.maximum(y[1], least)
            return np.array([u, v, w])
        if self.alpha is not None:
            u, v = np.maximum(y[:2], 0)
            most = (u / self.alpha) ** self.alpha * (v / (1 - self.alpha)) ** (1 - self.alpha)
            return np.array([u, v, y[2].clip(-most, most)])
        return y

    @property
    def _unpacking(self) -> Floats:
        """A matrix is packed as its lower triangle, with the entries off the diagonal times √2."""
        return np.where(np.eye(len(self.rows)), 1, math.sqrt(0.5))


def dual_cones(cones: Sequence[Cone], size: int, start: int) -> tuple[Any, list[Cone]]:
    """A sparse matrix M and some cones, such that y is in K* just when M y is in those.

    Args:
        size: The length of y.
        start: The number of the first of their rows.
    """
    matrix, kept = sp.eye_array(size, format="lil"), np.ones(size, bool)
    for cone in cones:
        if cone.kind == "zero":
            kept[cone.rows] = False
        elif cone.kind == "exp":  # (u, v, w) becomes (u − v, −u, w).
            u, v, _ = cone.rows
            matrix[u, v], matrix[v, u], matrix[v, v] = -1, -1, 0
        elif cone.alpha is not None:
            u, v, _ = cone.rows
            matrix[u, u], matrix[v, v] = 1 / cone.alpha, 1 / (1 - cone.alpha)
    places = start + np.cumsum(kept) - 1
    moved = [replace(cone, rows=places[cone.rows]) for cone in cones if cone.kind != "zero"]
    return matrix.tocsr()[kept], moved


def cones_of(dims: Any) -> list[Cone]:
    """The cones that CVXPY lists for SCS, in the order of their rows."""
    start = dims.zero + dims.nonneg
    cones = [Cone("zero", np.arange(dims.zero)), Cone("nonneg", np.arange(dims.zero, start))]
    sizes = np.array(dims.soc, dtype=int)
    firsts, start = start + sizes.cumsum() - sizes, start + sizes.sum()
    cones += [Cone("soc", np.arange(k)[:, None] + firsts[sizes == k]) for k in np.unique(sizes)]
    for order in dims.psd:
        rows, count = np.zeros((order, order), int), order * (order + 1) // 2
        rows[np.triu_indices(order)] = start + np.arange(count)
        cones.append(Cone("psd", np.maximum(rows, rows.T)))
        start += count
    triples = start + np.arange(3 * (dims.exp + len(dims.p3d))).reshape(-1, 3).T
    cones.append(Cone("exp", triples[:, : dims.exp]))
    cones.append(Cone("power", triples[:, dims.exp :], np.array(dims.p3d)))
    return [cone for cone in cones if cone.rows.size]
