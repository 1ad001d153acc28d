"""Ways to estimate the gain from weights without test labels.

A method is a small frozen class of options. It turns a task into a judge, which does once the work
that all candidate weights share.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import expit

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from . import surrogates
from .labelled import Relation
from .learner import Fittable
from .process import Posterior
from .rows import take
from .scoring import Scored
from .task import Fold, Task
from .verdict import SIGNIFICANT, Verdict

# So many held-out rows are enough to check a surrogate by.
_CHECKED_ROWS = 10_000
# No surrogate is believed more than so many labelled test rows would be, unless it has seen more.
_MOST_WORTH = 4000
# Its estimate of the error itself counts as so many, unless labelled rows contradict it.
_WORTH_OF_THE_ERROR = 100
# The surrogate loses half its say when it trails the learner by this many standard errors. It
# takes clear evidence, since even a surrogate that only ties judges better than cross-validation.
_DOUBT = 2.5


class Judge(Protocol):
    """From weights to a verdict. A hasty one may skip checks that only widen its interval."""

    def __call__(self, weights: Floats, hasty: bool = False) -> Verdict: ...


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
        if task.few:
            raise InputError("labelled corrects a surrogate, so it needs 'auto' or 'surrogate'.")
        return _CrossValidation(task, importance, task.folds(self.folds))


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
        by_folds = _CrossValidation(task, importance, _enough_folds(task, IWCV.folds))
        return _BySurrogate(task, importance, surrogates.fit(task, self.model), by_folds)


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
        by_folds = _CrossValidation(task, importance, _enough_folds(task, self.folds))
        by_surrogate = _BySurrogate(task, importance, posterior, by_folds)
        believed, rows = posterior.held_out[by_folds.places], by_folds.rows
        guesses = believed if task.classes is None else believed.argmax(axis=1)
        excess = task.losses(guesses, rows.truth) - task.losses(by_folds.unweighted, rows.truth)
        # Half-way to the test rows: the full importance would leave too few rows to judge by.
        shares = np.sqrt(rows.shares) / np.sqrt(rows.shares).sum()
        mean = float(shares @ excess)
        noise = float(np.linalg.norm(shares * (excess - mean)))
        trust = float(expit(2 * (_DOUBT - mean / (noise or 1))))
        trust = 1.0 if trust > 0.9 else trust

        def judge(weights: Floats, hasty: bool = False) -> Verdict:
            return replace(by_surrogate(weights, hasty, trust), method="auto", trust=trust)

        return judge


def _enough_folds(task: Task, count: int) -> list[Fold]:
    """On a large table, a fold or two is enough to check a surrogate by."""
    return task.folds(count)[: math.ceil(count * _CHECKED_ROWS / task.n)]


class _CrossValidation:
    """The learner's predictions on held-out training rows, scored under the importance."""

    def __init__(self, task: Task, importance: Floats, folds: list[Fold]) -> None:
        self._task, self._folds = task, folds
        self.unweighted = task.out_of_fold(None, folds)
        self.places = places = np.concatenate([held for _, held in folds])
        weights = importance[places] if importance[places].any() else None
        self.rows = Scored(take(task.X, places), task.y[places], weights)
        self.baseline = task.baseline(self.unweighted, self.rows)

    def held_out(self, weights: Floats) -> Floats:
        return self._task.out_of_fold(weights, self._folds)

    def __call__(self, weights: Floats, hasty: bool = False) -> Verdict:
        predicted, baseline = self.held_out(weights), self.baseline
        gain, noise = baseline.gain(predicted), baseline.standard_error(predicted)
        return Verdict(gain > 0, gain, noise, baseline.error, "iwcv", scoring=self._task.scoring)


class _BySurrogate:
    """The learner's predictions on the test rows, scored against what a surrogate believes.

    The gain's variance has four parts: the surrogate's own doubt, the luck of the test rows and of
    their labels, a floor under the first, and any bias that it shows on held-out training rows.
    """

    def __init__(
        self, task: Task, importance: Floats, posterior: Posterior, by_folds: _CrossValidation
    ) -> None:
        self._task, self._by_folds, self._rows = task, by_folds, len(task.unweighted)
        noise = None
        if task.classes is None:  # Held-out residuals, as often as the test rows would have them.
            places = np.linspace(0, importance.sum(), 4 * task.n, endpoint=False)
            noise = (task.y - posterior.held_out)[
                np.searchsorted(importance.cumsum(), places, "right")
            ]
        at_test = posterior.at(slice(self._rows))
        self._believed, *self._plausible = (
            task.baseline(task.unweighted, Scored(task.X_test, truth, noise=noise))
            for truth in (at_test.test, *at_test.draws)
        )
        held_out = by_folds.rows._replace(truth=posterior.held_out[by_folds.places], noise=noise)
        self._believed_held_out = task.baseline(by_folds.unweighted, held_out)
        if task.few:
            at_few, plain = posterior.at(slice(self._rows, None)), task.unweighted_on_few
            inputs = task.encoded[1][self._rows :]
            self._relation = Relation(inputs, task.few.truth, at_few, task.rng("relation"))
            self._on_few = task.baseline(plain, task.few)
            self._believed_on_few = task.baseline(
                plain, Scored(task.few.X, at_few.test, noise=noise)
            )

    def __call__(self, weights: Floats, hasty: bool = False, trust: float = 1.0) -> Verdict:
        task, believed, predict = self._task, self._believed, self._task.fit(weights)
        predicted = predict(task.X_test)
        gain, error = believed.gain(predicted), believed.error
        of_one_row = believed.standard_error(predicted) ** 2 * self._rows
        variance = float(np.mean([(one.gain(predicted) - gain) ** 2 for one in self._plausible]))
        doubt = math.sqrt(variance)
        variance += of_one_row / max(_MOST_WORTH, task.n)
        if trust < 1 or not hasty:
            held_out, observed = self._by_folds.held_out(weights), self._by_folds.baseline
            second, noise = observed.gain(held_out), observed.standard_error(held_out)
            bias = second - self._believed_held_out.gain(held_out)
            variance += max(bias**2 - noise**2, 0)
            variance = (trust * math.sqrt(variance) + (1 - trust) * noise) ** 2
            doubt = trust * doubt + (1 - trust) * noise
            gain = trust * gain + (1 - trust) * second
            error = trust * error + (1 - trust) * observed.error
        p_value = None
        if task.few:
            on_few, count = predict(task.few.X), len(task.few.truth)
            miss = self._on_few.gain(on_few) - self._believed_on_few.gain(on_few)
            of_one_row = max(of_one_row, self._on_few.standard_error(on_few) ** 2 * count)
            correction, variance = self._relation.correct(miss, variance, of_one_row)
            gain, p_value = gain + correction, self._relation.p_value
            worth = _WORTH_OF_THE_ERROR if p_value > SIGNIFICANT else 0
            error = (worth * error + count * self._on_few.error) / (worth + count)
            doubt = min(doubt, math.sqrt(variance))
        noise = math.sqrt(variance + of_one_row / self._rows)
        return Verdict(
            gain > 0,
            gain,
            noise,
            error,
            "surrogate",
            scoring=task.scoring,
            p_value=p_value,
            doubt=doubt,
        )
