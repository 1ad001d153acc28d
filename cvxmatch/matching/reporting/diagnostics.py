"""The balance table that a paper prints, for any columns, whether or not they were matched."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...display.page import Grid
from ...display.rows import MOST_ROWS, left_out
from ...tables.levels import Level, ascending, locate, pick
from ...tables.margins import Margins
from ...tables.partitioned import PartitionedTable
from ...tables.table import Table, check_kinds
from ...tables.term import column_list
from ...tables.terms import Levels, Mean
from ..design.tables import TablePair
from .balance import TermBalance
from .figures import words

if TYPE_CHECKING:
    import pandas as pd

# By default, a column with more labels than this is taken for an id and left out.
_MOST_LABELS = 50
_FIGURES = [
    f"{f}_{when}" for f in ("difference", "variance_ratio", "ks") for when in ("before", "after")
]


class _Line(NamedTuple):
    """Each figure is a pair: under the base weights, and under the weights."""

    level: Level
    differences: Any
    variance_ratios: Any
    distances: Any


def diagnostics(
    tables: TablePair,
    weights: Floats,
    terms: Sequence[TermBalance],
    columns: Any,
    among: Sequence[Hashable] | None,
) -> pd.DataFrame:
    """See `MatchingSolution.diagnostics`."""
    import pandas as pd

    train, target = tables.train, tables.target
    for lazy in (one for one in (train, target) if isinstance(one, PartitionedTable)):
        raise lazy.refusal("diagnostics")
    base = np.ones(len(train)) if train.weights is None else train.weights
    both = np.array([base, train.keep(weights)])
    names = _defaults(tables, among) if columns is None else column_list(columns, "diagnostics")
    matched = {name for term in terms for name in term.fitted.reads() or ()}
    records = [
        (name, line.level, name in matched, *np.concatenate(line[1:]))
        for name in names
        for line in _lines(name, train, target, both)
    ]
    if columns is None and isinstance(target, Margins):  # Bins and joint cells are no one column's.
        records += [
            (term.fitted.name, line.level, True, *np.concatenate(line[1:]))
            for term in terms
            if term.fitted.name not in names
            for line in _of_term(term)
        ]
    table = pd.DataFrame(records, columns=["column", "level", "matched", *_FIGURES], dtype=object)
    return table.astype({"matched": bool} | dict.fromkeys(_FIGURES, float))


def grid(table: pd.DataFrame) -> Grid:
    """The worst lines of that table, for a report."""
    worst = table.loc[sorted(table["difference_after"].abs().nlargest(MOST_ROWS).index)]
    header = ["column", "level", "matched", "difference", "variance ratio", "KS"]
    rows = []
    for name, level, matched, *figures in worst.itertuples(index=False):
        pairs = [
            "" if np.isnan(a) else f"{a:z.3f} → {b:z.3f}" for a, b in np.reshape(figures, (3, 2))
        ]
        rows.append(
            [name, "" if level is None else words(level), "yes" if matched else "no", *pairs]
        )
    return Grid(header, rows, 3, left_out(len(table) - len(worst), "line", "the worst balanced"))


def _defaults(tables: TablePair, among: Sequence[Hashable] | None) -> list[Hashable]:
    """The columns that can be compared with the target."""
    train, target = tables.train, tables.target
    names = [
        name for name in (train.names if among is None else among) if train.names.count(name) == 1
    ]
    if isinstance(target, Margins):
        return [name for name in names if target.has(Levels(name)) or target.has(Mean(name))]
    apart = {train.weight_column, target.weight_column, *tables.fitter.by}
    apart |= set(tables.units.columns if tables.units else ())
    shared = set(target.names) - apart
    return [name for name in names if name in shared and _is_comparable(name, train, target)]


def _is_comparable(name: Hashable, train: Table, target: Table) -> bool:
    try:
        if train[name].kind is None or train[name].kind != target[name].kind:
            return False
        if train.holds_amounts(name):
            return not any(np.isinf(table[name].numbers).any() for table in (train, target))
        return len(train[name].coded.occurring()) <= _MOST_LABELS
    except InputError:  # It holds lists, or a mix of kinds.
        return False


def _lines(name: Hashable, train: Table, target: Table | Margins, both: Floats) -> Iterator[_Line]:
    if isinstance(target, Table):
        check_kinds([name], train, target)
        has_levels = not train.holds_amounts(name)
    else:
        has_levels = isinstance(target.infer(name), Levels)
    if has_levels:
        yield from _of_levels(name, train, target, both)
    else:
        yield _of_numbers(name, train, target, both)


@np.errstate(all="ignore")
def _of_levels(
    name: Hashable, train: Table, target: Table | Margins, both: Floats
) -> Iterator[_Line]:
    coded = train[name].coded
    if isinstance(target, Table):
        listed, codes = target[name].coded.levels, target[name].coded.codes
        masses = np.bincount(codes, target.weights, len(listed))
    else:
        tally = target.shares(Levels(name), (), None)
        listed, masses = tally.levels, tally.masses
    levels = ascending({*coded.occurring(), *pick(listed, np.flatnonzero(masses))} - {None})

    def shares(own: Sequence[Level], sums: Any) -> Floats:
        found: Floats = np.append(sums, 0)[locate(levels, own)]
        return found / float(found.sum())

    wanted = shares(listed, masses)
    ours = np.array(
        [shares(coded.levels, np.bincount(coded.codes, w, len(coded.levels))) for w in both]
    )
    return _of_shares(levels, ours.T, wanted)


def _of_term(term: TermBalance) -> Iterator[_Line]:
    size, unknown = term.fitted.size, np.full(2, np.nan)
    ours, levels = np.array([term.train, term.weighted]).T[:size], term.fitted.levels[:size]
    if not term.fitted.is_mean:
        return _of_shares(levels, ours, term.target[:size])
    misses = ours - term.target[:size, None]
    return (
        _Line(level, miss, unknown, unknown) for level, miss in zip(levels, misses, strict=True)
    )


def _of_shares(levels: Sequence[Level], ours: Floats, wanted: Floats) -> Iterator[_Line]:
    for level, share, goal in zip(levels, ours, wanted, strict=True):
        variance = goal * (1 - goal) or share[0] * (1 - share[0]) or 1
        yield _Line(
            level, (share - goal) / np.sqrt(variance), np.full(2, np.nan), abs(share - goal)
        )


@np.errstate(all="ignore")
def _of_numbers(name: Hashable, train: Table, target: Table | Margins, both: Floats) -> _Line:
    values, shares = _given(train, name, both)
    means = shares @ values
    variances = np.vecdot(shares, np.square(values - means[:, None]))
    if isinstance(target, Margins):
        misses, unknown = means - target.means(Mean(name), 1), np.full(2, np.nan)
        return _Line(None, misses / np.sqrt(variances[0] or 1), unknown, unknown)
    own = np.ones(len(target)) if target.weights is None else target.weights
    theirs, [their_shares] = _given(target, name, own[None])
    mean = their_shares @ theirs
    variance = their_shares @ np.square(theirs - mean)
    # The two distribution functions are compared after each distinct value.
    pooled = np.concatenate([values, theirs])
    order = np.argsort(pooled)
    steps = np.hstack([shares, -np.tile(their_shares, (2, 1))])[:, order]
    gaps = np.cumsum(steps, axis=1)[:, np.flatnonzero(np.diff(pooled[order]))]
    differences = (means - mean) / np.sqrt(variance or variances[0] or 1)
    return _Line(None, differences, variances / variance, abs(gaps).max(axis=1, initial=0))


def _given(table: Table, name: Hashable, weights: Floats) -> tuple[Floats, Floats]:
    """A column's values, and each row of some weights as shares among the rows that have one."""
    values, missing = table.with_gaps(table[name])
    if missing is not None:
        if missing.all():
            raise InputError(f"Column {name!r} of {table.role} has no values.")
        values, weights = values[~missing], weights[:, ~missing]
    return values, weights / weights.sum(axis=1, keepdims=True)
