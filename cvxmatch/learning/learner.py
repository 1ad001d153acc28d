"""A user's learner, which may be a scikit-learn estimator or a plain function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from ..core.arrays import Array, Floats, Integers
from ..core.errors import InputError
from .routing import check_params, check_reachable, fit_weighted
from .rows import length, take

# An estimator, or a function fit(X, y, weights) that returns a function predict(X).
type Fittable = BaseEstimator | Callable[..., Callable[[Any], ArrayLike]]


class Learner:
    """A learner with the other arguments of its `fit`."""

    def __init__(
        self, given: Any, seed: int, params: Mapping[str, Any] | None = None, weighted: bool = True
    ) -> None:
        self.is_estimator = hasattr(given, "fit") and hasattr(given, "get_params")
        if isinstance(given, type) or not (self.is_estimator or callable(given)):
            raise InputError(
                "The learner must be a scikit-learn estimator, or a function fit(X, y, weights) "
                f"that returns a function predict(X); not {given!r:.60}."
            )
        self.given, self._params = given, check_params(params)
        if self.is_estimator:
            if weighted:
                check_reachable(given)
            # Fits with and without weights share their luck, and a verdict can be reproduced.
            self.given = clone(given)
            _seed(self.given, seed)

    def fit(self, X: Any, y: Array, weights: Floats | None, rows: Integers | None = None) -> Any:
        """A model with `predict`, fitted to all the rows or to some. Weights get the mean 1."""
        params = self._params
        if rows is not None:
            params = {name: _of_rows(value, rows, len(y)) for name, value in params.items()}
            X, y, weights = take(X, rows), y[rows], None if weights is None else weights[rows]
        if weights is not None:
            weights = weights / weights.mean() if weights.any() else None
        if self.is_estimator:
            return fit_weighted(self.given, X, y, weights, params)
        predict = self.given(X, y, np.ones(len(y)) if weights is None else weights, **params)
        if not callable(predict):
            raise InputError(
                f"A fitting function must return a function predict(X), not {predict!r:.60}."
            )
        return SimpleNamespace(predict=predict)


def _of_rows(value: Any, rows: Integers, count: int) -> Any:
    """As in scikit-learn, an argument that is as long as the table has a value for each row."""
    is_array = isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))
    return take(value, rows) if is_array and length(value) == count else value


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
