"""One question of whether to weight, with its answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline


@dataclass(frozen=True)
class Case:
    """What a rule is shown, and the truth that grades it.

    Attributes:
        truth: At the test rows: labels, noise-free values, or rows × class probabilities.
        noise: The squared error that no model can avoid, where the truth is noise-free.
        floor: The least error that regret is relative to, since a small test set may have none.
    """

    estimator: Any
    X: Any
    y: np.ndarray
    X_test: Any
    weights: np.ndarray
    truth: np.ndarray
    noise: float = 0.0
    floor: float = 0.0

    @property
    def question(self) -> tuple:
        """The first arguments of `should_weight`."""
        return self.estimator, self.X, self.y, self.X_test, self.weights

    def without(self, count: int) -> Case:
        """Without the first so many test rows."""
        return replace(self, X_test=self.X_test[count:], truth=self.truth[count:])

    def error(self, weights: np.ndarray | None) -> float:
        """The test error of the learner when it is fitted with these weights."""
        model = clone(self.estimator)
        step = f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""
        model.fit(self.X, self.y, **{f"{step}sample_weight": weights})
        predicted = model.predict(self.X_test)
        if not is_classifier(model):
            return np.mean((predicted - self.truth) ** 2) + self.noise
        if self.truth.ndim == 1:
            return np.mean(predicted != self.truth)
        return 1 - self.truth[np.arange(len(predicted)), predicted].mean()
