"""Folders of Parquet files, read through Dask by the same rules as one file.

Rules about text need every distinct cell, so those are gathered and read once. Each partition then
looks its cells up. Numbers and dates need only a sample, since their stored type settles them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..core.arrays import Floats
from ..core.blocks import DaskBlocks
from ..core.errors import Advice, InputError, listing
from .arrays import Cells, Rows, as_text, decoded, holds_dates, holds_numbers
from .cells import RawColumn, Values
from .formats.parquet import int96_unit, opened
from .options import extra
from .reading import PARQUET, parts_of
from .table import NoRowsError, RawTable
from .writing import drafting

_SAMPLE, _BATCH, _PARTITION = 1000, 1 << 20, 1 << 22  # rows


@dataclass(frozen=True)
class Conversion:
    """How one stored column becomes values: by looking up its text, or else by its type."""

    title: str
    texts: Cells = None
    values: Any = None

    def __call__(self, rows: Rows) -> Any:
        cells = decoded(rows[self.title])
        if self.texts is not None:
            return self.values.take(pc.index_in(as_text(cells), self.texts).to_numpy())
        if holds_dates(cells):
            return cells.cast(pa.timestamp("us"), safe=False).to_numpy()
        if holds_numbers(cells) and not pa.types.is_integer(cells.type) and cells.type != "double":
            # By way of its digits, a 32-bit 0.1 equals the 0.1 of another file.
            cells = as_text(cells).cast(pa.float64())
        return cells.to_numpy()


@dataclass(frozen=True)
class Partition:
    """Some row groups of one file."""

    file: Path
    groups: list[int]
    unit: str

    def read(self, titles: Sequence[str]) -> Rows:
        """Some of the stored columns."""
        with opened(self.file, self.unit) as source:
            return source.read_row_groups(self.groups, list(dict.fromkeys(titles)))


@dataclass(frozen=True)
class Folder(RawTable):
    """Parquet files that make one table, of which `rows` are the first few.

    Attributes:
        unit: That of INT96 timestamps.
        conversions: For each column of the frame that was made, which writing must make again.
    """

    files: Sequence[Path] = ()
    partitions: Sequence[Partition] = ()
    unit: str = "us"
    conversions: dict[str, Conversion] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Folder:
        """Open a folder, or a single file."""
        extra("dask.dataframe", "Folders", "dask")
        if path.is_dir() and any(p.is_dir() and p.name[0] not in "_." for p in path.iterdir()):
            raise InputError(f"{path} has folders in it. Name one that holds the files themselves.")
        files = [file.absolute() for file in (parts_of(path) if path.is_dir() else [path])]
        if not files or any(file.suffix.lower() not in PARQUET for file in files):
            raise InputError(f"{path} must hold Parquet files, and nothing else.")
        unit, schemas, partitions, top = int96_unit(files), [], [], None
        for file in files:
            with opened(file, unit) as source:
                schemas.append(source.schema_arrow)
                if not schemas[-1].equals(schemas[0]):
                    raise InputError(f"{file} has other columns or types than {files[0]}.")
                partitions += [Partition(file, some, unit) for some in _groups(source.metadata)]
                if top is None and source.metadata.num_rows:
                    top = pa.Table.from_batches([next(source.iter_batches(_SAMPLE))])
        if top is None:
            raise NoRowsError(f"{path} has no rows.")
        if twice := {name for name in top.column_names if top.column_names.count(name) > 1}:
            raise InputError(f"Column names repeat in {path}: {listing(map(repr, twice))}.")
        return cls(str(path), top, files=files, partitions=partitions, unit=unit)

    def column(self, name: str, as_labels: bool = False) -> RawColumn:
        """The first cells of numbers or dates. Otherwise, each distinct cell with its count."""
        title = self.title(name)
        cells = decoded(self.rows[title])
        if not as_labels and _settled_by_type(cells):
            return RawColumn(self.name, title, cells.drop_null(), None)
        counted = _blocks(self.partitions).reduce(partial(_distinct, title))
        distinct = pa.concat_tables(counted).group_by("cell").aggregate([("n", "sum")])
        counts = distinct["n_sum"].to_numpy()
        return RawColumn(self.name, title, distinct["cell"], None, counts=counts)

    def frame(self, columns: Mapping[str, tuple[RawColumn, Values]]) -> Any:
        """A Dask data frame."""
        for name, (cells, values) in columns.items():
            if cells.counts is not None:
                texts = as_text(cells.stored).combine_chunks()
                self.conversions[name] = Conversion(cells.title, texts, values.array)
            elif isinstance(values.dtype, pd.CategoricalDtype):
                raise InputError(
                    f"Column {name!r} holds numbers in {self.name}, but codes in the other file.",
                    advice=[Advice("To read both as labels", "labels", [name])],
                )
            else:
                self.conversions[name] = Conversion(cells.title)
        return extra("dask.dataframe", "Folders", "dask").from_map(
            _read_partition,
            self.partitions,
            conversions=self.conversions,
            meta=_converted(self.rows, self.conversions)[:0],
            enforce_metadata=False,
        )

    def write(
        self, name: str, weigh: Callable[[pd.DataFrame], tuple[Floats, Any]], path: Path
    ) -> list[Any]:
        """Write each file again with one more column. The folder appears whole or not at all.

        Args:
            weigh: For some rows of the frame, the new column and anything else to hand back.
        """
        with drafting(path) as draft:
            draft.mkdir()
            write = partial(_write_file, self.conversions, self.unit, name, weigh, draft)
            return list(_blocks(self.files).reduce(write))


def _settled_by_type(cells: Cells) -> bool:
    if pa.types.is_integer(cells.type):  # Those of over 15 digits are identifiers, and so labels.
        return all(abs(one) < 10**15 for one in cells.drop_null().to_pylist())
    return holds_numbers(cells) or holds_dates(cells) or pa.types.is_duration(cells.type)


def _blocks(items: Sequence[Any]) -> DaskBlocks[Any]:
    import dask

    return DaskBlocks([dask.delayed(item, traverse=False) for item in items])


def _groups(metadata: Any) -> list[list[int]]:
    """A file's row groups, in runs that fit in memory."""
    sizes = np.array([metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)], int)
    runs = (np.cumsum(sizes) - sizes) // _PARTITION
    return [np.flatnonzero(runs == run).tolist() for run in np.unique(runs[sizes > 0])]


def _distinct(title: str, partition: Partition) -> list[Rows]:
    cells = decoded(partition.read([title])[title])
    found = pc.value_counts(cells if holds_numbers(cells) else as_text(cells))
    return [pa.table({"cell": found.field("values"), "n": found.field("counts")})]


def _converted(rows: Rows, conversions: Mapping[str, Conversion]) -> pd.DataFrame:
    return pd.DataFrame({name: convert(rows) for name, convert in conversions.items()}, copy=False)


def _read_partition(
    partition: Partition, conversions: Mapping[str, Conversion], columns: list[str] | None = None
) -> pd.DataFrame:
    """Dask gives `columns` when it needs only some."""
    needed = {name: conversions[name] for name in columns or conversions}
    return _converted(partition.read([one.title for one in needed.values()]), needed)


def _write_file(
    conversions: Mapping[str, Conversion],
    unit: str,
    name: str,
    weigh: Callable[[pd.DataFrame], tuple[Floats, Any]],
    folder: Path,
    file: Path,
) -> list[Any]:
    results = []
    with opened(file, unit) as source, pa.OSFile(str(folder / file.name), "wb") as sink:
        schema = source.schema_arrow.append(pa.field(name, pa.float64()))
        # A dictionary of numbers is tried at great cost, and is mostly abandoned.
        coded = [column.name for column in schema if not pa.types.is_primitive(column.type)]
        with pq.ParquetWriter(sink, schema, use_dictionary=coded) as writer:
            for batch in filter(len, source.iter_batches(_BATCH)):
                rows = pa.Table.from_batches([batch])
                weights, result = weigh(_converted(rows, conversions))
                results.append(result)
                writer.write_table(rows.append_column(name, pa.array(weights)))
    return results
