"""Models that stand in for the truth."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesRegressor

from ..core.arrays import Floats, Integers
from .learner import Learner
from .process import Posterior, blend, gaussian_process
from .rows import length, take
from .task import Task

_TREES = 40
_MOST_TREE_ROWS = 10_000


def fit(task: Task, model: Any) -> Posterior:
    """The user's model, or else the built-in one. Any labelled rows follow the test rows."""
    return _built_in(task) if model is None else _users_own(task, model)


def _built_in(task: Task) -> Posterior:
    """A Gaussian process and extra trees, blended by their errors on left-out rows."""
    x, x_test = task.encoded
    rng, classes = task.rng("surrogate"), 0 if task.classes is None else len(task.classes)
    targets = np.eye(classes)[task.y] if classes else task.y
    trees, relevance = _trees(x, targets, x_test, task)
    if classes == 1:
        return trees
    posteriors = [gaussian_process(x, task.y, x_test, classes, relevance, rng), trees]
    errors = np.column_stack([(posterior.held_out - targets).ravel() for posterior in posteriors])
    # The least squared error among blends that sum to 1.
    lifted = np.vstack([errors / (np.linalg.norm(errors) or 1), [1, 1]])
    shares = nnls(lifted, np.r_[np.zeros(len(errors)), 1])[0]
    blended = blend(posteriors, shares / shares.sum(), rng)
    return _calibrated(blended, task.y) if classes else blended


def _calibrated(posterior: Posterior, y: Integers) -> Posterior:
    """With probabilities as sharp as held-out rows bear out. A blend's are often too flat."""

    def sharpened(chances: Floats, power: float) -> Floats:
        return np.asarray(softmax(power * np.log(chances + 1e-4), axis=1))

    def plausibility(power: float) -> float:
        right = sharpened(posterior.held_out, power)[np.arange(len(y)), y]
        return float(np.log(right + 1e-3).sum() - 10 * np.log(power) ** 2)

    power = max(2 ** np.arange(-0.5, 2.1, 0.25), key=plausibility)
    test, held_out, *draws = (
        sharpened(one, power) for one in (posterior.test, posterior.held_out, *posterior.draws)
    )
    return Posterior(test, held_out, draws)


def _users_own(task: Task, model: Any, folds: int = 5) -> Posterior:
    """A user's model, which sees X untouched. Its uncertainty comes from refitting on folds."""
    learner, labels = Learner(model, task.seed, weighted=False), task.decoded(task.y)

    def truths(rows: Integers, at: list[Any]) -> Floats:
        fitted = learner.fit(task.X, labels, None, rows)
        if task.classes is not None and hasattr(fitted, "predict_proba"):
            return np.vstack([task.chances(fitted, task.y[rows], table) for table in at])
        predicted = np.concatenate([task.coded(fitted.predict(one), length(one)) for one in at])
        return predicted if task.classes is None else np.eye(len(task.classes))[predicted]

    test = truths(np.arange(task.n), task.targets)
    held_out = np.empty((task.n, *test.shape[1:]))

    def refit(fold: tuple[Integers, Integers]) -> list[Floats]:
        return np.split(truths(fold[0], [*task.targets, take(task.X, fold[1])]), [len(test)])

    splits = task.folds(folds)
    at_test, at_held = zip(*task.each(refit, splits, "Fitting the surrogate"), strict=True)
    held_out[np.concatenate([rows for _, rows in splits])] = np.concatenate(at_held)
    # Refits share most of their rows, so the jackknife's factor restores their spread.
    spread = np.sqrt(folds - 1) * (at_test - np.mean(at_test, axis=0))
    return Posterior(test, held_out, list(test + spread))


def _trees(x: Floats, targets: Floats, x_test: Floats, task: Task) -> tuple[Posterior, Floats]:
    """Extra trees, and how much each column matters to them."""
    forest = ExtraTreesRegressor(
        _TREES,
        min_samples_leaf=3,
        max_features=min(x.shape[1], 30),
        bootstrap=True,
        oob_score=True,
        max_samples=min(len(x), _MOST_TREE_ROWS),
        random_state=task.seed,
    )
    several = targets.ndim == 2 and targets.shape[1] > 1
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some inputs do not have OOB")
        forest.fit(x, targets if several else targets.ravel())
    shape, points = (-1, *targets.shape[1:]), np.ascontiguousarray(x_test, np.float32)
    each = np.array([tree.predict(points, check_input=False) for tree in forest.estimators_])
    each = each.reshape(_TREES, *shape)
    draws = list(each.reshape(8, -1, *each.shape[1:]).mean(axis=1))
    posterior = Posterior(each.mean(axis=0), forest.oob_prediction_.reshape(shape), draws)
    # Even a useless column gets some splits, so the least importance is taken for nothing.
    importance = forest.feature_importances_
    importance = importance - 0.9 * (np.median(importance) if len(importance) > 10 else 0)
    return posterior, np.sqrt(importance.clip(0) / (importance.max() or 1) + 1e-3)
