"""The one rule for pairing two inputs: rows go by position, and columns by name."""

from __future__ import annotations

from typing import Any

import narwhals as nw

from ..core.errors import InputError, listing


def check_row_order(values: Any, table: Any, name: str, role: str) -> None:
    """Refuse pandas values whose index is a reordering of a pandas table's.

    Pairing by position and pairing by index then disagree, and either may be what is meant.
    """
    if not (_is_pandas(values) and _is_pandas(table)) or len(values) != len(table):
        return
    ours, theirs = values.index, table.index
    if ours.equals(theirs) or ours.nlevels != theirs.nlevels:
        return
    if ours.isin(theirs).all() and theirs.isin(ours).all():
        raise InputError(
            f"The index of {name} has the rows of {role} in another order. To pair them by index, "
            "pass values.loc[table.index]; to pair them by position, pass values.to_numpy()."
        )


def column_names(table: Any) -> list[Any] | None:
    """A table's names, or None for an array."""
    if _is_pandas(table):
        return list(table.columns) if table.ndim == 2 else None
    return nw.from_native(table).columns if nw.dependencies.is_into_dataframe(table) else None


def with_columns(table: Any, wanted: list[Any] | None, name: str) -> Any:
    """A table with the training table's columns, in their order. Arrays go by position."""
    if wanted is None or (names := column_names(table)) is None or names == wanted:
        return table
    if lacking := [column for column in wanted if column not in names]:
        raise InputError(f"{name} lacks the training table's {listing(map(repr, lacking))}.")
    return table[wanted] if _is_pandas(table) else nw.from_native(table).select(wanted).to_native()


def _is_pandas(data: Any) -> bool:
    return nw.dependencies.is_pandas_series(data) or nw.dependencies.is_pandas_dataframe(data)
