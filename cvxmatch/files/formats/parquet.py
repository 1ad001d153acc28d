"""Parquet through PyArrow, which keeps every type."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...core.errors import InputError
from ..table import RawTable


@contextlib.contextmanager
def opened(path: Path, int96_unit: str = "us") -> Iterator[Any]:
    """A Parquet file. It is opened here, since PyArrow would take `run-10:00` for an address."""
    pa.array(pd.PeriodIndex([], freq="D"))  # This has pandas teach PyArrow its own types.
    with pa.OSFile(str(path)) as file:
        try:
            yield pq.ParquetFile(file, coerce_int96_timestamp_unit=int96_unit)
        except pa.ArrowInvalid as error:
            raise InputError(f"Cannot read {path}. {error}") from error


def int96_unit(paths: Sequence[Path]) -> str:
    """The unit for the timestamps of Spark and Hive. Nanoseconds hold only 1678 to 2261."""
    for path in paths:
        with opened(path) as file:
            old = [column.path for column in file.schema if column.physical_type == "INT96"]
            for cells in file.read(old).columns if old else ():
                if pa.types.is_nested(cells.type):
                    return "us"
                years = pc.min_max(pc.year(cells)).as_py()
                if years["min"] is not None and not 1678 <= years["min"] <= years["max"] <= 2261:
                    return "us"
    return "ns"


def read_parquet(path: Path) -> RawTable:
    """Every column that is stored. An index that pandas stored is a column like any other."""
    with opened(path, int96_unit([path])) as file:
        return RawTable(str(path), file.read())


def write_parquet(table: RawTable, path: Path) -> None:
    """Write the rows. Parquet's readers need each column to have a name of its own."""
    names: list[str] = []
    for i, title in enumerate(table.header):
        names.append(title if title and title not in names else f"{title or 'column'}{i}")
    rows = table.shown()
    rows = rows.rename_columns(names).replace_schema_metadata(rows.schema.metadata)
    with pa.OSFile(str(path), "wb") as file:
        pq.write_table(rows, file)
