"""What the very weights that the user has come to, in row statistics and in limits on rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.blocks import Blocks, add_each
from ..design.design import Weighted
from .blocks import RowBlock
from .passes import Prices, RowPass, totals
from .program import RowProgram

_Pair = tuple[RowBlock, Floats]


@dataclass(frozen=True)
class Measures:
    """Weights, as a lifted problem sees them.

    Attributes:
        values: Each row statistic.
        units: How far each changes if every ratio moves by its own size, or by 1.
        misses: The worst miss of each limit on single rows, with its name.
        reach: A ratio beyond any of them.
    """

    pairs: Blocks[_Pair]
    values: Floats
    units: Floats
    misses: list[tuple[str, float]]
    reach: float

    @classmethod
    def of(cls, rows: RowProgram, weighted: Blocks[Weighted], shared: Floats) -> Measures:
        """With each statistic minimised over its own τ, starting from some values of those."""
        main = weighted.map(partial(_pair, rows if weighted.only else rows.portable()), keep=True)
        pairs = rows.beside(main)
        for place, one in enumerate(rows.sums):
            if one.least_over is not None:
                shared = rows.least_over(pairs, shared, place, 1e-12 * rows.units[place])
        values, slopes, misses = pairs.reduce(partial(_sums, shared), add_each)
        # At its minimum a sum has no slope, and no move is a small one.
        is_plain = np.array([one.argument is None and one.summand is not None for one in rows.sums])
        units = np.where(is_plain, np.maximum(slopes, 1e-6 * rows.units), rows.units)
        reach = 2 * main.reduce(lambda pair: float(abs(pair[1]).max()), max) + 1
        return cls(main, values, units, misses, reach)

    def stray(self, prices: Prices, resolution: float) -> tuple[float, str]:
        """The furthest that a ratio is from the one that some prices imply, with its row."""
        return self.pairs.reduce(partial(_stray, prices, resolution), max)


def _pair(rows: RowProgram, weighted: Weighted) -> Any:
    """A block, if any, with its ratios: the cells, if the ratios are alike throughout each."""
    if weighted.block is None or weighted.table is None:
        return None
    block, base = rows.block(weighted.table, weighted.block), weighted.block.base
    weights = weighted.table.keep(weighted.weights)
    unit = rows.specification.normalisation.total * block.rows.unit
    cells = block.merged.cells
    if cells and (common := cells.common(weights, base, slack=1e-12 * unit)) is not None:
        return block.merged, common / unit
    return block, weights / (unit if base is None else unit * base)


@np.errstate(all="ignore")
def _sums(shared: Floats, pair: _Pair) -> tuple[Floats, Floats, list[tuple[str, float]]]:
    block, ratios = pair
    misses = []
    for limit in block.limits:
        for sign, end in (-1, limit.lower), (1, limit.upper):
            if np.any(sign * end < np.inf):
                over = np.nan_to_num(sign * (ratios - end) / np.maximum(abs(ratios), 1), nan=np.inf)
                misses.append((limit.requirement.name, max(float(over.max()), 0.0)))
    # A hair outside an atom's domain is judged above, and must not make its value infinite.
    inside = ratios.clip(*block.domain)
    moves, sizes = np.maximum(abs(inside), 1), []
    for function in block.functions:
        value, slope, _ = function.jet(inside, shared)
        # At the edge of a domain the slope is huge, but a real move changes little.
        change = 10 * abs(function.jet(inside + moves / 10, shared, dr=0.0).value - value)
        sizes.append(block.rows.total(np.fmin(abs(slope) * moves, 2 * change).clip(max=1e150)))
    return totals(block, block.functions, inside, shared), np.array(sizes), misses


@np.errstate(all="ignore")
def _stray(prices: Prices, resolution: float, pair: _Pair) -> tuple[float, str]:
    block, ratios = pair
    errors = RowPass(prices, block, ratios).ratios - ratios
    strays = np.nan_to_num(abs(errors) / np.maximum(abs(ratios), 1), nan=np.inf)
    strays[block.rows.masses * strays**2 <= resolution] = 0
    worst = int(strays.argmax())
    return float(strays[worst]), f"row {block.cells.first_row(worst) if block.cells else worst}"
