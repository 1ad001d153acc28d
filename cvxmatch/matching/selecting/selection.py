"""Some chosen rows, and how well they match."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...core import checks
from ...core.arrays import Floats, Integers
from ...core.errors import InputError
from ...display import text
from ...tables.fitted import IsMissing
from ..design.tables import TablePair
from ..discrepancy import discrepancies
from ..program import Program
from ..reporting.balance import HEADER, TermBalance, balance_table
from .goal import Goal
from .search import search

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Selection:
    """The answer of `Matching.select`. It prints as a short summary.

    Attributes:
        rows: The chosen rows' positions in the training table, ascending.
        weights: For each training row: an equal share of the total if it is chosen, and else 0.
        mismatch: Σ T ‖m − ν‖² over the terms, each weighted by its strength if they differ.
        bound: A mismatch that no choice of so many rows can beat.
        terms: Each term's statistics in the training table and in the chosen rows.
    """

    rows: Integers
    weights: Floats
    mismatch: float
    bound: float
    terms: Sequence[TermBalance]

    @property
    def optimal(self) -> bool:
        """Whether the bound is met, which proves that no other choice is better."""
        return self.mismatch <= self.bound * (1 + 1e-9) + 1e-25

    def balance(self) -> pd.DataFrame:
        """Each level's share, or each mean, in the training table, the target and the chosen rows.

        Returns:
            A table of `term`, `level`, `train`, `target` and `weighted`, as for a solution.
        """
        return balance_table(self.terms)

    def __repr__(self) -> str:
        lines = [f"Chose {len(self.rows):,} rows"]
        if self.terms:
            lines += [
                "",
                text.table(HEADER, [term.summary_row() for term in self.terms], left=3),
                "",
            ]
        shares = [
            abs(t.weighted - t.target)[: t.fitted.size].max() * t.observed
            for t in self.terms
            if not t.fitted.is_mean
        ]
        if shares:
            lines.append(
                f"No level misses its target by more than {len(self.rows) * max(shares):.2f} rows"
            )
        verdict = (
            "which is optimal" if self.optimal else f"and no choice has less than {self.bound:.3g}"
        )
        return "\n".join([*lines, f"The mismatch is {self.mismatch:.3g}, {verdict}"])


def select(
    program: Program,
    tables: TablePair,
    strengths: list[float],
    k: int,
    random_state: int | np.random.Generator | None,
) -> Selection:
    """See `Matching.select`."""
    design, goal = program.design, Goal.of(program, strengths, k)
    chosen, bound = search(program, goal, checks.generator(random_state))
    statistics, share = goal.statistics(chosen), program.normalisation.total / k
    weights = design.table.spread(share * np.bincount(chosen, minlength=len(design.table)))
    # The chosen rows have their own share that has a value for each term.
    observed = {
        term: 1 - IsMissing(term).encode(design.table).codes[chosen].mean()
        for term in program.observed
    }
    for term in (term for term, share in observed.items() if not share):
        raise InputError(
            f"So many rows lack {term.name!r} that none of the {k:,} chosen has it. Choose more, "
            "or leave out the rows that have no value."
        )
    kernels, terms = discrepancies(tables, replace(program, observed=observed), weights), []
    for term, span, strength in zip(design.terms, design.spans, strengths, strict=False):
        share = observed.get(term, 1.0)
        target = program.target[span] * share / program.observed.get(term, 1.0)
        terms.append(
            TermBalance.of(
                term,
                design.base_sums[span],
                target,
                statistics[span],
                strength=strength,
                observed=share,
                kernel=kernels.get(term),
            )
        )
    mismatch = goal.mismatch(statistics)
    return Selection(np.flatnonzero(weights), weights, mismatch, bound * (1 - 1e-12), terms)
