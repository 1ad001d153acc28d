"""Models that stand in for the truth."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesRegressor

from ..core.arrays import Floats, Integers
from .encoding import encode
from .process import Belief, believe, blend
from .task import Learner, Task, length, take

_TREES = 40
_MOST_TREE_ROWS = 10_000


def built_in(task: Task) -> Belief:
    """A Gaussian process and extra trees, blended by their errors on left-out rows."""
    x, x_test = encode(task.X, task.X_test)
    rng, classes = task.rng("surrogate"), 0 if task.classes is None else len(task.classes)
    targets = np.eye(classes)[task.y] if classes else task.y
    trees, relevance = _trees(x, targets, x_test, task)
    if classes == 1:
        return trees
    beliefs = [believe(x, task.y, x_test, classes, relevance, rng), trees]
    errors = np.column_stack([(belief.held_out - targets).ravel() for belief in beliefs])
    # The least squared error among blends that sum to 1.
    shares = nnls(
        np.vstack([errors / (np.linalg.norm(errors) or 1), [1, 1]]), np.r_[0 * errors[:, 0], 1]
    )[0]
    return blend(beliefs, shares / shares.sum(), rng)


def users_own(task: Task, model: Any, folds: int = 5) -> Belief:
    """A user's model, which sees X untouched. Its uncertainty comes from refitting on folds."""
    learner, labels = (
        Learner(model, task.seed, weighted=False),
        task.y if task.classes is None else task.classes[task.y],
    )

    def truths(rows: Integers, at: list[Any]) -> list[Floats]:
        predict, chances = learner.fit(take(task.X, rows), labels[rows], None)
        if task.classes is None:
            return [task.coded(predict(table), length(table)) for table in at]
        each = np.eye(len(task.classes))
        if chances is None:
            return [each[task.coded(predict(table), length(table))] for table in at]
        return [chances(table) @ each[np.unique(task.y[rows])] for table in at]

    splits = task.folds(folds)
    [test] = truths(np.arange(task.n), [task.X_test])
    refits = task.each(
        lambda f: truths(f[0], [task.X_test, take(task.X, f[1])]), splits, "Fitting the surrogate"
    )
    held_out, middle = (
        np.empty((task.n, *test.shape[1:])),
        np.mean([at_test for at_test, _ in refits], axis=0),
    )
    for (_, rows), (_, values) in zip(splits, refits, strict=True):
        held_out[rows] = values
    # Refits share most of their rows, so the jackknife's factor restores their spread.
    return Belief(
        test, held_out, [test + np.sqrt(folds - 1) * (at_test - middle) for at_test, _ in refits]
    )


def _trees(x: Floats, targets: Floats, x_test: Floats, task: Task) -> tuple[Belief, Floats]:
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
    each = np.array(
        [tree.predict(points, check_input=False).reshape(shape) for tree in forest.estimators_]
    )
    draws = list(each.reshape(8, -1, *each.shape[1:]).mean(axis=1))
    belief = Belief(each.mean(axis=0), forest.oob_prediction_.reshape(shape), draws)
    # Even a useless column gets some splits, so the least importance is taken for nothing.
    importance = forest.feature_importances_
    importance = importance - 0.9 * (np.median(importance) if len(importance) > 10 else 0)
    return belief, np.sqrt(importance.clip(0) / (importance.max() or 1) + 1e-3)
