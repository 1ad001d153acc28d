"""Rows that stay in their Dask partitions."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, NoReturn

from ..core.arrays import Floats
from ..core.blocks import Blocks
from ..tables.partitioned import PartitionedTable
from ..tables.readings import Reading, columns_of
from ..tables.table import Table
from .cells import Cells, rows_of
from .rows import Rows


class PartitionedRows(Rows):
    """F, known only by sums over its blocks. Each block is coded once, merged, and kept."""

    def __init__(self, table: PartitionedTable, readings: list[Reading]) -> None:
        layout = rows_of([reading.data for reading in readings], table)
        super().__init__(layout.parts, layout.sizes, len(table), None, 1 / table.mass)
        self._table, self._readings = table, readings

    @cached_property
    def blocks(self) -> Blocks[Rows]:
        parts = self._table.parts(columns_of(self._readings))
        return parts.map(partial(_block, self._readings, self.unit), keep=True)

    @cached_property
    def base_gram(self) -> Floats:
        return self.blocks.reduce(lambda rows: rows.base_gram)

    @cached_property
    def base_squares(self) -> Floats:
        return self.blocks.reduce(lambda rows: rows.base_squares)

    def _refuse(self, *_: Any) -> NoReturn:
        raise self._table.refusal("A value for every row in one place")

    scores = sums = gram = _refuse  # type: ignore[assignment]
    masses = property(_refuse)


def _block(readings: list[Reading], unit: float, part: Table) -> Rows:
    return Cells(rows_of([reading.encode(part) for reading in readings], part, unit)).rows
