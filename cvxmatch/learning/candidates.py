"""The ways to weight that `tune` tries."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InfeasibleError, InputError
from ..matching.problem import Matching
from ..matching.solution import MatchingSolution
from ..tables.column import ORDERED
from ..tables.kernel import Kernel
from ..tables.pairing import column_names, with_columns
from ..tables.term import columns_of
from ..tables.terms import Levels
from .encoding import as_table
from .ratios import classifier_weights, softened
from .rows import length
from .task import FEWEST_ROWS

_KERNEL_RANK = 128


class Candidate(NamedTuple):
    """A way to weight, of the kind "margins", "kernel" or "classifier". Only margins have bins."""

    kind: str
    strength: float
    bins: int | None
    solution: MatchingSolution

    def recipe(self, problem: str) -> str:
        """Python that gives its weights again, from that which gives the problem."""
        hardness = f"strength={None if math.isinf(self.strength) else self.strength!r}"
        if self.kind == "classifier":
            return f"cm.classifier_weights(X, X_test, {hardness})"
        change = f"bins={self.bins}"
        if self.kind == "kernel":
            columns = list(self.solution.terms[0].fitted.reads() or ())
            change = f"on=[cm.Kernel({columns!r}, rank={_KERNEL_RANK})]"
        return f"{problem}.replace({change}, {hardness}).solve().weights"


def default_problem(X: Any, X_test: Any, on: Any) -> tuple[Matching, str]:
    """Match the learner's own inputs, which hold no labels, so every column is fair.

    Returns:
        The problem, and the Python that states it.
    """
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
    problem, missing = matching_test_rows(train.native, test.native, on)
    option = "" if missing == "auto" else f", missing={missing!r}"
    is_plain = isinstance(on, list) and all(type(name) in (str, int) for name in on)
    return problem, f"cm.Matching(X, X_test, {repr(on) if is_plain else 'on'}{option})"


def matching_test_rows(train: Any, test: Any, on: Any) -> tuple[Matching, str]:
    """The problem, and its `missing`. Where "auto" would ask, missing values are a level."""
    try:
        return Matching(train, test, on), "auto"
    except InputError as error:
        if not any(advice.option == "missing" for advice in error.advice):
            raise
    return Matching(train, test, on, missing="level"), "level"


def matchable(X: Any) -> list[Any]:
    """The columns of numbers, dates or categories: not free text, nor names."""
    table = as_table(X, "X")
    return [
        name
        for name in table.names
        if (table[name].kind in ORDERED and not table[name].categorical)
        or len(table[name].coded.levels) <= len(table) / 5
    ]


def margins(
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


def kernels(matched: MatchingSolution, strengths: Sequence[float]) -> Iterator[Candidate]:
    """A kernel of the columns that some margins match, if their problem allows one."""
    terms = [term.fitted.term for term in matched.terms if term.is_matched]
    columns = columns_of(term.fitted for term in matched.terms if term.is_matched)
    is_whole = len(terms) == 1 and isinstance(terms[0], Levels)  # They are its distribution.
    if is_whole or not (columns and strengths):
        return
    try:
        problem = matched.problem.replace(
            on=[Kernel(list(dict.fromkeys(columns)), rank=_KERNEL_RANK)]
        )
    except InputError:  # Such as for a target of margins, or for a column of thousands of labels.
        return
    for strength in sorted(strengths):
        yield Candidate("kernel", strength, None, problem.replace(strength=strength).solve())


def classifiers(X: Any, X_test: Any, strengths: Sequence[float]) -> Iterator[Candidate]:
    """A classifier's density ratio. Its solution has that as base weights, and no terms."""
    if not strengths or min(length(X), length(X_test)) < FEWEST_ROWS:
        return
    ratios, rows = classifier_weights(X, X_test), np.zeros((length(X), 1))
    for strength in sorted(strengths):
        solution = Matching(rows, {}, base_weights=softened(ratios, strength)).solve()
        yield Candidate("classifier", strength, None, solution)
