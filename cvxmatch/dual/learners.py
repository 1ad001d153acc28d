"""Learners, known by the test error E that each training set leads to."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import Array, Floats, Integers, stretches
from ..core.errors import InputError
from .objectives import moment_root


class Learner(ABC):
    """A map from counts, a line for each point and a column for each training set, to errors.

    Attributes:
        cost: About how many microseconds one error takes.
        draws: How many training sets a step of the stochastic method can afford.
    """

    cost: float
    draws: ClassVar[int] = 64

    @abstractmethod
    def errors(self, counts: Integers) -> Floats:
        """E for each training set."""

    def draw_errors(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        """Unbiased samples of E under p."""
        return self._rough_errors(rng.multinomial(n, p, draws).T, rng)

    def gains(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        """A noisy estimate of what one more draw of each point is worth; equal at the optimum.

        This is the score-function gradient, on the scale of the errors' own spread.
        """
        counts = rng.multinomial(n, p, draws)
        errors = self._rough_errors(counts.T, rng)
        advantage = (errors.mean() - errors) / (errors.std() or 1)
        scores = advantage @ counts / (draws * n * np.maximum(p, 1e-9))
        gains: Floats = np.exp(scores.clip(-0.5, 0.5))
        return gains

    def _rough_errors(self, counts: Integers, rng: np.random.Generator) -> Floats:
        return self.errors(counts)


class Linear(Learner):
    """Linear regression on features z, with θ ~ N(0, prior · I) and noise of a given variance.

    With S = Σ test z zᵀ and G = Σ counts z zᵀ, and leaving out the test labels' own noise.
    """

    draws = 256

    def __init__(self, features: Floats, test: Floats, noise: float, prior: float) -> None:
        # Only the span of the rows matters, and a rotation leaves the prior alone.
        left, values, _ = np.linalg.svd(features, full_matrices=False)
        self.features: Floats = (left * values)[:, values > 1e-14 * values[0]]
        self.noise, self.prior, self.k = noise, prior, int(self.features.shape[1])
        self.moments: Floats = (self.features.T * test) @ self.features
        self._test = test

    def errors(self, counts: Integers) -> Floats:
        batches = stretches(counts.shape[1], self._batch)
        return np.concatenate([self._of_grams(self._grams(counts[:, some])) for some in batches])

    def draw_errors(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        sizes = [len(range(draws)[some]) for some in stretches(draws, self._batch)]
        return np.concatenate([self._of_grams(self._draw_grams(p, n, s, rng)) for s in sizes])

    @abstractmethod
    def _of_grams(self, grams: Floats) -> Floats:
        """E from G, with the training sets along the last axis."""

    @property
    def _batch(self) -> int:
        return max(100_000 // self.k**2, 64)

    @cached_property
    def _outers(self) -> Floats:
        return (self.features.T[:, None] * self.features.T).reshape(self.k**2, -1)

    def _grams(self, counts: Integers) -> Floats:
        grams: Floats = self._outers @ counts.astype(float)
        return grams.reshape(self.k, self.k, -1)

    def _draw_grams(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        if n > len(p):
            return self._grams(rng.multinomial(n, p, draws).T)
        drawn = self.features[rng.choice(len(p), (draws, n), p=p)]
        return np.ascontiguousarray((drawn.mT @ drawn).T)


class Ridge(Linear):
    """The posterior mean: E = noise · tr(S (G + (noise / prior) I)⁻¹)."""

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 0.1 + self.k**3 / 500

    def gains(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        """Exact in the last draw, which lowers E by noise · zᵀ B S B z / (1 + zᵀ B z)."""
        grams = self._draw_grams(p, n - 1, draws, rng).T
        inverse = np.linalg.inv(grams + self.noise / self.prior * np.eye(self.k))
        drop, leverage = (
            matrix.reshape(draws, -1) @ self._outers
            for matrix in (inverse @ self.moments @ inverse, inverse)
        )
        gains: Floats = np.maximum((drop / (1 + leverage)).mean(axis=0), 0)
        return gains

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

    @cached_property
    def _root(self) -> Floats:
        return moment_root(self.features, self._test)


class MinimumNorm(Linear):
    """Least squares of least norm: E = noise · tr(S G⁺) + prior · tr(S (I − G⁺ G))."""

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 1 + self.k**2 / 5

    def _of_grams(self, grams: Floats) -> Floats:
        values, vectors = np.linalg.eigh(grams.T)
        seen = values > 1e-12 * values[:, -1:]
        variances = np.where(seen, self.noise / np.where(seen, values, 1), self.prior)
        errors: Floats = (variances * (vectors * (self.moments @ vectors)).sum(axis=1)).sum(axis=1)
        return errors


class Function(Learner):
    """Any learner, by the user's own function from counts to an error."""

    cost = 20

    def __init__(self, error: Callable[[Integers], float]) -> None:
        self._error = error

    def errors(self, counts: Integers) -> Floats:
        errors = np.empty(counts.shape[1])
        for index, one in enumerate(counts.T):
            errors[index] = error = self._error(one.astype(int))
            if not np.isfinite(errors[index]):
                raise InputError(
                    f"The error for the counts {one.tolist()} is {error}. Every training set has "
                    "some chance, so every error must be finite: regularise the learner."
                )
        return errors


class Estimator(Learner):
    """A scikit-learn estimator, by its squared or 0/1 error on held-out labels.

    Labels are drawn once, and every training set takes the first so many for each point. The
    errors' noise is then shared, and does not drown their differences.
    """

    draws = 24
    _HELD_OUT = 50

    def __init__(
        self,
        estimator: Any,
        points: Array,
        label: Any,
        test: Floats,
        n: int,
        repeats: int,
        seed: Any,
    ) -> None:
        from sklearn.base import is_classifier

        self._estimator, self._points, self._test = estimator, points, test
        self._classifies = is_classifier(estimator)
        d, copies, rng = len(points), n + self._HELD_OUT, np.random.default_rng(seed)
        inputs = np.tile(points, (copies, 1))
        if callable(label):
            given = (inputs, rng) if _takes_two(label) else (inputs,)
            drawn = [np.asarray(label(*given)).ravel() for _ in range(repeats)]
        else:
            drawn = [np.tile(np.ravel(label), copies)]
        if len(drawn[0]) != len(inputs):
            raise InputError("label must give one label for each point that it is given.")
        if all(np.array_equal(labels, drawn[0]) for labels in drawn):
            drawn = drawn[:1]
        self._labels = [labels.reshape(copies, d) for labels in drawn]
        self.cost = 1000 * len(drawn)

    def errors(self, counts: Integers) -> Floats:
        return np.array([np.mean([self._error(one, y) for y in self._labels]) for one in counts.T])

    def _rough_errors(self, counts: Integers, rng: np.random.Generator) -> Floats:
        worlds = (self._labels[rng.integers(len(self._labels))] for _ in counts.T)
        return np.array(list(map(self._error, counts.T, worlds)))

    def _error(self, counts: Integers, labels: Array) -> float:
        from sklearn.base import clone

        copy, point = np.nonzero(np.arange(len(labels))[:, None] < counts)
        y, held_out = labels[copy, point], labels[-self._HELD_OUT :]
        if self._classifies and (y == y[0]).all():
            predicted = y[0]  # Most classifiers refuse a single class, and could only predict it.
        else:
            predicted = clone(self._estimator).fit(self._points[point], y).predict(self._points)
        losses = held_out != predicted if self._classifies else np.square(held_out - predicted)
        return float(losses.mean(axis=0) @ self._test)


def _takes_two(function: Callable[..., Any]) -> bool:
    if isinstance(function, np.ufunc):
        return False
    parameters = inspect.signature(function).parameters.values()
    return sum(p.default is p.empty or p.name == "rng" for p in parameters) >= 2
