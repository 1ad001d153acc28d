"""Learners, known by the test error E that each training set leads to."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import Array, Floats, Integers
from ..core.errors import InputError

_HELD_OUT = 50


class ErrorModel(ABC):
    """A map from counts, a row for each point and a column for each training set, to errors.

    Attributes:
        cost: About how many microseconds one error takes.
        draws: How many training sets a step of the stochastic method can afford.
        assumption: What its errors take for granted, as a sentence.
    """

    cost: float
    assumption = "This assumes that the errors given are those of real labels."
    draws: ClassVar[int] = 256

    @abstractmethod
    def errors(self, counts: Integers) -> Floats:
        """E for each training set."""

    def draw_errors(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        """Unbiased samples of E under p."""
        return self._noisy_errors(rng.multinomial(n, p, draws).T, rng)

    def gains(self, p: Floats, n: int, draws: int, rng: np.random.Generator) -> Floats:
        """A noisy estimate of what one more draw of each point is worth; equal at the optimum.

        This is the score-function gradient, on the scale of the errors' own spread.
        """
        counts = rng.multinomial(n, p, draws)
        errors = self._noisy_errors(counts.T, rng)
        advantage = (errors.mean() - errors) / (errors.std() or 1)
        scores = advantage @ counts / (draws * n * np.maximum(p, 1e-9))
        gains: Floats = np.exp(scores.clip(-0.5, 0.5))
        return gains

    def _noisy_errors(self, counts: Integers, rng: np.random.Generator) -> Floats:
        return self.errors(counts)


class ErrorFunction(ErrorModel):
    """Any learner, by the user's own function from counts to an error."""

    cost = 20

    def __init__(self, error: Callable[[Integers], float]) -> None:
        if not callable(error):
            raise InputError("error must be a function from a training set's counts to a number.")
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


class EstimatorError(ErrorModel):
    """A scikit-learn estimator, by its squared or 0/1 error on held-out labels.

    Labels are drawn once, and every training set takes the first so many for each point. The
    errors' noise is then shared, and does not drown their differences.
    """

    draws = 24
    assumption = "This assumes that real labels are like those that were given or drawn."

    def __init__(self, estimator: Any, points: Array, worlds: list[Array], test: Floats) -> None:
        from sklearn.base import is_classifier

        self._estimator, self._points, self._labels, self._test = estimator, points, worlds, test
        self._classifies = is_classifier(estimator)
        self._known: dict[tuple[bytes, int], float] = {}
        self.cost = 1000 * len(worlds)

    def errors(self, counts: Integers) -> Floats:
        worlds = range(len(self._labels))
        return np.array([np.mean([self._error(one, w) for w in worlds]) for one in counts.T])

    def _noisy_errors(self, counts: Integers, rng: np.random.Generator) -> Floats:
        worlds = rng.integers(len(self._labels), size=(counts.shape[1],)).tolist()
        return np.array(list(map(self._error, counts.T, worlds, strict=True)))

    def _error(self, counts: Integers, world: int) -> float:
        if (key := (counts.astype(np.int32).tobytes(), world)) not in self._known:
            self._known[key] = self._fit(counts, self._labels[world])
        return self._known[key]

    def _fit(self, counts: Integers, labels: Array) -> float:
        from sklearn.base import clone

        copy, point = np.nonzero(np.arange(len(labels))[:, None] < counts)
        y, held_out = labels[copy, point], labels[-_HELD_OUT:]
        if self._classifies and (y == y[0]).all():
            predicted = y[0]  # Most classifiers refuse a single class, and could only predict it.
        else:
            predicted = clone(self._estimator).fit(self._points[point], y).predict(self._points)
        losses = held_out != predicted if self._classifies else np.square(held_out - predicted)
        return float(losses.mean(axis=0) @ self._test)


def draw_labels(
    points: Array, label: Any, n: int, repeats: int, rng: np.random.Generator
) -> list[Array]:
    """For each distinct world, labels as copies × points: n to train on, and some to hold out."""
    inputs = np.tile(points, (n + _HELD_OUT, 1))
    if callable(label):
        given = (inputs, rng) if _takes_two(label) else (inputs,)
        worlds = [np.ravel(label(*given)) for _ in range(repeats)]
    else:
        worlds = [np.tile(np.ravel(label), n + _HELD_OUT)]
    if len(worlds[0]) != len(inputs):
        raise InputError("label must give one label for each point that it is given.")
    if all(np.array_equal(labels, worlds[0]) for labels in worlds):
        worlds = worlds[:1]
    return [labels.reshape(-1, len(points)) for labels in worlds]


def _takes_two(function: Callable[..., Any]) -> bool:
    if isinstance(function, np.ufunc):
        return False
    parameters = inspect.signature(function).parameters.values()
    return sum(p.default is p.empty or p.name == "rng" for p in parameters) >= 2
