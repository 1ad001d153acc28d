"""Should I weight?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats
from ..matching.solution import MatchingSolution
from ..tables.pairing import check_row_order
from .artificial import ArtificialTargets
from .judges import IWCV, Auto, GainMethod, Surrogate
from .learner import Fittable
from .rows import length
from .scoring import Scoring
from .task import Inputs, Labelled, RandomState, Task, TaskKind
from .verdict import Verdict

METHODS: dict[str, GainMethod] = {
    "auto": Auto(),
    "surrogate": Surrogate(),
    "iwcv": IWCV(),
    "artificial_targets": ArtificialTargets(),
}


def should_weight(
    estimator: Fittable,
    X: Inputs,
    y: ArrayLike,
    X_test: Inputs,
    weights: ArrayLike | MatchingSolution,
    method: str | GainMethod = "auto",
    random_state: RandomState = None,
    *,
    n_jobs: int | None = None,
    task: TaskKind | None = None,
    scoring: Scoring = None,
    labelled: Labelled | None = None,
    params: Mapping[str, object] | None = None,
) -> Verdict:
    """Estimate, without test labels, whether weights lower a learner's test error.

    Args:
        estimator: A scikit-learn estimator or pipeline, or a function `fit(X, y, weights)` that
            returns a function `predict(X)`. Either gets X untouched, and weights of mean 1.
        X: The training inputs.
        y: Their labels.
        X_test: The test inputs, in the same form as X.
        weights: An array, or a solution of `match`.
        method: "auto", "surrogate", "iwcv" or "artificial_targets"; or `Auto`, `Surrogate`, `IWCV`
            or `ArtificialTargets` with options.
        random_state: A seed or a generator, for the folds, the surrogate and an unseeded learner.
        n_jobs: How many fits to run at once, as in scikit-learn.
        task: "regression" or "classification". By default an estimator says which, and a function
            is a classifier if it predicts only labels that occur in y.
        scoring: A scikit-learn scorer or its name, such as "neg_log_loss" or "roc_auc". The default
            is squared error, or the share misclassified.
        labelled: The inputs and labels of ten or more rows drawn at random from the target. They
            correct the estimate, and test whether y depends on X in the same way there.
        params: Other arguments of the learner's `fit`. Those as long as X are cut with its rows.

    Returns:
        The verdict, which is true if the weights are expected to help.

    Raises:
        InputError: The data or an option cannot be used, or weights cannot reach the learner.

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
    check_row_order(weights, X, "the weights", "X")
    given = weights.weights if isinstance(weights, MatchingSolution) else weights
    chosen, scaled = choose(method), unit_mean(given, length(X))
    question = Task(
        estimator,
        X,
        y,
        X_test,
        kind=task,
        random_state=random_state,
        n_jobs=n_jobs,
        scoring=scoring,
        labelled=labelled,
        params=params,
    )
    return chosen.judge(question, scaled)(scaled)


def choose(method: str | GainMethod) -> GainMethod:
    """The method that a user's option stands for."""
    if isinstance(method, GainMethod):
        return method
    return METHODS[checks.choice("method", method, METHODS)]


def unit_mean(weights: Any, rows: int) -> Floats:
    """Weights scaled to a mean of 1, so that they leave a learner's regularisation alone."""
    checked = checks.masses("The weights", weights, rows)
    relative = checked / float(checked.max())  # Their own sum could overflow.
    return relative / float(relative.mean())
