"""A learner with its data: all that the ways of judging weights share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix
from sklearn.base import is_classifier
from sklearn.utils.parallel import Parallel, delayed

from ..core import checks
from ..core.arrays import Array, Floats, Integers
from ..core.errors import InputError, listing
from ..display.progress import track
from ..tables.pairing import check_row_order, column_names, with_columns
from ..tables.table import TableLike
from .encoding import encode
from .learner import Learner
from .rows import length, take
from .scoring import Baseline, MeanLoss, Score, Scored, Scoring, scorer_of

type Inputs = TableLike | sparray | spmatrix
type Labelled = tuple[Inputs, ArrayLike]
type Fold = tuple[Integers, Integers]  # The rows to fit on, and those to hold out.
type TaskKind = Literal["regression", "classification"]
type RandomState = int | np.random.Generator | np.random.RandomState | None

# A mean over this many test rows is far more exact than any estimate of the gain.
MOST_TEST_ROWS = 20_000
FEWEST_ROWS = 10
_MOST_CLASSES = 20


class Task:
    """Labels are held as floats for regression, and as positions in `classes` otherwise.

    So are predictions, except that for a scorer a classifier's are records, with a field for each
    of `predict`, `predict_proba` and `decision_function` that it has.

    Attributes:
        unweighted: The predictions on the test rows of the model that has no weights.
        few: Any labelled rows of the target.
        unweighted_on_few: That model's predictions on them.
    """

    def __init__(
        self,
        learner: Any,
        X: Any,
        y: Any,
        X_test: Any,
        *,
        kind: str | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        scoring: Scoring = None,
        labelled: Labelled | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
            raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
        self.seed = int(checks.generator(random_state).integers(2**31))
        self.learner, self.X, self.n_jobs = Learner(learner, self.seed, params), X, n_jobs
        self.scorer, self.scoring = scorer_of(scoring), _name(scoring)
        for name, value in (params or {}).items():
            check_row_order(value, X, name, "X")
        labels, X_test = read_labels(y, X), with_columns(X_test, column_names(X), "X_test")
        self.n, rows = len(labels), length(X_test)
        if self.n < FEWEST_ROWS or not rows:
            raise InputError(
                f"A verdict needs {FEWEST_ROWS} training rows and a test row, but there are "
                f"{self.n} sample(s) to train on and {rows} to test."
            )
        if rows > MOST_TEST_ROWS:
            X_test = take(X_test, np.sort(self.rng("test").choice(rows, MOST_TEST_ROWS, False)))
        self.X_test = X_test
        model = self.learner.fit(X, labels, None)
        predicted = model.predict(X_test)
        self.classes = np.unique(labels) if self._classifies(kind, predicted, labels) else None
        self.y = self.coded(labels)
        self._methods = [m for m in ("predict_proba", "decision_function") if hasattr(model, m)]
        self.unweighted = self._with_scores(predicted, model, self.y, X_test)
        self.few = None if labelled is None else self._read_few(labelled)
        if self.few:
            self.unweighted_on_few = self._predict(model, self.y, self.few.X)
        # A miss this small is rounding, and with constant labels so is any.
        self._negligible = 1e-13 * float(abs(self.y).max()) if np.ptp(self.y) else np.inf

    @property
    def targets(self) -> list[Any]:
        """The test rows, and then any labelled ones."""
        return [self.X_test, self.few.X] if self.few else [self.X_test]

    @cached_property
    def encoded(self) -> tuple[Floats, Floats]:
        """The training rows and those, as numbers."""
        x, x_test = encode(self.X, *self.targets)
        return x, x_test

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

    def chances(self, model: Any, y: Array, at: Any) -> Floats:
        """Every class's probability, by a model that was fitted to the labels y."""
        assert self.classes is not None
        return np.asarray(model.predict_proba(at) @ np.eye(len(self.classes))[np.unique(y)])

    def fit(
        self, weights: Floats | None, y: Array | None = None, rows: Integers | None = None
    ) -> Callable[[Any], Array]:
        """Fit, with other labels or on some rows if those are given. Returns what predicts."""
        y, some = self.y if y is None else y, slice(None) if rows is None else rows
        seen = y[some]
        if weights is not None and weights[some].any():
            seen = seen[weights[some] > 0]
        if self.classes is not None and (seen == seen[0]).all():  # Most classifiers refuse that.
            return lambda at: self._records(np.full(length(at), seen[0]), {})
        return partial(
            self._predict, self.learner.fit(self.X, self.decoded(y), weights, rows), y[some]
        )

    def losses(self, predicted: Array, truth: Array) -> Floats:
        """Squared or 0/1 errors. For classes, the truth may be rows × class probabilities."""
        if self.classes is None:
            misses = predicted - truth
            return np.square(np.where(abs(misses) > self._negligible, misses, 0.0))
        predicted = predicted["predict"] if predicted.dtype.names else predicted
        if truth.ndim == 1:
            return np.asarray(predicted != truth, dtype=float)
        return np.asarray(1 - truth[np.arange(len(truth)), predicted])

    def baseline(self, predicted: Array, rows: Scored) -> Baseline:
        """The unweighted model's predictions on some rows, under the error that was asked for."""
        if self.scorer is None:
            return MeanLoss(predicted, rows, self.losses)
        return Score(predicted, rows, self.scorer, self.classes, self.seed)

    def folds(self, count: int) -> list[Fold]:
        """So many folds of the training rows."""
        return folds_of(self.n, count, self.rng("folds"), None if self.classes is None else self.y)

    def out_of_fold(self, weights: Floats | None, folds: Sequence[Fold]) -> Array:
        """Each fold's held-out rows in turn, as predicted by a model that did not see them."""

        def held_out(fold: Fold) -> Array:
            return self.fit(weights, rows=fold[0])(take(self.X, fold[1]))

        return np.concatenate(self.each(held_out, folds, "Cross-validating"))

    def each(self, function: Callable[[Any], Any], items: Sequence[Any], doing: str) -> list[Any]:
        """Map over items with `n_jobs`, showing progress."""
        if self.n_jobs in (None, 1):
            return track(map(function, items), doing, len(items))
        jobs = Parallel(self.n_jobs, return_as="generator")(delayed(function)(i) for i in items)
        return track(jobs, doing, len(items))

    def _classifies(self, kind: str | None, predicted: Any, labels: Array) -> bool:
        if kind is not None:
            return checks.choice("task", kind, get_args(TaskKind.__value__)) == "classification"
        if self.learner.is_estimator:
            return bool(is_classifier(self.learner.given))
        is_few = len(np.unique(labels)) <= _MOST_CLASSES
        repeats = is_few and np.isin(predicted, labels).all()
        return labels.dtype.kind not in "iuf" or bool(repeats)

    def _read_few(self, labelled: Any) -> Scored:
        if not (isinstance(labelled, tuple | list) and len(labelled) == 2) or labelled[0] is None:
            raise InputError("labelled must be a pair: some target rows' inputs, and their labels.")
        X = with_columns(labelled[0], column_names(self.X), "labelled")
        labels = read_labels(labelled[1], X, "The labels in labelled")
        checks.count("The number of labelled rows", len(labels), least=FEWEST_ROWS)
        if self.classes is not None and (new := set(labels.tolist()) - set(self.classes.tolist())):
            raise InputError(
                f"labelled has the class {listing(sorted(map(repr, new)))}, which y lacks. No "
                "weights can teach a learner that."
            )
        return Scored(X, self.coded(labels))

    def _predict(self, model: Any, y: Array, at: Any) -> Array:
        """The predictions of a model that was fitted to the labels y."""
        return self._with_scores(model.predict(at), model, y, at)

    def _with_scores(self, labels: Any, model: Any, y: Array, at: Any) -> Array:
        """Its predicted labels in this task's form, with whatever else a scorer may ask for."""
        predicted, said = self.coded(labels, length(at)), {}
        if self.scorer is None or self.classes is None:
            return predicted
        if hasattr(model, "predict_proba"):
            said["predict_proba"] = self.chances(model, y, at)
        if hasattr(model, "decision_function") and len(np.unique(y)) == len(self.classes):
            said["decision_function"] = model.decision_function(at)
        return self._records(predicted, said)

    def _records(self, predicted: Array, said: dict[str, Floats]) -> Array:
        """What a model could not say, since it never saw some class, follows its prediction."""
        if self.scorer is None or self.classes is None:
            return predicted
        sure = np.eye(len(self.classes))[predicted]
        signs = 2 * (sure[:, 1] if len(self.classes) == 2 else sure) - 1
        every = {"predict_proba": sure, "decision_function": signs} | said
        fields = {"predict": predicted} | {name: every[name] for name in self._methods}
        kinds = [(name, float if name in every else int, v.shape[1:]) for name, v in fields.items()]
        return np.asarray(np.rec.fromarrays(list(fields.values()), kinds))


def folds_of(n: int, count: int, rng: np.random.Generator, classes: Integers | None) -> list[Fold]:
    """For each fold, the rows to fit on and to hold out. Any classes are spread evenly."""
    order = rng.permutation(n)
    if classes is not None:
        order = order[np.argsort(classes[order], kind="stable")]
    held = [np.sort(order[k::count]) for k in range(min(count, n))]
    return [(np.setdiff1d(np.arange(n), rows, assume_unique=True), rows) for rows in held]


def read_labels(y: Any, X: Any, name: str = "y") -> Array:
    """One label for each row of X, with none missing."""
    import pandas as pd

    check_row_order(y, X, name, "X")
    labels = np.ma.filled(y.astype(object), np.nan) if np.ma.is_masked(y) else np.asarray(y)
    if labels.shape not in ((length(X),), (length(X), 1)):
        raise InputError(
            f"{name} must be one label for each of {length(X):,} rows, "
            f"not the shape {labels.shape}."
        )
    if (missing := pd.isna(labels.ravel())).any():
        raise InputError(
            f"{name} is missing in row {missing.argmax()} (counting from 0). Drop such rows."
        )
    return labels.ravel()


def _name(scoring: Scoring) -> str | None:
    return scoring if isinstance(scoring, str | None) else "the score"
