"""Tables written out, whole or not at all."""

import contextlib
import errno
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.files import replacing
from ..display.progress import working
from .arrays import simplified
from .cells import connect
from .formats import excel, labelled
from .reading import LABELLED, PARQUET
from .table import RawTable

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t"}
ENDINGS = (*_SEPARATORS, *PARQUET, ".xlsx", *LABELLED)


def check_format(table: RawTable, name: str, path: Path) -> None:
    """Refuse a format that cannot hold a table and one more column, before any work is spent."""
    if path.suffix.lower() == ".xlsx":
        excel.check_workbook(table)
    elif path.suffix.lower() in LABELLED:
        labelled.check_names([*table.header, name], path)


def write_table(
    table: RawTable, name: str, values: Floats, path: Path, more: Mapping[str, Floats] | None = None
) -> None:
    """Write a table's cells as they were read, and then a column of numbers, and any more."""
    for title, numbers in {name: values, **(more or {})}.items():
        check_format(table, title, path)
        table = replace(
            table, rows=table.rows.append_column(title, pa.array(numbers, pa.float64()))
        )
    write_rows(table, path)


def write_rows(table: RawTable, path: Path) -> None:
    """Write a table's cells as they were read."""
    with drafting(path) as draft:
        if draft.suffix in PARQUET:
            from .formats.parquet import write_parquet

            write_parquet(table, draft)
        elif draft.suffix in LABELLED:
            labelled.write_labelled(table, draft)
        elif draft.suffix == ".xlsx":
            excel.write_workbook(table, draft)
        else:
            _write_text(table, draft)


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a new table, whose last column holds numbers."""
    rows = pa.table({str(name): frame[name] for name in frame.columns[:-1]})
    write_table(RawTable(str(path), rows), frame.columns[-1], frame.iloc[:, -1].to_numpy(), path)


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A draft of a file or folder. A failure is told in the system's words, not a library's."""
    try:
        with working(f"Writing {path}"), replacing(path) as draft:
            yield draft
    except (duckdb.Error, OSError) as error:
        usual = map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES))
        cause = next((words for words in usual if words in str(error)), error)
        raise InputError(f"Cannot write {path}: {cause}.") from error


def _write_text(table: RawTable, path: Path) -> None:
    # PyArrow would quote every label. DuckDB would rename blank and repeated names, so the header
    # is written as a row.
    columns = {f"c{i}": simplified(cells) for i, cells in enumerate(table.shown().columns)}
    titles = ", ".join(f"${i + 3}::VARCHAR" for i in range(len(columns)))
    separator = next(mark for ending, mark in _SEPARATORS.items() if path.name.endswith(ending))
    with connect() as database:
        database.register("cells", pa.table(columns)).execute(
            f"COPY (SELECT {titles} UNION ALL FROM cells) TO $1 "
            "(FORMAT csv, HEADER false, DELIMITER $2)",
            [str(path), separator, *(title or None for title in table.header)],
        )
