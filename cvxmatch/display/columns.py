"""Which of many columns a plot is of."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from ..core.errors import InputError, counted, suggestion
from .labels import short


def one_or_two(columns: Any, names: Sequence[Hashable]) -> list[int]:
    """The positions of a named column or a pair; by default, of the first two."""
    if columns is None:
        return list(range(min(len(names), 2)))
    wanted = list(columns) if isinstance(columns, list | tuple) else [columns]
    for name in wanted:
        if name not in names:
            raise InputError(f"There is no column {name!r}. {suggestion(name, names)}")
    if len(wanted) not in (1, 2) or len(set(wanted)) < len(wanted):
        raise InputError(f"columns must be one column or two different ones, not {columns!r}.")
    return [names.index(name) for name in wanted]


def axis_name(name: Hashable) -> str:
    """What an axis calls a column."""
    return f"Column {name}" if isinstance(name, int) else short(name, 40)


def summed_over(hidden: int) -> str:
    """A note for a marginal distribution."""
    return f"The marginal, over {counted(hidden, 'other column')}." if hidden else ""
