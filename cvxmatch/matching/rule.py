"""The one rule that turns rows into weights, in memory or on workers."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.errors import InputError
from ..core.methods import SolverResult
from ..tables.fitted import FittedTerm
from ..tables.partition import Units
from ..tables.table import Table
from ..tables.term import columns_of
from .design.blocks import Block
from .design.design import encode
from .design.units import unit_block
from .distances import Link
from .normalisation import Normalisation
from .program import Program

if TYPE_CHECKING:
    from .rows.passes import Prices
    from .rows.program import RowProgram


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightRule:
    """weight = base weight × link(Fᵀμ). It holds no rows, so it can travel to where rows are.

    Attributes:
        link: None if each row has a problem of its own.
        unseen: The levels that no training row has, about which the multipliers say nothing.
        same_within: The columns that name the units whose rows share one ratio.
        largest: The size of the largest ratio among the training rows, if that has been found.
        by_rows: Where there are such problems, what solves them for a table and its coded rows.
        penalties: The multipliers of any row statistics.
    """

    terms: Sequence[FittedTerm]
    multipliers: Floats
    link: Link | None
    normalisation: Normalisation
    unseen: Flags
    same_within: Sequence[Hashable] = ()
    largest: float = math.inf
    by_rows: Callable[[Table, Block], Floats] | None = None
    penalties: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(cls, program: Program, result: SolverResult) -> WeightRule:
        """The rule that a result's multipliers give for a program."""
        design, rows, normalisation = program.design, program.rows, program.normalisation
        assert result.multipliers is not None
        rule = cls(
            terms=design.terms,
            multipliers=result.multipliers,
            link=program.link if rows is None else None,
            normalisation=normalisation,
            unseen=program.is_share & (design.base_sums == 0),
            same_within=design.units.columns if design.units else (),
        )
        if rows is None:
            return rule
        # A new row's own bounds may be wider than any training row's.
        lower, upper = np.divide(normalisation.common_bounds, normalisation.stretch)
        link = Link.within(program.distance, lower, upper) if program.distance else None
        bounds = (link.lower, link.upper) if link else (lower, upper)
        prices = replace(result.prices, bounds=bounds)  # type: ignore[attr-defined]
        return replace(
            rule,
            multipliers=prices.multipliers,
            link=link if rows.specification.has_only_row_bounds else None,
            by_rows=partial(_by_rows, rows.portable(), prices),
            penalties=prices.penalties[:-1],
        )

    def __call__(
        self, table: Table, rows: Block | None = None, units: Units | None = None
    ) -> Floats:
        """A weight for each row of a table in memory, which may have been coded already."""
        if rows is None and self.same_within:
            units = Units(table, self.same_within)
            rows = unit_block(units, self.terms, [term.encode(table) for term in self.terms])
        rows = rows or encode(self.terms, table)
        if self.unseen.any() and (unseen := self.unseen & (rows.merged.base_sums > 0)).any():
            levels = [(term, k) for term in self.terms for k in range(len(term.levels))]
            term, index = levels[int(np.argmax(unseen)) - 1]
            raise InputError(
                f"No training row has {term.label(index)}, so new rows there have no weight."
            )
        ratios = self.by_rows(table, rows) if self.by_rows else self._by_link(rows)
        return self.normalisation.weights(ratios if units is None else ratios[units.code], table)

    def reads(self) -> list[Hashable] | None:
        """The columns that it needs, or None if it may need any."""
        return None if columns_of(self.terms) is None else self.columns()

    def columns(self) -> list[Hashable]:
        """The columns that it is known to need."""
        own = (name for term in self.terms for name in term.reads() or ())
        return [*own, *self.normalisation.columns, *self.same_within]

    def start_for(self, program: Program) -> Floats:
        """These multipliers, for the statistics that another program shares; else zero."""
        terms = program.design.terms
        is_alike = program.rows is not None and len(program.rows.sums) == len(self.penalties)
        statistics = ((term.name, level) for term in self.terms for level in term.levels)
        known = dict(zip(statistics, self.multipliers[1:], strict=True))
        shared = [known.pop((term.name, level), 0.0) for term in terms for level in term.levels]
        return np.array([self.multipliers[0], *shared, *(-self.penalties if is_alike else ())])

    def _by_link(self, rows: Block) -> Floats:
        assert self.link is not None
        ratios = self.link.ratios(rows.merged.scores(self.multipliers))
        return rows.cells.expand(ratios) if rows.cells else ratios


def _by_rows(program: RowProgram, prices: Prices, table: Table, rows: Block) -> Floats:
    from .rows.passes import RowPass

    block = program.block(table, rows).merged
    ratios: Floats = RowPass(prices, block).ratios
    return block.cells.expand(ratios) if block.cells else ratios
