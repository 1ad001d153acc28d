"""Should I weight?"""

from __future__ import annotations

from typing import Any

from ..core import checks
from ..core.arrays import Floats
from .artificial import ArtificialTargets
from .judges import IWCV, Auto, Method, Surrogate
from .task import Task, length
from .verdict import Verdict

METHODS: dict[str, Method] = {
    "auto": Auto(),
    "surrogate": Surrogate(),
    "iwcv": IWCV(),
    "artificial_targets": ArtificialTargets(),
}


def should_weight(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any,
    weights: Any,
    method: str | Method = "auto",
    random_state: Any = None,
    *,
    n_jobs: int | None = None,
    task: str | None = None,
) -> Verdict:
    """Estimate, without test labels, whether weights lower a learner's test error.

    Args:
        estimator: A scikit-learn estimator or pipeline, or a function `fit(X, y, weights)` that
            returns a function `predict(X)`. Either gets X untouched, and weights of mean 1.
        weights: An array, or a solution of `match`.
        method: "auto", "surrogate", "iwcv" or "artificial_targets"; or `Auto`, `Surrogate`, `IWCV`
            or `ArtificialTargets` with options.
        task: "regression" or "classification". By default an estimator says which, and a function
            is a classifier if it predicts only labels that occur in y.

    >>> import cvxmatch as cm
    >>> from sklearn.linear_model import LinearRegression
    >>> train, december = cm.datasets.weather_split()
    >>> X, y, X_test = train[["temp", "dewp"]], train["humid"], december[["temp", "dewp"]]
    >>> weights = cm.match(train, december, on=["temp"]).weights
    >>> cm.should_weight(LinearRegression(), X, y, X_test, weights, random_state=0).helps
    True

    References:
        González and Abu-Mostafa (2014), Four Results in Matching Data Distributions, §1.
    """
    chosen, scaled = choose(method), unit_mean(getattr(weights, "weights", weights), length(X))
    return chosen.judge(Task(estimator, X, y, X_test, task, random_state, n_jobs), scaled)(scaled)


def choose(method: str | Method) -> Method:
    """The method that a user's option stands for."""
    return (
        method if isinstance(method, Method) else METHODS[checks.choice("method", method, METHODS)]
    )


def unit_mean(weights: Any, rows: int) -> Floats:
    """Weights scaled to a mean of 1, so that they leave a learner's regularisation alone."""
    checked = checks.masses("The weights", weights, rows)
    return checked / float(checked.mean())
