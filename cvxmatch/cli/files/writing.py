"""Tables written out, whole or not at all."""

import os
from collections.abc import Sequence
from pathlib import Path

import duckdb
import pandas as pd

from ...core.arrays import Floats
from ...core.errors import InputError, listing
from ...core.files import replacing
from ...display.progress import working
from .reading import PARQUET
from .table import RawTable

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t"}
_TABLES, _PAGES = (*_SEPARATORS, *PARQUET), (".html", ".htm")


def check_outputs(inputs: Sequence[Path], output: Path | None, report: Path | None) -> None:
    """Refuse destinations that will not do, before any work is spent."""
    if output and report and output.resolve() == report.resolve():
        raise InputError(f"-o and --report both name {output}.")
    for flag, path, endings in ("-o", output, _TABLES), ("--report", report, _PAGES):
        if path is None:
            continue
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(
                f"{path} is an input, and is never overwritten. Give {flag} another name."
            )
        if not path.name.lower().endswith(endings):
            raise InputError(f"Cannot write {path}: the formats are {listing(endings, most=9)}.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not os.access(path.resolve().parent, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is read-only.")


def check_new_column(table: RawTable, name: str) -> None:
    """Refuse a name that is blank or taken."""
    if not name.strip():
        raise InputError("--weight-column needs a name.")
    if table.named(name):
        raise InputError(
            f"{table.name} has a column {name!r} already. Name the new one with --weight-column."
        )


def write_table(table: RawTable, name: str, values: Floats, path: Path) -> None:
    """Write a table's cells as they were read, and a last column of numbers with every digit."""
    header = [*table.header, name]
    table.database.register("added", pd.DataFrame({"value": values}))
    rows = "FROM stored POSITIONAL JOIN added"
    try:
        with working(f"Writing {path}"), replacing(path) as draft:
            if path.suffix.lower() in PARQUET:
                names = ", ".join(_quoted(title or f"column{i}") for i, title in enumerate(header))
                table.query(
                    f"COPY (FROM ({rows}) named({names})) TO ? (FORMAT parquet)", str(draft)
                )
            else:
                _write_text(table, header, rows, draft)
    except (duckdb.Error, OSError) as error:
        raise InputError(f"Cannot write {path}: {getattr(error, 'strerror', error)}") from error


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a new table, whose last column holds numbers."""
    *header, last = map(str, frame.columns)
    with duckdb.connect() as database:
        database.register("stored", frame.iloc[:, :-1])
        write_table(RawTable(str(path), header, database), last, frame.iloc[:, -1].to_numpy(), path)


def _write_text(table: RawTable, header: list[str], rows: str, path: Path) -> None:
    # The header is written as a row, because DuckDB would rename blank and repeated names.
    titles = ", ".join(f"${i + 3}::VARCHAR" for i in range(len(header)))
    separator = next(mark for ending, mark in _SEPARATORS.items() if path.name.endswith(ending))
    table.query(
        f"COPY (SELECT {titles} UNION ALL {rows}) TO $1 (FORMAT csv, HEADER false, DELIMITER $2)",
        str(path),
        separator,
        *(title or None for title in header),
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
