"""Choosing how hard to match, or not to, by the estimated gain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InfeasibleError, InputError
from ..display.progress import track
from ..matching.problem import Matching
from ..matching.solution import MatchingSolution
from ..tables.column import ORDERED
from .encoding import as_table
from .figures import TuningFigures
from .gain import choose, unit_mean
from .judges import Method
from .task import Task, length
from .verdict import Verdict

if TYPE_CHECKING:
    import pandas as pd

STRENGTHS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
BINS = (3, 5, 10)


@dataclass(frozen=True, repr=False, eq=False)
class Tuning(TuningFigures):
    """The best of several ways to weight, one of which is not to.

    Attributes:
        weights: The chosen weights, of mean 1; all 1 if no candidate is expected to help.
        strength, bins, solution: What gave them, or None.
        verdict: The verdict on the best candidate that does weight.
        table: Each candidate's `strength`, `bins`, `ess`, `gain` and `standard_error`, and whether
            it is `chosen`. The first row, of strength 0, is not weighting.
    """

    weights: Floats
    strength: float | None
    bins: int | None
    solution: MatchingSolution | None
    verdict: Verdict
    table: pd.DataFrame

    @property
    def helps(self) -> bool:
        """Whether weighting was chosen."""
        return self.solution is not None

    def __repr__(self) -> str:
        best = f"strength {self.strength:g} with {self.bins} bins" if self.helps else "no weighting"
        return f"The best of {len(self.table)} candidates is {best}.\n{self.verdict!r}"


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any,
    on: Any = None,
    *,
    problem: Matching | None = None,
    strengths: Sequence[float] = STRENGTHS,
    bins: Sequence[int] = BINS,
    method: str | Method = "auto",
    random_state: Any = None,
    n_jobs: int | None = None,
    task: str | None = None,
) -> Tuning:
    """Pick the strength and the number of bins with the most estimated gain, or no weighting.

    Args:
        on: What to match. The default is every column of X, except text whose values rarely repeat.
        problem: A ready `Matching` in place of `on`: for columns that the learner does not see, or
            for another distance or bounds. Its strength and bins are what is varied.

    The other arguments are those of `should_weight`. All candidates share one surrogate, and
    infeasible ones are left out.

    >>> import cvxmatch as cm
    >>> from sklearn.linear_model import LinearRegression
    >>> train, december = cm.datasets.weather_split()
    >>> X, y, X_test = train[["temp", "dewp"]], train["humid"], december[["temp", "dewp"]]
    >>> cm.tune(LinearRegression(), X, y, X_test, random_state=0).helps
    True
    """
    import pandas as pd

    chosen = choose(method)
    if problem is not None and on is not None:
        raise InputError("Give tune either on or problem, not both.")
    if not isinstance(problem, Matching | None):
        raise InputError(f"problem must be a Matching, not {type(problem).__name__}.")
    strengths = [checks.amount("A strength", strength, infinite=True) for strength in strengths]
    bins = [checks.count("bins", count) for count in bins]
    if not strengths or not bins:
        raise InputError("tune needs at least one strength and one number of bins.")
    candidates = list(_candidates(problem or default_problem(X, X_test, on), strengths, bins))
    weights = [unit_mean(solution.weights, length(X)) for _, _, solution in candidates]
    # The finest and hardest candidate is the nearest to the test rows, so all are scored under it.
    judge = chosen.judge(Task(estimator, X, y, X_test, task, random_state, n_jobs), weights[-1])
    verdicts = track(map(judge, weights), "Tuning", len(weights))

    best = int(np.argmax([verdict.gain if verdict.helps else -np.inf for verdict in verdicts]))
    helps = verdicts[best].helps
    best = best if helps else int(np.argmax([verdict.gain for verdict in verdicts]))
    rows = [(0.0, None, float(length(X)), 0.0, 0.0, not helps)] + [
        (strength, count, solution.ess, verdict.gain, verdict.standard_error, helps and k == best)
        for k, ((strength, count, solution), verdict) in enumerate(
            zip(candidates, verdicts, strict=True)
        )
    ]
    columns = ["strength", "bins", "ess", "gain", "standard_error", "chosen"]
    table = pd.DataFrame(rows, columns=columns).astype({"bins": "Int64"})
    if not helps:
        return Tuning(np.ones(length(X)), None, None, None, verdicts[best], table)
    return Tuning(weights[best], *candidates[best], verdicts[best], table)


def default_problem(X: Any, X_test: Any, on: Any) -> Matching:
    """Match the learner's own inputs, which hold no labels, so every column is fair."""
    if hasattr(X, "tocsr"):
        raise InputError("Sparse inputs cannot be matched. Pass problem=, made from dense columns.")
    train, test = as_table(X, "X"), as_table(X_test, "X_test")
    if (train.is_array, len(train.names)) != (test.is_array, len(test.names)):
        raise InputError(
            "X and the test inputs must be tables of the same kind, with the same columns. If X "
            "has passed through a pipeline's steps, put the whole pipeline inside the estimator."
        )
    if on is None and not (on := matchable(X)):
        raise InputError("X has no column of numbers or categories to match. Pass problem=.")
    return Matching(train.native, test.native, on)


def matchable(X: Any) -> list[Any]:
    """The columns of numbers, dates or categories: not free text, nor names."""
    table = as_table(X, "X")
    return [
        name
        for name in table.names
        if (table[name].kind in ORDERED and not table[name].categorical)
        or len(table[name].coded.levels) <= len(table) / 5
    ]


def _candidates(
    problem: Matching, strengths: Sequence[float], bins: Sequence[int]
) -> Iterator[tuple[float, int, MatchingSolution]]:
    """Coarse to fine and soft to hard, each solve starting from the last.

    Infeasible ones are left out, unless that is all of them.
    """
    seen, refusal, solved = [], None, False
    for count in sorted(bins):
        binned, solution = problem.replace(bins=count), None
        if (shape := [reading.levels for reading in binned._layout.readings]) in seen:
            continue
        seen.append(shape)
        for strength in sorted(strengths):
            posed = binned.replace(strength=strength)
            try:
                solution = posed.solve(start=None if posed._program.on_single_rows else solution)
            except InfeasibleError as error:
                refusal = error
                break
            solved = True
            yield float(strength), count, solution
    if refusal is not None and not solved:
        raise refusal
