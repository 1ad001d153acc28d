"""A user's table, from any library, whose columns are read when first needed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Array, Flags, Floats, Integers
from ..core.blocks import Blocks
from ..core.errors import InputError, listing, suggestion
from .column import ORDERED, Column
from .pairing import check_row_order
from .snapshots import is_sparse

if TYPE_CHECKING:
    from narwhals.typing import IntoFrame

type TableLike = IntoFrame | ArrayLike
# A column's name, or a value for each row.
type ColumnLike = str | int | ArrayLike


class Table:
    """A pandas, Polars or PyArrow table, or a dense or sparse matrix, less its rows of weight zero.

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
        self.is_array = isinstance(self._source, np.ndarray) or is_sparse(self._source)
        self.length: int = self._source.shape[0]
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
            if is_sparse(source):
                cells = source[:, [self.names.index(name)]].toarray()[:, 0]
            else:
                cells = source[:, self.names.index(name)] if self.is_array else source[name]
            if len(cells.shape) > 1:
                raise InputError(f"More than one column of {self.role} is named {name!r}.")
            self._columns[name] = Column(name, cells, self.kept)
        return self._columns[name]

    def preview(self, name: Hashable) -> Column:
        """Enough of a column to tell its kind."""
        return self[name]

    def is_plain(self, name: Hashable) -> bool:
        """Whether a column is known by its type to hold ordinary numbers, without reading it."""
        return name in self._plain

    def holds_amounts(self, name: Hashable) -> bool:
        """Whether a column holds numbers, dates or durations that are not declared categories."""
        if self.is_plain(name):
            return True
        return self.preview(name).kind in ORDERED and not self.preview(name).categorical

    def matrix(self, names: Sequence[Hashable]) -> tuple[Any, Flags | None]:
        """Columns of numbers as rows × columns, and the rows that lack any, if some do.

        Where it can be, the matrix is the table's own, in its own type, and sparse if that is.
        """
        cells: Any
        if not all(map(self.is_plain, names)):
            cells = np.column_stack([self[name].numbers for name in names])
        else:
            cells = self.keep(_own_matrix(self._source, list(names)))
        with np.errstate(all="ignore"):
            doubtful = np.flatnonzero(~np.isfinite(cells @ np.ones(len(names), cells.dtype)))
        if not len(doubtful):
            return cells, None
        found = cells[doubtful].toarray() if is_sparse(cells) else cells[doubtful]
        for place in np.flatnonzero(np.isinf(found).any(axis=0)):
            self.with_gaps(self[names[int(place)]])
        for place in np.flatnonzero(np.isnan(found).any(axis=0) & is_sparse(cells)):
            self.finite(self[names[int(place)]])
        missing = np.zeros(len(self), bool)
        missing[doubtful] = np.isnan(found).any(axis=1)
        return cells, missing if missing.any() else None

    def sample(
        self,
        describe: Callable[[Table, Integers], Floats],
        names: Sequence[Hashable],
        count: int,
        seed: int,
    ) -> Floats:
        """What `describe(part, positions)` makes of so many random rows, in a random order."""
        return describe(self, self._draw(count, seed))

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

    def native_rows(self, positions: Integers) -> Any:
        """Some of the user's rows, as a table of the user's own kind."""
        if isinstance(self._source, nw.DataFrame):
            return self._source[positions].to_native()
        return self._source[positions] if self.is_array else self._source.take(positions)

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

    @cached_property
    def _plain(self) -> set[Hashable]:
        source = self._source
        if self.is_array:
            return set(self.names) if source.dtype.kind in "iuf" else set()
        if isinstance(source, nw.DataFrame):
            return {name for name, dtype in source.schema.items() if dtype.is_float()}
        types = (
            getattr(t, "subtype", t) if getattr(t, "fill_value", 1) == 0 else t
            for t in source.dtypes
        )
        is_plain = [isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in types]
        return set(source.columns[is_plain & ~source.columns.duplicated(keep=False)])

    def _draw(self, count: int, seed: int) -> Integers:
        return np.random.default_rng(seed).choice(len(self), min(count, len(self)), replace=False)

    def _unusable(self, column: Column, rows: Flags, fault: str) -> InputError:
        return InputError(
            f"Column {column.name!r} of {self.role} is {fault} in rows "
            f"{listing(np.flatnonzero(self.spread(1.0 * rows)))} (counting from 0). Fill or drop "
            "those rows."
        )


def check_kinds(names: Sequence[Hashable] | None, train: Table, other: Table) -> None:
    """Refuse a table whose columns hold other sorts of value than the training table's."""
    for name in names or ():
        if len(names or ()) > 1 and train.is_plain(name) and other.is_plain(name):
            continue
        ours, theirs = train.preview(name), other.preview(name)
        if None not in (ours.kind, theirs.kind) and ours.kind != theirs.kind:
            raise InputError(
                f"Column {name!r} holds {ours.kind} such as {ours.example()} in {train.role}, but "
                f"{theirs.kind} such as {theirs.example()} in {other.role}. Give both one type."
            )


def _own_matrix(source: Any, names: list[Any]) -> Any:
    """Some columns of plain numbers. A run of an array's columns needs no copy."""
    if isinstance(source, np.ndarray) or is_sparse(source):
        names = list(map(int, names))
        if names == list(range(source.shape[1])):
            return source
        run = range(names[0], names[-1] + 1)
        return source[:, run.start : run.stop] if names == list(run) else source[:, names]
    frame = source[names]
    return _open(frame.sparse.to_coo(), "") if hasattr(frame, "sparse") else frame.to_numpy()


def _open(data: Any, role: str) -> Any:
    if is_sparse(data) and data.ndim == 2:
        import scipy.sparse as sp

        return sp.csr_array(data, dtype=float)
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
