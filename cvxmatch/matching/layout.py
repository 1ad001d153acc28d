"""From a user's tables and terms to statistics laid out in a row."""

from __future__ import annotations

import bisect
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..tables.features import Measured
from ..tables.levels import Coded
from ..tables.margins import Margins
from ..tables.readings import Reading, check_kinds, read_means, read_shares
from ..tables.table import Table
from ..tables.terms import Context, Term, infer
from .cells import Cells
from .distances import Distance
from .program import Program
from .rows import block


class Source:
    """The training table and its target, from which any term can be read."""

    def __init__(
        self, train: Any, target: Any, bins: int, base_weights: Any, target_weights: Any
    ) -> None:
        self.train = Table(train, "the training table", base_weights, "base_weights")
        self.target: Table | Margins
        if not isinstance(target, Mapping):
            self.target = Table(target, "the target table", target_weights, "target_weights")
        elif target_weights is None:
            self.target = Margins(target)
        else:
            raise InputError("target_weights are for a target table; margins have no rows.")
        table = self.target if isinstance(self.target, Table) else None
        self._context = Context(self.train, table, bins)
        self._weight_columns = [w for w in (base_weights, target_weights) if isinstance(w, int)]
        weights = self.train.weights
        self.base_sum = float(len(self.train) if weights is None else weights.sum())

    def terms(self, on: Any) -> list[Term]:
        """The terms that the option `on` stands for."""
        if on is None:
            on = self._everything()
        elif isinstance(on, str | int | Term):
            on = [on]
        return [self.term(item) for item in on]

    def term(self, item: Any) -> Term:
        """The term that a column's name stands for."""
        if isinstance(self.target, Margins):
            return self.target.infer(item)
        return infer(item, self._context)

    def read(self, terms: Sequence[Term], matched: bool = True) -> Layout:
        """Read terms from the training table and, if they are matched, from the target."""
        target = self.target if matched else None
        named = []
        for term in terms:
            if isinstance(target, Table):
                check_kinds(term, self.train, target)
            named += [(term, feature) for feature in term.features(self._context)]
        names = _distinct([term.title for term, _ in named])
        encoded = [feature.encode(self.train) for _, feature in named]

        # Levels are counted together, from the packed codes that the solver will use again.
        means = {
            index: read_means(names[index], *named[index], data, self.train.weights, target)
            for index, data in enumerate(encoded)
            if isinstance(data, Measured)
        }
        first = [means[index].data if index in means else d for index, d in enumerate(encoded)]
        cells = self.cells(first)
        shares = [cells.rows.base_sums[span] for span in cells.rows.spans]
        readings = [
            read_shares(names[index], *named[index], data, shares[index], target)
            if isinstance(data, Coded)
            else means[index]
            for index, data in enumerate(first)
        ]
        if any(reading.data is not data for reading, data in zip(readings, first, strict=True)):
            cells = self.cells([reading.data for reading in readings])
        return Layout(readings, cells)

    def cells(self, data: Sequence[Coded | Measured]) -> Cells:
        """The training rows with the given statistics."""
        parts = [one.codes if isinstance(one, Coded) else one.values for one in data]
        sizes = [len(one.levels) for one in data]
        return Cells(block(parts, sizes, len(self.train), self.train.weights, 1 / self.base_sum))

    def _everything(self) -> Sequence[Any]:
        if isinstance(self.target, Margins):
            return self.target.keys()
        if not (self.train.is_array and self.target.is_array):
            raise InputError(
                "Say which columns to match, as in on=['age', 'region']. There is no default for "
                "two tables, because it would match on labels and ids too."
            )
        ours, theirs = (
            [name for name in table.names if name not in self._weight_columns]
            for table in (self.train, self.target)
        )
        if ours != theirs:
            raise InputError(
                f"The training array has {len(ours)} columns and the target has {len(theirs)}. "
                "Say which to match with on=[...]."
            )
        return ours


class Layout:
    """Readings side by side, after the total, as one vector of statistics."""

    def __init__(self, readings: Sequence[Reading], cells: Cells) -> None:
        self.readings, self.cells = readings, cells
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
        for reading, span in zip(self.readings, self.spans, strict=True):
            is_share[span] = not reading.is_mean
            if reading.target is not None:
                levels = 1 if reading.is_mean else np.count_nonzero(reading.train)
                target[span] = reading.target
                precision[span] = reading.term.strength_given(strength) * levels
                band[span] = reading.term.within or 0
        return Program(rows, target, precision, band, is_share, distance, bounds)


def _distinct(names: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct
