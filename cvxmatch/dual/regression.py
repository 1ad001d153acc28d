"""Linear regression, whose test error has a closed form."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Integers, stretches
from ..core.errors import InputError
from .learners import ErrorModel
from .objectives import moment_root

# Points × features², which is what the outer products z zᵀ take: 800 MB.
_MOST_PRODUCTS = 10**8
# Where prior · ‖z‖² / noise is above this, rounding in G would rival the ridge penalty.
_WELL_SCALED = 1e7


class Linear(ErrorModel):
    """Linear regression on features z, with θ ~ N(0, prior · I) and noise of a given variance.

    With S = Σ test z zᵀ and G = Σ counts z zᵀ, and leaving out the test labels' own noise.
    """

    assumption = (
        "This assumes that the labels are linear in the features, with even noise. Real labels "
        "rarely are, and a design that trusts that can lose to chance: give a misfit, or select."
    )

    def __init__(self, features: Floats, test: Floats, noise: float, prior: float) -> None:
        d, self.k = len(features), min(features.shape)
        if not features[test > 0].any():
            raise InputError("Every test point's features are zero, so there is nothing to learn.")
        if d * self.k**2 > _MOST_PRODUCTS:
            raise InputError(
                f"{d:,} points × {self.k:,}² features is past the limit of {_MOST_PRODUCTS:,}. "
                "Use fewer points or features."
            )
        self.features, self.noise, self.prior = features.copy(), noise, prior
        # Only the span of the rows matters, and a rotation leaves the prior alone.
        self._z: Floats = self.features
        if features.shape[1] > d:
            self._z = np.asarray(np.linalg.qr(features.T, mode="r")).T
        self._root = moment_root(self._z, test)

    def errors(self, counts: Integers) -> Floats:
        batches = stretches(counts.shape[1], self._batch(int(counts[:, 0].sum())))
        return np.concatenate([self._of_counts(counts[:, some]) for some in batches])

    def draw_errors(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        sizes = [len(range(draws)[some]) for some in stretches(draws, self._batch(n))]
        return np.concatenate([self._of_draws(p, n, size, rng) for size in sizes])

    @abstractmethod
    def _of_rows(self, rows: Floats) -> Floats:
        """E from a stack of matrices Z with ZᵀZ = G."""

    def _of_counts(self, counts: Integers) -> Floats:
        return self._of_rows(self._rows(counts))

    def _of_draws(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        return self._of_rows(self._draw_rows(p, n, draws, rng))

    def _batch(self, n: int) -> int:
        return max(100_000 // (self.k * max(self.k, min(n, len(self._z)))), 64)

    def _rows(self, counts: Integers) -> Floats:
        d, sets = counts.shape
        if counts[:, 0].sum() > d:
            return np.asarray(np.sqrt(counts.T, dtype=float)[:, :, None] * self._z)
        return self._z[np.tile(np.arange(d), sets).repeat(counts.T.ravel()).reshape(sets, -1)]

    def _draw_rows(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        if n > len(p):
            return self._rows(rng.multinomial(n, p, draws).T)
        return self._z[rng.choice(len(p), (draws, n), p=p)]


class Ridge(Linear):
    """The posterior mean: E = noise · tr(S B), where B = (G + (noise / prior) I)⁻¹.

    Working from G is fast but squares the condition number, so badly scaled features go by QR.
    """

    def __init__(self, features: Floats, test: Floats, noise: float, prior: float) -> None:
        super().__init__(features, test, noise, prior)
        self._well_scaled = np.vecdot(features, features).max() * prior / noise <= _WELL_SCALED
        self.cost = 0.1 + self.k**3 / 500 if self._well_scaled else 3 + self.k**2 / 5

    def gains(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        """Exact in the last draw, which lowers E by noise · zᵀ B S B z / (1 + zᵀ B z)."""
        if not self._well_scaled:
            return sum((self._gains_by_qr(p, n, 8, rng) for _ in range(draws // 8)), 0 * p)
        grams = self._draw_grams(p, n - 1, draws, rng).T
        inverse = np.linalg.inv(grams + self.noise / self.prior * np.eye(self.k))
        drop = (inverse @ (self._root.T @ self._root) @ inverse).reshape(draws, -1) @ self._outers
        leverage = inverse.reshape(draws, -1) @ self._outers
        gains: Floats = np.maximum((drop / (1 + leverage)).mean(axis=0), 0)
        return gains

    def _gains_by_qr(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        half = self._half_inverse(self._draw_rows(p, n - 1, draws, rng))
        whitened = self._z @ half
        reach = whitened @ (self._root @ half).mT
        gains: Floats = np.vecdot(reach, reach) / (1 + np.vecdot(whitened, whitened))
        return np.asarray(gains.mean(axis=0))

    def _half_inverse(self, rows: Floats) -> Floats:
        """W with W Wᵀ = B."""
        penalty = np.tile(np.sqrt(self.noise / self.prior) * np.eye(self.k), (len(rows), 1, 1))
        return np.linalg.inv(np.linalg.qr(np.hstack([rows, penalty]), mode="r"))

    def _of_rows(self, rows: Floats) -> Floats:
        errors: Floats = np.square(self._root @ self._half_inverse(rows)).sum(axis=(1, 2))
        return self.noise * errors

    def _of_counts(self, counts: Integers) -> Floats:
        if self._well_scaled:
            return self._of_grams(self._grams(counts))
        return super()._of_counts(counts)

    def _of_draws(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        if self._well_scaled:
            return self._of_grams(self._draw_grams(p, n, draws, rng))
        return super()._of_draws(p, n, draws, rng)

    @cached_property
    def _outers(self) -> Floats:
        return (self._z.T[:, None] * self._z.T).reshape(self.k**2, -1)

    def _grams(self, counts: Integers) -> Floats:
        """G, with the training sets along the last axis."""
        grams: Floats = self._outers @ counts.astype(float)
        return grams.reshape(self.k, self.k, -1)

    def _draw_grams(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        if n > len(p):
            return self._grams(rng.multinomial(n, p, draws).T)
        rows = self._draw_rows(p, n, draws, rng)
        return np.ascontiguousarray((rows.mT @ rows).T)

    def _of_grams(self, grams: Floats) -> Floats:
        # Cholesky's method on every training set at once, far faster than LAPACK on each. With
        # S = RᵀR stacked under G, the same steps leave R L⁻ᵀ there, whose squares sum to the trace.
        k = self.k
        work = np.concatenate([grams, np.broadcast_to(self._root[:, :, None], grams.shape)])
        for j in range(k):
            column = work[j : k + j + 1, j]
            column -= np.einsum("ilb,lb->ib", work[j : k + j + 1, :j], work[j, :j])
            column[0] = np.maximum(column[0], 0) + self.noise / self.prior
            column /= np.sqrt(column[0])
        errors: Floats = np.einsum("ijb,ijb->b", work[k:], work[k:])
        return self.noise * errors


class MinimumNorm(Linear):
    """Least squares of least norm: E = noise · tr(S G⁺) + prior · tr(S (I − G⁺ G))."""

    def __init__(self, features: Floats, test: Floats, noise: float, prior: float) -> None:
        super().__init__(features, test, noise, prior)
        self.cost = 3 + self.k**2 / 3

    def _of_rows(self, rows: Floats) -> Floats:
        padded = np.pad(rows, [(0, 0), (0, max(self.k - rows.shape[1], 0)), (0, 0)])
        _, values, vectors = np.linalg.svd(padded, full_matrices=False)
        seen = values > 1e-14 * values[:, :1]
        variances = np.where(seen, self.noise / np.where(seen, values, 1) ** 2, self.prior)
        errors: Floats = np.vecdot(variances, np.square(vectors @ self._root.T).sum(axis=2))
        return errors
