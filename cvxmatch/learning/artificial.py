"""The paper's test: estimate the part of the gain that needs the truth on artificial targets.

With g and g_w fitted without and with the weights, and E the mean over the test inputs,

    gain = E(g − g_w)² + T₀,   where T₀ = E(g − f)² − E(g_w − f)² − E(g − g_w)².

The first term is known. T₀ is measured on made-up targets f, each of which then casts a vote.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, Ridge

from ..core import checks
from ..core.arrays import Array, Floats, stretches
from ..core.errors import InputError
from .judges import GainMethod, Judge
from .scoring import drawn_classes
from .task import Inputs, Task
from .verdict import Verdict

_FOLDS = 5


@dataclass(frozen=True)
class ArtificialTargets(GainMethod):
    """González and Abu-Mostafa's majority vote.

    Attributes:
        targets: How many targets vote.
        generator: A function from a NumPy generator to a random function of X. The default fits the
            learner to shuffled labels. Either is rescaled to the labels' mean and spread.
        threshold: For classes, the paper's "sign" or "round", which give labels with no noise. The
            default draws labels from class probabilities that are as noisy as the real ones.
        batch: Whether least squares and ridge take one factorisation for all the targets.

    Raises:
        InputError: The number of targets or the threshold cannot be used.
    """

    targets: int = 50
    generator: Callable[[np.random.Generator], Callable[[Inputs], ArrayLike]] | None = None
    threshold: Literal["sign", "round"] | None = None
    batch: bool = True

    def __post_init__(self) -> None:
        checks.count("targets", self.targets, most=1_000_000)
        if self.threshold is not None:
            checks.choice("threshold", self.threshold, ("sign", "round"))

    def judge(self, task: Task, importance: Floats) -> Judge:
        classes = 0 if task.classes is None else len(task.classes)
        if (self.threshold and not classes) or (self.threshold == "sign" and classes != 2):
            raise InputError(f"threshold={self.threshold!r} is not for these labels.")
        if task.scorer or task.few:
            raise InputError("The paper's test takes no scoring or labelled. Use method='auto'.")
        folds, errors = task.folds(_FOLDS), np.empty(task.n)
        held = np.concatenate([rows for _, rows in folds])
        errors[held] = task.losses(task.out_of_fold(None, folds), task.y[held])
        in_batches = self.batch and self.generator is None and np.ptp(task.y) > 0
        linear = _LeastSquares.of(task) if in_batches else None

        def judge(weights: Floats, hasty: bool = False) -> Verdict:
            weighted = task.fit(weights)(task.X_test)
            known, terms = float(task.losses(task.unweighted, weighted).mean()), list[float]()
            fitter = np.zeros(0) if linear is None else linear.fitter(weights)
            term = partial(self._term, task, weights, float(errors.mean()))
            for batch in self._random_draws(task):
                if linear is not None:
                    terms += list(linear.terms(fitter, *batch[:2], math.sqrt(errors.mean())))
                else:
                    terms += task.each(term, list(zip(*batch, strict=True)), "Artificial targets")
            gains = known + np.array(terms)
            votes, loss = int(np.sum(gains > 0)), -float(np.mean(terms)) / 2
            return Verdict(
                helps=votes > self.targets / 2,
                gain=float(gains.mean()),
                standard_error=float(gains.std()),
                error=float(np.average(errors, weights=importance)),
                method="artificial_targets",
                votes=votes,
                targets=self.targets,
                match_benefit=known - loss,
                sample_loss=loss,
            )

        return judge

    def _random_draws(self, task: Task) -> Iterator[tuple[Array, Floats, Array]]:
        """Shuffled labels, standard noise and a seed for each target, some dozens at a time.

        Each target reads one shuffle and one run of noise from a place further on. It is as random
        as if it had its own, and is uncorrelated with the others, at a fraction of the cost.
        """
        rng, n = task.rng("targets"), task.n
        for some in stretches(self.targets, max(min(n // 4, 200_000 // n), 1)):
            count = len(range(self.targets)[some])
            length = n + count - 1
            runs = np.resize(rng.permutation(task.y), length), rng.standard_normal(length)
            shuffled, noise = (sliding_window_view(run, n).copy() for run in runs)
            yield shuffled, noise, rng.integers(2**32, size=count)

    def _term(self, task: Task, weights: Floats, error: float, draw: tuple[Array, ...]) -> float:
        """T₀ for one target, from its shuffled labels, its noise and its seed."""
        shuffled, noise, seed = draw
        rng = np.random.default_rng(seed)
        scores = self._scores(task, shuffled, rng)
        labels: Array
        if task.classes is None:
            values = _rescaled(scores[:, 0], task.y)
            labels, truth = values[: task.n] + math.sqrt(error) * noise, values[task.n :]
        elif self.threshold:
            ordered = scores[:, 0] if scores.shape[1] == 1 else scores @ np.arange(scores.shape[1])
            values = np.rint(_rescaled(ordered, task.y)).clip(0, len(task.classes) - 1).astype(int)
            labels, truth = values[: task.n], values[task.n :]
        else:
            chances = _chances(scores, task, error)
            labels = drawn_classes(chances[: task.n], rng)
            truth = chances[task.n :]
        plain, weighted = (task.fit(w, labels)(task.X_test) for w in (None, weights))
        drops = task.losses(plain, truth) - task.losses(weighted, truth)
        return float((drops - task.losses(plain, weighted)).mean())

    def _scores(self, task: Task, shuffled: Array, rng: np.random.Generator) -> Floats:
        """A random function on the training, then the test rows: one column, or one a class."""
        tables = task.X, task.X_test
        if self.generator is not None:
            function = self.generator(rng)
            return np.vstack([checks.matrix("The generator's values", function(t)) for t in tables])
        model = task.learner.fit(task.X, task.decoded(shuffled), None)
        if task.classes is not None and hasattr(model, "predict_proba"):
            return np.asarray(np.log(np.vstack(list(map(model.predict_proba, tables))) + 1e-3))
        predicted = np.concatenate([task.coded(model.predict(table)) for table in tables])
        return predicted[:, None] if task.classes is None else np.eye(len(task.classes))[predicted]


def _rescaled(values: Floats, y: Array) -> Floats:
    """With the labels' mean and spread on the training rows, which come first."""
    own = values[: len(y)]
    stretch = y.std() / own.std() if np.ptp(own) else 0
    return np.asarray((values - own.mean()) * stretch + y.mean())


def _chances(scores: Floats, task: Task, error: float) -> Floats:
    """Class probabilities, as sharp as it takes for their best error to be the learner's own."""
    assert task.classes is not None
    if scores.shape[1] == 1:
        scores = scores * np.arange(len(task.classes))
    scores = scores - scores[: task.n].mean(axis=0)
    scores, prior = scores / (scores[: task.n].std() or 1), np.log(np.bincount(task.y) / task.n)
    for sharpness in np.geomspace(0.25, 64, 17):
        if 1 - softmax(prior + sharpness * scores[: task.n], axis=1).max(axis=1).mean() <= error:
            break
    return np.asarray(softmax(prior + sharpness * scores, axis=1))


class _LeastSquares:
    """For a linear learner, T₀ = 2 (a − b)ᵀ S (b − θ), where a, b and θ are the unweighted, the
    weighted and the target's coefficients, and S holds the test inputs' second moments."""

    def __init__(self, x: Floats, x_test: Floats, y: Floats, ridge: float) -> None:
        self._x, self._y, self._ridge = x - x.mean(axis=0), y, ridge
        test = np.column_stack([x_test - x.mean(axis=0), np.ones(len(x_test))])
        self._moments, self._plain = test.T @ test / len(test), self.fitter(np.ones(len(x)))

    @classmethod
    def of(cls, task: Task) -> _LeastSquares | None:
        """The batch for a task, if its learner is exactly this."""
        model = task.learner.given
        if type(model) not in (LinearRegression, Ridge) or hasattr(task.X, "tocsr"):
            return None
        exact = getattr(model, "solver", "auto") in ("auto", "cholesky", "svd")
        ridge = getattr(model, "alpha", 0.0)
        if model.positive or not model.fit_intercept or not exact or np.ndim(ridge):
            return None
        x, x_test = (np.asarray(table, dtype=float) for table in (task.X, task.X_test))
        return cls(x, x_test, task.y, ridge)

    def terms(self, weighted: Floats, shuffled: Floats, noise: Floats, size: float) -> Floats:
        """T₀ for each row of shuffled labels and standard noise, given the weighted `fitter`."""
        slopes = (shuffled @ self._plain.T)[:, :-1]
        spread = np.sqrt(np.vecdot(slopes @ (self._x.T @ self._x), slopes) / len(self._y))
        slopes *= self._y.std() / np.where(spread, spread, np.inf)[:, None]
        theta = np.column_stack([slopes, np.full(len(slopes), self._y.mean())])
        design = np.column_stack([self._x, np.ones(len(self._x))])
        a, b = (theta @ (f @ design).T + size * (noise @ f.T) for f in (self._plain, weighted))
        terms: Floats = 2 * np.vecdot((a - b) @ self._moments, b - theta)
        return terms

    def fitter(self, weights: Floats) -> Floats:
        """The matrix from labels to slopes and, last, the intercept."""
        shares, root = weights / weights.sum(), np.sqrt(weights / weights.mean())
        middle = shares @ self._x
        left, values, right = np.linalg.svd((self._x - middle) * root[:, None], full_matrices=False)
        kept = values > 1e-12 * values[0]
        gains = values[kept] / (values[kept] ** 2 + self._ridge)
        slopes = (right[kept].T * gains) @ (left[:, kept].T * root)
        return np.vstack([slopes, shares - middle @ slopes])
