"""Levels: the values that a categorical term tells apart, and rows coded by them."""

from __future__ import annotations

import contextlib
import datetime as dt
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..core.arrays import Integers
from ..core.errors import InputError

type Level = Any  # None is the level of missing values.
_MANY = 1000


class Bin(str):
    """The label of a left-closed bin, such as "[10, 20)", which sorts by its position."""

    position: int


@dataclass(frozen=True)
class Coded:
    """Each row's position in an ascending list of levels, some of which may not occur."""

    codes: Integers
    levels: Sequence[Level]

    def recoded(self, levels: Sequence[Level]) -> Coded:
        """The same rows, coded by another list that has every level that occurs."""
        if levels == self.levels:
            return self
        return Coded(positions(self.levels, levels).take(self.codes), levels)

    def occurring(self) -> list[Level]:
        """The levels of at least one row."""
        return pick(self.levels, np.flatnonzero(np.bincount(self.codes)))


def locate(levels: Sequence[Level], within: Sequence[Level]) -> Integers:
    """Where each level stands in another list, or −1."""
    if len(levels) > _MANY and (keys := _integers(levels)) is not None and len(within):
        if isinstance(within, range):
            return np.where((keys >= within.start) & (keys < within.stop), keys - within.start, -1)
        if (known := _integers(within)) is not None:
            if isinstance(levels, range):  # The other way round needs no search.
                places, inside = np.full(len(keys), -1), (known >= keys[0]) & (known <= keys[-1])
                places[known[inside] - keys[0]] = np.flatnonzero(inside)
                return places
            order = np.argsort(known, kind="stable")
            places = order[np.searchsorted(known[order], keys).clip(max=len(order) - 1)]
            return np.where(known[places] == keys, places, -1)
    position = {level: index for index, level in enumerate(within)}
    return np.array([position.get(level, -1) for level in levels], dtype=np.intp)


def positions(levels: Sequence[Level], within: Sequence[Level]) -> Integers:
    """The same as narrow codes, with 0 for a level that is not there."""
    return np.maximum(locate(levels, within), 0).astype(code_type(len(within)))


def pick(levels: Sequence[Level], places: Integers) -> list[Level]:
    """The levels at some places."""
    if isinstance(levels, range) and levels.stop < 2**63:
        picked: list[Level] = (places + levels.start).tolist()
        return picked
    return [levels[place] for place in places.tolist()]


def are_integers(levels: Sequence[Level]) -> bool:
    """Whether the levels are all whole numbers, which can be handled as arrays."""
    return isinstance(levels, range) or set(map(type, levels)) == {int}


def _integers(levels: Sequence[Level]) -> Integers | None:
    with contextlib.suppress(OverflowError):
        if isinstance(levels, range):
            return np.arange(np.int64(levels.start), np.int64(levels.stop))
        if are_integers(levels):
            return np.fromiter(levels, np.int64, len(levels))
    return None


def code_type(size: int) -> np.dtype[Any]:
    """The narrowest integer type that can count to a size."""
    return np.min_scalar_type(size) if size < 2**32 else np.dtype(np.int64)


def joint_code(codes: Sequence[Integers], sizes: Sequence[int]) -> Integers:
    """One code for several, as in `numpy.ravel_multi_index` but never wider than need be."""
    joint, span = codes[0], sizes[0]
    for code, size in zip(codes[1:], sizes[1:], strict=True):
        span *= size
        joint = np.multiply(joint, size, dtype=code_type(span), casting="unsafe")
        np.add(joint, code, out=joint, casting="unsafe")
    return joint


def canonical(value: Any) -> Level:
    """One spelling for each level: 1 for 1.0, None for NaN, a timestamp for any date."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, tuple):
        return tuple(map(canonical, value))
    if isinstance(value, str | np.bool_ | np.integer) and not isinstance(value, np.timedelta64):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float | np.floating | Decimal):
        number = float(str(value))  # By way of its digits, a float32's 0.1 stays 0.1.
        if math.isnan(number):
            return None
        return int(value) if number.is_integer() else number

    import pandas as pd

    if hasattr(value, "is_dcp"):
        raise InputError("A margin cannot be a CVXPY expression. Declare it with subject_to.")
    if not isinstance(value, Hashable):
        raise InputError(f"{value!r} cannot be a level: cells must hold single values.")
    if value is pd.NA or value != value:
        return None
    if isinstance(value, dt.date | np.datetime64):
        stamp = pd.Timestamp(value)
        return stamp.tz_convert("UTC") if stamp.tz else stamp
    return pd.Timedelta(value) if isinstance(value, dt.timedelta | np.timedelta64) else value


def kind_of(level: Level) -> str:
    """What sort of thing a canonical level is, as a plural for messages."""
    if isinstance(level, str):
        return "text"
    if isinstance(level, int | float | Real):
        return "numbers"
    if isinstance(level, dt.datetime):
        return "dates with a time zone" if level.tzinfo else "dates"
    if isinstance(level, dt.timedelta):
        return "durations"
    if isinstance(level, tuple):
        return "tuples"
    return f"{type(level).__name__} objects"


def ascending(levels: Iterable[Level]) -> list[Level]:
    """Levels in order, the missing one last."""
    listed = list(levels)
    return sorted(listed, key=None if set(map(type, listed)) in ({int}, {str}) else _rank)


def _rank(level: Level) -> tuple[Any, ...]:
    if level is None:
        return (2,)
    if isinstance(level, Bin):
        return (0, level.position)
    return (1, tuple(map(_rank, level)) if isinstance(level, tuple) else level)


def spelt(level: Level) -> str:
    """A level as messages show it."""
    if isinstance(level, tuple):
        return f"({', '.join(map(spelt, level))})"
    if level is None:
        return "missing"
    return repr(level) if type(level) is str else str(level).removesuffix(" 00:00:00")
