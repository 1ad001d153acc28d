"""Generated cases: shifted Gaussian inputs and a random truth, then three harder variations."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from .case import Case

TEST_ROWS = 4000
# Each learner, and its number of classes.
LEARNERS = [
    *[("ols", 0), ("ridge", 0), ("logistic", 2), ("ols", 0), ("logistic", 2)],
    *[("ridge", 0), ("logistic", 3), ("forest", 0), ("logistic", 2), ("forest", 2)],
]


def scenario(seed: int) -> Case:
    """100 to 2,000 rows of 2 to 8 columns. A quarter of the truths are linear."""
    rng = np.random.default_rng([20140621, seed])
    learner, classes = LEARNERS[seed % len(LEARNERS)]
    n, d = round(100 * 20 ** rng.random()), int(rng.choice([2, 3, 5, 8]))
    shift, spread, centre = rng.uniform(0.3, 2.0), rng.uniform(0.6, 1.1, d), rng.normal(size=d)
    centre *= shift / np.linalg.norm(centre)
    X, X_test = rng.normal(size=(n, d)), centre + spread * rng.normal(size=(TEST_ROWS, d))
    both = np.vstack([X, X_test])

    family = ("quadratic", "sine", "hinge", "steps")[rng.integers(4)]
    bend = 0.0 if rng.random() < 0.25 else rng.uniform(0.2, 1.5)
    if classes:
        scores = [_function(rng, both, family, bend) for _ in range(classes - 1)]
        truth = softmax(np.column_stack([*scores, np.zeros(len(both))]) * rng.uniform(1.5, 5), 1)
        y = (rng.random((len(both), 1)) > truth.cumsum(axis=1)[:, :-1]).sum(axis=1)
        y[:classes], noise = np.arange(classes), 0.0
    else:
        truth = 3 * rng.normal() + _function(rng, both, family, bend)
        kind, rows = ("even", "uneven", "heavy")[rng.integers(3)], len(both)
        errors = rng.standard_t(4, rows) / 2**0.5 if kind == "heavy" else rng.normal(size=rows)
        errors *= np.exp(0.4 * both[:, 0] - 0.16) if kind == "uneven" else 1
        y = truth + rng.uniform(0.2, 1.2) * errors
        noise = np.mean((y - truth)[n:] ** 2)

    ratios = np.exp(0.5 * (X**2 - ((X - centre) / spread) ** 2).sum(axis=1))
    weights = _raked(X, X_test) if rng.integers(2) else ratios
    forest = RandomForestClassifier if classes else RandomForestRegressor
    estimator = {
        "ols": LinearRegression(),
        "ridge": Ridge(alpha=10 ** rng.uniform(-1, 1.5)),
        "logistic": LogisticRegression(max_iter=200),
        "forest": forest(8, max_depth=4, min_samples_leaf=3, random_state=0),
    }[learner]
    return Case(estimator, X, y[:n], X_test, weights / weights.mean(), truth[n:], noise)


def boosting(seed: int) -> Case:
    """A learner that may be as good as the surrogate."""
    case = scenario(seed)
    classifies = is_classifier(case.estimator)
    model = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
    options = {"max_iter": 40, "learning_rate": 0.15, "max_leaf_nodes": 8, "min_samples_leaf": 10}
    return replace(case, estimator=model(**options, max_bins=64, random_state=0))


def noise_columns(seed: int) -> Case:
    """25 more columns, which say nothing."""
    case, rng = scenario(seed), np.random.default_rng(seed)
    X, X_test = (np.hstack([x, rng.normal(size=(len(x), 25))]) for x in (case.X, case.X_test))
    return replace(case, X=X, X_test=X_test)


def text_and_gaps(seed: int) -> Case:
    """One column is told only as a category and as free text; a tenth of the rest is missing."""
    case, rng = scenario(seed), np.random.default_rng(seed)

    def table(x: np.ndarray) -> pd.DataFrame:
        numbers = np.where(rng.random(x.shape) < 0.1, np.nan, x)[:, 1:]
        words = np.rint(3 * x[:, :1] + rng.normal(size=(len(x), 4))).astype(int) + 20
        words = np.hstack([words, rng.integers(50, 90, size=(len(x), 2))])
        grades = np.array(list("abcd"))[np.digitize(x[:, 0], [-0.7, 0, 0.7])]
        notes = [" ".join(f"w{word}" for word in row) for row in words]
        return pd.DataFrame(numbers).add_prefix("x").assign(grade=grades, note=notes)

    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["grade"]),
        (CountVectorizer(min_df=10), "note"),
        remainder=SimpleImputer(),
        sparse_threshold=0,
    )
    return replace(
        case,
        estimator=make_pipeline(columns, case.estimator),
        X=table(case.X),
        X_test=table(case.X_test),
    )


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _function(rng: np.random.Generator, X: np.ndarray, family: str, bend: float) -> np.ndarray:
    """A random linear function plus `bend` times a curved one, with a variance of 1."""
    d = X.shape[1]
    linear, directions = _standardised(X @ rng.normal(size=d)), rng.normal(size=(d, 3))
    Z, mix = X @ (directions / np.linalg.norm(directions, axis=0)), rng.normal(size=3)
    if family == "quadratic":
        curves = Z * Z[:, [0, 2, 1]]
    elif family == "sine":
        curves = np.sin(Z * rng.uniform(0.7, 2.0, 3) + rng.uniform(0, 2 * np.pi, 3))
    elif family == "hinge":
        curves = np.abs(Z - rng.uniform(-1, 1, 3))
    else:
        curves = X[:, rng.integers(d, size=3)] > rng.uniform(-1, 1, 3)
    return _standardised(linear + bend * _standardised(curves @ mix))


def _raked(X: np.ndarray, X_test: np.ndarray, bins: int = 5) -> np.ndarray:
    """Twenty sweeps of raking, so that these weights owe nothing to the package."""
    weights, margins = np.ones(len(X)), []
    for ours, theirs in zip(X.T, X_test.T, strict=True):
        edges = np.quantile(ours, np.arange(1, bins) / bins)
        counts = np.bincount(np.searchsorted(edges, theirs), minlength=bins) + 1.0
        margins.append((np.searchsorted(edges, ours), counts / counts.sum()))
    for cells, shares in margins * 20:
        weights *= (shares / np.bincount(cells, weights, bins))[cells]
    return weights
