"""Someone's weights, from one file or a folder of parts, lined up with the training rows."""

import contextlib
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.errors import InputError, listing
from .columns import Reader
from .options import FileOptions
from .reading import parts_of, read_table
from .table import NoRowsError, RawTable


def read_weights(
    path: Path, train: RawTable, column: str, key: str | None, reader: Reader, options: FileOptions
) -> Floats:
    """The weights in the training rows' order: as they stand, or joined by an id."""
    parts = []
    for file in parts_of(path) if path.is_dir() else [path]:
        with contextlib.suppress(NoRowsError):  # A job may leave some of its parts empty.
            parts.append(read_table(file, [column], options))
    if not parts:
        raise InputError(f"There are no weights in {path}.")
    if key is None and len(parts) > 1:
        raise InputError(f"{path} has {len(parts)} parts, whose order says nothing. Give --id.")
    weights = np.concatenate([reader.amounts_in(part.column(column)) for part in parts])
    if key is None:
        return weights

    ours, *theirs = reader.read(key, [table.column(key) for table in (train, *parts)])
    rows, given = pd.Index(ours.to_numpy()), pd.Index(np.concatenate(theirs))
    for ids, name in (rows, train.name), (given, path):
        _refuse(f"{name} has a blank {key!r} in rows", np.flatnonzero(ids.isna()) + 1)
        _refuse(f"{name} repeats the {key!r}", ids[ids.duplicated()].unique())
    _refuse(f"{path} has no weight for the {key!r}", rows.difference(given))
    _refuse(f"{train.name} has no row for the {key!r}", given.difference(rows))
    return np.asarray(weights[given.get_indexer(rows)])


def _refuse(complaint: str, ids: pd.Index | np.ndarray) -> None:
    if len(ids):
        spelt = (f"{one:.15g}" if isinstance(one, float) else one for one in ids.tolist())
        raise InputError(f"{complaint} {listing(spelt)}.")
