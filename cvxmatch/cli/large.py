"""Folders of Parquet files, which are matched through Dask and never held in memory."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.errors import InputError
from ..files.folders import Folder
from ..files.options import extra
from ..files.table import RawTable
from ..matching.reporting.summary import WeightSummary
from ..tables.partitioned import open_part
from ..tables.table import Table


@contextlib.contextmanager
def scheduled(address: str | None) -> Iterator[None]:
    """Work on a cluster if an address is given, and otherwise on this machine's threads."""
    if address is None:
        yield
        return

    distributed = extra("distributed", "Clusters", "dask")
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler at {address}: {error}") from error
    with client:
        yield


def check_output(path: Path) -> None:
    """Refuse a destination that will not do, before any work is spent."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} is there already. For a folder, -o names a new or empty folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_folder(
    train: RawTable, name: str, rule: Callable[[Table], Floats], base: str | None, path: Path
) -> WeightSummary:
    """Write each file again with its weights. The folder appears whole or not at all."""
    assert isinstance(train, Folder)
    summaries = train.write(name, partial(_weigh, rule, base, train.name), path)
    return sum(summaries[1:], summaries[0])  # type: ignore[no-any-return]


def _weigh(
    rule: Callable[[Table], Floats], base: str | None, role: str, rows: pd.DataFrame
) -> tuple[Floats, WeightSummary]:
    part = open_part(rows, role, base, "base_weights")
    weights = np.zeros(len(rows)) if part is None else rule(part)
    return weights, WeightSummary.of(weights, 1.0)
