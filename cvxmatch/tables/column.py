"""One column of a user's table, seen as numbers or as levels."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from ..core.arrays import Array, Integers, stretches
from ..core.errors import InputError
from .levels import Coded, Level, ascending, canonical, code_type, kind_of, positions, spelt

ORDERED = ("numbers", "dates", "dates with a time zone", "durations")
_KINDS = {"M": "dates", "m": "durations"}


class Column:
    """A column from any library, held as a plain array where it can be, and otherwise as codes.

    Attributes:
        kind: "text", one of `ORDERED` or the like; None when every value is missing.
        categorical: Whether the user's own type says that the values are categories.
    """

    def __init__(self, name: Hashable, source: Any, rows: Integers | None):
        self.name = name
        self.categorical = False
        self.kind: str | None
        data = source if isinstance(source, np.ndarray) else self._extract(source)
        if isinstance(data, np.ndarray) and data.dtype.kind not in "biufMm":
            data = self._factorise(data.astype(object))
        if isinstance(data, Coded):
            self.kind = next((kind_of(level) for level in data.levels if level is not None), None)
            data = data if rows is None else Coded(data.codes[rows], data.levels)
        else:
            self.kind = _KINDS.get(data.dtype.kind, "numbers")
            if self.kind == "dates" and not isinstance(source, np.ndarray):
                dtype = nw.from_native(source, series_only=True).dtype
                self.kind = ORDERED[2] if getattr(dtype, "time_zone", None) else "dates"
            if data.dtype.kind in "fMm" and np.isnan(data[0]) and np.isnan(data).all():
                self.kind = None
            data = np.ascontiguousarray(data if rows is None else data[rows])
        self._data: Coded | Array = data

    @cached_property
    def numbers(self) -> Array:
        """The values, NaN where missing; dates and durations in microseconds."""
        data = self._data
        if self.kind is not None and self.kind not in ORDERED:
            raise InputError(
                f"Column {self.name!r} holds {self.kind} such as {self.example()}, where numbers "
                "are needed. Convert it, or match its levels."
            )
        if isinstance(data, Coded):
            return np.array([as_number(level) for level in data.levels]).take(data.codes)
        if data.dtype.kind in "Mm":
            ticks = data.astype(f"{data.dtype.kind}8[us]").view(np.int64)
            return np.where(np.isnat(data), np.nan, ticks)
        return data.view(np.uint8) if data.dtype.kind == "b" else data

    @cached_property
    def coded(self) -> Coded:
        """The values as levels."""
        data = self._data
        if isinstance(data, Coded):
            return data
        if data.dtype.kind == "b":
            return Coded(data.astype(np.uint8), [False, True])
        return _cast(data) or self._factorise(data)

    @property
    def has_fractions(self) -> bool:
        """Whether some of its first numbers are not whole."""
        first = self.numbers[:1000]
        return bool((first != np.floor(first))[~np.isnan(first)].any())

    def first(self, count: int) -> Coded:
        """Its first rows as levels, without the work of coding the rest."""
        data = self._data
        if isinstance(data, Coded):
            return Coded(data.codes[:count], data.levels)
        return self._factorise(data[:count])

    def example(self) -> str:
        """A value to show in a message."""
        return spelt(self.coded.occurring()[0])

    def _extract(self, source: Any) -> Coded | Array:
        if isinstance(source.dtype, np.dtype):
            return np.asarray(source.values)
        series = nw.from_native(source, series_only=True)
        native, dtype = series.to_native(), series.dtype
        if dtype.is_nested():
            raise InputError(f"Column {self.name!r} must hold single values, not {dtype}.")
        if dtype in (nw.Int128, nw.UInt128):  # NumPy has no such type.
            return np.array(series.to_list(), dtype=object)
        whole = (dtype.is_integer() or dtype == nw.Boolean) and not series.null_count()
        if whole or dtype.is_float() or dtype in (nw.Datetime, nw.Date, nw.Duration):
            return np.asarray(series.to_numpy())
        self.categorical = dtype in (nw.Categorical, nw.Enum)
        if series.implementation.is_pandas():
            if hasattr(native, "cat"):
                return self._tidy(native.array.codes, native.array.categories.array)
            return self._factorise(native.array)
        if dtype in (nw.Object, nw.Unknown):
            return np.asarray(series.to_numpy())
        if self.categorical and series.implementation.is_pyarrow():
            series = nw.from_native(native.cast(native.type.value_type), series_only=True)
        elif series.implementation.is_pyarrow() and str(native.type) == "string_view":
            series = nw.from_native(native.cast("large_string"), series_only=True)
        values = series.unique().drop_nulls().to_list()
        if not values:
            return np.full(len(series), np.nan)
        codes = series.replace_strict(values, range(len(values)), default=-1, return_dtype=nw.Int32)
        return self._tidy(codes.to_numpy(), values)

    def _factorise(self, values: Any) -> Coded:
        import pandas as pd

        try:
            codes, distinct = pd.factorize(values)
        except TypeError as error:
            raise InputError(f"Column {self.name!r} must hold single values: {error}.") from None
        if isinstance(values, np.ndarray) and values.dtype.kind == "M" and self.kind != "dates":
            return self._tidy(codes, pd.DatetimeIndex(distinct, tz="UTC"))
        return self._tidy(codes, distinct)

    def _tidy(self, codes: Integers, values: Any) -> Coded:
        """Sort the levels of a factorisation, in which the code -1 means missing."""
        whole = isinstance(values, np.ndarray) and values.dtype.kind in "iu"
        levels = values.tolist() if whole else [canonical(value) for value in values]
        kinds = {} if whole else {kind_of(level): level for level in levels if level is not None}
        levels += [None] * bool(codes.min() < 0)
        if len(kinds) > 1:
            mix = " and ".join(f"{kind} such as {spelt(level)}" for kind, level in kinds.items())
            raise InputError(f"Column {self.name!r} mixes {mix}. Give it one type.")
        try:
            ordered = ascending(set(levels))
        except TypeError:
            ordered = sorted(set(levels), key=lambda level: (level is None, str(level)))
        if ordered == levels and None not in levels[-1:]:
            return Coded(codes.astype(code_type(len(levels))), ordered)
        return Coded(positions(levels, ordered).take(codes), ordered)


def _cast(values: Array) -> Coded | None:
    """Code whole numbers in a short range by subtraction, far faster than by hashing."""
    if values.dtype.kind not in "iuf":
        return None
    if values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.int32)
        return _cast(whole) if (whole == values).all() else None
    if len(values) > 5000:
        values = _narrowed(values)
    low, high = int(values.min()), int(values.max())
    if high - low > max(len(values), 64):
        return None
    size = high - low + 1
    if low:
        values = np.subtract(values, values.dtype.type(low), dtype=np.int64, casting="unsafe")
    return Coded(values.astype(code_type(size), copy=False), range(low, high + 1))


def _narrowed(values: Array) -> Array:
    """Whole numbers as bytes if they fit, the usual case. Each stretch is read from memory once."""
    narrow = np.empty(len(values), np.uint8)
    for some in stretches(len(values), 1 << 17):
        if not 0 <= np.bitwise_or.reduce(values[some]) < 256:
            return values
        narrow[some] = values[some]
    return narrow


def as_number(level: Level) -> float:
    """A canonical level on the scale of `Column.numbers`."""
    if level is None:
        return np.nan
    if kind_of(level) == "numbers":
        return float(level) if abs(level) < 1e308 else np.inf if level > 0 else -np.inf
    return float(level.as_unit("us").asm8.view(np.int64))


def from_number(number: float, kind: str | None) -> Level:
    """The inverse of `as_number`."""
    if kind in ("numbers", None):
        return number

    import pandas as pd

    if kind == "durations":
        return pd.Timedelta(np.timedelta64(round(number), "us"))
    return pd.Timestamp(np.datetime64(round(number), "us"), tz=None if kind == "dates" else "UTC")
