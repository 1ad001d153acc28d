"""Ways to estimate the gain from weights without test labels.

A method is a small frozen class of options. It turns a task into a judge, which does once the work
that all candidate weights share.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from ..core import checks
from ..core.arrays import Floats
from . import surrogates
from .process import Posterior
from .task import Fittable, Task
from .verdict import Verdict

Judge: TypeAlias = Callable[[Floats], Verdict]

# The surrogate loses half its say when it trails the learner by this many standard errors. It
# takes clear evidence, since even a surrogate that only ties judges better than cross-validation.
_DOUBT = 2.5


class GainMethod(ABC):
    """A way to judge weights."""

    @abstractmethod
    def judge(self, task: Task, importance: Floats) -> Judge:
        """Do once the work that all candidate weights share.

        Args:
            task: The learner with its data.
            importance: Weights that make the training rows stand for the test rows.

        Returns:
            A function from weights to a verdict.
        """


@dataclass(frozen=True)
class IWCV(GainMethod):
    """Importance-weighted cross-validation: compare errors on held-out rows, under the weights.

    Attributes:
        folds: How many parts the training rows are cut into.

    Raises:
        InputError: There are fewer than two folds.
    """

    folds: int = 5

    def __post_init__(self) -> None:
        checks.count("folds", self.folds, least=2)

    def judge(self, task: Task, importance: Floats) -> Judge:
        before = task.losses(task.out_of_fold(None, self.folds), task.y)

        def judge(weights: Floats) -> Verdict:
            drops = before - task.losses(task.out_of_fold(weights, self.folds), task.y)
            gain, noise = _weighted_mean(drops, importance)
            return Verdict(gain > 0, gain, noise, _weighted_mean(before, importance)[0], "iwcv")

        return judge


@dataclass(frozen=True)
class Surrogate(GainMethod):
    """Put a flexible model in place of the truth, and score both learners against it on X_test.

    Attributes:
        model: An estimator or a fitting function, which should be better than the learner. The
            default blends a Gaussian process with extra trees. It cannot learn from ids; there,
            use a larger model of the learner's own kind.
    """

    model: Fittable | None = None

    def judge(self, task: Task, importance: Floats) -> Judge:
        return _against(surrogates.fit(task, self.model), task, importance)


@dataclass(frozen=True)
class Auto(GainMethod):
    """`Surrogate`, giving way to `IWCV` as it does worse than the learner on held-out rows.

    Attributes:
        model: The surrogate, as for `Surrogate`.
        folds: How many parts cross-validation cuts the training rows into.

    Raises:
        InputError: There are fewer than two folds.
    """

    model: Fittable | None = None
    folds: int = 5

    def __post_init__(self) -> None:
        checks.count("folds", self.folds, least=2)

    def judge(self, task: Task, importance: Floats) -> Judge:
        posterior = surrogates.fit(task, self.model)
        by_surrogate = _against(posterior, task, importance)
        by_folds = IWCV(self.folds).judge(task, importance)
        guesses = posterior.held_out if task.classes is None else posterior.held_out.argmax(axis=1)
        learners = task.losses(task.out_of_fold(None, self.folds), task.y)
        excess = task.losses(guesses, task.y) - learners
        # Half-way to the test rows: the full importance would leave too few rows to judge by.
        mean, noise = _weighted_mean(excess, np.sqrt(importance))
        trust = float(expit(2 * (_DOUBT - mean / (noise or 1))))
        trust = 1.0 if trust > 0.9 else trust

        def judge(weights: Floats) -> Verdict:
            first = by_surrogate(weights)
            if trust == 1:
                return replace(first, method="auto", trust=trust)
            second = by_folds(weights)
            gain, noise, error = (
                trust * getattr(first, name) + (1 - trust) * getattr(second, name)
                for name in ("gain", "standard_error", "error")
            )
            return Verdict(gain > 0, gain, noise, error, "auto", trust)

        return judge


def _against(posterior: Posterior, task: Task, importance: Floats) -> Judge:
    error = float(task.losses(task.unweighted, posterior.test).mean())
    if task.classes is None:  # The labels' own noise is part of the test error.
        error += _weighted_mean(task.losses(posterior.held_out, task.y), importance)[0]

    def judge(weights: Floats) -> Verdict:
        weighted = task.predictions(weights, task.X_test)
        drops, *others = (
            task.losses(task.unweighted, truth) - task.losses(weighted, truth)
            for truth in (posterior.test, *posterior.draws)
        )
        gain = float(drops.mean())
        doubt = np.mean([(other.mean() - gain) ** 2 for other in others])
        variance = doubt + drops.var() / len(drops)
        return Verdict(gain > 0, gain, math.sqrt(variance), error, "surrogate")

    return judge


def _weighted_mean(values: Floats, weights: Floats) -> tuple[float, float]:
    """The mean and its standard error."""
    shares = weights / weights.sum()
    mean = float(shares @ values)
    return mean, float(np.linalg.norm(shares * (values - mean)))
