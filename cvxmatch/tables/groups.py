"""The means that only declarations use: of an array, and within a group of rows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.errors import InputError, suggestion
from .levels import Level, canonical, locate, pick, spelt
from .snapshots import same_table
from .table import Table
from .tallies import Tally, summarise
from .term import Measured, Term
from .terms import Levels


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
            tally = train.parts([name]).reduce(partial(summarise, Levels(name)))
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
class GroupMean(Term):
    """A value less some origin inside a group, and zero outside it."""

    value: Term
    origin: float
    group: Group

    __eq__, __hash__ = object.__eq__, object.__hash__

    def encode(self, table: Table) -> Measured:
        data = self.value.encode(table)
        assert isinstance(data, Measured)
        values = np.asarray(data.values) - self.origin
        return Measured(values * self.group.members(table), data.levels)

    def reads(self) -> Sequence[Hashable] | None:
        own = self.value.reads()
        return own and [*own, *(name for name, _ in self.group.wanted)]


@dataclass(frozen=True, eq=False)
class ArrayMean(Term):
    """Numbers that the user gave for the rows of one table."""

    owner: object
    values: Floats

    __eq__, __hash__ = object.__eq__, object.__hash__

    def encode(self, table: Table) -> Measured:
        if not same_table(table.native, self.owner):
            raise InputError(
                "A declaration uses the mean of an array, which is known only "
                f"for the rows that it was declared on, and not for {table.role}."
            )
        return Measured(table.keep(self.values)[None], ["mean"])
