"""A file of any format as a table. The ending of its name gives the format."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from ..core.errors import InputError, listing
from ..display.progress import working
from .options import FileOptions
from .table import Lines, NoRowsError, RawTable

PARQUET, EXCEL, LABELLED = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls"), (".sav", ".dta")


class TableFile(Protocol):
    """An open file, before its header is chosen."""

    @property
    def name(self) -> str:
        """What messages call it."""

    def lines(self, most: int | None = None) -> Lines:
        """The text of the cells on its first lines, or on all."""

    def table(self, wanted: Sequence[str]) -> RawTable:
        """The rows below the first line that has the wanted columns."""


def use_every_core() -> None:
    """Let PyArrow do as DuckDB does, whatever OMP_NUM_THREADS says. This is for the command."""
    pa.set_cpu_count(os.cpu_count() or 1)


def open_file(path: Path, options: FileOptions) -> TableFile:
    """Open a file. Only the libraries of its own format are loaded."""
    ending = path.suffix.lower()
    with working(f"Reading {path}"):
        if ending in PARQUET:
            from .formats.parquet import read_parquet

            return read_parquet(path)
        if ending in LABELLED:
            from .formats.labelled import read_labelled

            return read_labelled(path)
        if ending in EXCEL:
            from .formats.excel import Sheet

            return Sheet(path, options)
        if ending == ".json":
            raise InputError(f"{path} is JSON, which is for margins. Give rows as CSV or Parquet.")

        from .formats.text import TextFile

        return TextFile(path, options)


def table_in(file: TableFile, wanted: Sequence[str]) -> RawTable:
    """A file's table, which must have rows."""
    with working(f"Reading {file.name}"):
        table = file.table(wanted)
    if not len(table.rows):
        header = listing(map(repr, table.header))
        raise NoRowsError(f"{file.name} has no rows below its header, which reads {header}.")
    return table


def read_table(
    path: Path, wanted: Sequence[str] = (), options: FileOptions | None = None
) -> RawTable:
    """Read the table that has the wanted columns."""
    return table_in(open_file(path, options or FileOptions()), wanted)


def parts_of(folder: Path) -> list[Path]:
    """The data files in a folder, without the markers and checksums that jobs leave there."""
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith(("_", ".")))
