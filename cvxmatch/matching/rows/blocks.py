"""The functions of a lifting, with their numbers filled in for one block of rows."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import cvxpy as cp
import numpy as np

from ...core.arrays import Floats, Integers
from ...core.convex.declarations import Requirement
from ...tables.table import Table
from ..constraints.variables import ROW_BOUNDS, per_row
from ..design.blocks import Block, DenseBlock
from ..normalisation import Normalisation
from .atoms import PerRow, perspective, power
from .conversion import compact, convert
from .functions import RowFunction, pick
from .lifting import RowSum
from .ratios import level_set

# ½ (r − 1)², a little of which makes any row's problem strictly convex.
SMOOTHING = RowFunction.of(power(2), RowFunction(-1.0, 1.0)) * 0.5


@dataclass(frozen=True)
class Limit:
    """The ratios that one requirement allows each row.

    Attributes:
        function: The requirement's expression.
        picked: The row of each of its entries, or None if they are all the rows in order.
    """

    requirement: Requirement
    lower: PerRow
    upper: PerRow
    function: RowFunction
    picked: Integers | None = None


@dataclass(frozen=True)
class RowBlock:
    """Some rows, with their problems.

    Attributes:
        distance: φ, or zero.
        functions: For each row statistic, the ψ that makes it Σ p ψ(r, τ).
        arguments: For each that is minimised over a τ, the entries that τ is compared with.
        cells: If like rows have been merged, what takes their ratios back to the rows.
    """

    rows: Block
    distance: RowFunction
    functions: Sequence[RowFunction]
    arguments: Sequence[RowFunction]
    limits: Sequence[Limit]
    cells: Any = None

    @cached_property
    def bounds(self) -> tuple[PerRow, PerRow]:
        """What all the limits allow together."""
        return _together(self.limits)

    @property
    def domain(self) -> tuple[PerRow, PerRow]:
        """What the atoms' domains allow."""
        return _together([limit for limit in self.limits if limit.requirement.implied])

    @cached_property
    def merged(self) -> RowBlock:
        """The same on cells, if there are fewer of those and all the rows have the same problem."""
        alike = all(f.is_uniform for f in self.functions) and not any(map(np.ndim, self.bounds))
        cells = self.rows.cells if alike else None
        return replace(self, rows=cells.block, cells=cells) if cells else self

    def centred(self, offsets: Floats) -> RowBlock:
        """With offset · (r − 1) taken off each function. That sums to zero at the fixed total."""
        shifts = (RowFunction(float(offset), -float(offset)) for offset in offsets)
        return replace(self, functions=list(map(operator.add, self.functions, shifts, strict=True)))

    def subset(self, index: Integers) -> RowBlock:
        """A sample of the rows, with the mass of them all."""
        rows = self.rows.subset(index)
        unit = rows.unit * self.rows.base_sums[0] / rows.base_sums[0]
        limits = [
            replace(one, lower=pick(one.lower, index), upper=pick(one.upper, index))
            for one in self.limits
        ]
        functions, arguments = (
            [f.at(index) for f in fs] for fs in (self.functions, self.arguments)
        )
        return RowBlock(self.rows.subset(index, unit), self.distance, functions, arguments, limits)


@dataclass(frozen=True)
class RowSpecification:
    """All that is needed to make the block of any table. It can travel to where the rows are.

    Attributes:
        distance: φ in CVXPY, or None.
        unit: The mass of a row of base weight 1.
    """

    distance: Any
    sums: Sequence[RowSum]
    bounds: Sequence[Requirement]
    normalisation: Normalisation
    unit: float

    @property
    def has_arrays(self) -> bool:
        """Whether it holds numbers for the rows of one table, and so suits no other."""
        parts = [*(x for one in self.sums for x in (one.summand, one.argument)), self.distance]
        parts += [bound.expression for bound in self.bounds]
        found = (convert(part, lambda leaf: 1.0) for part in parts if part is not None)
        by_position = (bound for bound in self.normalisation.row_bounds if np.ndim(bound))
        return any(rows is not None or not f.is_uniform for f, rows, _ in found) or any(
            True for _ in by_position
        )

    @property
    def has_only_row_bounds(self) -> bool:
        """Whether nothing but the option `bounds` concerns single rows."""
        return not self.sums and all(bound.name in ROW_BOUNDS for bound in self.bounds)

    def block(self, table: Table, rows: Block) -> RowBlock:
        """For a table's rows of positive base weight."""
        leaves = partial(per_row, table, self.normalisation, self.unit)
        masses = self.unit if table.weights is None else self.unit * table.weights
        block = self._block(rows, leaves, table.length, table.kept, masses)
        outside = [convert(cp.Expression.cast(one.outside), leaves).function for one in self.sums]
        functions = [inside + part for inside, part in zip(block.functions, outside, strict=True)]
        if self.distance is None:
            return replace(block, functions=functions)
        return replace(block, functions=functions, distance=convert(self.distance, leaves).function)

    def weightless(self, table: Table, size: int) -> RowBlock | None:
        """For the rows whose base weight is zero. They count in sums, but cannot move."""
        if not (count := table.length - len(table)):
            return None
        if table.kept is None:  # They are spread over partitions, and are all alike.
            leaves = partial(per_row, None, self.normalisation, self.unit)
            block = self._block(_Weightless(size, 1, count), leaves, 1, None, 1.0)
        else:
            leaves = partial(per_row, table, self.normalisation, self.unit)
            dropped = np.flatnonzero(table.spread(np.ones(len(table))) == 0)
            block = self._block(_Weightless(size, count, 1), leaves, table.length, dropped, 1.0)
        return replace(block, limits=[*block.limits, Limit(_HELD, 1.0, 1.0, RowFunction())])

    def _block(
        self,
        rows: Block,
        leaves: Callable[[Any], PerRow],
        length: int,
        chosen: Integers | None,
        masses: PerRow,
    ) -> RowBlock:
        def on_chosen(function: RowFunction, picked: Integers | None) -> RowFunction:
            whole = function if picked is None else function.scattered(picked, length)
            return whole if chosen is None else whole.at(chosen)

        functions, arguments, limits = [], [], list[Limit]()
        for one in self.sums:
            summand = argument = RowFunction()
            picked = None
            if one.argument is not None:
                argument, picked, _ = convert(one.argument, leaves)
            if one.norm:
                below = RowFunction(constant=one.radius or 0.0)
                if one.least_over is not None:
                    below = RowFunction(shared={one.least_over: 1.0})
                summand = RowFunction.of(perspective(one.norm), argument, below) * (1 / one.norm)
            elif one.summand is not None:
                summand, picked, _ = convert(one.summand, leaves)
            functions.append((on_chosen(summand, picked) * (1 / masses)).mapped(compact))
            arguments.append(on_chosen(argument, picked).mapped(compact))
        for bound in self.bounds:
            function, picked, _ = convert(bound.expression, leaves)
            function = on_chosen(function, picked)
            domain = _together([limit for limit in limits if limit.requirement.implied])
            lower, upper = _ends(function, bound.is_equality, domain, rows.n)
            limits.append(Limit(bound, compact(lower), compact(upper), function, picked))
        return RowBlock(rows, RowFunction(), functions, arguments, limits)


def _together(limits: Sequence[Limit]) -> tuple[PerRow, PerRow]:
    lower: PerRow = -np.inf
    upper: PerRow = np.inf
    for limit in limits:
        lower, upper = np.maximum(lower, limit.lower), np.minimum(upper, limit.upper)
    return lower, upper


@np.errstate(all="ignore")
def _ends(
    function: RowFunction, is_equality: bool, domain: tuple[PerRow, PerRow], length: int
) -> tuple[Floats, Floats]:
    """Solve function ≤ 0, or = 0. A row with no slope is free, or else impossible."""
    if function.terms:
        is_uniform = function.is_uniform and not any(map(np.ndim, domain))
        return level_set(function, domain, 1 if is_uniform else length)
    slope, constant = np.asarray(function.slope), np.asarray(function.constant)
    edge = -constant / slope
    is_impossible = (slope == 0) & ((constant != 0) if is_equality else (constant > 0))
    lower = np.where((slope < 0) | (is_equality & (slope > 0)), edge, -np.inf)
    upper = np.where((slope > 0) | (is_equality & (slope < 0)), edge, np.inf)
    return lower, np.where(is_impossible, -np.inf, upper)


class _Weightless(DenseBlock):
    """Rows that add nothing to any statistic."""

    def __init__(self, size: int, n: int, unit: float) -> None:
        super().__init__([], [], n, None, unit)
        self.size = size

    @cached_property
    def _matrix(self) -> Floats:
        return np.broadcast_to(0.0, (self.size, self.n))


_HELD = Requirement("a base weight of zero", None, is_equality=True, implied=True)
