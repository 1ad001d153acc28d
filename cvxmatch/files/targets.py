"""`read_margins`: a published table or a JSON file, as the margins that `match` takes."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ..core import checks
from ..core.errors import InputError
from ..tables.table import Table, TableLike
from .arrays import with_sure_point
from .columns import Reader
from .grouped import grouped_json, grouped_table
from .json_margins import load_json
from .layouts import MarginTable
from .margins import read_levels
from .options import FileOptions
from .printed import PrintedTable
from .reading import open_file
from .table import Lines


def read_margins(
    source: str | os.PathLike[str] | TableLike,
    *,
    by: str | Sequence[str] = (),
    layout: Literal["levels", "cells"] | None = None,
    values: str | None = None,
    labels: Sequence[str] = (),
    decimal: Literal["point", "comma"] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    sheet: str | None = None,
    skip: int | None = None,
    separator: str | None = None,
    quotes: Literal["enclose", "literal"] | None = None,
    encoding: str | None = None,
) -> dict[Hashable, Any]:
    """Read target margins from a file or a table.

    Titles, footnotes and totals are skipped. What is tidied or assumed is logged to
    `cvxmatch.files`: as a warning if it could change the answer, and otherwise as information.

    Args:
        source: A table, or the path of a text, Excel, Parquet, SPSS, Stata or JSON file.
        by: The columns that say which group each line is for. The result is then a dict from each
            group to its margins. JSON is nested one deep for each.
        layout: "levels", for lines of a variable, a level and a value; or "cells", for a line for
            each cell with its count last. By default, the one that the figures show.
        values: The name of the column of shares or counts, if there are several.
        labels: The variables whose levels are text, though they look like numbers or dates.
        decimal: The decimal mark.
        dates: How to read 01/02/2024.
        sheet: A workbook's sheet. By default, its first.
        skip: How many lines to pass over at the top.
        separator: What separates the cells of a text file: one character, or "tab".
        quotes: "literal", if quotes in a text file do not enclose cells.
        encoding: That of a text file which is not UTF-8, such as "cp1252".

    Returns:
        For each column or tuple of columns, its mean or a dict from levels to values. Values are
        as printed: counts stay counts, and 48% is 48. The level None is the missing one.

    Raises:
        InputError: The source cannot be read as margins, or can be read in two ways.
        OSError: The file cannot be opened.

    >>> import cvxmatch as cm
    >>> lines = [("sex", "F", "48%"), ("sex", "M", "52%"), ("age", "mean", "41.5")]
    >>> cm.read_margins(pd.DataFrame(lines, columns=["what", "group", "census"]))
    {'sex': {'F': 48, 'M': 52}, 'age': 41.5}
    """
    if decimal is not None:
        checks.choice("decimal", decimal, ("point", "comma"))
    if dates is not None:
        checks.choice("dates", dates, ("day-first", "month-first"))
    by = [by] if isinstance(by, str) else list(by)
    options = FileOptions(encoding, separator, quotes, skip, sheet=sheet)
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.lower() == ".json":
        margins = grouped_json(str(path), load_json(path), len(by))
    else:
        lines = open_file(path, options).lines() if path else _lines_of(source)
        printed = printed_table(str(path or "the table"), lines, skip)
        margins = grouped_table(MarginTable(printed, decimal, values), layout, by)
    reader = Reader(decimal, dates, [labels] if isinstance(labels, str) else labels)
    return read_levels(margins, reader, {}, by)[1]


def printed_table(file: str, lines: Lines, skip: int | None) -> PrintedTable:
    """The table of figures among some lines, which must have one."""
    if (printed := PrintedTable.of(file, lines, skip)) is None:
        raise InputError(f"There are no margins in {file}: no line has a level and then a number.")
    return printed


def _lines_of(source: Any) -> Lines:
    """A table in memory as text. An index with names, as `groupby` leaves, is part of it."""
    if isinstance(source, pd.Series):
        source = source.to_frame("value")
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index() if any(source.index.names) else source
    else:
        table = Table(source, "the table of margins")
        if table.is_array:
            return [list(map(_text, line)) for line in source]
        columns = (table[name].coded for name in table.names)
        levels = [[coded.levels[code] for code in coded.codes] for coded in columns]
        frame = pd.DataFrame(dict(zip(table.names, levels, strict=True)), dtype=object)
    lines: list[Any] = [frame.columns, *frame.itertuples(index=False)]
    return [list(map(_text, line)) for line in lines]


def _text(cell: Any) -> str:
    if isinstance(cell, tuple):
        return ",".join(map(_text, cell))
    if isinstance(cell, float) and pd.notna(cell):
        return with_sure_point(str(cell).removesuffix(".0"))
    return "" if pd.isna(cell) else str(cell)
