"""Statistics laid out in a row."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array
from ..tables.readings import Reading
from .cells import Cells
from .distances import Distance
from .program import Program


class Layout:
    """Readings side by side, after the total, as one vector of statistics.

    Attributes:
        matched: The first readings. Any others are there only because declarations use them.
    """

    def __init__(self, readings: Sequence[Reading], cells: Cells, matched: int) -> None:
        self.readings, self.cells, self.matched = readings, cells, readings[:matched]
        self.spans = cells.rows.spans

    def split(self, vector: Array) -> list[tuple[Reading, Array]]:
        """Each reading with its stretch of a vector."""
        return [(r, vector[span]) for r, span in zip(self.readings, self.spans, strict=True)]

    def label(self, index: int) -> str:
        """The name of a statistic."""
        if index == 0:
            return "the total"
        term = bisect.bisect_right([span.start for span in self.spans], index) - 1
        return self.readings[term].label(index - self.spans[term].start)

    def program(
        self, strength: float, fixed_total: bool, distance: Distance, bounds: tuple[float, float]
    ) -> Program:
        """The problem as arrays. A term's precision is its strength times its number of levels."""
        rows = self.cells.rows
        target, precision, band = np.zeros((3, rows.size))
        is_share = np.ones(rows.size, bool)
        target[0], precision[0] = 1, math.inf if fixed_total else 0
        for index, (reading, span) in enumerate(zip(self.readings, self.spans, strict=True)):
            is_share[span] = not reading.is_mean
            if index < len(self.matched):
                levels = 1 if reading.is_mean else np.count_nonzero(reading.train)
                target[span] = reading.target
                precision[span] = reading.term.strength_given(strength) * levels
                band[span] = reading.term.within or 0
        return Program(rows, target, precision, band, is_share, distance, bounds)
