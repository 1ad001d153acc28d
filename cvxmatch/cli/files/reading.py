"""CSV and Parquet files as tables."""

import glob
import gzip
import re
import shutil
import tempfile
import zlib
from pathlib import Path

import duckdb

from ...core.errors import InputError, counted, listing
from ...display.progress import working
from ..console import note
from .cells import fold
from .table import RawTable, store

PARQUET = (".parquet", ".pq")

# Cells stay text because DuckDB's guessed types lose data. The quote and the comment sign are
# fixed because a guess would strip apostrophes and cut cells at "#". The header is read as a row
# because DuckDB would rename blank and repeated names.
_CSV = """read_csv(?, all_varchar = true, header = false, quote = '"', escape = '"', comment = '',
                   hive_partitioning = false)"""
_PARQUET = "read_parquet(?, hive_partitioning = false)"


class NoRowsError(InputError):
    """A file has no rows."""


def parts_of(folder: Path) -> list[Path]:
    """The data files in a folder, without the markers and checksums that jobs leave there."""
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith(("_", ".")))


def read_table(path: Path, encoding: str | None = None) -> RawTable:
    """Read a Parquet file, or delimited text with a header."""
    try:
        with working(f"Reading {path}"):
            table = _parquet(path) if path.suffix.lower() in PARQUET else _csv(path, encoding)
    except (duckdb.Error, UnicodeError) as error:
        raise InputError(f"Cannot read {path}. {_explain(error)}") from error
    if not table.query("FROM cells LIMIT 1"):
        header = listing(map(repr, table.header))
        raise NoRowsError(f"{path} has no rows below its header, which reads {header}.")
    return table


def glance(path: Path) -> RawTable:
    """The first rows of a Parquet file."""
    return _parquet(path, f"(FROM {_PARQUET} LIMIT 1000)")


def _parquet(path: Path, source: str = _PARQUET) -> RawTable:
    database = store(source, _literally(path))
    return RawTable(str(path), database.table("stored").columns, database)


def _csv(path: Path, encoding: str | None) -> RawTable:
    with tempfile.TemporaryDirectory() as scratch:
        source = _as_utf8(path, encoding, Path(scratch)) if encoding else path
        database = store(_CSV, _literally(source), first_row=0)
    header = database.execute("DELETE FROM stored WHERE rowid = 0 RETURNING *").fetchone()
    if header is None:
        raise NoRowsError(f"{path} is empty.")
    table = RawTable(str(path), [title or "" for title in header], database)
    _skip_blank_rows(table)
    _refuse_totals(table)
    return table


def _literally(path: Path) -> str:
    """DuckDB takes a path for a pattern, and would read data1.csv for data[1].csv."""
    return glob.escape(str(path.absolute()))


def _as_utf8(path: Path, encoding: str, folder: Path) -> Path:
    """A copy in UTF-8, since DuckDB would have to download an extension for most encodings."""
    copy = folder / "utf8.csv"
    opened = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with (
            opened(path, "rt", encoding=encoding, newline="") as source,
            copy.open("w", encoding="utf-8", newline="") as sink,
        ):
            shutil.copyfileobj(source, sink)
    except (LookupError, UnicodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path} with --encoding {encoding}: {error}.") from error
    return copy


def _skip_blank_rows(table: RawTable) -> None:
    blank = " AND ".join(f"coalesce(trim(c{i}), '') = ''" for i in range(len(table.header)))
    # The first column rules out nearly every row, far more quickly than trimming does.
    rows = f"SELECT row FROM cells WHERE (c0 IS NULL OR c0 < '!') AND {blank}"
    [(count,)] = table.query(f"DELETE FROM stored WHERE rowid IN ({rows})")
    if count:
        note(f"Skipped {counted(count, 'blank row')} of {table.name}.")


def _refuse_totals(table: RawTable) -> None:
    """A spreadsheet's closing line of sums would pass for one more row, and a huge one."""
    for last in table.query("FROM stored WHERE rowid = (SELECT max(rowid) FROM stored)"):
        for i, cell in enumerate(last):
            total = re.fullmatch(r"(grand )?totals?:?", fold(cell or ""))
            if total and table.query(f"SELECT count(*) FROM cells WHERE c{i} = ?", cell) == [(1,)]:
                raise InputError(f"The last row of {table.name} is a line of totals. Remove it.")


def _explain(error: Exception) -> str:
    """DuckDB's account of a bad file, without its advice on options that the command lacks."""
    if isinstance(error, UnicodeError) or "not utf-8 encoded" in str(error):
        return (
            "It is not UTF-8 text. Name its encoding, as in --encoding cp1252 or "
            "--encoding utf-16, or save it as CSV in UTF-8."
        )
    if "when sniffing" in str(error):
        return (
            "Check that its quotes are closed, that its lines have the same number of cells and "
            "the same line ending, and that it is UTF-8 text (if not, give --encoding)."
        )
    account = re.split(r"\n\s*(?:Possible|LINE)", str(error))[0]
    return ". ".join(account.removeprefix("Invalid Input Error: ").strip().splitlines())
