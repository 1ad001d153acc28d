"""F and the base weights of a whole table, whether that is in memory or in Dask partitions."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...core import checks
from ...core.arrays import Array, Floats, Integers, spans
from ...core.blocks import Blocks
from ...tables.fitted import FittedTerm
from ...tables.pairing import check_row_order
from ...tables.partition import Units
from ...tables.partitioned import PartitionedTable
from ...tables.table import Table
from ...tables.term import columns_of
from ...tables.wide import WideValues
from .blocks import Block, block
from .wide import WideBlock


class Weighted(NamedTuple):
    """Some rows, with the weights that the user has for them.

    Attributes:
        block: The rows of positive base weight, or None if there are none.
        weights: One for every row, whatever its base weight.
        table: The table that the block is of.
        units: The block's observations, if those are not single rows.
    """

    block: Block | None
    weights: Floats
    table: Table | None
    units: Units | None = None

    @property
    def kept(self) -> Integers | None:
        """The positions of the block's rows among the weights, or None if it has them all."""
        return np.zeros(0, int) if self.table is None else self.table.kept

    def sums(self) -> Any:
        """F w."""
        if self.block is None:
            return 0.0
        weights = self.weights if self.kept is None else self.weights[self.kept]
        weights = weights if self.units is None else self.units.sums(weights)
        return self.block.sums(weights / self.block.masses)


def encode(terms: Sequence[FittedTerm], table: Table, unit: float | None = None) -> Block:
    """A table in memory as a block. By default its masses sum to 1."""
    return block_of(
        [term.encode(table) for term in terms], [len(t.levels) for t in terms], table, unit
    )


def block_of(
    parts: Sequence[Array], sizes: Sequence[int], table: Table, unit: float | None = None
) -> Block:
    """The same from terms that are coded already."""
    return form_for(parts)(parts, sizes, len(table), table.weights, unit or 1 / table.mass)


def form_for(parts: Sequence[Any]) -> Callable[..., Block]:
    """What makes a block of some terms' parts."""
    return WideBlock if any(isinstance(part, WideValues) for part in parts) else block


class Design:
    """A table in memory.

    Attributes:
        size: The number of statistics, of which the first is the total.
        spans: The position of each term's statistics among them.
        units: The observations, if those are not single rows.
    """

    units: Units | None = None

    def __init__(
        self, table: Table, terms: Sequence[FittedTerm], rows: Block | None, merge: bool = True
    ) -> None:
        self.table, self.terms, self._rows, self._merge = table, terms, rows, merge
        self.spans = spans((len(term.levels) for term in terms), start=1)
        self.size = self.spans[-1].stop if terms else 1

    @property
    def rows(self) -> Block:
        """The observations one by one: every row of positive base weight, or every unit."""
        assert self._rows is not None
        return self._rows

    @cached_property
    def blocks(self) -> Blocks[Block]:
        """What solvers sum over: the rows, merged into cells where that pays."""
        return Blocks(self.rows.merged if self._merge else self.rows)

    @cached_property
    def base_sums(self) -> Floats:
        """F p: the statistics under the base weights."""
        return self.blocks.reduce(lambda block: block.base_sums)

    @cached_property
    def base_squares(self) -> Floats:
        """The diagonal of F diag(p) Fᵀ."""
        return self.blocks.reduce(lambda block: block.base_squares)

    @property
    def count(self) -> int:
        """About how many rows or cells a pass visits."""
        return len(self.table) if self.blocks.only is None else self.blocks.only.n

    @property
    def observations(self) -> int:
        """How many ratios there are to find."""
        return len(self.table if self.units is None else self.units)

    @property
    def coded_spans(self) -> list[slice]:
        """The places of the terms of which each observation has just one level."""
        if self._rows is None:
            return [s for s, term in zip(self.spans, self.terms, strict=True) if not term.is_mean]
        return [s for s, part in zip(self.spans, self._rows.parts, strict=True) if part.ndim == 1]

    @property
    def masses(self) -> Floats:
        """p for each of the user's rows."""
        table = self.table
        base = np.ones(len(table)) if table.weights is None else table.weights
        return table.spread(self.rows.unit * base)

    def expand(self, values: Floats) -> Floats:
        """From a value for each observation, one for each row of positive base weight."""
        return values

    def gather(self, values: Floats) -> Floats:
        """From a value for each of those rows, its mean in each observation."""
        return values

    def placement(self) -> Any:
        """The sparse matrix that takes a value for each of `rows` to one for each of the user's."""
        import scipy.sparse as sp

        identity = sp.eye_array(self.table.length, format="csc")
        return identity if self.table.kept is None else identity[:, self.table.kept]

    def beside(self, weights: Any) -> Blocks[Weighted]:
        """Pair anyone's weights with the rows, by position."""
        check_row_order(weights, self.table.native, "the weights", self.table.role)
        weights = checks.vector("The weights", weights, self.table.length)
        return Blocks(Weighted(self.rows, weights, self.table))

    def weigh(self, rule: Callable[..., Floats]) -> tuple[Any, Blocks[Weighted]]:
        """The weights that `rule(table, block)` gives: for the user, and paired with the rows."""
        weights = rule(self.table, self.rows)
        return weights, self.beside(weights)

    def with_tables[R](self, function: Callable[[Table, Block], R]) -> Blocks[R]:
        """What a function makes of each table in memory and its rows, one by one."""
        return Blocks(function(self.table, self.rows))

    def reading(self, columns: Sequence[str]) -> Design:
        """A design whose tables have some more columns. One in memory has them all."""
        return self


class PartitionedDesign(Design):
    """A Dask table. Each partition is coded once, merged, and kept where it is."""

    table: PartitionedTable
    other_columns: Sequence[str] = ()

    @property
    def rows(self) -> Block:
        raise self.table.refusal("Working on single rows, as the CVXPY route does,")

    @cached_property
    def blocks(self) -> Blocks[Block]:
        return self._parts.map(self._encode).map(lambda block: block.merged, keep=True)

    def beside(self, weights: Any) -> Blocks[Weighted]:
        pairs = self.table.beside(weights, self._columns)
        return pairs.map(partial(_paired, self._encode))

    def weigh(self, rule: Callable[..., Floats]) -> tuple[Any, Blocks[Weighted]]:
        weighted = self._parts.map(partial(_weighed, self._encode, rule))
        return self.table.each_row(rule, self._columns), weighted

    def with_tables[R](self, function: Callable[[Table, Block], R]) -> Blocks[R]:
        return self._parts.map(partial(_with_rows, self._encode, function))

    def reading(self, columns: Sequence[str]) -> Design:
        design: PartitionedDesign = copy.copy(self)
        design.other_columns = columns
        return design

    @property
    def _columns(self) -> list[Any] | None:
        columns = columns_of(self.terms)
        return None if columns is None else [*columns, *self.other_columns]

    @property
    def _parts(self) -> Blocks[Table]:
        return self.table.parts(self._columns)

    @property
    def _encode(self) -> Callable[[Table], Block]:
        return partial(encode, self.terms, unit=1 / self.table.mass)


def _paired(encode: Callable[[Table], Block], pair: tuple[Table | None, Floats]) -> Weighted:
    part, weights = pair
    if part is None:
        return Weighted(None, weights, None)
    return Weighted(encode(part), weights, part)


def _with_rows[R](
    encode: Callable[[Table], Block], function: Callable[[Table, Block], R], part: Table
) -> R:
    return function(part, encode(part))


def _weighed(
    encode: Callable[[Table], Block], rule: Callable[..., Floats], part: Table
) -> Weighted:
    rows = encode(part)
    return Weighted(rows, rule(part, rows), part)
