"""Files and column names in, a matching problem out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

import cvxmatch as cm

from ..core.errors import InputError
from .files.cells import Values
from .files.columns import Reader
from .files.margins import Margin, read_margins
from .files.reading import read_table
from .files.table import Table
from .options import Matching, bounds, names, total


@dataclass(frozen=True)
class Columns:
    """The parts that the user gives to columns, by name."""

    on: Sequence[str] = ()
    means: Sequence[str] = ()
    crosses: Sequence[Sequence[str]] = ()
    labels: Sequence[str] = ()
    base_weights: str | None = None
    target_weights: str | None = None

    def as_titled_in(self, train: Table) -> "Columns":
        """The same columns, spelt as the training table's header spells them."""

        def titles(names: Iterable[str]) -> list[str]:
            return list(dict.fromkeys(train.column(name).title for name in names))

        return replace(
            self,
            on=titles(self.on),
            means=titles(self.means),
            crosses=[titles(cross) for cross in self.crosses],
            labels=titles(self.labels),
            base_weights=self.base_weights and train.column(self.base_weights).title,
        )

    def matched(self) -> list[str]:
        """Every column that a term reads."""
        crossed = [name for cross in self.crosses for name in cross]
        return list(dict.fromkeys([*self.on, *crossed, *self.means]))

    def terms(self) -> list[Any]:
        """What to match, as the library takes it."""
        if any(len(cross) < 2 for cross in self.crosses):
            raise InputError("--cross takes two or more columns, as in --cross region,sex.")
        return [*self.on, *(cm.Cross(*cross) for cross in self.crosses), *map(cm.Mean, self.means)]


def read_problem(train: Table, target: Path, stated: Matching) -> cm.Matching:
    """Match a table to a file of rows or of margins."""
    columns = Columns(
        on=names(stated.on),
        means=names(stated.mean),
        crosses=[names([cross]) for cross in stated.cross or ()],
        labels=names(stated.labels),
        base_weights=stated.base_weights,
        target_weights=stated.target_weights,
    ).as_titled_in(train)
    options: dict[str, Any] = {
        "bins": stated.bins,
        "strength": stated.strength,
        "distance": stated.distance,
        "bounds": bounds(stated.bounds),
        "total": total(stated.total),
    }
    if both := set(columns.labels) & set(columns.means):
        raise InputError(f"Column {both.pop()!r} is in --labels, so it has no --mean.")
    reader = Reader(stated.decimal, stated.dates, columns.labels, amounts=columns.means)
    if columns.base_weights is not None:
        options["base_weights"] = reader.amounts_in(train.column(columns.base_weights)).to_numpy()

    if target.suffix.lower() == ".json":
        if columns.target_weights is not None:
            raise InputError("--target-weights needs a target of rows, not of margins.")
        rows, margins = _with_margins(train, read_margins(target, train), columns, reader)
        return cm.Matching(rows, margins, columns.terms() or None, **options)

    if not columns.matched():
        raise InputError("Name the columns to match with --on, --mean or --cross.")
    table = read_table(target, stated.encoding)
    if columns.target_weights is not None:
        weights = reader.amounts_in(table.column(columns.target_weights))
        options["target_weights"] = weights.to_numpy()
    return cm.Matching(*_with_rows(train, table, columns, reader), columns.terms(), **options)


def _with_rows(
    train: Table, target: Table, columns: Columns, reader: Reader
) -> tuple[pd.DataFrame, pd.DataFrame]:
    sources = {name: [train.column(name), target.column(name)] for name in columns.matched()}
    ours, theirs = {}, {}
    for name, cells in sources.items():
        ours[name], theirs[name] = reader.read(name, cells)
    return pd.DataFrame(ours, copy=False), pd.DataFrame(theirs, copy=False)


def _with_margins(
    train: Table, margins: list[Margin], columns: Columns, reader: Reader
) -> tuple[pd.DataFrame, dict[Any, Any]]:
    wanted = columns.matched() or list(dict.fromkeys(c for m in margins for c in m.columns))
    margins = [margin for margin in margins if set(margin.columns) <= set(wanted)]
    if lacking := [name for name in wanted if not any(name in m.columns for m in margins)]:
        raise InputError(f"The target has no margin for {lacking[0]!r}.")
    means = [margin.columns[0] for margin in margins if not margin.shares]
    reader = replace(reader, amounts=[*reader.amounts, *means])

    rows = {}
    keys: list[dict[str, Values]] = [{} for _ in margins]
    for name in wanted:
        listed = [i for i, m in enumerate(margins) if name in m.columns and m.shares]
        sources = [train.column(name), *(margins[i].keys(name) for i in listed)]
        rows[name], *levels = reader.read(name, sources)
        for i, values in zip(listed, levels, strict=True):
            keys[i][name] = values
    return pd.DataFrame(rows, copy=False), dict(map(Margin.typed, margins, keys))
