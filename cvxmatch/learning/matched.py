"""scikit-learn estimators that match, decide whether that helps, and fit."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..core.errors import InputError
from ..tables.pairing import check_row_order, column_names, with_columns
from .candidates import default_problem
from .gain import unit_mean
from .judges import GainMethod
from .routing import check_params, check_reachable, fit_weighted
from .rows import length
from .scoring import Scoring
from .task import Inputs, Labelled, RandomState
from .tuning import BINS, STRENGTHS, On, tune


def _learner_has(name: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), name)


class _Matched(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        estimator: BaseEstimator,
        match_to: Inputs | None = None,
        on: On | None = None,
        strength: float | Literal["auto"] | None = "auto",
        bins: int | Literal["auto"] = "auto",
        decide: bool = True,
        method: str | GainMethod = "auto",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        scoring: Scoring = None,
        labelled: Labelled | None = None,
    ) -> None:
        self.estimator = estimator
        self.match_to = match_to
        self.on = on
        self.strength = strength
        self.bins = bins
        self.decide = decide
        self.method = method
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.scoring = scoring
        self.labelled = labelled

    def fit(
        self, X: Inputs, y: ArrayLike, match_to: Inputs | None = None, **params: object
    ) -> Self:
        """Fit the learner, with weights if they are expected to help.

        Args:
            X: The training inputs.
            y: Their labels.
            match_to: In place of the constructor's, for `Pipeline(transform_input=["match_to"])`.
            params: Other arguments of the learner's `fit`.

        Returns:
            This estimator.

        Raises:
            InputError: The data or an option cannot be used, or weights cannot reach the learner.
            InfeasibleError: No weights match the test inputs.
        """
        check_reachable(self.estimator)
        check_params(params)
        check_row_order(y, X, "y", "X")
        self._columns = column_names(X)
        target = self.match_to if match_to is None else match_to
        if target is not None and self.decide:
            y = column_or_1d(y, warn=True)
        # Fitting first lets the learner refuse bad data in its own words.
        plain = (
            fit_weighted(self.estimator, X, y, None, params)
            if self.decide or target is None
            else None
        )
        if not hasattr(X, "shape") and hasattr(X, "__array__"):
            X = np.asarray(X)
        self.tuning_, weights = None, None
        strength = np.inf if self.strength is None else self.strength
        if target is not None and self.decide:
            passed = "on", "method", "random_state", "n_jobs", "scoring", "labelled"
            options = {name: getattr(self, name) for name in passed}
            options["strengths"] = STRENGTHS if strength == "auto" else [strength]
            options["bins"] = BINS if self.bins == "auto" else [self.bins]
            self.tuning_ = tune(self.estimator, X, y, target, params=params, **options)
            weights = self.tuning_.weights if self.tuning_.helps else None
        elif target is not None:
            if strength == "auto":
                raise InputError("With decide=False, give a strength, or None for hard matching.")
            bins = BINS[-1] if self.bins == "auto" else self.bins
            problem = default_problem(X, target, self.on)[0].replace(strength=strength, bins=bins)
            weights = unit_mean(problem.solve().weights, length(X))
        self.estimator_: Any = plain
        if weights is not None:
            self.estimator_ = fit_weighted(self.estimator, X, y, weights, params)
        self.weights_ = weights
        self.verdict_ = self.tuning_ and self.tuning_.verdict
        for name in ("n_features_in_", "feature_names_in_", "classes_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict(self, X: Inputs) -> ArrayLike:
        """The fitted learner's predictions.

        Args:
            X: Inputs, in the form that `fit` was given.

        Returns:
            What the learner's own method gives.

        Raises:
            sklearn.exceptions.NotFittedError: `fit` has not been called.
        """
        return self._call("predict", X)

    def _call(self, method: str, X: Inputs) -> ArrayLike:
        check_is_fitted(self)
        inputs = with_columns(X, self._columns, "X")
        return cast(ArrayLike, getattr(self.estimator_, method)(inputs))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), copy.deepcopy(get_tags(self.estimator))
        tags.input_tags, tags.target_tags = inner.input_tags, inner.target_tags
        tags.input_tags.sparse &= self.match_to is None
        tags.target_tags.multi_output &= self.match_to is None or not self.decide
        return tags


class MatchedRegressor(RegressorMixin, _Matched):  # type: ignore[misc]
    """A regressor that is fitted with weights which match its inputs to `match_to`, if they help.

    Args:
        estimator: The learner. Put any preprocessing inside it, as a pipeline, since `match_to`
            must be in the same form as the X that `fit` is given.
        match_to: The test inputs. With none, there is no weighting.
        on: What to match, as for `tune`.
        strength: How hard to match. "auto" tunes it, and None is hard matching.
        bins: The number of bins. "auto" tunes it.
        decide: If False, always weight, and estimate no gain.
        method: How the gain is estimated, as for `should_weight`.
        random_state: A seed or a generator, for that estimate.
        n_jobs: How many fits to run at once, as in scikit-learn.
        scoring, labelled: As for `should_weight`.

    Attributes:
        estimator_: The fitted learner.
        weights_: The weights that it was given, or None.
        tuning_: The candidates, or None.
        verdict_: The verdict on the best of them, or None.

    >>> import cvxmatch as cm
    >>> from sklearn.linear_model import LinearRegression
    >>> train, december = cm.datasets.weather_split()
    >>> model = cm.MatchedRegressor(LinearRegression(), december[["temp", "dewp"]], random_state=0)
    >>> model.fit(train[["temp", "dewp"]], train["humid"]).verdict_.helps
    True
    """


class MatchedClassifier(ClassifierMixin, _Matched):  # type: ignore[misc]
    """The same as `MatchedRegressor`, for classes.

    Args:
        estimator: The classifier, with any preprocessing inside it.
        match_to: The test inputs. With none, there is no weighting.
        on: What to match, as for `tune`.
        strength: How hard to match. "auto" tunes it, and None is hard matching.
        bins: The number of bins. "auto" tunes it.
        decide: If False, always weight, and estimate no gain.
        method: How the gain is estimated, as for `should_weight`.
        random_state: A seed or a generator, for that estimate.
        n_jobs: How many fits to run at once, as in scikit-learn.
        scoring, labelled: As for `should_weight`.

    Attributes:
        estimator_: The fitted learner.
        weights_: The weights that it was given, or None.
        tuning_: The candidates, or None.
        verdict_: The verdict on the best of them, or None.
    """

    @available_if(_learner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Inputs) -> ArrayLike:
        """The fitted learner's class probabilities.

        Args:
            X: Inputs, in the form that `fit` was given.

        Returns:
            What the learner's own method gives.

        Raises:
            sklearn.exceptions.NotFittedError: `fit` has not been called.
        """
        return self._call("predict_proba", X)

    @available_if(_learner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Inputs) -> ArrayLike:
        """The fitted learner's scores.

        Args:
            X: Inputs, in the form that `fit` was given.

        Returns:
            What the learner's own method gives.

        Raises:
            sklearn.exceptions.NotFittedError: `fit` has not been called.
        """
        return self._call("decision_function", X)
