"""Features: what a term computes from a row, once its edges or axes are fixed."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.errors import InputError, counted, listing
from .column import Column
from .levels import Coded, Level, code_type, joint_code
from .table import Table


@dataclass(frozen=True)
class Measured:
    """Numbers whose means are matched: one line of `values` for each name in `levels`."""

    values: Floats
    levels: Sequence[Level]


class Feature(ABC):
    """A fixed function of a row, which reads the training table, the target and new rows alike."""

    @abstractmethod
    def encode(self, table: Table) -> Coded | Measured:
        """The value for each row."""

    @abstractmethod
    def describe(self, size: int) -> str:
        """How the column was read, given the number of its statistics."""

    def reads(self) -> list[Hashable] | None:
        """The columns that it needs, or None if it may need any."""
        return [self.column] if hasattr(self, "column") else None

    def fixed_levels(self) -> Sequence[Level]:
        """The levels that are listed even when no row has them."""
        return ()

    def beyond(self, table: Table, automatic: bool) -> Flags | None:
        """Which rows lie outside the training range of its bins, or of its automatic bins."""
        return None


class Categorical(Feature):
    """A feature that puts each row in one level."""

    @abstractmethod
    def encode(self, table: Table) -> Coded: ...


@dataclass(frozen=True)
class Distinct(Categorical):
    """A column's own values."""

    column: Hashable

    def encode(self, table: Table) -> Coded:
        return table[self.column].coded

    def describe(self, size: int) -> str:
        return counted(size, "level")


@dataclass(frozen=True)
class Joint(Categorical):
    """The cells of several features."""

    parts: tuple[Categorical, ...]

    def encode(self, table: Table) -> Coded:
        first, *others = (part.encode(table) for part in self.parts)
        codes, cells = first.codes, [(level,) for level in first.levels]
        for other in others:
            sizes = len(cells), len(other.levels)
            codes = joint_code([codes, other.codes], sizes)
            if math.prod(sizes) <= 4096:
                cells = [(*cell, level) for cell, level in itertools.product(cells, other.levels)]
            else:
                present, codes = np.unique(codes, return_inverse=True)
                pairs = (divmod(code, sizes[1]) for code in present.tolist())
                cells = [(*cells[cell], other.levels[level]) for cell, level in pairs]
        return Coded(codes.astype(code_type(len(cells)), copy=False), cells)

    def describe(self, size: int) -> str:
        return counted(size, "cell")

    def reads(self) -> list[Hashable] | None:
        return [name for part in self.parts for name in part.reads() or ()]

    def beyond(self, table: Table, automatic: bool) -> Flags | None:
        flags = [f for part in self.parts if (f := part.beyond(table, automatic)) is not None]
        return np.logical_or.reduce(flags) if flags else None


@dataclass(frozen=True)
class Value(Feature):
    """A column's numbers."""

    column: Hashable

    def encode(self, table: Table) -> Measured:
        return Measured(finite(table, table[self.column])[None], ["mean"])

    def describe(self, size: int) -> str:
        return "a mean"


@dataclass(frozen=True, eq=False)
class Given(Feature):
    """Numbers that the user gave for the rows of one table."""

    owner: object
    values: Floats

    def encode(self, table: Table) -> Measured:
        if table.native is not self.owner:
            raise InputError(
                "A declaration uses the mean of an array, which is known only "
                f"for the rows that it was declared on, and not for {table.role}."
            )
        return Measured(table.keep(self.values)[None], ["mean"])

    def describe(self, size: int) -> str:
        return "a mean"


def finite(table: Table, column: Column) -> Floats:
    """A column's numbers, none of which may be missing."""
    values = np.asarray(column.numbers, dtype=float)
    if not np.isfinite(values).all():
        bad = np.flatnonzero(table.spread(1.0 - np.isfinite(values)))
        raise InputError(
            f"Column {column.name!r} of {table.role} is missing or infinite in rows "
            f"{listing(bad)} (counting from 0), so it has no mean. Fill or drop those rows, or "
            "match its Bins."
        )
    return values
