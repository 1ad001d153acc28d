"""From a user's tables and terms to readings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.blocks import add_each
from ..core.errors import InputError
from ..tables.features import Feature, Measured
from ..tables.levels import Coded, code_type
from ..tables.margins import Margins
from ..tables.partitioned import PartitionedTable, open_table
from ..tables.readings import Reading, check_kinds, columns_of, read_means, read_shares
from ..tables.table import Table
from ..tables.tallies import Moments, Tally, summarise
from ..tables.terms import Context, Cross, Levels, Mean, Term, infer
from .cells import Cells, rows_of
from .layout import Layout
from .partitioned import PartitionedRows


class Source:
    """The training table and its target, from which any term can be read.

    Attributes:
        variables: The CVXPY variables handed out so far, which derived problems share.
    """

    def __init__(
        self, train: Any, target: Any, bins: int, base_weights: Any, target_weights: Any
    ) -> None:
        self.train = open_table(train, "the training table", base_weights, "base_weights")
        self.target: Table | Margins
        if not isinstance(target, Mapping):
            self.target = open_table(target, "the target table", target_weights, "target_weights")
        elif target_weights is None:
            self.target = Margins(target)
        else:
            raise InputError("target_weights are for a target table; margins have no rows.")
        table = self.target if isinstance(self.target, Table) else None
        self._context = Context(self.train, table, bins)
        self._read: dict[Term, Sequence[Reading]] = {}
        self.variables: list[Any] = []

    def terms(self, on: Any) -> list[Term]:
        """The terms that the option `on` stands for."""
        if on is None:
            on = self._everything()
        elif isinstance(on, str) or not isinstance(on, Iterable):
            on = [on]
        return [self.term(item) for item in on]

    def term(self, item: Any) -> Term:
        """The term that a column's name stands for."""
        if isinstance(self.target, Margins):
            return self.target.infer(item)
        return infer(item, self._context)

    def categorical(self, item: Any) -> Term:
        """The `Levels`, `Bins` or `Cross` that a name stands for, even if the target lacks it."""
        if isinstance(self.target, Margins) and self.target.has(Levels(item)):
            return Cross(*item) if isinstance(item, tuple) else Levels(item)
        return infer(
            item, self._context_for(Cross(*item) if isinstance(item, tuple) else Levels(item))
        )

    def read_one(self, term: Term) -> Sequence[Reading]:
        """Read a term that is not matched, from the target too if that has it."""
        if term.bare not in self._read:
            self._read[term.bare] = self.read([term], self._covers(term)).readings
        return self._read[term.bare]

    def read_feature(self, name: str, feature: Feature) -> Reading:
        """Read numbers that no term describes."""
        return self._lay_out([(name, Mean(name), feature)], None).readings[0]

    def read(self, terms: Sequence[Term], targeted: bool = True) -> Layout:
        """Read terms from the training table and, unless told not to, from the target."""
        target = self.target if targeted else None
        named, names = [], []
        for term in terms:
            if isinstance(target, Table):
                check_kinds(term, self.train, target)
            elif target is not None:
                target.check_kind(term, self.train)
            features = term.features(self._context if targeted else self._context_for(term))
            named += [(term, feature) for feature in features]
            names += term.names(len(features))
        return self._lay_out(
            [(name, *pair) for name, pair in zip(_distinct(names), named, strict=True)], target
        )

    def cells(self, readings: Sequence[Reading]) -> Cells:
        """The training rows with the given statistics."""
        if isinstance(self.train, PartitionedTable):
            cells = Cells(PartitionedRows(self.train, list(readings)))
        else:
            cells = Cells(rows_of([reading.data for reading in readings], self.train))
        # Reading the terms has counted the rows already.
        cells.rows.base_sums = np.concatenate([[1.0], *(reading.train for reading in readings)])
        return cells

    def check_like(self, layout: Layout, table: Table) -> None:
        """Refuse another table whose columns hold other sorts of value."""
        for reading in layout.readings:
            check_kinds(Levels(tuple(reading.feature.reads() or ())), self.train, table)

    def _lay_out(
        self, named: Sequence[tuple[str, Term, Feature]], target: Table | Margins | None
    ) -> Layout:
        if isinstance(self.train, PartitionedTable):
            features = [feature for _, _, feature in named]
            parts = self.train.parts(columns_of(features))
            found = parts.reduce(lambda part: [summarise(one, part) for one in features], add_each)
            readings = [
                self._from_summary(*one, summary, target)
                for one, summary in zip(named, found, strict=True)
            ]
            return Layout(readings, self.cells(readings), len(readings))

        # Levels are counted together, from the packed codes that the solver will use again.
        first, means = [feature.encode(self.train) for _, _, feature in named], {}
        for index, data in enumerate(first):
            if isinstance(data, Measured):
                means[index] = read_means(
                    *named[index], *Moments.centring(data, self.train), target
                )
                first[index] = means[index].data
        cells = Cells(rows_of(first, self.train))
        readings = [
            read_shares(*named[index], data, cells.rows.base_sums[span], target)
            if isinstance(data, Coded)
            else means[index]
            for index, (data, span) in enumerate(zip(first, cells.rows.spans, strict=True))
        ]
        if any(reading.data is not data for reading, data in zip(readings, first, strict=True)):
            cells = self.cells(readings)
        return Layout(readings, cells, len(readings))

    def _from_summary(
        self,
        name: str,
        term: Term,
        feature: Feature,
        summary: Tally | Moments,
        target: Table | Margins | None,
    ) -> Reading:
        if isinstance(summary, Moments):
            return read_means(
                name, term, feature, summary, np.zeros((len(summary.levels), 0)), target
            )
        tally = summary.in_order(name)
        data = Coded(np.zeros(0, code_type(len(tally.levels))), tally.levels)
        return read_shares(name, term, feature, data, tally.masses / self.train.mass, target)

    def _covers(self, term: Term) -> bool:
        if isinstance(self.target, Margins):
            return self.target.has(term)
        return set(term.reads()) <= set(self.target.names)

    def _context_for(self, term: Term) -> Context:
        """Where the target lacks a term's columns, the training table alone says how to read it."""
        if self._covers(term) and isinstance(self.target, Table):
            return self._context
        return replace(self._context, target=None if self._covers(term) else self.train)

    def _everything(self) -> Sequence[Any]:
        if isinstance(self.target, Margins):
            return self.target.keys()
        if not (self.train.is_array and self.target.is_array):
            raise InputError(
                "Say which columns to match, as in on=['age', 'region']. There is no default for "
                "two tables, because it would match on labels and ids too."
            )
        ours, theirs = (
            [name for name in table.names if name != table.weight_column]
            for table in (self.train, self.target)
        )
        if ours != theirs:
            raise InputError(
                f"The training array has {len(ours)} columns and the target has {len(theirs)}. "
                "Say which to match with on=[...]."
            )
        return ours


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for name in names:
        free, number = name, 1
        while free in distinct:
            number += 1
            free = f"{name} ({number})"
        distinct[free] = None
    return list(distinct)
