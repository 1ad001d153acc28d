"""Where p may lie: the simplex, or the part of it that declared constraints leave."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Floats
from .objectives import Point

# Newton's method admits so many new points at a step.
_ADMITTED = 20


class Simplex:
    """Every distribution."""

    def misses(self, p: Floats) -> dict[str, float]:
        """How far p is from meeting each requirement."""
        return {
            "the total": abs(float(p.sum()) - 1),
            f"p[{p.argmin()}] ≥ 0": max(-float(p.min()), 0),
        }

    def holds(self, p: Floats) -> bool:
        """Whether p meets them all."""
        return max(self.misses(p).values()) <= 1e-9

    def near(self, p: Floats) -> Floats:
        """An allowed distribution near p, which is zero only where it must be."""
        return p if p.all() else 0.9 * p + 0.1 / len(p)

    def gap(self, point: Point) -> float:
        """The KKT gap: the most that the tangent falls within the region, relative to the value."""
        return float(point.gradient @ point.p - point.gradient.min()) / point.scale

    def step(self, point: Point) -> Floats:
        """The allowed minimum of the quadratic model, made convex if need be."""
        from scipy.optimize import nnls

        p, gradient = point.p, point.gradient / point.scale
        gradient = gradient - gradient @ p
        wanted = np.flatnonzero((p == 0) & (gradient < 0))
        wanted = wanted[np.argsort(gradient[wanted])]
        # Neighbours on a fine grid are near copies, so candidates are taken at every depth.
        among = np.r_[np.flatnonzero(p), wanted[:: len(wanted) // _ADMITTED + 1]]
        root = convex_root(point.hessian(among) / point.scale)
        # Since Σ x = 1, the model is ‖B x‖² / 2: a point of least norm in a polytope.
        corners = root - (root @ p[among] - np.linalg.solve(root.T, gradient[among]))[:, None]
        corners /= np.linalg.norm(corners, axis=0).min() or 1
        lifted = np.vstack([corners, np.ones(len(among))])
        weights = nnls(lifted, np.eye(len(lifted))[-1], maxiter=30 * len(among))[0]
        moved = np.zeros(len(p))
        moved[among] = weights / weights.sum()
        return moved

    def reweighted(self, p: Floats, gains: Floats) -> Floats:
        """Move p toward the points of greater gain; equal gains leave it still."""
        moved: Floats = p * np.sqrt(gains)
        return moved / float(moved.sum())


def convex_root(hessian: Floats) -> Floats:
    """R such that RᵀR is the Hessian along the simplex, with any negative curvature mirrored."""
    centred = hessian - hessian.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(centred + 1 / len(hessian))
    root: Floats = np.sqrt(np.maximum(abs(values), 1e-9))[:, None] * vectors.T
    return root
