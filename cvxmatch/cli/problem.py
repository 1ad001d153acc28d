"""Files and column names in, a matching problem out."""

from collections.abc import Mapping, Sequence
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
from ..files.margins import Margin, keys_of, read_levels, renamed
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
    return read_table(
        train, named_columns(stated) or names(stated.by) or opened.possible_names(), options[0]
    ), opened


@working("Reading the columns")
def read_problem(
    train: RawTable,
    target: Target,
    stated: MatchOptions,
    others: Sequence[str] = (),
    design: Mapping[str, str] | None = None,
) -> cm.Matching:
    """Match a table to rows or to margins.

    Args:
        others: More training columns to read.
        design: Those of them that say how rows were drawn, which a target table may have too.
    """
    columns, labels = ColumnRoles.of(stated, train), train.titles(names(stated.labels))
    columns = replace(columns, others=others, design=list((design or {}).values()))
    if both := set(labels) & set(columns.measures()):
        raise InputError(f"Column {both.pop()!r} is in --labels: it has no --mean or --components.")
    reader = Reader(stated.decimal, stated.dates, labels, measures=columns.measures())
    margins = target.margins(train, columns.matched(), columns.by, stated)
    if margins is None:
        return _to_rows(train, target, stated, columns, reader)
    return _to_margins(train, margins, stated, columns, reader)


def settings(stated: MatchOptions, columns: ColumnRoles) -> dict[str, Any]:
    """The arguments of `Matching` other than the tables and the terms."""
    return {
        "by": columns.by or None,
        "same_within": columns.same_within or None,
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


def with_weights(table: RawTable, read: ReadColumns, weights: str | None, reader: Reader) -> Any:
    """A data frame of some columns that have been read, and of any weights."""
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
    # The target needs units only where it is to count them.
    units = columns.same_within if columns.per_unit else []
    shared = list(dict.fromkeys([*columns.matched(), *columns.by, *units]))
    table = target.rows(shared)
    ours, theirs = read_columns(reader, shared, [train, table])
    [own] = read_columns(
        reader,
        [one for one in [*columns.same_within, *columns.others] if one not in shared],
        [train],
    )
    theirs |= read_columns(
        reader, [one for one in columns.design if table.named(one) and one not in shared], [table]
    )[0]
    rows = with_weights(train, ours | own, stated.base_weights, reader)
    target_rows = with_weights(table, theirs, stated.target_weights, reader)
    if stated.target_weights is None:
        refuse_counts(train, table, [*columns.matched(), *columns.by])
    elif _is_a_sample(train, table, shared, stated.target_weights):
        # The library knows a sample by the other columns that it shares with the training table.
        rows, target_rows = (one.assign(**{"(others)": False}) for one in (rows, target_rows))

    def term(name: str) -> Any:
        tables = open_table(rows, train.name), open_table(target_rows, table.name)
        return infer(name, Context(*tables, stated.bins))

    return cm.Matching(rows, target_rows, columns.terms(term), **settings(stated, columns))


def _is_a_sample(train: RawTable, target: RawTable, shared: Sequence[str], weights: str) -> bool:
    """Whether a weighted target has other columns of the training table, as counts would not."""
    return bool(set(filter(train.named, target.header)) - set(target.titles([*shared, weights])))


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
        sets = list(dict.fromkeys(margin.columns for margin in margins))
        alone, crosses = [s[0] for s in sets if len(s) == 1], [s for s in sets if len(s) > 1]
        columns = replace(columns, on=alone, crosses=crosses)
    margins = _matched(margins, columns)
    totals = {m.columns[0]: cm.Total(m.columns[0]) for m in margins if m.is_total}
    columns = replace(columns, cuts={**columns.cuts, **totals})

    needed = [*columns.matched(), *columns.by, *columns.same_within, *columns.others]
    cells = {name: train.column(name, name in reader.labels) for name in needed}
    keys = {name: keys_of(margins, name, columns.by) for name in cells}
    refuse_second_header(train, {name: [one] if one else [] for name, one in keys.items()})
    values, typed = read_levels(margins, reader, cells, columns.by)
    read = {name: (cells[name], values[name]) for name in cells}
    rows = with_weights(train, read, stated.base_weights, reader)
    first = next(iter(typed.values())) if columns.by else typed
    # One margin at a time, since only the terms will say which of them count units.
    terms = columns.terms(
        lambda name: Margins({name: first[name]} if name in first else {}).infer(name)
    )
    totals_of_units = [term.bare for term in terms if isinstance(term, cm.Total) and term.per]
    for own in typed.values() if columns.by else [typed]:
        for term in totals_of_units:
            own[term] = own.pop(replace(term, per=None))
    return cm.Matching(rows, typed, terms, **settings(stated, columns))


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
