"""Choosing how hard to match, or not to, by the estimated gain."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InfeasibleError, InputError
from ..display.page import Element, Grid
from ..display.progress import track
from ..display.rows import MOST_ROWS, Gains, left_out
from ..display.showing import Charts, Shown
from ..matching.problem import Matching
from ..matching.solution import MatchingSolution
from ..tables.column import ORDERED
from ..tables.kernel import Kernel
from ..tables.pairing import column_names, with_columns
from ..tables.term import columns_of
from ..tables.terms import Levels
from .encoding import as_table
from .gain import choose, unit_mean
from .judges import GainMethod
from .task import Fittable, Inputs, RandomState, Task, TaskKind, length
from .verdict import Verdict

# Columns' names or terms, as `match` takes them.
On: TypeAlias = Hashable | Sequence[Hashable]

STRENGTHS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
BINS = (3, 5, 10)
KERNEL_STRENGTHS = (10.0, 100.0, 1000.0)
_KERNEL_RANK = 128


class Candidate(NamedTuple):
    """One way to weight. Its kind is "margins" or "kernel", and a kernel has no bins."""

    kind: str
    strength: float
    bins: int | None
    solution: MatchingSolution


@dataclass(frozen=True, repr=False, eq=False)
class Tuning(Shown):
    """The best of several ways to weight, one of which is not to.

    Attributes:
        weights: The chosen weights, of mean 1; all 1 if no candidate is expected to help.
        kind: What gave them: "margins", "kernel" or "none".
        strength, bins: For margins, the options of `match` that give them again; otherwise None.
        solution: Their `MatchingSolution`, or None. Its `problem` always gives them again.
        verdict: The verdict on the best candidate that does weight.
        table: Each candidate's `strength`, `bins`, `ess`, `gain` and `standard_error`, whether it
            is `chosen`, and its `kind`. The first row, of strength 0, is not weighting.
        best: The solution of the best candidate that does weight, whatever the verdict.
    """

    weights: Floats
    strength: float | None
    bins: int | None
    solution: MatchingSolution | None
    verdict: Verdict
    table: pd.DataFrame
    kind: str
    best: MatchingSolution

    @property
    def helps(self) -> bool:
        """Whether weighting was chosen."""
        return self.solution is not None

    def summary_blocks(self) -> list[Element]:
        table, labels, note = self._best()
        figures = table[["ess", "gain", "standard_error", "chosen"]].to_numpy()
        rows = [
            [label, f"{ess:,.0f}", f"{gain:.3g}", f"{error:.2g}", "chosen" if chosen else ""]
            for label, (ess, gain, error, chosen) in zip(labels, figures, strict=True)
        ]
        grid = Grid(["candidate", "effective size", "gain", "standard error", ""], rows, note=note)
        return [repr(self).splitlines()[0], *self.verdict.summary_blocks(), grid]

    def _charts(self) -> Charts:
        return {"gain": self._gain_chart}

    def _gain_chart(self) -> Gains:
        table, labels, note = self._best()
        return Gains(
            title="The gain from each way to weight",
            note=note,
            labels=labels,
            gains=table["gain"].to_numpy(),
            margins=2 * table["standard_error"].to_numpy(),
            chosen=int(table["chosen"].to_numpy().argmax()),
        )

    def _best(self) -> tuple[pd.DataFrame, list[str], str]:
        """As many of the best candidates as can be shown, their labels, and a note on the rest."""
        ranked = self.table.sort_values(["chosen", "gain"], ascending=False)
        table = ranked.head(MOST_ROWS).sort_index()
        labels = list(map(_label, table["kind"], table["bins"], table["strength"]))
        return table, labels, left_out(len(ranked) - len(table), "candidate", "the best")

    def __repr__(self) -> str:
        strength = self.table["strength"][self.table["chosen"]].item()
        best = {
            "margins": f"strength {strength:g} with {self.bins} bins",
            "kernel": f"a kernel at strength {strength:g}",
            "none": "no weighting",
        }[self.kind]
        return f"The best of {len(self.table)} candidates is {best}.\n{self.verdict!r}"


def _label(kind: str, bins: int, strength: float) -> str:
    if kind == "none":
        return "no weighting"
    return f"{'kernel' if kind == 'kernel' else f'{bins} bins'}, strength {strength:g}"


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
    method: str | GainMethod = "auto",
    random_state: RandomState = None,
    n_jobs: int | None = None,
    task: TaskKind | None = None,
) -> Tuning:
    """Pick the margins or the kernel weights with the most estimated gain, or no weighting.

    All candidates share one surrogate, and infeasible ones are left out.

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
            is 10, 100 and 1,000; or none, if you choose the strengths or the bins.
        method: How the gain is estimated, as for `should_weight`.
        random_state: A seed or a generator, for the folds, the surrogate and an unseeded learner.
        n_jobs: How many fits to run at once, as in scikit-learn.
        task: "regression" or "classification". By default the learner shows which.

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
    strengths = [checks.amount("A strength", strength, infinite=True) for strength in strengths]
    bins = [checks.count("bins", count) for count in bins]
    if not strengths or not bins:
        raise InputError("tune needs at least one strength and one number of bins.")
    if kernel_strengths is None:
        kernel_strengths = (
            KERNEL_STRENGTHS if (tuple(strengths), tuple(bins)) == (STRENGTHS, BINS) else ()
        )
    kernel_strengths = [checks.amount("A kernel's strength", one) for one in kernel_strengths]
    margins = list(_candidates(problem or default_problem(X, X_test, on), strengths, bins))
    candidates = [*margins, *_kernel_candidates(margins[-1].solution, kernel_strengths)]
    weights = [unit_mean(one.solution.weights, length(X)) for one in candidates]
    # The finest and hardest margins are the nearest to the test rows, so all are scored under them.
    nearest = weights[len(margins) - 1]
    judge = chosen.judge(Task(estimator, X, y, X_test, task, random_state, n_jobs), nearest)
    verdicts = track(map(judge, weights), "Tuning", len(weights))

    best = max(range(len(verdicts)), key=lambda k: (verdicts[k].helps, verdicts[k].gain))
    helps = verdicts[best].helps
    rows: list[tuple[Any, ...]] = [(0.0, None, float(length(X)), 0.0, 0.0, not helps, "none")]
    for k, (kind, strength, count, solution) in enumerate(candidates):
        gain, noise = verdicts[k].gain, verdicts[k].standard_error
        rows.append((strength, count, solution.ess, gain, noise, helps and k == best, kind))
    columns = ["strength", "bins", "ess", "gain", "standard_error", "chosen", "kind"]
    table = pd.DataFrame(rows, columns=columns).astype({"bins": "Int64"})
    kind, strength, count, solution = candidates[best]
    is_margins = helps and kind == "margins"
    return Tuning(
        weights=weights[best] if helps else np.ones(length(X)),
        strength=strength if is_margins else None,
        bins=count if is_margins else None,
        solution=solution if helps else None,
        verdict=verdicts[best],
        table=table,
        kind=kind if helps else "none",
        best=solution,
    )


def default_problem(X: Any, X_test: Any, on: Any) -> Matching:
    """Match the learner's own inputs, which hold no labels, so every column is fair."""
    if hasattr(X, "tocsr"):
        raise InputError("Sparse inputs cannot be matched. Pass problem=, made from dense columns.")
    X_test = with_columns(X_test, column_names(X), "X_test")
    train, test = as_table(X, "X"), as_table(X_test, "X_test")
    if (train.is_array, len(train.names)) != (test.is_array, len(test.names)):
        raise InputError(
            "X and the test inputs must be tables of the same kind, with the same columns. If X "
            "has passed through a pipeline's steps, put the whole pipeline inside the estimator."
        )
    if on is None and not (on := matchable(X)):
        raise InputError("X has no column of numbers or categories to match. Pass problem=.")
    return matching_test_rows(train.native, test.native, on)


def matching_test_rows(train: Any, test: Any, on: Any) -> Matching:
    """Where "auto" would ask about missing values, they are a level: a learner will meet them."""
    try:
        return Matching(train, test, on)
    except InputError as error:
        if not any(advice.option == "missing" for advice in error.advice):
            raise
    return Matching(train, test, on, missing="level")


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
) -> Iterator[Candidate]:
    """Coarse to fine and soft to hard, each solve starting from the last.

    Infeasible ones are left out, unless that is all of them.
    """
    seen, refusal = [], None
    for count in sorted(bins):
        binned, start = problem.replace(bins=count), None
        for number, strength in enumerate(sorted(strengths)):
            try:
                solution = binned.replace(strength=strength).solve(start=start)
            except InfeasibleError as error:
                refusal = error
                break
            if number == 0:  # Where no term has bins, their number changes nothing.
                if (levels := solution.balance()[["term", "level"]].to_csv()) in seen:
                    break
                seen.append(levels)
            start = None if solution.method == "cvxpy" else solution
            yield Candidate("margins", float(strength), count, solution)
    if refusal is not None and not seen:
        raise refusal


def _kernel_candidates(
    margins: MatchingSolution, strengths: Sequence[float]
) -> Iterator[Candidate]:
    """A kernel of the columns that some margins match, if their problem allows one."""
    terms = [term.fitted.term for term in margins.terms if term.is_matched]
    columns = columns_of(term.fitted for term in margins.terms if term.is_matched)
    is_whole = len(terms) == 1 and isinstance(terms[0], Levels)  # They are its distribution.
    if is_whole or not (columns and strengths):
        return
    try:
        problem = margins.problem.replace(
            on=[Kernel(list(dict.fromkeys(columns)), rank=_KERNEL_RANK)]
        )
    except InputError:  # Such as for a target of margins, or for a column of thousands of labels.
        return
    for strength in sorted(strengths):
        yield Candidate("kernel", strength, None, problem.replace(strength=strength).solve())
