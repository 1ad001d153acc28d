"""How much better one model's predictions are than another's, on some rows.

The default error is a mean over rows, and so is worked out exactly even where the truth is only a
belief. A scikit-learn scorer need not be such a mean, as AUC is not. It is given labels that are
drawn from the belief, and rows that are drawn by their weights.
"""

from __future__ import annotations

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, get_scorer, get_scorer_names, r2_score

from ..core.arrays import Array, Floats, Integers
from ..core.errors import InputError, suggestion
from .rows import take

type Scoring = str | Callable[..., float] | None
type Losses = Callable[[Array, Array], Floats]

_DRAWN_ROWS = 8000
# Uneven weights become whole numbers of copies, so they need more rows.
_DRAWN_WEIGHTED_ROWS = 40_000
_RESAMPLES, _BOOTSTRAP_ROWS = 40, 1000


class Scored(NamedTuple):
    """Rows to score predictions on.

    Attributes:
        truth: Their labels; or a belief, which is their means or their class probabilities.
        weights: How much each counts, if they differ.
        noise: For means, a sample of what labels add to them.
    """

    X: Any
    truth: Array
    weights: Floats | None = None
    noise: Floats | None = None

    @property
    def shares(self) -> Floats:
        """The weights, with a sum of 1."""
        weights = np.ones(len(self.truth)) if self.weights is None else self.weights
        return np.asarray(weights / weights.sum())


class Baseline(ABC):
    """The unweighted model's predictions on some rows, to compare others with.

    Attributes:
        error: Their error.
    """

    error: float

    @abstractmethod
    def gain(self, predicted: Array) -> float:
        """How much lower the error of other predictions is."""

    @abstractmethod
    def standard_error(self, predicted: Array) -> float:
        """How much that would vary with other such rows, and other labels."""


class MeanLoss(Baseline):
    """Squared error, or the share misclassified."""

    def __init__(self, plain: Array, rows: Scored, losses: Losses) -> None:
        self._plain, self._truth, self._shares, self._losses = (
            plain,
            rows.truth,
            rows.shares,
            losses,
        )
        self._noise = 0.0 if rows.noise is None else float(np.square(rows.noise).mean())
        self._before = losses(plain, rows.truth)
        self.error = float(self._shares @ self._before) + self._noise

    def gain(self, predicted: Array) -> float:
        return float(self._shares @ (self._before - self._losses(predicted, self._truth)))

    def standard_error(self, predicted: Array) -> float:
        after, apart = self._losses(predicted, self._truth), self._losses(predicted, self._plain)
        drops = self._before - after
        if self._truth.ndim == 2:  # Where two classifiers differ, a row's drop is 1, 0 or −1.
            of_labels = apart * (2 - self._before - after) - drops**2
        else:
            of_labels = np.asarray(4 * self._noise * apart)
        squares = np.square(drops - self._shares @ drops) + of_labels.clip(0)
        return math.sqrt(np.square(self._shares) @ squares)


class Score(Baseline):
    """Minus a scikit-learn scorer's score."""

    def __init__(
        self, plain: Array, rows: Scored, scorer: Any, classes: Array | None, seed: int
    ) -> None:
        self._plain, self._X, self._scorer, self._classes = plain, rows.X, scorer, classes
        self._rng, shares = np.random.default_rng(seed), rows.shares
        self._size, self._is_weighted = len(shares), rows.weights is not None
        least = _DRAWN_ROWS if rows.weights is None else _DRAWN_WEIGHTED_ROWS
        count = len(shares) * math.ceil(least / len(shares))
        self._rows = np.searchsorted(shares.cumsum(), (np.arange(count) + 0.5) / count)
        truth = rows.truth[self._rows]
        if truth.ndim == 2:
            truth = drawn_classes(truth, self._rng)
        elif rows.noise is not None:
            truth = truth + self._rng.choice(rows.noise, count)
        self._labels = truth
        try:
            self.error = self._error(plain, np.arange(count))
        except InputError:
            if rows.noise is None:
                raise
            # Deviances and logarithmic errors need positive labels, which noise does not respect.
            self._labels = truth.clip(1e-3 * abs(truth).mean())
            self.error = self._error(plain, np.arange(count))

    def gain(self, predicted: Array) -> float:
        return self.error - self._error(predicted, np.arange(len(self._rows)))

    def standard_error(self, predicted: Array) -> float:
        resamples, factor = self._resamples
        gains = [before - self._error(predicted, some) for some, before in resamples]
        return math.sqrt(factor * np.var(gains))

    @cached_property
    def _resamples(self) -> tuple[list[tuple[Integers, float]], float]:
        """Some resamples, each with its plain error; and what turns their variance into ours."""
        if self._is_weighted:  # A jackknife, which leaves out all the copies of a row together.
            count = min(_RESAMPLES, self._size)
            groups = (self._rng.permutation(self._size) % count)[self._rows]
            drawn = [np.flatnonzero(groups != k) for k in range(count) if (groups != k).any()]
            factor = count - 1.0
        else:
            drawn = list(self._rng.integers(len(self._rows), size=(_RESAMPLES, _BOOTSTRAP_ROWS)))
            factor = _BOOTSTRAP_ROWS / self._size
        return [(some, self._error(self._plain, some)) for some in drawn], factor

    def _error(self, predicted: Array, some: Integers) -> float:
        rows, labels = self._rows[some], self._labels[some]
        if self._classes is not None:  # Scorers refuse labels among which a class is absent.
            absent = np.setdiff1d(np.arange(len(self._classes)), labels)
            rows, labels = np.r_[rows, rows[: len(absent)]], self._classes[np.r_[labels, absent]]
        try:
            model = _Predictions(predicted[rows], self._classes)
            score = float(self._scorer(model, take(self._X, rows), labels))
        except (AttributeError, TypeError, ValueError) as error:
            cause = str(error).replace(_Predictions.__name__, "its model")
            raise InputError(f"The scorer cannot score this learner: {cause}") from error
        if not math.isfinite(score):
            raise InputError(f"The scorer gives {score}, which cannot be compared.")
        return -score


class _Predictions(BaseEstimator):  # type: ignore[misc]
    """What a model said of some rows, in the form of an estimator for a scorer to call."""

    def __init__(self, said: Array, classes: Array | None) -> None:
        self.said, self.classes = said, classes
        if classes is None:
            answers = {"predict": said}
        else:
            self.classes_ = classes
            answers = {method: said[method] for method in said.dtype.names or ()}
            answers["predict"] = classes[said["predict"]]
        for method, values in answers.items():
            setattr(self, method, _named(method, values))

    def score(self, X: Any, y: Array) -> float:
        """As scikit-learn's regressors and classifiers have it."""
        metric = r2_score if self.classes is None else accuracy_score
        return float(metric(y, self.predict(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags


def _named(name: str, values: Array) -> Callable[[Any], Array]:
    def method(X: Any) -> Array:
        return values

    method.__name__ = name  # scikit-learn tells probabilities from scores by this.
    return method


def drawn_classes(chances: Floats, rng: np.random.Generator) -> Integers:
    """A class for each row of probabilities."""
    edges = chances.cumsum(axis=1)[:, :-1]
    return np.asarray((rng.random((len(chances), 1)) > edges).sum(axis=1))


def scorer_of(scoring: Scoring) -> Any:
    """The scorer that a user's option stands for, or None for the default error."""
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise InputError(
            f"There is no scorer {scoring!r}. {suggestion(scoring, get_scorer_names())}"
        )
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise InputError(f"scoring must be one scorer, or its name; not {scoring!r:.60}.")
    if inspect.isfunction(scoring) and "y_true" in inspect.signature(scoring).parameters:
        raise InputError(f"{scoring.__name__} is a metric. Wrap it in sklearn's make_scorer.")
    return get_scorer(scoring)
