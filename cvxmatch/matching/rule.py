"""The one rule that turns rows into weights, in memory or on workers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.errors import InputError
from ..tables.fitted import FittedTerm
from ..tables.table import Table
from .design.blocks import Block
from .design.design import encode
from .distances import Link
from .program import Normalisation, Program


@dataclass(frozen=True, eq=False)
class WeightRule:
    """weight = base weight × link(Fᵀμ). It holds no rows, so it can travel to where rows are.

    Attributes:
        unseen: The levels that no training row has, about which the multipliers say nothing.
    """

    terms: Sequence[FittedTerm]
    multipliers: Floats
    link: Link
    normalisation: Normalisation
    unseen: Flags

    @classmethod
    def of(cls, program: Program, multipliers: Floats) -> WeightRule:
        """The rule that some multipliers give for a program."""
        unseen = program.is_share & (program.design.base_sums == 0)
        return cls(program.design.terms, multipliers, program.link, program.normalisation, unseen)

    def __call__(self, table: Table, rows: Block | None = None) -> Floats:
        """A weight for each row of a table in memory, which may have been coded already."""
        rows = rows or encode(self.terms, table)
        if self.unseen.any() and (unseen := self.unseen & (rows.merged.base_sums > 0)).any():
            levels = [(term, k) for term in self.terms for k in range(len(term.levels))]
            term, index = levels[int(np.argmax(unseen)) - 1]
            raise InputError(
                f"No training row has {term.label(index)}, so new rows there have no weight."
            )
        ratios = self.link.ratios(rows.merged.scores(self.multipliers))
        return self.normalisation.weights(
            rows.cells.expand(ratios) if rows.cells else ratios, table
        )

    def multipliers_for(self, terms: Sequence[FittedTerm]) -> Floats:
        """These multipliers, for the levels that other terms share with this rule's; else zero."""
        statistics = ((term.name, level) for term in self.terms for level in term.levels)
        known = dict(zip(statistics, self.multipliers[1:], strict=True))
        shared = [known.pop((term.name, level), 0.0) for term in terms for level in term.levels]
        return np.array([self.multipliers[0], *shared])
