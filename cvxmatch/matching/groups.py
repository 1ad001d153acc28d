"""Groups of rows, for means that are taken within one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Flags
from ..core.errors import InputError, suggestion
from ..tables.levels import Coded, canonical, spelt
from ..tables.table import Table

if TYPE_CHECKING:
    from .layout import Layout
    from .program import Program


def members(train: Table, where: Mapping[Any, Any]) -> Flags:
    """Which rows have, in each column, the given level or one of the given list."""
    if not isinstance(where, Mapping):
        raise InputError(f"where must be a dict such as {{'sex': 'f'}}, not {where!r}.")
    group = np.ones(len(train), bool)
    for name, wanted in where.items():
        coded = train[name].coded
        chosen, known = np.zeros(len(coded.levels), bool), coded.occurring()
        for level in map(canonical, wanted if isinstance(wanted, list | set | tuple) else [wanted]):
            if level not in known:
                raise InputError(
                    f"{name!r} has no level {spelt(level)}. {suggestion(level, known)}"
                )
            chosen[coded.levels.index(level)] = True
        group &= chosen.take(coded.codes)
    return group


def fixed_share(layout: Layout, program: Program, group: Flags) -> float | None:
    """A group's share, if it is made of whole levels of a hard term and is above zero."""
    for reading, span in zip(layout.readings, layout.spans, strict=True):
        data = reading.data
        if isinstance(data, Coded) and program.hard[span].all() and not program.band[span].any():
            inside = np.bincount(data.codes[group], minlength=len(data.levels)) > 0
            if not inside.take(data.codes[~group]).any():
                return float(program.target[span] @ inside) or None
    return None
