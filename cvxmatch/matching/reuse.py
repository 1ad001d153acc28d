"""A weighting that outlives its training table: for new rows, another process or next month."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import Advice, InputError, counted, listing
from ..display.text import printable
from ..tables.fitted import FittedTerm
from ..tables.groups import GroupMean
from ..tables.kernel import KernelFeatures
from ..tables.levels import Level, spelt
from ..tables.partition import Partition
from ..tables.partitioned import PartitionedTable, open_table
from ..tables.table import ColumnLike, Table, TableLike
from ..tables.terms import JointCells, Levels, parts_of
from . import rule_file
from .rule import WeightRule

LIMIT = 10.0


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """What turns any row into a weight: fitted terms, multipliers, a distance and bounds.

    Args:
        groups: Each group's own rule. Where there are no groups, the one key is `()`.
        by: The columns that say which group a row is in.
        kinds: What each column that it reads held in the training table, such as "text".
        base_weights: The column of base weights; or else whether they were given as an array.
    """

    groups: Mapping[Level, WeightRule]
    by: Sequence[Hashable]
    kinds: Mapping[Hashable, str | None]
    base_weights: Hashable | bool

    @classmethod
    def of(cls, groups: Mapping[Level, WeightRule], by: Sequence[Hashable], train: Table) -> Rule:
        """The rule that was fitted to a training table.

        Args:
            groups, by: As the attributes.
            train: That table.

        Returns:
            The rule, which keeps nothing of the table but the kinds of its columns.
        """
        read = (name for rule in groups.values() for name in rule.columns())
        kinds = {
            name: "numbers" if train.is_plain(name) else train.preview(name).kind
            for name in dict.fromkeys([*by, *read])
        }
        base = train.is_weighted if train.weight_column is None else train.weight_column
        return cls(groups, by, kinds, base)

    def weigh(
        self, rows: TableLike, base_weights: ColumnLike | None = None, *, limit: float = LIMIT
    ) -> Any:
        """Give rows their weights, on the scale of those that were fitted.

        Args:
            rows: A table with the matched columns.
            base_weights: Theirs, if the training rows' were an array. A column is read again.
            limit: A row is refused if its ratio of weight to base weight is over so many times the
                largest that was fitted, which a miscoded value can cause.

        Returns:
            A weight for each row: an array, or a lazy series for a Dask table.

        Raises:
            InputError: A row has a level or a group that no training row has, or is past the limit.
        """
        checks.amount("limit", limit, infinite=True)
        if base_weights is None and self.base_weights is True:
            raise InputError("The training rows have base weights, so pass base_weights for these.")
        if base_weights is None and self.base_weights is not False:
            base_weights = self.base_weights  # type: ignore[assignment]
        table = open_table(rows, "the new rows", base_weights, "base_weights")
        self._check_kinds(table)
        rules = self.groups.values()
        if isinstance(table, PartitionedTable) and any(rule.same_within for rule in rules):
            raise table.refusal("same_within")
        columns = None if any(rule.reads() is None for rule in rules) else list(self.kinds)
        return table.each_row(partial(self.of_table, limit=limit), columns)

    def of_table(self, table: Table, limit: float = LIMIT) -> Floats:
        """The work of `weigh`.

        Args:
            table: A table in memory that is open already.
            limit: As for `weigh`.

        Returns:
            A weight for each row.
        """
        weights, excess = np.zeros((2, table.length))
        for rule, positions, part in self._parts(table):
            weights[positions] = own = rule(part)
            ratios = rule.normalisation.ratios(own, part)
            excess[positions] = part.spread(abs(ratios) / max(rule.largest, 1))
        if len(far := np.flatnonzero(~(excess <= limit))):
            raise InputError(
                f"Rows {listing(far)} of {table.role} (counting from 0) lie far outside what was "
                f"fitted: they would get up to {excess[far].max():.3g} times the largest weight. "
                "Check their values.",
                advice=[Advice("To weigh them anyway", "limit", np.inf, words="limit=math.inf")],
            )
        return weights

    def levels(self, column: Hashable) -> list[Level]:
        """The values of a column that it tells apart.

        Args:
            column: The column's name.

        Returns:
            Those of its groups, levels and labels. There are none for a mean or for bins.
        """
        found = [
            level
            for rule in self.groups.values()
            for term in rule.terms
            for level in _levels_of(term, column)
        ]
        if column in self.by:
            place = self.by.index(column)
            found += [key[place] if len(self.by) > 1 else key for key in self.groups]
        return [level for level in dict.fromkeys(found) if level is not None]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule as JSON, whole or not at all. `cm.load_rule` reads it.

        Args:
            path: The file to write.

        Raises:
            InputError: The file cannot be written; or the rule needs code, such as a function of
                the user's or a sum over rows.
        """
        rule_file.write(Path(path), self.groups, self.by, self.kinds, self.base_weights)

    def __repr__(self) -> str:
        terms = (term.name for rule in self.groups.values() for term in rule.terms)
        words = f"A rule for weights, on {listing(dict.fromkeys(terms)) or 'nothing'}"
        if self.by:
            words += f", in {counted(len(self.groups), 'group')} of {listing(self.by)}"
        return printable(words, width=400)

    def _check_kinds(self, table: Table) -> None:
        for name, kind in self.kinds.items():
            if not (kind == "numbers" and table.is_plain(name)):
                column = table.preview(name)
                if None not in (kind, column.kind) and kind != column.kind:
                    raise InputError(
                        f"Column {name!r} holds {kind} in the training table, but {column.kind} "
                        f"such as {column.example()} in {table.role}. Give both one type."
                    )

    def _parts(self, table: Table) -> Iterator[tuple[WeightRule, Any, Table]]:
        """Each group's rule, with its rows' positions and their table."""
        if not self.by:
            yield self.groups[()], slice(None), table
            return
        groups = Partition(table, self.by)
        if unknown := [key for key in groups.keys if key not in self.groups]:
            raise InputError(
                f"No training row is in the group {listing(map(spelt, unknown))}, so new rows "
                "there have no weight."
            )
        for index, key in enumerate(groups.keys):
            role = f"the group {spelt(key)} of {table.role}"
            yield self.groups[key], groups.positions(index), groups.part(index, role)


def _levels_of(term: FittedTerm, column: Hashable) -> Iterable[Level]:
    encoder = term.encoder
    if isinstance(encoder, KernelFeatures):
        return encoder.coordinates.labels.get(column, ())
    if isinstance(encoder, GroupMean):
        return dict(encoder.group.wanted).get(column, ())
    if term.is_mean or Levels(column) not in (parts := parts_of(encoder)):
        return ()
    if not isinstance(encoder, JointCells):
        return term.levels
    return (cell[parts.index(Levels(column))] for cell in term.levels if cell is not None)


def load_rule(path: str | os.PathLike[str]) -> Rule:
    """Read a rule that `solution.rule.save` or `cvxmatch match --save-rule` wrote.

    Args:
        path: The file. It holds no code, and none is run.

    Returns:
        The rule, whose `weigh` gives rows their weights.

    Raises:
        InputError: The file cannot be read, is not a rule, is damaged, or is from a later release.

    >>> import cvxmatch as cm, pathlib, tempfile
    >>> solution = cm.match([["a"], ["a"], ["b"]], {0: {"a": 1, "b": 1}})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     solution.rule.save(path := pathlib.Path(folder, "rule.json"))
    ...     cm.load_rule(path).weigh([["b"], ["a"]]).round(6)
    array([1.5 , 0.75])
    """
    return Rule(*rule_file.read(Path(path)))
