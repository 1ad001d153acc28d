"""From a user's tables and terms to readings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..core.errors import InputError
from ..tables.features import Given, Measured
from ..tables.levels import Coded
from ..tables.margins import Margins
from ..tables.readings import Reading, check_kinds, read_means, read_shares
from ..tables.table import Table
from ..tables.terms import Context, Cross, Levels, Mean, Term, infer
from .cells import Cells
from .layout import Layout
from .rows import Rows, block


class Source:
    """The training table and its target, from which any term can be read.

    Attributes:
        variables: The CVXPY variables handed out so far, which derived problems share.
    """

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

    def read_given(self, name: str, feature: Given) -> Reading:
        """Read numbers that are in no column."""
        data = feature.encode(self.train)
        return read_means(name, Mean(name), feature, data, self.train.weights, None)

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
        names = _distinct(names)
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
        return Layout(readings, cells, len(readings))

    def cells(self, data: Sequence[Coded | Measured]) -> Cells:
        """The training rows with the given statistics."""
        return Cells(_rows(data, self.train))

    def rows_of(self, layout: Layout, table: Table) -> Rows:
        """Another table's rows, with a layout's statistics."""
        for reading in layout.readings:
            if not isinstance(reading.feature, Given):
                check_kinds(reading.term, self.train, table)
        return _rows([reading.encode(table) for reading in layout.readings], table)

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


def _rows(data: Sequence[Coded | Measured], table: Table) -> Rows:
    parts = [one.codes if isinstance(one, Coded) else one.values for one in data]
    total = len(table) if table.weights is None else float(table.weights.sum())
    return block(parts, [len(one.levels) for one in data], len(table), table.weights, 1 / total)


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for name in names:
        free, number = name, 1
        while free in distinct:
            number += 1
            free = f"{name} ({number})"
        distinct[free] = None
    return list(distinct)
