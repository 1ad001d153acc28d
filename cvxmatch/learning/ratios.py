"""Weights from a classifier: of training rows against test rows, or of the labels themselves."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, is_classifier
from sklearn.linear_model import LogisticRegression

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from ..matching.problem import Matching
from ..tables.pairing import column_names, with_columns
from ..tables.terms import Mean
from .encoding import encode
from .learner import Learner
from .rows import length, take
from .task import Inputs, RandomState, folds_of, read_labels

_FOLDS = 5


def classifier_weights(
    X: Inputs,
    X_test: Inputs,
    model: BaseEstimator | None = None,
    *,
    strength: float | None = None,
    random_state: RandomState = 0,
) -> Floats:
    """The density ratio P(test | x) / P(train | x), from a classifier that tells the two apart.

    Each row's weight comes from a model that did not see it. No ratio exceeds the square root of
    the number of training rows, before they are rescaled. Nothing is matched or certified.

    Args:
        X: The training inputs.
        X_test: The test inputs, in the same form.
        model: A classifier with `predict_proba`, which is given the inputs as standardised numbers.
            The default is logistic regression on those and their squares.
        strength: As for `match`: a number s moves the weights s / (1 + s) of the way from 1.
        random_state: A seed or a generator, for the folds and an unseeded model.

    Returns:
        A weight for each training row, with a mean of 1.

    Raises:
        InputError: A table has under five rows, or the model gives no probabilities.

    >>> import cvxmatch as cm, numpy as np
    >>> train, december = cm.datasets.weather_split()
    >>> weights = cm.classifier_weights(train[["temp"]], december[["temp"]])
    >>> [round(np.average(train["temp"], weights=w)) for w in (None, weights)]
    [57, 39]

    References:
        Bickel, Brückner and Scheffer (2009), Discriminative Learning Under Covariate Shift.
    """
    strength = checks.amount("strength", math.inf if strength is None else strength, infinite=True)
    for name, table in ("X", X), ("X_test", X_test):
        checks.count(f"The number of rows in {name}", length(table), least=_FOLDS)
    x, x_test = encode(X, with_columns(X_test, column_names(X), "X_test"))
    both, is_test = np.vstack([x, x_test]), np.repeat([0, 1], [len(x), len(x_test)])
    if model is None:
        curved = both[:, _has_three_values(both)]
        both = np.hstack([both, np.square(curved.clip(-4, 4)) / 2])
        model = LogisticRegression(max_iter=1000)
    chances, _ = _cross_fitted(model, both, is_test, None, random_state)
    # A model may be sure of a row by chance, so ratios are cut off at √n (Ionides, 2008).
    most = math.sqrt(len(x)) * len(x_test) / len(x)
    odds = 1 / (1 - chances[: len(x), 1].clip(1e-9, most / (1 + most))) - 1
    return softened(odds / odds.mean(), strength)


def softened(weights: Floats, strength: float) -> Floats:
    """Weights of mean 1, moved back toward 1 as a soft match's are."""
    return weights + (1 - weights) / (1 + strength)


def label_shift_weights(
    classifier: BaseEstimator,
    X: Inputs,
    y: ArrayLike,
    X_test: Inputs,
    *,
    random_state: RandomState = 0,
) -> Floats:
    """Weights for when the classes' shares have changed, and each class's inputs have not.

    This is a matching problem. All the rows of a class get one weight, and the mean of the
    classifier's held-out probabilities is matched to their mean on the test rows. Both means are
    estimates, so the match is soft, with a strength that grows with the two samples.

    Args:
        classifier: A scikit-learn classifier. It need not be calibrated, only better than chance.
        X: The training inputs.
        y: Their classes.
        X_test: The test inputs, in the same form as X.
        random_state: A seed or a generator, for the folds and an unseeded classifier.

    Returns:
        For each training row, its class's share in the test data over that in training.

    Raises:
        InputError: There are under two classes, or one of them has a single row.

    >>> import cvxmatch as cm, numpy as np
    >>> from sklearn.linear_model import LogisticRegression
    >>> rng, y = np.random.default_rng(0), np.arange(4000) % 2
    >>> X, X_test = (rng.normal(3 * classes)[:, None] for classes in (y, np.arange(4000) < 3200))
    >>> cm.label_shift_weights(LogisticRegression(), X, y, X_test)[:2].round(1)
    array([0.4, 1.6])

    References:
        Lipton, Wang and Smola (2018), Detecting and Correcting for Label Shift with Black Box
        Predictors.
    """
    import pandas as pd

    if isinstance(classifier, BaseEstimator) and not is_classifier(classifier):
        raise InputError(f"{type(classifier).__name__} is not a classifier.")
    labels, X_test = read_labels(y, X), with_columns(X_test, column_names(X), "X_test")
    classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    checks.count("The number of classes", len(classes), least=2)
    checks.count("The number of rows in X_test", length(X_test))
    if counts.min() < 2:
        rarest = classes.tolist()[counts.argmin()]
        raise InputError(f"The class {rarest!r} has one row. y must be classes, which repeat.")
    held_out, at_test = _cross_fitted(classifier, X, labels, X_test, random_state)
    names = [f"chance of class {k}" for k in range(len(classes))]
    train = pd.DataFrame(held_out, columns=names).assign(label=codes)
    target = dict(zip(names, at_test.tolist(), strict=True))
    varying = [Mean(name) for name in names if np.ptp(train[name]) > 1e-12]
    size = 1 / (1 / len(train) + 1 / length(X_test))
    problem = Matching(train, target, varying, strength=size, same_within="label")
    return np.asarray(problem.solve().weights)


def _cross_fitted(
    model: Any, X: Any, y: Any, X_test: Any, random_state: RandomState
) -> tuple[Floats, Floats]:
    """Each row's class probabilities when it is held out, and the same models' mean on a table."""
    rng, (classes, codes) = checks.generator(random_state), np.unique(y, return_inverse=True)
    learner = Learner(model, int(rng.integers(2**31)), weighted=False)

    def chances(fitted: Any, table: Any) -> Floats:
        if hasattr(fitted, "predict_proba"):
            return np.asarray(fitted.predict_proba(table))
        if X_test is None:
            raise InputError("A density ratio needs a classifier that has predict_proba.")
        # Any function of x can be matched, and scores say more of the class than predictions do.
        if hasattr(fitted, "decision_function"):
            scores = fitted.decision_function(table)
            scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
            if scores.shape[1] == len(classes):  # Scores of pairs of classes will not do.
                return np.asarray(softmax(scores, axis=1))
        return np.asarray(np.ravel(fitted.predict(table))[:, None] == classes, float)

    held_out, at_test = np.empty((len(y), len(classes))), np.zeros(len(classes))
    for kept, held in folds_of(len(y), _FOLDS, rng, codes):
        fitted = learner.fit(X, y, None, kept)
        held_out[held] = chances(fitted, take(X, held))
        if X_test is not None:
            at_test += chances(fitted, X_test).mean(axis=0) * len(held) / len(y)
    return held_out, at_test


def _has_three_values(x: Floats) -> Any:
    """For each column. The square of an indicator says nothing new."""
    return ((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0)
