"""A problem's tables and targets, split into groups."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.errors import InputError, counted, listing, suggestion
from ...tables.levels import Level, canonical, locate, spelt
from ...tables.margins import Margins
from ...tables.partition import Partition
from ...tables.partitioned import PartitionedTable
from ...tables.table import Table, check_kinds
from ...tables.term import column_list
from ..design.tables import TablePair

_FORM = "With by=, margins are a dict from each group to its own: {group: {column: …}}."


class Groups:
    """The groups of the training table, in ascending order, each with its target.

    Attributes:
        tables: The whole tables, on which edges are fitted. Of margins, it has one group's.
        rows: The training rows of each group.
        targets: The target's rows of each group, or a list of each one's margins.
        read: What has been read from the tables of some groups, for derived problems to use again.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        stated = dict(options)
        by, target = column_list(stated.pop("by"), "by"), stated["target"]
        if isinstance(target, Mapping):
            _check_nested(target)
            stated["target"] = {}
        self.tables = TablePair(**stated)
        self.tables.fitter = replace(self.tables.fitter, by=by, is_shared=True)
        train, target_rows = self.tables.train, self.tables.target
        for table in train, target_rows:
            if isinstance(table, PartitionedTable):
                raise table.refusal("by")
        if options["on"] is None and isinstance(target_rows, Table):
            self.tables.everything()  # Two tables need `on`, which is no one group's fault.
        self.by, self.rows = by, Partition(train, by)
        self.keys = self.rows.keys
        self._places = {key: place for place, key in enumerate(self.keys)}
        self.targets: Partition | list[Mapping[Any, Any]]
        if isinstance(target_rows, Table):
            check_kinds(by, train, target_rows)
            self.targets = Partition(target_rows, by)
            self._check_same(self.targets.keys)
        else:
            self._check_same(keys := list(map(canonical, target)))
            margins = list(target.values())
            self.targets = [margins[place] for place in locate(self.keys, keys).tolist()]
        self.read: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def index(self, key: Level) -> int:
        """The position of a group."""
        key = canonical(tuple(key) if isinstance(key, list) else key)
        if key not in self._places:
            raise InputError(f"There is no group {spelt(key)}. {suggestion(key, self.keys)}")
        return self._places[key]

    def options(self, index: int, options: Mapping[str, Any]) -> dict[str, Any]:
        """A problem's options, for one of its groups alone."""
        own = {"by": None, "train": self.tables.train.native_rows(self.rows.positions(index))}
        if isinstance(self.targets, Partition):
            own["target"] = self.targets.table.native_rows(self.targets.positions(index))
            own["target_weights"] = _own(self.targets, index, options["target_weights"])
        else:
            own["target"] = self.targets[index]
        own["base_weights"] = self.own(index, options["base_weights"])
        if isinstance(bounds := options["bounds"], tuple | list):
            own["bounds"] = tuple(self.own(index, end) for end in bounds)
        return {**options, **own}

    def own(self, index: int, column: Any) -> Any:
        """A group's part of a value for each training row. A name or a number is left as it is."""
        return _own(self.rows, index, column)

    @contextmanager
    def naming(self, index: int) -> Iterator[None]:
        """Say which group's input is at fault."""
        try:
            yield
        except InputError as error:
            raise error.within(f"In the group {spelt(self.keys[index])}") from None

    def _check_same(self, keys: Sequence[Level]) -> None:
        if len(set(keys)) < len(keys):
            raise InputError("The margins list a group twice.")
        name = " × ".join(map(str, self.by))
        ours, theirs = set(self.keys), set(keys)
        without_rows = [key for key in keys if key not in ours]
        if lacking := [key for key in self.keys if key not in theirs]:
            hint = f" It has {spelt(without_rows[0])}, which they do not." if without_rows else ""
            if isinstance(self.tables.target, Margins) and len(lacking) == len(self):
                hint += f" {_FORM}"
            raise InputError(
                f"The target has nothing for the training rows whose {name} is "
                f"{listing(map(spelt, lacking), most=20)}.{hint}"
            )
        if without_rows:
            raise InputError(
                f"The target has {counted(len(without_rows), 'group')} of {name} with no training "
                f"rows: {listing(map(spelt, without_rows), most=20)}. Leave them out of it."
            )


def _own(partition: Partition, index: int, column: Any) -> Any:
    if np.ndim(column) == 0:
        return column
    values = partition.table.spread(partition.table.values(column, "The values"))
    return values[partition.positions(index)]


def _check_nested(target: Mapping[Any, Any]) -> None:
    for key, margins in target.items():
        if not isinstance(margins, Mapping):
            raise InputError(f"{_FORM} But {key!r} has {margins!r:.60}.")
