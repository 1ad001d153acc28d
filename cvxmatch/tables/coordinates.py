"""Rows as points in space: numbers are standardised, and labels become indicators."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.errors import InputError
from .levels import Level, ascending, locate
from .table import Table
from .tallies import Moments, summarise
from .terms import ManyColumns, Mean

MOST_COORDINATES = 5000


@dataclass(frozen=True, eq=False)
class Coordinates:
    """How the rows of any table become points.

    Attributes:
        numbers: The columns of numbers, which have a centre and a scale.
        flagged: The positions among them of those whose gaps get an indicator.
        labels: The other columns, with their levels. None is one if its gaps get an indicator.
    """

    numbers: Sequence[Hashable]
    centre: Floats
    scale: Floats
    flagged: Sequence[int]
    labels: Mapping[Hashable, Sequence[Level]]

    @classmethod
    def of(
        cls, columns: Sequence[Hashable], train: Table, target: Table, missing: str
    ) -> Coordinates:
        """Gaps get an indicator under "level", and under "auto" where both tables have some."""

        def is_flagged(ours: bool, theirs: bool) -> bool:
            return (missing == "level" and (ours or theirs)) or (
                missing == "auto" and ours and theirs
            )

        numbers, labels = [name for name in columns if train.holds_amounts(name)], {}
        for name in (name for name in columns if not train.holds_amounts(name)):
            ours, theirs = (_levels(table, name) for table in (train, target))
            gap = [None] if is_flagged(None in ours, None in theirs) else []
            labels[name] = [*ascending((ours | theirs) - {None}), *gap]
        if (width := len(numbers) + sum(map(len, labels.values()))) > MOST_COORDINATES:
            widest = max(labels, key=lambda name: len(labels[name]), default=None)
            raise InputError(
                f"A kernel's columns make {width:,} coordinates, past the limit of "
                f"{MOST_COORDINATES:,}."
                + (f" Column {widest!r} has the most labels." if labels else "")
            )
        (centre, deviations, our_gaps), (*_, their_gaps) = (
            column_moments(table, numbers) for table in (train, target)
        )
        for table, gaps in (train, our_gaps), (target, their_gaps):
            if (gaps == 1).any() and missing != "level":
                raise InputError(
                    f"Column {numbers[gaps.argmax()]!r} has no values in {table.role}."
                )
        flagged = [k for k in range(len(numbers)) if is_flagged(our_gaps[k] > 0, their_gaps[k] > 0)]
        return cls(numbers, centre, np.where(deviations, deviations, 1), flagged, labels)

    @property
    def columns(self) -> list[Hashable]:
        """All that it reads."""
        return [*self.numbers, *self.labels]

    def read(self, table: Table) -> tuple[Any, Flags | None]:
        """The numbers as they are, then each label's position; and the rows to ignore, if any."""
        cells, has_gap = (
            table.matrix(self.numbers) if self.numbers else (np.zeros((len(table), 0)), None)
        )
        ignored: Any = np.zeros(len(table), bool)
        if has_gap is not None:
            ignored = np.delete(np.isnan(cells), self.flagged, axis=1).any(axis=1)
        positions = []
        for name, levels in self.labels.items():
            coded = table[name].coded
            positions.append(locate(coded.levels, levels).take(coded.codes))
            if None in coded.levels and None not in levels:
                ignored |= coded.codes == list(coded.levels).index(None)
        if positions:
            cells = np.column_stack([_dense(cells), *positions])
        return cells, ignored if ignored.any() else None

    def points(self, cells: Any) -> Floats:
        """The coordinates of some rows that have been read. A missing number lies at the centre."""
        cells = _dense(cells)
        numbers = (cells[:, : len(self.numbers)] - self.centre) / self.scale
        gaps = np.isnan(numbers)
        numbers[gaps] = 0
        positions = cells[:, len(self.numbers) :].T
        indicators = (
            k[:, None] == np.arange(len(levels))
            for k, levels in zip(positions, self.labels.values(), strict=True)
        )
        return np.hstack([numbers, gaps[:, self.flagged], *indicators])

    def sample(self, table: Table, count: int, seed: int) -> tuple[Floats, Floats]:
        """Some rows' points, in a random order, and their shares of the weight."""
        found = table.sample(self._described, self.columns, count, seed)
        if not len(found := found[found[:, 0] > 0]):
            raise InputError(
                f"Too few rows of {table.role} have a value in every column of the kernel."
            )
        return found[:, 1:], found[:, 0] / found[:, 0].sum()

    def _described(self, table: Table, rows: Any) -> Floats:
        """Some rows' weights, which are zero if they are ignored, and then their points."""
        cells, ignored = self.read(table)
        weights = np.ones(len(rows)) if table.weights is None else table.weights[rows]
        return np.column_stack(
            [weights if ignored is None else weights * ~ignored[rows], self.points(cells[rows])]
        )


def column_moments(table: Table, names: Sequence[Hashable]) -> Floats:
    """Each column's mean and deviation among its own values, and its share of missing ones."""

    def moments(some: Sequence[Hashable]) -> Floats:
        found = table.parts(some).reduce(partial(summarise, Mean(ManyColumns(some))))
        assert isinstance(found, Moments)
        return np.array(
            [found.means, np.sqrt(found.variances), np.full(len(some), found.missing_share)]
        )

    together = moments(names) if names else np.zeros((3, 0))
    return np.hstack([moments([name]) for name in names]) if together[2].any() else together


def _levels(table: Table, name: Hashable) -> set[Level]:
    return table.parts([name]).reduce(lambda part: set(part[name].coded.occurring()), operator.or_)


def _dense(cells: Any) -> Any:
    return cells if isinstance(cells, np.ndarray) else cells.toarray()
