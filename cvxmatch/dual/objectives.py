"""The two smooth objectives, with the derivatives that Newton's method needs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers
from .lattice import Lattice


@dataclass(frozen=True)
class Expansion:
    """An objective to second order around p.

    Attributes:
        hessian: A function that gives the second derivatives among some coordinates.
        scale: The size of the value, against which gaps are measured.
    """

    p: Floats
    value: float
    gradient: Floats
    hessian: Callable[[Integers], Floats]
    scale: float

    @property
    def slopes(self) -> Floats:
        """The tangent's relative rise from p to each corner of the simplex."""
        return (self.gradient - float(self.gradient @ self.p)) / self.scale

    @property
    def kkt_gap(self) -> float:
        """The most that the tangent falls on the whole simplex, relative to the value."""
        return -float(self.slopes.min())


class Polynomial:
    """The expected error f(p) = Σ multinomial(counts) · E(counts) · p^counts.

    The errors E are its Bernstein coefficients, so de Casteljau's algorithm evaluates it, exactly
    even where p has zeros, and leaves the gradient and the Hessian on the way.
    """

    def __init__(self, lattice: Lattice, errors: Floats) -> None:
        self.lattice, self.errors = lattice, errors
        self._floor = max(1e-9 * float(abs(errors).max()), 1e-300)

    def de_casteljau(self, p: Floats) -> list[Floats]:
        """For each degree k, the expected error given the first k draws."""
        levels, drawn = [self.errors], np.flatnonzero(p)
        for up in reversed(self.lattice.up):
            if up.shape[1] < 10_000:
                levels.append(p @ levels[-1].take(up))
            else:  # Line by line, no temporary array is larger than the result.
                levels.append(np.zeros(up.shape[1]))
                for i in drawn:
                    levels[-1] += p[i] * levels[-2].take(up[i], mode="clip")
        return levels[::-1]

    def at(self, p: Floats) -> Expansion:
        n, levels = self.lattice.n, self.de_casteljau(p)[:3]

        def hessian(among: Integers) -> Floats:
            if n == 1:
                return np.zeros((len(among), len(among)))
            second: Floats = levels[2].take(self.lattice.up[1][np.ix_(among, among)])
            return n * (n - 1) * second

        value = float(levels[0][0])
        return Expansion(p, value, n * levels[1], hessian, max(abs(value), self._floor))


class LargeSampleError:
    """The limit of n · f / noise for linear regression: tr(S M⁻¹), with M = Σ p z zᵀ.

    It is convex, and does not depend on the basis of the features, so they are made orthonormal.
    """

    def __init__(self, features: Floats, test: Floats) -> None:
        lengths = np.linalg.norm(features, axis=0)
        left, values, _ = np.linalg.svd(features / np.where(lengths, lengths, 1), False)
        self.features: Floats = left[:, values > 1e-12 * values[0]] * math.sqrt(len(features))
        self.root = moment_root(self.features, test).T

    def at(self, p: Floats) -> Expansion:
        half = self._half_inverse(p)
        z, toward = self.features @ half, half.T @ self.root
        reach = z @ toward

        def hessian(among: Integers) -> Floats:
            second: Floats = (z[among] @ z[among].T) * (reach[among] @ reach[among].T)
            return 2 * second

        value = float(np.vdot(toward, toward))
        return Expansion(
            p, value if value > 0 else math.inf, -np.vecdot(reach, reach), hessian, value
        )

    def multipliers(self, p: Floats) -> Floats:
        """M⁻¹ root, which are the optimal multipliers if p is optimal."""
        half = self._half_inverse(p)
        return np.asarray(half @ (half.T @ self.root))

    def _half_inverse(self, p: Floats) -> Floats:
        """W with W Wᵀ = M⁻¹. The best M may be singular, and only its root keeps enough digits."""
        rows = np.vstack([moment_root(self.features, p), 3e-7 * np.eye(len(self.root))])
        return np.linalg.inv(np.linalg.qr(rows, mode="r"))


def moment_root(features: Floats, test: Floats) -> Floats:
    """The upper triangular R with RᵀR = S = Σ test z zᵀ."""
    return np.asarray(np.linalg.qr(features * np.sqrt(test)[:, None], mode="r"))
