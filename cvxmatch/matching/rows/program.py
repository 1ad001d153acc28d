"""The rows' part of a lifted problem."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.blocks import Blocks, greater
from ...tables.table import Table
from ..design.blocks import Block
from ..design.design import Design
from . import sizes
from .blocks import RowBlock, RowSpecification
from .lifting import RowSum
from .passes import along_shared, totals
from .search import Probe, search


class WithWeightless[B](Blocks[B]):
    """Blocks, and one more here for the rows whose base weight is zero."""

    def __init__(self, main: Blocks[B], weightless: B) -> None:
        self.main, self.weightless = main, weightless

    @property
    def only(self) -> B | None:
        return self.main.only

    def map[R](self, function: Callable[[B], R], keep: bool = False) -> Blocks[R]:
        return WithWeightless(self.main.map(function, keep), function(self.weightless))

    def reduce[R](
        self, function: Callable[[B], R], combine: Callable[[R, R], R] = operator.add
    ) -> R:
        return combine(self.main.reduce(function, combine), function(self.weightless))


class RowProgram:
    """Each row's functions and bounds, with the typical sizes of what they add up to.

    Attributes:
        whole: The rows one by one, if they are in memory.
        blocks: What solvers sum over.
        offsets: What has been taken off the slope of each affine row statistic.
        shared, shared_units: A typical value of each τ, and about how far it can move.
        uses: For each row statistic and each τ, whether the one depends on the other.
        centres, units: The same of each row statistic.
    """

    def __init__(
        self,
        specification: RowSpecification,
        design: Design,
        count: int,
        bounds: tuple[float, float],
        total_is_fixed: bool,
    ) -> None:
        """For a design, with so many shared numbers, and with bounds on every ratio."""
        self.specification, self.sums = specification, specification.sums
        made = design.with_tables(specification.block)
        self.whole, self.offsets = made.only, np.zeros(len(self.sums))
        if self.whole is not None and total_is_fixed:
            # A sum of values that lie far from zero, such as times, is mostly the fixed total.
            for place in (place for place, one in enumerate(self.sums) if one.is_affine):
                self.offsets[place] = sizes.mean(self.whole.functions[place].slope, self.whole)
            self.whole = self.whole.centred(self.offsets)
            made = Blocks(self.whole)
        self.blocks = self._main = made.map(operator.attrgetter("merged"), keep=True)
        self.weightless = specification.weightless(design.table, design.size)
        if self.weightless is not None:
            self.blocks = WithWeightless(self._main, self.weightless)
        self.shared: Floats = np.zeros(count)
        self.shared_units: Floats = np.ones(count)
        self.centres, self.units = np.zeros(len(self.sums)), np.ones(len(self.sums))
        self.uses = self._main.reduce(partial(_uses, count), greater)
        self._find_sizes(bounds)

    def block(self, table: Table, rows: Block) -> RowBlock:
        """The block of any table in memory."""
        if self.whole is not None and rows is self.whole.rows:
            return self.whole
        return self.specification.block(table, rows).centred(self.offsets)

    def portable(self) -> RowProgram:
        """A copy without its blocks, which can travel to workers and make theirs."""
        other: RowProgram = copy.copy(self)
        del other.blocks, other._main
        other.whole = None
        return other

    def sample(self, index: Integers) -> RowProgram:
        """The same on some of the rows or cells in memory, which stand for them all."""
        other: RowProgram = copy.copy(self)
        assert self._main.only is not None
        other.blocks = Blocks(self._main.only.subset(index))
        if self.weightless is not None:
            other.blocks = WithWeightless(other.blocks, self.weightless)
        return other

    @property
    def linked(self) -> list[int]:
        """The shared numbers that stand for variables of the small problem."""
        return [one.outside.place for one in self.sums if one.is_link]

    @property
    def used(self) -> list[int]:
        """The shared numbers that are free to move."""
        return sorted(
            [*self.linked, *(o.least_over for o in self.sums if o.least_over is not None)]
        )

    def value(self, pairs: Blocks[tuple[RowBlock, Floats]], shared: Floats, place: int) -> float:
        """A row statistic of given ratios, at some τ."""
        return pairs.reduce(partial(_total, place, shared.copy()))

    def has_empty_range(self, bounds: tuple[float, float]) -> bool:
        """Whether the bounds and the limits leave some row no ratio at all."""
        found = self._main.reduce(partial(_is_empty, bounds), operator.or_)
        return found or (self.weightless is not None and _is_empty((1, 1), self.weightless))

    @property
    def is_positive(self) -> list[bool]:
        """Whether each τ is kept above zero, as that of a norm must be."""
        positive = {one.least_over for one in self.sums if one.is_positive}
        return [k in positive for k in range(len(self.shared))]

    @property
    def floors(self) -> Floats:
        """The least that each τ may be. One above zero stops short of the corner at zero."""
        return np.where(self.is_positive, 1e-9 * self.shared_units, -np.inf)

    def units_at(self, shared: Floats) -> Floats:
        """About how far each τ can move from some values."""
        return np.where(self.is_positive, shared, self.shared_units)

    def beside(self, pairs: Blocks[tuple[RowBlock, Floats]]) -> Blocks[tuple[RowBlock, Floats]]:
        """Some blocks with their ratios, and the weightless rows with theirs."""
        if self.weightless is None:
            return pairs
        return WithWeightless(pairs, (self.weightless, np.ones(self.weightless.rows.n)))

    @np.errstate(all="ignore")
    def least_over(
        self, pairs: Blocks[tuple[RowBlock, Floats]], shared: Floats, place: int, gap: float
    ) -> Floats:
        """The shared numbers, with the one at which a row statistic of given ratios is least."""
        one, shared = self.sums[place], shared.copy()
        assert one.least_over is not None
        k, start = one.least_over, float(shared[one.least_over])
        if one.norm:  # The value at any τ gives the norm, which is the best τ.
            powers = one.norm * self.value(pairs, shared, place) / start - (one.norm - 1)
            shared[k] = max(start * max(powers, 0) ** (1 / one.norm), self.floors[k])
            return self.least_over(pairs, shared, place, gap) if start > 1e3 * shared[k] else shared

        def probe(step: float, x: float) -> Probe:
            at = np.where(np.arange(len(shared)) == k, start + x * step, shared)
            value, slope, curvature, size = pairs.reduce(
                lambda pair: along_shared(pair[0], place, pair[1], at, k, step)
            )
            return Probe(x, value, slope * (abs(slope) > 1e-12 * size), curvature)

        def is_done(found: Probe) -> bool:
            return not found.slope or abs(found.slope * (found.newton - found.x)) <= gap

        step = float(self.shared_units[k]) / 100
        if not is_done(origin := probe(step, 0)):
            step, origin = (
                math.copysign(step, -origin.slope),
                origin._replace(slope=-abs(origin.slope)),
            )
            shared[k] = start + step * search(partial(probe, step), origin, is_done, gap=gap).x
        return np.maximum(shared, self.floors)

    def _find_sizes(self, bounds: tuple[float, float]) -> None:
        """Sizes are taken at the base weights."""
        k: int | None
        for k in self.linked:
            total, spread, weight = self._main.reduce(partial(sizes.linked_sums, k, self.shared))
            self.shared[k] = -total / weight if weight else 1.0
            self.shared_units[k] = spread / weight if spread else abs(self.shared[k]) or 1.0
        pairs = self.beside(self._main.map(partial(sizes.at_base, bounds)))
        for place, one in enumerate(self.sums):
            size, change = self._main.reduce(partial(_sizes, place, one, bounds, self.shared))
            if one.norm:
                size, change = size ** (1 / one.norm), change ** (1 / one.norm)
            elif one.is_link:
                change = self.shared_units[one.outside.place]
            self.units[place] = change or abs(size) or 1.0
            if (k := one.least_over) is not None and one.norm:
                self.shared_units[k] = self.units[place]
                self.shared[k] = max(size, self.units[place] / 4)
                self.centres[place] = size
                continue
            if k is not None:
                self.shared[k], self.shared_units[k] = size, self.units[place]
                self.units[place] *= one.count
                self.shared = self.least_over(pairs, self.shared, place, 1e-3 * self.units[place])
            centre = one.radius or self.value(pairs, self.shared, place)
            self.centres[place] = centre if abs(centre) < 1e100 else 0.0
            if k is not None and one.is_positive:
                self.shared[k] = max(self.shared[k], self.shared_units[k] / 4)


def _total(place: int, shared: Floats, pair: tuple[RowBlock, Floats]) -> float:
    block, ratios = pair
    return float(totals(block, [block.functions[place]], ratios, shared)[0])


def _sizes(
    place: int, one: RowSum, bounds: tuple[float, float], shared: Floats, block: RowBlock
) -> Floats:
    """The mean value and change of a summand or an argument; for a norm, sums of powers."""
    function = block.functions[place] if one.argument is None else block.arguments[place]
    found = sizes.value_and_change(function, block, bounds, shared)
    if one.norm:
        found = tuple(abs(x) ** one.norm * block.functions[place].terms[0].factor for x in found)
    return np.array([sizes.mean(x, block) * (one.norm or 1) for x in found])


def _uses(count: int, block: RowBlock) -> Floats:
    uses = [[k in function.uses for k in range(count)] for function in block.functions]
    return np.reshape(np.array(uses, float), (len(uses), count))


def _is_empty(bounds: tuple[float, float], block: RowBlock) -> bool:
    lower, upper = np.maximum(block.bounds[0], bounds[0]), np.minimum(block.bounds[1], bounds[1])
    return bool(np.any(lower - upper > 1e-10 * np.minimum(abs(lower), abs(upper))))
