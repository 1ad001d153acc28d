"""A table's rows, split by the values of some columns: into groups, or into units."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError, listing
from .levels import Level, code_type, pick
from .missing import is_missing
from .table import Table
from .terms import JointCells, Levels


class Partition:
    """The parts are those that have a row of positive weight, in ascending order.

    Attributes:
        code: Each row's part.
        sizes: The number of rows in each part.
    """

    def __init__(self, table: Table, columns: Sequence[Hashable]) -> None:
        self.table, self.columns = table, columns
        terms = tuple(map(Levels, columns))
        self._coded = (JointCells(terms) if len(terms) > 1 else terms[0]).encode(table)
        counts = np.bincount(self._coded.codes)
        self._present = np.flatnonzero(counts)
        self.sizes: Integers = counts[self._present]
        self.code: Integers = self._coded.codes
        if len(self._present) < len(counts):
            self.code = (np.cumsum(counts > 0) - 1).astype(code_type(len(self))).take(self.code)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def keys(self) -> list[Level]:
        """Each part's value, or for several columns its tuple of values."""
        return pick(self._coded.levels, self._present)

    @cached_property
    def order(self) -> Integers:
        """The rows of the first part, then those of the second, and so on."""
        return np.argsort(self.code, kind="stable")

    @cached_property
    def starts(self) -> Integers:
        """Where each part begins in that order, and then where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    def members(self, part: int) -> Integers:
        """Where a part's rows stand among those of positive weight."""
        return self.order[self.starts[part] : self.starts[part + 1]]

    def positions(self, part: int) -> Integers:
        """Where they stand among all the user's."""
        rows = self.members(part)
        return rows if self.table.kept is None else self.table.kept[rows]

    def part(self, part: int, role: str) -> Table:
        """A part's rows as a table of their own, with their weights."""
        rows, weights = self.members(part), self.table.weights
        native = self.table.native_rows(self.positions(part))
        return Table(native, role, None if weights is None else weights[rows])

    def sums(self, values: Floats | None) -> Floats:
        """For each part, the sum of its rows' values, which are 1 by default."""
        sums = self.sizes if values is None else np.bincount(self.code, values, len(self))
        return sums.astype(float, copy=False)


class Units(Partition):
    """Parts such as households, of which every row must name one."""

    def __init__(self, table: Table, columns: Sequence[Hashable]) -> None:
        super().__init__(table, columns)
        if not isinstance(self._coded.levels, range):
            lacking = np.array([is_missing(key) for key in self.keys])
            if lacking.any():
                rows = np.flatnonzero(table.spread(1.0 * lacking[self.code]))
                raise InputError(
                    f"{listing(map(repr, columns))} is missing in rows {listing(rows)} of "
                    f"{table.role} (counting from 0), so they belong with no others."
                )

    @cached_property
    def masses(self) -> Floats:
        """The sum of each unit's weights."""
        return self.sums(self.table.weights)

    @cached_property
    def fractions(self) -> Floats:
        """Each row's part of that."""
        weights = 1.0 if self.table.weights is None else self.table.weights
        return weights / self.masses[self.code]

    def means(self, values: Floats) -> Floats:
        """For each unit, the weighted mean of its rows' values."""
        return self.sums(self.fractions * values)

    def common(self, codes: Integers) -> Integers:
        """For each unit, the code of one of its rows."""
        own = np.empty(len(self), codes.dtype)
        own[self.code] = codes
        return own

    def mixed(self, codes: Integers) -> Integers:
        """The units whose rows do not all have one code."""
        return np.flatnonzero(np.bincount(self.code[self.common(codes)[self.code] != codes]))

    def counted_once(self) -> Table:
        """The table in which a unit's rows share one row's weight."""
        table = copy.copy(self.table)
        table.weights = (1.0 if table.weights is None else table.weights) / self.sizes[self.code]
        table.mass = float(table.weights.sum())
        return table
