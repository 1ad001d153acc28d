"""A learner with its data: all that the ways of judging weights share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from ..core import checks
from ..core.arrays import Array, Floats, Integers
from ..core.errors import InputError
from ..display.progress import track
from ..tables.pairing import check_row_order, column_names, with_columns
from ..tables.table import TableLike
from .routing import check_reachable, fit_weighted

# An estimator, or a function fit(X, y, weights) that returns a function predict(X).
Fittable: TypeAlias = BaseEstimator | Callable[[Any, Array, Floats], Callable[[Any], ArrayLike]]
Inputs: TypeAlias = "TableLike | sparray | spmatrix"
TaskKind: TypeAlias = Literal["regression", "classification"]
RandomState: TypeAlias = int | np.random.Generator | np.random.RandomState | None

# A mean over this many test rows is far more exact than any estimate of the gain.
MOST_TEST_ROWS = 20_000
FEWEST_ROWS = 10
_MOST_CLASSES = 20


class Learner:
    """A scikit-learn estimator, or a function `fit(X, y, weights) → predict`."""

    def __init__(self, given: Any, seed: int, weighted: bool = True) -> None:
        self.is_estimator = hasattr(given, "fit") and hasattr(given, "get_params")
        if isinstance(given, type) or not (self.is_estimator or callable(given)):
            raise InputError(
                "The learner must be a scikit-learn estimator, or a function fit(X, y, weights) "
                f"that returns a function predict(X); not {given!r:.60}."
            )
        self.given = given
        if self.is_estimator:
            if weighted:
                check_reachable(given)
            # Fits with and without weights share their luck, and a verdict can be reproduced.
            self.given = clone(given)
            _seed(self.given, seed)

    def fit(self, X: Any, y: Array, weights: Floats | None) -> tuple[Callable[[Any], Any], Any]:
        """A function that predicts, and one that gives class probabilities if there is one."""
        if not self.is_estimator:
            predict = self.given(X, y, np.ones(len(y)) if weights is None else weights)
            if not callable(predict):
                raise InputError(
                    f"A fitting function must return a function predict(X), not {predict!r:.60}."
                )
            return predict, None
        model = fit_weighted(self.given, X, y, weights)
        return model.predict, getattr(model, "predict_proba", None)


class Task:
    """Labels are held as floats for regression, and as positions in `classes` otherwise.

    Attributes:
        unweighted: The predictions on the test rows of the model that has no weights.
    """

    def __init__(
        self,
        learner: Any,
        X: Any,
        y: Any,
        X_test: Any,
        kind: str | None,
        random_state: Any,
        n_jobs: int | None,
    ) -> None:
        if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
            raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
        self.seed = int(checks.generator(random_state).integers(2**31))
        self.learner, self.X, self.n_jobs = Learner(learner, self.seed), X, n_jobs
        check_row_order(y, X, "y", "X")
        labels, X_test = _labels(y, length(X)), with_columns(X_test, column_names(X), "X_test")
        self.n, rows = len(labels), length(X_test)
        if self.n < FEWEST_ROWS or not rows:
            raise InputError(
                f"A verdict needs {FEWEST_ROWS} training rows and a test row, but there are "
                f"{self.n} sample(s) to train on and {rows} to test."
            )
        if rows > MOST_TEST_ROWS:
            X_test = take(X_test, np.sort(self.rng("test").choice(rows, MOST_TEST_ROWS, False)))
        self.X_test = X_test
        self._unweighted_folds: dict[int, Array] = {}
        predicted = np.ravel(self.learner.fit(X, labels, None)[0](X_test))
        if kind is not None:
            classifies = checks.choice("task", kind, get_args(TaskKind)) == "classification"
        elif self.learner.is_estimator:
            classifies = is_classifier(learner)
        else:
            repeats = len(np.unique(labels)) <= _MOST_CLASSES and np.isin(predicted, labels).all()
            classifies = labels.dtype.kind not in "iuf" or bool(repeats)
        self.classes = np.unique(labels) if classifies else None
        self.y, self.unweighted = self.coded(labels), self.coded(predicted, length(X_test))
        # A miss this small is rounding, and with constant labels so is any.
        self._negligible = 1e-13 * float(abs(self.y).max()) if np.ptp(self.y) else np.inf

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of random numbers that no other purpose disturbs."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def coded(self, labels: Any, rows: int | None = None) -> Array:
        """Labels or predictions in this task's form."""
        labels = np.ravel(labels)
        if rows is not None and len(labels) != rows:
            raise InputError(f"The learner gave {len(labels):,} predictions for {rows:,} rows.")
        if self.classes is None:
            return checks.matrix("Labels and predictions", labels)[:, 0]
        if not np.isin(labels, self.classes).all():
            raise InputError(
                "The learner predicts values that are not classes. Pass task='regression'."
            )
        return np.asarray(np.searchsorted(self.classes, labels))

    def decoded(self, y: Array) -> Array:
        """Labels in the user's form."""
        return y if self.classes is None else self.classes[y]

    def predictions(
        self, weights: Floats | None, at: Any, y: Array | None = None, rows: Integers | None = None
    ) -> Array:
        """Fit, with other labels or on some rows if those are given, and predict on a table."""
        X, y = self.X, self.y if y is None else y
        if rows is not None:
            X, y, weights = take(X, rows), y[rows], None if weights is None else weights[rows]
        if weights is not None:
            weights = weights / weights.mean() if weights.any() else None
        seen = y if weights is None else y[weights > 0]
        if self.classes is not None and (seen == seen[0]).all():
            return np.full(length(at), seen[0])
        return self.coded(self.learner.fit(X, self.decoded(y), weights)[0](at), length(at))

    def losses(self, predicted: Array, truth: Array) -> Floats:
        """Squared or 0/1 errors. For classes, the truth may be rows × class probabilities."""
        if self.classes is None:
            misses = predicted - truth
            return np.square(np.where(abs(misses) > self._negligible, misses, 0.0))
        if truth.ndim == 1:
            return np.asarray(predicted != truth, dtype=float)
        return np.asarray(1 - truth[np.arange(len(truth)), predicted])

    def folds(self, count: int) -> list[tuple[Integers, Integers]]:
        """The rows to fit on and to hold out, with each class spread evenly."""
        order = self.rng("folds").permutation(self.n)
        if self.classes is not None:
            order = order[np.argsort(self.y[order], kind="stable")]
        held = [np.sort(order[k::count]) for k in range(min(count, self.n))]
        return [(np.setdiff1d(order, rows, assume_unique=True), rows) for rows in held]

    def out_of_fold(self, weights: Floats | None, count: int) -> Array:
        """Each training row's prediction by a model that did not see it."""
        if weights is None and count in self._unweighted_folds:
            return self._unweighted_folds[count]
        folds, predicted = self.folds(count), np.empty_like(self.y)

        def held_out(fold: tuple[Integers, Integers]) -> Array:
            return self.predictions(weights, take(self.X, fold[1]), rows=np.sort(fold[0]))

        held = np.concatenate([rows for _, rows in folds])
        predicted[held] = np.concatenate(self.each(held_out, folds, "Cross-validating"))
        if weights is None:
            self._unweighted_folds[count] = predicted
        return predicted

    def each(self, function: Callable[[Any], Any], items: Sequence[Any], doing: str) -> list[Any]:
        """Map over items with `n_jobs`, showing progress."""
        if self.n_jobs in (None, 1):
            return track(map(function, items), doing, len(items))
        jobs = Parallel(self.n_jobs, return_as="generator")(delayed(function)(i) for i in items)
        return track(jobs, doing, len(items))


def length(X: Any) -> int:
    """The number of rows."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take(X: Any, rows: Integers) -> Any:
    """Some rows, in the user's own type."""
    return _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, rows)


def _seed(value: Any, seed: int) -> None:
    """Set each random_state that is None: in a learner's parts, its grid and its splitter."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _seed(item, seed)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        options = value.get_params(deep=False)
        if options.get("random_state", seed) is None:
            value.set_params(random_state=seed)
        _seed(options, seed)
    elif hasattr(value, "split") and getattr(value, "random_state", seed) is None:
        value.random_state = seed


def _labels(y: Any, rows: int) -> Array:
    import pandas as pd

    labels = np.ma.filled(y.astype(object), np.nan) if np.ma.is_masked(y) else np.asarray(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"y must be one label for each of {rows:,} rows, not the shape {labels.shape}."
        )
    if (missing := pd.isna(labels.ravel())).any():
        raise InputError(
            f"y is missing in row {missing.argmax()} (counting from 0). Drop such rows."
        )
    return labels.ravel()
