"""A look at all of a target's columns, which is what tells a table of counts from a sample."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ..tables.counts import check_not_counts
from ..tables.table import Table
from ..tables.terms import Levels
from .arrays import lines_of
from .cells import fold
from .table import RawTable

_MOST_CELLS = 20_000  # A longer table is not looked at.


def refuse_counts(train: RawTable, target: RawTable, matched: Sequence[str]) -> None:
    """Refuse a table of counts whose lines would each be matched as one row."""
    names = [train.header[found[0]] if (found := train.named(t)) else t for t in target.header]
    if len(target.rows) > _MOST_CELLS or set(names) <= set(train.header):
        return
    shared = [name for name in dict.fromkeys(names) if name in train.header]
    first = replace(train, rows=train.rows[:1000]).shown()
    columns = [first.column(train.header.index(name)) for name in shared]
    ours = _frame(shared, lines_of(columns))
    theirs = _frame(names, lines_of(target.shown().columns))
    for name in set(theirs.columns) - set(shared):
        # Only their size matters, so every mark of thousands or of percent can go.
        numbers = pd.to_numeric(theirs[name].str.replace(r"[,' %]", "", regex=True), "coerce")
        if numbers.notna().all():
            theirs[name] = numbers
    tables = Table(ours, train.name), Table(theirs, target.name)
    check_not_counts([Levels(name) for name in matched if name in shared], *tables)


def _frame(names: Sequence[str], lines: Sequence[Sequence[str]]) -> pd.DataFrame:
    frame = pd.DataFrame([list(map(fold, line)) for line in lines], columns=list(names), dtype=str)
    return frame.loc[:, ~frame.columns.duplicated()].copy()
