"""Linear regression whose model is wrong, as it is on most real labels.

The truth is y = z·θ + g(x) + noise. Here g is a Gaussian process that is orthogonal to z over the
test distribution, and takes the share `misfit` of the noise's variance. What is left of the noise
grows with a point's leverage, to the power `misfit`, since far points are noisier too.

With g = U β for low-rank features U, the noise's variances D, and A = ZᵀZ + λ I on the training
set, the coefficients' error has the covariance

    C = noise · (A⁻¹ (ZᵀDZ + λ I) A⁻¹ + B Bᵀ),   where B = A⁻¹ ZᵀU,

and the test error is E = tr(S C). With no misfit, that is ridge regression's noise · tr(S A⁻¹).
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from .learners import ErrorModel
from .objectives import moment_root
from .regression import Linear, MinimumNorm

_LANDMARKS = 100
# Means over the test distribution are taken on so many draws, if it has more points.
_MOST_TEST_POINTS = 20_000


class Candidates(NamedTuple):
    """Some points, each with its z, its row of U, and its noise's variance."""

    z: Floats
    u: Floats
    noise: Floats

    def take(self, some: Integers | slice) -> Candidates:
        """Some of them."""
        return Candidates(self.z[some], self.u[some], self.noise[some])


class Sums(NamedTuple):
    """All that matters of a training set: A, ZᵀDZ + λ I, and ZᵀU."""

    gram: Floats
    scatter: Floats
    across: Floats

    def plus(self, points: Candidates, counts: Floats | float = 1.0) -> Sums:
        """With so many more of each of some points. A negative count takes one away."""
        counted = points.z.T * counts
        return Sums(
            self.gram + counted @ points.z,
            self.scatter + (counted * points.noise) @ points.z,
            self.across + counted @ points.u,
        )

    def solved(self) -> tuple[Floats, Floats, Floats]:
        """A⁻¹, B, and C / noise."""
        inverse = np.linalg.inv(self.gram)
        bias = inverse @ self.across
        return inverse, bias, inverse @ self.scatter @ inverse + bias @ bias.T


class Misfit(ErrorModel):
    """The model above, in coordinates where z is well scaled and S is diagonal.

    Attributes:
        linear: The same regression, if it were right.
        share: `misfit`.
        empty: The sums of no training points.
    """

    draws = 16

    def __init__(self, linear: Linear, test: Floats, share: float) -> None:
        self.linear, self.share, self._test = linear, share, test
        self.cost = 40 + linear.k**2 / 5
        self.assumption = assumption(share)
        features, rng = linear.features, np.random.default_rng(0)
        # Scaled over every point, since one that the test lacks may still be worth a label.
        root = moment_root(features, (test + 1 / len(test)) / 2)
        _, sizes, axes = np.linalg.svd(root, full_matrices=False)
        kept = sizes > 1e-13 * sizes[0]
        basis = axes[kept].T / sizes[kept]
        z = features @ basis
        self._importance, turn = np.linalg.eigh((z.T * test) @ z)
        self._z, basis = z @ turn, basis @ turn
        leverages = np.square(self._z).sum(axis=1) ** share
        self._noise = (1 - share) * leverages / (test @ leverages)

        spreads = np.sqrt(test @ np.square(features - test @ features))
        self._scales = np.where(spreads > 1e-9 * abs(features).max(axis=0), spreads, np.inf)
        self._landmarks = (
            features[np.unique(rng.choice(len(test), _LANDMARKS, p=test))] / self._scales
        )
        distances = np.sqrt(self._squared_distances(self._landmarks))
        self._bandwidth = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        values, vectors = np.linalg.eigh(self._kernel(self._landmarks))
        kept = values > 1e-8 * values[-1]
        self._to_curves = vectors[:, kept] / np.sqrt(values[kept])
        self._make_orthogonal(rng)
        penalty = linear.noise / linear.prior * basis.T @ basis
        # Least squares of least norm is the limit of ridge regression as its penalty fades.
        fade = 1e-3 if isinstance(linear, MinimumNorm) else 1.0
        across = np.zeros((len(penalty), self._to_curves.shape[1]))
        self.empty = Sums(fade * penalty, fade**2 * penalty, across)

    def candidates(self, points: Integers) -> Candidates:
        """Some points, by their numbers."""
        z, inputs = self._z[points], self.linear.features[points] / self._scales
        u = self._kernel(inputs) @ self._to_curves - z @ self._linear_part
        return Candidates(z, u, self._noise[points])

    def error(self, sums: Sums) -> float:
        """E."""
        return self.linear.noise * float(self._importance @ sums.solved()[2].diagonal())

    def changes(self, sums: Sums, points: Candidates) -> Floats:
        """What one more label, at each of some points, would add to E.

        The coefficients move by `steps` times that label's residual.
        """
        (inverse, bias, covariance), (z, u, noise) = sums.solved(), points
        steps = z @ inverse
        steps /= 1 + np.vecdot(steps, z)[:, None]
        of_misfit, of_errors = u @ bias.T, z @ covariance
        variances = noise + np.vecdot(u, u) + np.vecdot(z, of_errors - 2 * of_misfit)
        moves = 2 * (of_misfit - of_errors) + steps * variances[:, None]
        return np.asarray(self.linear.noise * (steps * moves) @ self._importance)

    def errors(self, counts: Integers) -> Floats:
        return np.array([self.error(self._sums(one)) for one in counts.T])

    def draw_errors(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        return np.array([self.error(sums) for sums in self._drawn(p, n, draws, rng)])

    def gains(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        """Exact in the last draw. That may do harm, so its worth is relative to a typical one's."""
        changes = np.mean(
            [self.changes(s, self._everyone) for s in self._drawn(p, n - 1, draws, rng)], 0
        )
        advantages = (p @ changes - changes) / (p @ abs(changes) or 1)
        return np.asarray(np.exp(advantages.clip(-2, 2) / 4))

    def _drawn(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Iterable[Sums]:
        return (self._sums(rng.multinomial(n, p)) for _ in range(draws))

    def _sums(self, counts: Integers) -> Sums:
        drawn = np.flatnonzero(counts)
        return self.empty.plus(self._everyone.take(drawn), counts[drawn].astype(float))

    @cached_property
    def _everyone(self) -> Candidates:
        return self.candidates(np.arange(len(self._test)))

    def _squared_distances(self, inputs: Floats) -> Floats:
        from scipy.spatial.distance import cdist  # It is slow to load, and only a misfit needs it.

        return np.asarray(cdist(inputs, self._landmarks, "sqeuclidean"))

    def _kernel(self, inputs: Floats) -> Floats:
        return np.asarray(np.exp(-self._squared_distances(inputs) / (2 * self._bandwidth**2)))

    def _make_orthogonal(self, rng: np.random.Generator) -> None:
        """Find what z explains of the curves, and scale the rest to the variance `misfit`."""
        points, masses = np.arange(len(self._test)), self._test
        if len(points) > _MOST_TEST_POINTS:
            points = rng.choice(len(points), _MOST_TEST_POINTS, p=masses)
            masses = np.full(len(points), 1 / len(points))
        roots = np.sqrt(masses)[:, None]
        curves = roots * self._kernel(self.linear.features[points] / self._scales) @ self._to_curves
        z = roots * self._z[points]
        explained = np.linalg.lstsq(z, curves)[0]
        left = float(np.linalg.norm(curves - z @ explained))
        # Where z can fit any function of the test points, there is no room for g.
        factor = self.share**0.5 / left if left > 1e-6 else 0.0
        self._to_curves, self._linear_part = factor * self._to_curves, factor * explained
        if not factor:
            self._noise = self._noise / (1 - self.share)


def assumption(share: float) -> str:
    """What an error of this model takes for granted."""
    if not share:
        return Linear.assumption
    return (
        f"This assumes that {share:.0%} of what the features leave unexplained is a smooth "
        "function of them, and that the rest is noise."
    )
