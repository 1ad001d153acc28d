"""Groups of rows, for means that are taken within one."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Flags
from ..core.errors import InputError, suggestion
from .features import Distinct, Feature, Measured
from .levels import Level, canonical, locate, pick, spelt
from .table import Table
from .tallies import Tally, summarise


@dataclass(frozen=True)
class Group:
    """The rows that have, in each of some columns, one of some levels."""

    wanted: tuple[tuple[Hashable, tuple[Level, ...]], ...]

    @classmethod
    def of(cls, where: Mapping[Any, Any], train: Table) -> Group:
        """The group that the option `where` stands for."""
        if not isinstance(where, Mapping):
            raise InputError(f"where must be a dict such as {{'sex': 'f'}}, not {where!r}.")
        wanted = []
        for name, given in where.items():
            levels = tuple(
                map(canonical, given if isinstance(given, list | set | tuple) else [given])
            )
            tally = train.parts([name]).reduce(partial(summarise, Distinct(name)))
            assert isinstance(tally, Tally)
            known = pick(tally.levels, np.flatnonzero(tally.masses))
            for level in levels:
                if level not in known:
                    raise InputError(
                        f"{name!r} has no level {spelt(level)}. {suggestion(level, known)}"
                    )
            wanted.append((name, levels))
        return cls(tuple(wanted))

    def members(self, table: Table) -> Flags:
        """Which rows are in it."""
        inside = np.ones(len(table), bool)
        for name, levels in self.wanted:
            coded = table[name].coded
            inside &= (locate(coded.levels, levels) >= 0).take(coded.codes)
        return inside


@dataclass(frozen=True, eq=False)
class Within(Feature):
    """A value less some origin inside a group, and zero outside it."""

    value: Feature
    origin: float
    group: Group

    def encode(self, table: Table) -> Measured:
        data = self.value.encode(table)
        assert isinstance(data, Measured)
        return Measured((data.values - self.origin) * self.group.members(table), data.levels)

    def describe(self, size: int) -> str:
        return "a mean within a group"

    def reads(self) -> list[Hashable] | None:
        own = self.value.reads()
        return own and [*own, *(name for name, _ in self.group.wanted)]
