"""Biased splits of the data sets that scikit-learn and this package ship."""

from functools import cache

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge

import cvxmatch as cm

from .case import Case

NAMES = ("weather", "diabetes", "breast_cancer", "wine", "iris")
MOST_TRAINING_ROWS = 400


def biased_split(name: str, seed: int) -> Case:
    """Rows fall into the test set by their rank along a random direction, which is then matched."""
    (X, y), rng = _load(name), np.random.default_rng([NAMES.index(name), seed])
    along = rankdata(X @ rng.normal(size=X.shape[1]))[:, None] / len(X)
    held = rng.random(len(X)) < expit(rng.uniform(3, 8) * (along[:, 0] - 0.5))
    kept = rng.permutation(np.flatnonzero(~held))[:MOST_TRAINING_ROWS]
    weights = cm.match(along[kept], along[held], bins=8, strength=100).weights
    classifies = name not in NAMES[:2]
    if seed % 3:
        estimator = LogisticRegression(max_iter=500) if classifies else Ridge()
    else:
        forest = RandomForestClassifier if classifies else RandomForestRegressor
        estimator = forest(15, min_samples_leaf=3, random_state=0)
    return Case(estimator, X[kept], y[kept], X[held], weights, y[held], floor=0.05 * classifies)


@cache
def _load(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "weather":
        table = cm.datasets.weather().dropna()
        X, y = table[["temp", "dewp", "wind_speed", "hour"]].to_numpy(), table["humid"].to_numpy()
    else:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X = X[:, X.std(axis=0) > 0]
    return (X - X.mean(axis=0)) / X.std(axis=0), y
