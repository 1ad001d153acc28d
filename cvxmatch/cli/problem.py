"""Files and column names in, a matching problem out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cvxmatch as cm

from ..core.errors import InputError
from ..display.progress import working
from ..files.columns import Reader
from ..files.frames import ReadColumns, read_columns
from ..files.glancing import refuse_counts
from ..files.header import refuse_second_header
from ..files.margins import Margin, read_levels, renamed
from ..files.options import FileOptions
from ..files.reading import read_table, use_every_core
from ..files.table import RawTable
from ..tables.margins import Margins
from ..tables.partitioned import open_table
from ..tables.term import Context
from ..tables.terms import infer
from .options import MatchOptions, bounds, names, number
from .target import NOTHING_NAMED, Target
from .terms import ColumnRoles, named_columns


def open_files(
    train: Path, target: Path, options: Sequence[FileOptions], stated: MatchOptions
) -> tuple[RawTable, Target]:
    """The training table, from a file or a folder, and the target."""
    use_every_core()
    if train.is_dir():
        from ..files.folders import Folder

        return Folder.read(train), Target(target, options[1], large=True)
    opened = Target(target, options[1], large=False)
    return read_table(train, named_columns(stated) or opened.possible_names(), options[0]), opened


@working("Reading the columns")
def read_problem(train: RawTable, target: Target, stated: MatchOptions) -> cm.Matching:
    """Match a table to rows or to margins."""
    columns, labels = ColumnRoles.of(stated, train), train.titles(names(stated.labels))
    if both := set(labels) & set(columns.measures()):
        raise InputError(f"Column {both.pop()!r} is in --labels: it has no --mean or --components.")
    reader = Reader(stated.decimal, stated.dates, labels, measures=columns.measures())
    margins = target.margins(train, columns.matched(), stated)
    if margins is None:
        return _to_rows(train, target, stated, columns, reader)
    return _to_margins(train, margins, stated, columns, reader)


def settings(stated: MatchOptions) -> dict[str, Any]:
    """The arguments of `Matching` other than the tables and the terms."""
    return {
        "bins": stated.bins,
        "missing": stated.missing,
        "strength": stated.strength,
        "distance": stated.distance,
        "bounds": bounds(stated.bounds),
        "total": number("--total", stated.total, "target", "free"),
        "base_weights": weights_key(stated.base_weights),
        "target_weights": weights_key(stated.target_weights),
    }


def weights_key(name: str | None) -> str | None:
    """What a column of weights is called in a frame, which may have it as a term's column too."""
    return None if name is None else f"{name} (weights)"


def _frame(table: RawTable, read: ReadColumns, weights: str | None, reader: Reader) -> Any:
    if weights is not None:
        cells = table.column(weights)
        read = read | {str(weights_key(weights)): (cells, reader.amounts_in(cells))}
    return table.frame(read)


def _to_rows(
    train: RawTable, target: Target, stated: MatchOptions, columns: ColumnRoles, reader: Reader
) -> cm.Matching:
    if not columns.matched():
        raise InputError(NOTHING_NAMED)
    if stated.values is not None:
        raise InputError("--values is for a table of margins. For rows, give --target-weights.")
    table = target.rows(columns.matched())
    ours, theirs = read_columns(reader, columns.matched(), [train, table])
    rows = _frame(train, ours, stated.base_weights, reader)
    target_rows = _frame(table, theirs, stated.target_weights, reader)
    if stated.target_weights is None:
        refuse_counts(train, table, columns.matched())
    elif set(filter(train.named, table.header)) - set(table.titles([*ours, stated.target_weights])):
        # The library knows a sample by the other columns that it shares with the training table.
        rows, target_rows = (one.assign(**{"(others)": False}) for one in (rows, target_rows))

    def term(name: str) -> Any:
        tables = open_table(rows, train.name), open_table(target_rows, table.name)
        return infer(name, Context(*tables, stated.bins))

    return cm.Matching(rows, target_rows, columns.terms(term), **settings(stated))


def _to_margins(
    train: RawTable,
    margins: list[Margin],
    stated: MatchOptions,
    columns: ColumnRoles,
    reader: Reader,
) -> cm.Matching:
    if stated.target_weights is not None or columns.components or columns.kernel or stated.spacing:
        raise InputError(
            "--target-weights, --components, --kernel and --spacing need a target of rows, not "
            "margins."
        )
    if columns.chosen():  # A published table may have variables that the training table lacks.
        margins = [margin for margin in margins if all(map(train.named, margin.columns))]
    margins = [renamed(margin, train.title) for margin in margins]
    if not columns.chosen():
        sets = [margin.columns for margin in margins]
        alone, crosses = [s[0] for s in sets if len(s) == 1], [s for s in sets if len(s) > 1]
        columns = replace(columns, on=alone, crosses=crosses)
    margins = _matched(margins, columns)
    totals = {m.columns[0]: cm.Total(m.columns[0]) for m in margins if m.is_total}
    columns = replace(columns, cuts={**columns.cuts, **totals})

    cells = {name: train.column(name, name in reader.labels) for name in columns.matched()}
    levels = {name: [m.keys(name) for m in margins if name in m.columns] for name in cells}
    refuse_second_header(train, levels)
    values, typed = read_levels(margins, reader, cells)
    read = {name: (cells[name], values[name]) for name in cells}
    rows = _frame(train, read, stated.base_weights, reader)
    return cm.Matching(rows, typed, columns.terms(Margins(typed).infer), **settings(stated))


def _matched(margins: list[Margin], columns: ColumnRoles) -> list[Margin]:
    """The margins of the matched columns, each of which must have one."""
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
    return margins
