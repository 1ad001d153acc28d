"""Folders of Parquet files, which are matched through Dask and never held in memory."""

import contextlib
import glob
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import cvxmatch as cm

from ..core.blocks import DaskBlocks
from ..core.errors import InputError, listing
from ..core.files import replacing
from ..display.progress import working
from ..matching.reporting.summary import WeightSummary
from ..matching.rule import WeightRule
from ..tables.partitioned import open_part, open_table
from ..tables.term import Context
from ..tables.terms import infer
from .files.columns import Reader
from .files.reading import PARQUET, glance, parts_of, read_table
from .files.table import RawTable
from .options import MatchOptions
from .problem import settings, with_margins
from .terms import ColumnRoles

_BATCH = 1 << 20


@dataclass(frozen=True)
class Folder:
    """Parquet files that make one table. Its columns have the types that they are stored with.

    Attributes:
        top: The first few rows, by which columns are named.
    """

    files: list[Path]
    top: RawTable
    frame: Any

    @classmethod
    def read(cls, path: Path) -> "Folder":
        """Open a folder, or a single file."""
        import dask.dataframe as dd

        if path.is_dir() and any(p.is_dir() and p.name[0] not in "_." for p in path.iterdir()):
            raise InputError(f"{path} has folders in it. Name one that holds the files themselves.")
        files = parts_of(path) if path.is_dir() else [path]
        if not files or any(file.suffix.lower() not in PARQUET for file in files):
            raise InputError(f"{path} must hold Parquet files, and nothing else.")
        tops = [_schema(file) for file in files]
        if other := [file for file, top in zip(files, tops, strict=True) if top != tops[0]]:
            raise InputError(f"{other[0]} has other columns or types than {files[0]}.")
        names = [name.casefold() for name in tops[0].names]
        if twice := [name for name in tops[0].names if names.count(name.casefold()) > 1]:
            raise InputError(f"Column names repeat in {path}: {listing(map(repr, twice))}.")
        # A path is neither a pattern nor, as in `year=2020`, a column.
        frame = dd.read_parquet(
            [glob.escape(str(file.absolute())) for file in files],
            index=False,
            dtype_backend="pyarrow",
            dataset={"partitioning": None},
        )
        return cls(files, replace(glance(files[0]), name=str(path)), frame)


@contextlib.contextmanager
def scheduled(address: str | None) -> Iterator[None]:
    """Work on a cluster if an address is given, and otherwise on this machine's threads."""
    if not (find_spec("dask") and find_spec("pyarrow")):
        raise InputError('Folders need Dask. Install it with the extra: pip install ".[dask]".')
    if address is None:
        yield
        return

    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler at {address}: {error}") from error
    with client:
        yield


@working("Reading the columns")
def read_problem(train: Folder, target: Path, stated: MatchOptions) -> cm.Matching:
    """Match a folder to another, to a file of rows, or to margins."""
    if stated.labels:
        raise InputError("A folder's columns keep their stored types. For --labels, give --levels.")
    top, options = train.top, settings(stated)
    columns = ColumnRoles.of(stated, top)
    texts = [name for name in top.header if "string" in str(train.frame[name].dtype)]
    reader = Reader(stated.decimal, stated.dates, texts, columns.amounts())
    options["base_weights"] = stated.base_weights and top.column(stated.base_weights).title
    if target.suffix.lower() == ".json":
        _, margins, terms = with_margins(top, target, stated, columns, reader)
        return cm.Matching(train.frame, margins, terms, **options)
    if not columns.matched():
        raise InputError("Name the columns to match with --on, --mean or --cross.")

    wanted = columns.matched()
    if stated.target_weights:
        wanted.append(stated.target_weights)
    if target.is_dir() or target.suffix.lower() in PARQUET:
        other = Folder.read(target)
        rows = other.frame.rename(columns={other.top.column(name).title: name for name in wanted})
    else:
        [rows] = reader.frames(wanted, [read_table(target, stated.encoding)])
        rows.columns = wanted

    def term(name: str) -> Any:
        tables = open_table(train.frame, top.name), open_table(rows, str(target))
        return infer(name, Context(*tables, stated.bins))

    options["target_weights"] = stated.target_weights
    return cm.Matching(train.frame, rows, columns.terms(term), **options)


def check_output(path: Path) -> None:
    """Refuse a destination that will not do, before any work is spent."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} is there already. For a folder, -o names a new or empty folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_folder(
    train: Folder, name: str, solution: cm.MatchingSolution, base: str | None, path: Path
) -> None:
    """Write each file again with one more column. The folder appears whole or not at all."""
    import dask

    files = DaskBlocks[Path]([dask.delayed(file.absolute()) for file in train.files])
    with working(f"Writing {path}"), replacing(path) as draft:
        draft.mkdir()
        column = base and train.top.column(base).title
        summaries = files.reduce(partial(_write_file, solution.rule, column, name, draft))
    # The summary would otherwise read every file once more.
    vars(solution)["weight_summary"] = sum(summaries[1:], summaries[0])


def _write_file(
    rule: WeightRule, base: Any, name: str, folder: Path, file: Path
) -> list[WeightSummary]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    source, summaries = pq.ParquetFile(file), []
    schema = source.schema_arrow.append(pa.field(name, pa.float64()))
    # A dictionary of numbers is tried at great cost, and is mostly abandoned.
    coded = [field.name for field in schema if not pa.types.is_primitive(field.type)]
    with pq.ParquetWriter(folder / file.name, schema, use_dictionary=coded) as sink:
        for batch in source.iter_batches(_BATCH):
            rows = pa.Table.from_batches([batch])
            part = open_part(rows, str(file), base, "base_weights")
            weights = np.zeros(len(rows)) if part is None else rule(part)
            if len(rows):
                summaries.append(WeightSummary.of(weights, rule.normalisation.mean))
            sink.write_table(rows.append_column(name, pa.array(weights)))
    return summaries


def _schema(file: Path) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return pq.read_schema(file).remove_metadata()
    except pa.ArrowInvalid as error:
        raise InputError(f"Cannot read {file}. {error}") from error
