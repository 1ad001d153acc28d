"""The one rule that turns rows into weights, in memory or on workers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.errors import InputError
from ..core.methods import SolverResult
from ..tables.fitted import FittedTerm
from ..tables.table import Table
from ..tables.term import columns_of
from .design.blocks import Block
from .design.design import encode
from .distances import Link
from .normalisation import Normalisation
from .program import Program

if TYPE_CHECKING:
    from .rows.passes import Prices
    from .rows.program import RowProgram


@dataclass(frozen=True, eq=False)
class WeightRule:
    """weight = base weight × ratio(Fᵀμ). It holds no rows, so it can travel to where rows are.

    Attributes:
        ratios: From a table and its coded rows, their ratios.
        penalties: The multipliers of any row statistics.
        unseen: The levels that no training row has, about which the multipliers say nothing.
    """

    terms: Sequence[FittedTerm]
    multipliers: Floats
    ratios: Callable[[Table, Block], Floats]
    normalisation: Normalisation
    unseen: Flags
    penalties: Floats

    @classmethod
    def of(cls, program: Program, result: SolverResult) -> WeightRule:
        """The rule that a result's multipliers give for a program."""
        unseen = program.is_share & (program.design.base_sums == 0)
        multipliers, penalties = result.multipliers, np.zeros(0)
        assert multipliers is not None
        if program.rows is None:
            ratios = partial(_by_link, program.link, multipliers)
        else:
            prices = result.prices  # type: ignore[attr-defined]
            # A new row's own bounds may be wider than any training row's.
            domain = program.distance.domain if program.distance else (-np.inf, np.inf)
            bounds = np.divide(program.normalisation.common_bounds, program.normalisation.stretch)
            prices = replace(prices, bounds=tuple(bounds.clip(*domain)))
            multipliers, penalties = prices.multipliers, prices.penalties[:-1]
            ratios = partial(_by_rows, program.rows.portable(), prices)
        terms = program.design.terms
        return cls(terms, multipliers, ratios, program.normalisation, unseen, penalties)

    def __call__(self, table: Table, rows: Block | None = None) -> Floats:
        """A weight for each row of a table in memory, which may have been coded already."""
        rows = rows or encode(self.terms, table)
        if self.unseen.any() and (unseen := self.unseen & (rows.merged.base_sums > 0)).any():
            levels = [(term, k) for term in self.terms for k in range(len(term.levels))]
            term, index = levels[int(np.argmax(unseen)) - 1]
            raise InputError(
                f"No training row has {term.label(index)}, so new rows there have no weight."
            )
        return self.normalisation.weights(self.ratios(table, rows), table)

    def reads(self) -> list[Hashable] | None:
        """The columns that it needs, or None if it may need any."""
        columns = columns_of(self.terms)
        return None if columns is None else [*columns, *self.normalisation.columns]

    def start_for(self, program: Program) -> Floats:
        """These multipliers, for the statistics that another program shares; else zero."""
        terms = program.design.terms
        is_alike = program.rows is not None and len(program.rows.sums) == len(self.penalties)
        statistics = ((term.name, level) for term in self.terms for level in term.levels)
        known = dict(zip(statistics, self.multipliers[1:], strict=True))
        shared = [known.pop((term.name, level), 0.0) for term in terms for level in term.levels]
        return np.array([self.multipliers[0], *shared, *(-self.penalties if is_alike else ())])


def _by_link(link: Link, multipliers: Floats, table: Table, rows: Block) -> Floats:
    ratios = link.ratios(rows.merged.scores(multipliers))
    return rows.cells.expand(ratios) if rows.cells else ratios


def _by_rows(program: RowProgram, prices: Prices, table: Table, rows: Block) -> Floats:
    from .rows.passes import RowPass

    block = program.block(table, rows).merged
    ratios: Floats = RowPass(prices, block).ratios
    return block.cells.expand(ratios) if block.cells else ratios
