"""Packed codes: a few categorical columns read as one, so that a pass touches fewer arrays."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, Floats, Integers
from ...tables.levels import joint_code


@dataclass(frozen=True)
class Pack:
    """Columns joined into one code, which indexes the table of their combinations.

    Attributes:
        code: Each row's combination.
        spans: For each column, where its levels stand among the statistics.
    """

    code: Integers
    spans: tuple[slice, ...]

    @functools.cached_property
    def sizes(self) -> list[int]:
        """The number of levels in each column."""
        return [span.stop - span.start for span in self.spans]

    @property
    def size(self) -> int:
        """The number of combinations."""
        return math.prod(self.sizes)

    @functools.cached_property
    def statistics(self) -> Integers:
        """The positions of all its levels among the statistics."""
        return np.concatenate([np.arange(span.start, span.stop) for span in self.spans])

    def fold(self, values: Floats, join: np.ufunc) -> Floats:
        """From a value for each statistic, the sum or product for each combination."""
        table = values[self.spans[-1]]
        for span in reversed(self.spans[:-1]):
            table = join.outer(values[span], table).ravel()
        return table

    def unfold(self, table: Array) -> Floats:
        """From sums for each combination (along the first axis), the sums for each level."""
        margins = []
        for size in self.sizes[:-1]:
            table = table.reshape(size, -1, *table.shape[1:])
            margins.append(table.sum(axis=1))
            table = table.sum(axis=0)
        return np.concatenate([*margins, table])


def pack(codes: Sequence[Integers], spans: Sequence[slice], capacity: float) -> list[Pack]:
    """Share columns evenly among the fewest packs that stay within a number of combinations."""
    sizes = [span.stop - span.start for span in spans]
    # No fewer packs could hold the combinations.
    fewest = sum(min(math.log(size, max(capacity, 2)), 1) for size in sizes)
    for count in itertools.count(max(int(fewest), 1), max(len(codes) // 50, 1)):
        groups: list[list[int]] = [[] for _ in range(count)]
        loads = [1] * count
        for column in sorted(range(len(codes)), key=lambda column: -sizes[column]):
            lightest = loads.index(min(loads))
            groups[lightest].append(column)
            loads[lightest] *= sizes[column]
        if all(len(g) <= 1 or load <= capacity for g, load in zip(groups, loads, strict=True)):
            break
    return [
        Pack(
            joint_code([codes[column] for column in group], [sizes[column] for column in group]),
            tuple(spans[column] for column in group),
        )
        for group in groups
        if group
    ]
