"""A user's table, from any library, whose columns are read when first needed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Array, Flags, Floats, Integers
from ..core.blocks import Blocks
from ..core.errors import InputError, listing, suggestion
from .column import Column
from .pairing import check_row_order

if TYPE_CHECKING:
    from narwhals.typing import IntoFrame

TableLike: TypeAlias = "IntoFrame | ArrayLike"
# A column's name, or a value for each row.
ColumnLike: TypeAlias = str | int | ArrayLike


class Table:
    """A pandas, Polars or PyArrow table or a 2-D array, less its rows of weight zero.

    Attributes:
        role: What messages call it, such as "the training table".
        native: The user's own object, which is never modified.
        length: The number of rows in that object.
        kept: The positions of the rows of positive weight, or None if that is all of them.
        weights: The weights of the kept rows, or None if none were given.
    """

    def __init__(self, data: Any, role: str, weights: Any = None, option: str = "weights"):
        self.role = role
        self.native = data
        self._source = _open(data, role)
        self.is_array = isinstance(self._source, np.ndarray)
        self.length = len(self._source)
        if not self.length:
            raise InputError(f"There are no rows in {role}.")
        self._columns: dict[Hashable, Column] = {}
        self.weight_column = weights if isinstance(weights, str | int) else None
        self.kept: Integers | None = None
        self.weights: Floats | None = None
        if weights is not None:
            self.weights = checks.masses(option, self.values(weights, option), self.length).copy()
            if self.weights.min() == 0:
                self.kept, self._columns = np.flatnonzero(self.weights), {}
                self.weights = self.weights[self.kept]

    @cached_property
    def mass(self) -> float:
        """The sum of the weights, each of which is 1 if none were given."""
        return float(len(self) if self.weights is None else self.weights.sum())

    @property
    def is_weighted(self) -> bool:
        """Whether its rows were given weights."""
        return self.weights is not None or self.weight_column is not None

    @property
    def names(self) -> list[Hashable]:
        """The columns' names."""
        return list(range(self._source.shape[1]) if self.is_array else self._source.columns)

    def __len__(self) -> int:
        return self.length if self.kept is None else len(self.kept)

    def __getitem__(self, name: Hashable) -> Column:
        if name not in self._columns:
            source = self._source
            if name not in (self.names if self.is_array else source.columns):
                hint = suggestion(name, self.names)
                raise InputError(f"There is no column {name!r} in {self.role}. {hint}")
            cells = source[:, self.names.index(name)] if self.is_array else source[name]
            if len(cells.shape) > 1:
                raise InputError(f"More than one column of {self.role} is named {name!r}.")
            self._columns[name] = Column(name, cells, self.kept)
        return self._columns[name]

    def preview(self, name: Hashable) -> Column:
        """Enough of a column to tell its kind."""
        return self[name]

    def parts(self, names: Sequence[Hashable] | None) -> Blocks[Table]:
        """The table as blocks in memory, which have at least the named columns, or else all."""
        return Blocks(self)

    def each_row(
        self, function: Callable[[Table], Floats], names: Sequence[Hashable] | None
    ) -> Any:
        """A function's value for each row, in the form that suits the table."""
        return function(self)

    def column(self, column: Any, option: str) -> Column:
        """A column given by its name, or as an array with a value for each of the user's rows."""
        if isinstance(column, str | int | np.integer):
            return self[column]
        check_row_order(column, self.native, option[0].lower() + option[1:], self.role)
        cells = nw.from_native(column, series_only=True, pass_through=True)
        cells = cells if isinstance(cells, nw.Series) else _array(cells)
        if cells.shape != (self.length,):
            raise InputError(
                f"{option} must be a column name or {self.length:,} values, one for each row of "
                f"{self.role}, but has the shape {cells.shape}."
            )
        return Column(option, cells, self.kept)

    def values(self, column: Any, option: str) -> Floats:
        """Such a column as floats."""
        return np.asarray(self.column(column, option).numbers, dtype=float)

    def finite(self, column: Column) -> Floats:
        """A column's numbers, none of which may be missing."""
        values, missing = self.with_gaps(column)
        if missing is not None:
            raise self._unusable(column, missing, "missing")
        return values

    def with_gaps(self, column: Column) -> tuple[Floats, Flags | None]:
        """A column's numbers, none of which may be infinite; and which are missing, if any is."""
        values = np.asarray(column.numbers, dtype=float)
        if np.isfinite(values).all():
            return values, None
        if (infinite := np.isinf(values)).any():
            raise self._unusable(column, infinite, "infinite")
        return values, np.isnan(values)

    def has_repeats(self, names: Sequence[Hashable]) -> bool:
        """Whether two rows are alike in all of some columns."""
        codes = np.column_stack([self[name].coded.codes for name in names])
        # In a sample, the first rows usually settle it.
        return any(len(np.unique(some, axis=0)) < len(some) for some in (codes[:1000], codes))

    def keep(self, values: Array) -> Array:
        """From a value for each of the user's rows, those of the kept rows."""
        return values if self.kept is None else values[self.kept]

    def spread(self, values: Floats) -> Floats:
        """From a value for each kept row, one for each of the user's rows: zero for the rest."""
        if self.kept is None:
            return values
        spread = np.zeros(self.length)
        spread[self.kept] = values
        return spread

    def _unusable(self, column: Column, rows: Flags, fault: str) -> InputError:
        return InputError(
            f"Column {column.name!r} of {self.role} is {fault} in rows "
            f"{listing(np.flatnonzero(self.spread(1.0 * rows)))} (counting from 0). Fill or drop "
            "those rows."
        )


def check_kinds(names: Sequence[Hashable] | None, train: Table, other: Table) -> None:
    """Refuse a table whose columns hold other sorts of value than the training table's."""
    for name in names or ():
        ours, theirs = train.preview(name), other.preview(name)
        if None not in (ours.kind, theirs.kind) and ours.kind != theirs.kind:
            raise InputError(
                f"Column {name!r} holds {ours.kind} such as {ours.example()} in {train.role}, but "
                f"{theirs.kind} such as {theirs.example()} in {other.role}. Give both one type."
            )


def _open(data: Any, role: str) -> Any:
    if nw.dependencies.is_pandas_dataframe(data):
        return data  # On a small table, wrapping it would take a tenth of the whole job.
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(data, arrow.RecordBatch):
        data = arrow.Table.from_batches([data])
    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Column names repeat in {role}. {error}") from None
    if isinstance(frame, nw.DataFrame):
        return frame
    if isinstance(frame, nw.LazyFrame):
        raise InputError(f"A lazy frame cannot be {role}: collect it first, or use Dask.")
    array = None if isinstance(data, Mapping | str) else _array(data)
    if array is None or array.ndim != 2:
        raise InputError(
            f"Give {role} as a pandas, Polars or PyArrow table or a 2-D array, not "
            + (f"a {array.ndim}-D array." if array is not None and array.ndim else f"{type(data)}.")
        )
    return array


def _array(data: Any) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    # NumPy would turn a list that mixes numbers with text into text.
    return np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
