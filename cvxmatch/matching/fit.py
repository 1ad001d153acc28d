"""All that is known of one solved problem, from which its solution answers questions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.methods import SolverResult
from ..tables.fitted import FittedTerm, IsMissing
from ..tables.table import Table
from .certificate import Judgement
from .design.blocks import Block
from .design.design import Weighted
from .design.tables import TablePair
from .discrepancy import Discrepancy
from .distances import Link
from .overlapping import SharedCells
from .program import Program
from .reporting.balance import TermBalance
from .reporting.prices import centred
from .rule import WeightRule

if TYPE_CHECKING:
    from ..core.convex.declarations import Declarations


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """The tables, the method's result and the judgement of its weights.

    Attributes:
        strengths: One for each matched term.
        has_own_distance: Whether the distance is a function of the user's.
        total_is_chosen: Whether the option `total` was given.
        total_is_known: Whether it gives the weights' sum, which is otherwise an estimate.
    """

    tables: TablePair
    result: SolverResult
    judgement: Judgement
    strengths: Sequence[float]
    declarations: Declarations | None
    kernels: Mapping[FittedTerm, Discrepancy]
    has_own_distance: bool
    total_is_chosen: bool
    total_is_known: bool

    @property
    def program(self) -> Program:
        """The form of the problem that was solved."""
        return self.judgement.lagrangian.program

    @cached_property
    def has_sampled_targets(self) -> bool:
        """Whether the targets come from a sample, and so have errors of their own."""
        matched = self.program.design.terms[: len(self.strengths)]
        is_table = bool(matched) and isinstance(self.tables.target, Table)
        return is_table and not self.tables.is_table_of_counts(matched)

    @cached_property
    def imbalance(self) -> float:
        """The largest standardised difference from a target, or zero if that is negligible."""
        loose = (
            term for term in self.terms if term.strength != math.inf or term.fitted.term.within
        )
        left = (float(abs(term.after).max()) for term in loose if term.fitted.target is not None)
        largest = max(left, default=0.0)
        return largest if largest > 1e-6 else 0.0

    @cached_property
    def terms(self) -> list[TermBalance]:
        """Each term's statistics under the base weights and the weights."""
        program, balances = self.program, []
        strengths = itertools.chain(self.strengths, itertools.repeat(None))
        for term, span in zip(program.design.terms, program.design.spans, strict=True):
            if not isinstance(term.encoder, IsMissing | SharedCells):
                balance = TermBalance.of(
                    term,
                    program.design.base_sums[span],
                    program.target[span],
                    self.judgement.statistics[span],
                    strength=next(strengths),
                    observed=program.observed.get(term, 1.0),
                    kernel=self.kernels.get(term),
                )
                balances.append(balance)
        return balances

    @cached_property
    def rule(self) -> WeightRule:
        """What gave the training rows their weights."""
        program = self.program
        if self.result.multipliers is None or (program.on_single_rows and not program.rows):
            raise InputError("These weights were found row by row, so no multipliers give them.")
        return WeightRule.of(program, self.result)

    @cached_property
    def rule_for_new_rows(self) -> WeightRule:
        """The same, with the largest ratio that it gave, if it can be used on other rows."""
        program, rule = self.program, self.rule
        if program.rows is None:
            assert rule.link is not None
            of_block = partial(_largest_by_link, rule.link, rule.multipliers)
            return replace(rule, largest=program.design.blocks.reduce(of_block, max))
        if program.rows.specification.has_arrays:
            raise InputError(
                "These weights were found row by row, with an array that is known only for the "
                "training rows."
            )
        largest = program.design.weigh(rule)[1].reduce(partial(_largest, rule), max)
        return replace(rule, largest=largest)

    @cached_property
    def centred_multipliers(self) -> Floats:
        """Those that do not depend on the method, with the total's first."""
        program = self.program
        if program.on_single_rows:
            raise InputError(
                "These weights depend on single rows, so no multipliers alone give them."
            )
        open_to_choice = program.exact.copy()
        for span in program.places.values():
            open_to_choice[span] = True
        multipliers = centred(program, self.rule.multipliers, open_to_choice)
        return np.where(program.zeroed, -np.inf, multipliers)


class Part(NamedTuple):
    """A solved problem, whose rows stand at some places among those of positive weight."""

    fit: Fit
    weights: Floats
    rows: Integers | slice
    target_rows: Integers | slice


def _largest_by_link(link: Link, multipliers: Floats, block: Block) -> float:
    return float(abs(link.ratios(block.scores(multipliers))).max())


def _largest(rule: WeightRule, some: Weighted) -> float:
    assert some.table is not None
    return float(abs(rule.normalisation.ratios(some.weights, some.table)).max())
