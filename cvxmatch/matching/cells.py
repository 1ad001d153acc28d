"""Merging rows that no term tells apart."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from ..tables.features import Measured
from ..tables.levels import Coded, joint_code
from ..tables.table import Table
from .rows import Rows, block

_FEWEST = 2000  # Fewer rows than this take longer to merge than to solve.


class Cells:
    """The rows that solvers work on: one for each cell, where there are fewer cells than rows.

    A distance is strictly convex, so rows with the same statistics share one ratio at the optimum.
    Merging them, with their masses added, changes no statistic, objective or bound.

    Attributes:
        each: The rows, one by one.
        rows: The merged rows, or the same object if merging would not pay.
    """

    def __init__(self, each: Rows) -> None:
        self.each = self.rows = each
        self._span = math.prod(each.sizes)
        coded = each.parts and all(part.shape == (each.n,) for part in each.parts)
        if coded and each.n >= max(self._span, _FEWEST):
            self._cell = joint_code(each.parts, each.sizes).astype(np.intp)
            masses = np.bincount(self._cell, each.base, self._span).astype(float, copy=False)
            self._present = rest = np.flatnonzero(masses)
            parts = []
            for part, size in zip(each.parts[::-1], each.sizes[::-1], strict=True):
                rest, code = np.divmod(rest, size)
                parts.append(code.astype(part.dtype))
            self.rows = block(parts[::-1], each.sizes, len(rest), masses[self._present], each.unit)

    def expand(self, values: Floats) -> Floats:
        """From a value for each merged row, one for each row."""
        if self.rows is self.each:
            return values
        table = np.zeros(self._span)
        table[self._present] = values
        return table.take(self._cell, mode="clip")


def rows_of(data: Sequence[Coded | Measured], table: Table, unit: float | None = None) -> Rows:
    """A table's rows with the given statistics. By default their masses sum to 1."""
    parts = [one.codes if isinstance(one, Coded) else one.values for one in data]
    sizes = [len(one.levels) for one in data]
    return block(parts, sizes, len(table), table.weights, unit or 1 / table.mass)
