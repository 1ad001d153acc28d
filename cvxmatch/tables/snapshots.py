"""Copies of what a user passes in, which later changes to the originals cannot reach."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from narwhals import dependencies as libraries

_NUMBERS = {int, float}
_CONTAINERS = (list, Mapping, np.ndarray)


def snapshot(given: Any) -> Any:
    """A copy of a table, a column, margins or a list of them. Only an array's costs time."""
    if given is None or isinstance(given, str | int | float):
        return given
    if type(given) is dict:
        return _copied(given)
    if libraries.is_pandas_dataframe(given) or libraries.is_pandas_series(given):
        return given.copy(deep=not _copies_on_write())
    if isinstance(given, np.ndarray):
        # Columns are read one at a time, unless there are very many.
        return given.copy(order="K" if given.ndim == 2 and given.shape[1] > 64 else "F")
    if is_sparse(given):
        matrix = given.tocsr(copy=True)
        matrix.sum_duplicates()
        return matrix
    if isinstance(given, Mapping):
        return _copied(given)
    if isinstance(given, list | Iterator):
        return [snapshot(one) if isinstance(one, _CONTAINERS) else one for one in given]
    if type(given) is tuple:
        return tuple(map(snapshot, given))
    if libraries.is_polars_dataframe(given) or libraries.is_polars_series(given):
        return given.clone()
    return given.copy() if libraries.is_dask_dataframe(given) else given


def is_sparse(given: Any) -> bool:
    """Whether it is one of SciPy's sparse matrices."""
    return hasattr(given, "tocsr")


def same_table(one: Any, other: Any) -> bool:
    """Whether two tables in memory hold the same cells in the same order."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if hasattr(one, "equals"):
        return bool(one.equals(other))
    ours, theirs = np.asarray(one), np.asarray(other)
    return bool(np.array_equal(ours, theirs, equal_nan=ours.dtype.kind == "f"))


def _copied(margins: Mapping[Any, Any]) -> dict[Any, Any]:
    # A margin may have very many levels, whose sizes need no copying.
    if _NUMBERS.issuperset(map(type, margins.values())):
        return dict(margins)
    return {key: snapshot(one) for key, one in margins.items()}


def _copies_on_write() -> bool:
    """Whether pandas itself keeps two frames apart, as it does from version 3."""
    pandas = libraries.get_pandas()
    return not pandas.__version__.startswith("2.") or pandas.options.mode.copy_on_write is True
