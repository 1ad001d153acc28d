"""Choosing how hard to match, or not to, by the evidence for each gain."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence

from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from ..display.progress import track
from ..matching.problem import Matching
from . import candidates
from .choice import Tuning
from .gain import choose, unit_mean
from .judges import GainMethod
from .learner import Fittable
from .rows import length
from .scoring import Scoring
from .task import Inputs, Labelled, RandomState, Task, TaskKind
from .verdict import Verdict

# Columns' names or terms, as `match` takes them.
type On = Hashable | Sequence[Hashable]

STRENGTHS = (0.1, 0.3, 1.0, 3.0, 10.0, 100.0, 1000.0)
BINS = (3, 5, 10)
KERNEL_STRENGTHS = (10.0, 30.0, 100.0, 1000.0)
CLASSIFIER_STRENGTHS = (1.0, float("inf"))
# A candidate is marked down by so many times the doubt in its gain, and by this share of the error
# for each unit that it adds to the design effect. Both were tuned on natural shifts.
_CAUTION = 0.7
_COST_OF_UNEVEN_WEIGHTS = 0.01


def tune(
    estimator: Fittable,
    X: Inputs,
    y: ArrayLike,
    X_test: Inputs,
    on: On | None = None,
    *,
    problem: Matching | None = None,
    strengths: Sequence[float] = STRENGTHS,
    bins: Sequence[int] = BINS,
    kernel_strengths: Sequence[float] | None = None,
    classifier_strengths: Sequence[float] | None = None,
    method: str | GainMethod = "auto",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    task: TaskKind | None = None,
    scoring: Scoring = None,
    labelled: Labelled | None = None,
    params: Mapping[str, object] | None = None,
) -> Tuning:
    """Pick the weights whose gain has the best evidence, or no weighting.

    A candidate is marked down for the doubt in its gain and for uneven weights, so weak evidence
    leads to weak weights. All share one surrogate, and infeasible ones are left out.

    Args:
        estimator: A scikit-learn estimator, or a function `fit(X, y, weights)` that returns a
            function `predict(X)`.
        X: The training inputs.
        y: Their labels.
        X_test: The test inputs, in the same form as X.
        on: What to match. The default is every column of X, except text whose values rarely repeat.
        problem: A ready `Matching` in place of `on`: for columns that the learner does not see, or
            for another distance or bounds. Its strength and bins are what is varied.
        strengths: The strengths to try. Infinity is hard matching.
        bins: The numbers of bins to try.
        kernel_strengths: The strengths at which to try a `Kernel` of the same columns. The default
            is 10, 30, 100 and 1,000; or none, if you choose the strengths or the bins.
        classifier_strengths: The same for `classifier_weights`. The default is 1 and infinity; or
            none, if you choose the strengths, the bins or what to match.
        method: How the gain is estimated, as for `should_weight`.
        random_state: A seed or a generator, for the folds, the surrogate and an unseeded learner.
        n_jobs: How many fits to run at once, as in scikit-learn.
        task: "regression" or "classification". By default the learner shows which.
        scoring: A scikit-learn scorer or its name, such as "neg_log_loss" or "roc_auc". The default
            is squared error, or the share misclassified.
        labelled: The inputs and labels of ten or more rows drawn at random from the target. They
            correct the estimate, and test whether y depends on X in the same way there.
        params: Other arguments of the learner's `fit`. Those as long as X are cut with its rows.

    Returns:
        The choice, with its weights and a table of every candidate.

    Raises:
        InputError: The data or an option cannot be used, or weights cannot reach the learner.
        InfeasibleError: Every candidate is infeasible.
        ConvergenceError: A candidate could not be solved.

    >>> import cvxmatch as cm
    >>> from sklearn.linear_model import LinearRegression
    >>> train, december = cm.datasets.weather_split()
    >>> X, y, X_test = train[["temp", "dewp"]], train["humid"], december[["temp", "dewp"]]
    >>> cm.tune(LinearRegression(), X, y, X_test, random_state=0).helps
    True
    """
    chosen = choose(method)
    if problem is not None and on is not None:
        raise InputError("Give tune either on or problem, not both.")
    if not isinstance(problem, Matching | None):
        raise InputError(f"problem must be a Matching, not {type(problem).__name__}.")
    for grid in strengths, bins, kernel_strengths, classifier_strengths:
        if not isinstance(grid, Iterable | None):
            raise InputError(f"Strengths and bins are lists of those to try, such as [{grid!r}].")
    strengths = [checks.amount("A strength", strength, infinite=True) for strength in strengths]
    bins = [checks.count("bins", count) for count in bins]
    if not strengths or not bins:
        raise InputError("tune needs at least one strength and one number of bins.")
    is_usual = (tuple(strengths), tuple(bins)) == (STRENGTHS, BINS)
    if kernel_strengths is None:
        kernel_strengths = KERNEL_STRENGTHS if is_usual else ()
    if classifier_strengths is None:
        is_free = is_usual and on is None and problem is None
        classifier_strengths = CLASSIFIER_STRENGTHS if is_free else ()
    kernel_strengths = [checks.amount("A kernel's strength", one) for one in kernel_strengths]
    classifier_strengths = [
        checks.amount("A strength", one, infinite=True) for one in classifier_strengths
    ]
    stated = "problem"
    if problem is None:
        problem, stated = candidates.default_problem(X, X_test, on)
    margins = list(candidates.margins(problem, strengths, bins))
    tried = [
        *margins,
        *candidates.kernels(margins[-1].solution, kernel_strengths),
        *candidates.classifiers(X, X_test, classifier_strengths),
    ]
    weights = [unit_mean(one.solution.weights, length(X)) for one in tried]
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
    # The finest and hardest margins are the nearest to the test rows, so all are scored under them.
    judge = chosen.judge(question, importance=weights[len(margins) - 1])
    verdicts = track((judge(one, hasty=True) for one in weights), "Tuning", len(weights))

    merits = list(map(_merit, verdicts, weights, strict=True))
    best = max(range(len(tried)), key=lambda k: (verdicts[k].helps, merits[k]))
    if verdicts[best].doubt is not None:  # Only a surrogate has checks that haste skips.
        verdicts[best] = judge(weights[best])
    verdict = verdicts[best]
    helps = verdict.helps and (
        merits[best] > 0 or verdict.votes is not None or not verdict.too_close
    )
    return Tuning.of(tried, verdicts, best, weights[best] if helps else None, stated)


def _merit(verdict: Verdict, weights: Floats) -> float:
    """The gain that the evidence supports. The paper's vote is taken as it stands."""
    if verdict.votes is not None:
        return verdict.gain
    # A score such as AUC or R² is at best 1, so its error is what it lacks of that.
    error = verdict.error if verdict.error >= 0 else max(1 + verdict.error, 0)
    cost = _COST_OF_UNEVEN_WEIGHTS * error * float(weights.var())
    doubt = verdict.standard_error if verdict.doubt is None else verdict.doubt
    return verdict.gain - _CAUTION * doubt - cost
