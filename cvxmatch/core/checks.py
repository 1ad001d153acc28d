"""Checks on users' options, each of which returns the value or names what is wrong with it."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Collection, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from .arrays import Floats
from .errors import InputError, listing, suggestion


def choice(name: str, value: object, known: Collection[str]) -> str:
    """One of the known words."""
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Unknown {name} {value!r}. {suggestion(value, known)}")
    return value


def count(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """A whole number in a range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} is {value:,}, which is past the limit of {most:,}.")
    return int(value)


def amount(name: str, value: object, *, zero: bool = False, infinite: bool = False) -> float:
    """A positive, finite number; or zero or infinity, where those are allowed."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (zero and number == 0) or (infinite and number == math.inf)):
        kind = "a number of at least 0" if zero else "a positive number"
        raise InputError(f"{name} must be {kind}, not {value!r}.")
    return number


def generator(random_state: Any) -> np.random.Generator:
    """Random numbers from a seed, a generator of either kind, or None."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    elif not isinstance(random_state, np.random.Generator | None):
        count("random_state", random_state, least=0)
    return np.random.default_rng(random_state)


def floats(name: str, values: Any) -> Floats:
    """An array of floats, in which a masked value is missing."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            return np.asarray(np.ma.filled(values.astype(float), np.nan))
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None


def vector(name: str, values: Any, length: int) -> Floats:
    """So many floats in a row."""
    array = floats(name, values)
    if array.shape != (length,):
        raise InputError(f"{name} must be {length:,} numbers, but has the shape {array.shape}.")
    return array


def masses(name: str, values: Any, length: int) -> Floats:
    """So many finite, non-negative floats, not all zero."""
    array = vector(name, values, length)
    if not (array.min() >= 0 and 0 < array.max() < math.inf):
        bad = np.flatnonzero(~((array >= 0) & (array < math.inf)))
        if not len(bad):
            raise InputError(f"{name} are all zero.")
        raise InputError(
            f"{name} must be finite and not negative, but rows {listing(bad)} (counting from 0) "
            f"hold {listing(array[bad])}."
        )
    return array


def distribution(name: str, values: Any, length: int) -> Floats:
    """So many probabilities. Counts and rounded shares are normalised."""
    array = masses(name, values, length)
    total = float(array.sum())
    if array.max() < 1 and abs(total - 1) > 0.02 + 1e-9:
        raise InputError(f"{name} sums to {total:.4g}, not 1. Normalise it, or give counts.")
    return array / total


def matrix(name: str, values: Any, columns: Sequence[object] = ()) -> Floats:
    """Finite floats as rows × columns; a plain list is one column."""
    array = floats(name, values)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} must be rows × columns of numbers, not the shape {array.shape}.")
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(
            f"{name} must be finite, but row {row} (counting from 0) of column "
            f"{columns[column] if column < len(columns) else column!r} is {array[row, column]}. "
            "Drop or fill such rows."
        )
    return array


def widths(name: str, values: Any, length: int) -> Floats:
    """So many positive numbers, given one by one or as one for all."""
    array = floats(name, values)
    each = vector(name, array if array.ndim else [array] * length, length)
    return np.array([amount(name, width) for width in each.tolist()])


def no_other(options: Collection[str], known: Collection[str], owner: str) -> None:
    """Refuse the options that an owner does not take, so that none is ever ignored."""
    for option in options:
        if option not in known:
            raise InputError(f"{owner} takes no option {option!r}. {suggestion(option, known)}")


def known_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make a function answer a misspelt option with the nearest that it takes."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*args: P.args, **options: P.kwargs) -> R:
        no_other(options, known, function.__qualname__.removesuffix(".__init__"))
        return function(*args, **options)

    return checked
