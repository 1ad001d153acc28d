"""Files and column names in, a matching problem out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import cvxmatch as cm

from ..core.errors import InputError
from ..display.progress import working
from ..tables.margins import Margins
from ..tables.table import Table
from ..tables.term import Context
from ..tables.terms import infer
from .files.cells import Values
from .files.columns import Reader
from .files.margins import Margin, read_margins
from .files.reading import read_table
from .files.table import RawTable
from .options import MatchOptions, bounds, names, number
from .terms import ColumnRoles


@working("Reading the columns")
def read_problem(train: RawTable, target: Path, stated: MatchOptions) -> cm.Matching:
    """Match a table to a file of rows or of margins."""
    columns, labels = ColumnRoles.of(stated, train), train.titles(names(stated.labels))
    options = settings(stated)
    if both := set(labels) & set(columns.amounts()):
        raise InputError(f"Column {both.pop()!r} is in --labels: it has no --mean or --components.")
    reader = Reader(stated.decimal, stated.dates, labels, columns.amounts())
    if stated.base_weights is not None:
        options["base_weights"] = reader.amounts_in(train.column(stated.base_weights)).to_numpy()

    if target.suffix.lower() == ".json":
        return cm.Matching(*with_margins(train, target, stated, columns, reader), **options)

    if not columns.matched():
        raise InputError("Name the columns to match with --on, --mean or --cross.")
    table = read_table(target, stated.encoding)
    if stated.target_weights is not None:
        weights = reader.amounts_in(table.column(stated.target_weights))
        options["target_weights"] = weights.to_numpy()
    ours, theirs = reader.frames(columns.matched(), [train, table])
    context = Context(Table(ours, train.name), Table(theirs, table.name), stated.bins)
    return cm.Matching(ours, theirs, columns.terms(lambda name: infer(name, context)), **options)


def settings(stated: MatchOptions) -> dict[str, Any]:
    """The arguments of `Matching` that name no column."""
    return {
        "bins": stated.bins,
        "strength": stated.strength,
        "distance": stated.distance,
        "bounds": bounds(stated.bounds),
        "total": number("--total", stated.total, "free"),
    }


def with_margins(
    train: RawTable, target: Path, stated: MatchOptions, columns: ColumnRoles, reader: Reader
) -> tuple[pd.DataFrame, dict[Any, Any], list[Any]]:
    """The rows, the margins in a JSON file with keys typed like them, and the terms."""
    if stated.target_weights is not None or columns.components or stated.spacing:
        raise InputError(
            "--target-weights, --components and --spacing need a target of rows, not margins."
        )
    margins = read_margins(target, train)
    if not columns.chosen():
        sets = [margin.columns for margin in margins]
        alone, crosses = [s[0] for s in sets if len(s) == 1], [s for s in sets if len(s) > 1]
        columns = replace(columns, on=alone, crosses=crosses)
    rows, typed = _typed(train, margins, columns, reader)
    return rows, typed, columns.terms(Margins(typed).infer)


def _typed(
    train: RawTable, margins: list[Margin], columns: ColumnRoles, reader: Reader
) -> tuple[pd.DataFrame, dict[Any, Any]]:
    wanted = columns.matched()
    margins = [margin for margin in margins if set(margin.columns) <= set(wanted)]
    if lacking := [name for name in wanted if not any(name in m.columns for m in margins)]:
        raise InputError(f"The target has no margin for {lacking[0]!r}.")
    for name in (margin.columns[0] for margin in margins if margin.bins):
        if name not in columns.cuts:
            raise InputError(
                f"The margin of {name!r} is a list. Give its bins' cuts with --edges {name}=X,Y; "
                "or make it an object with a share for each level."
            )
    means = [margin.columns[0] for margin in margins if margin.mean is not None]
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
