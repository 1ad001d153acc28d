"""Solving a stack of groups, and what there is to know about each of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ...core.arrays import Floats
from ...core.certificate import Certificate
from ...core.control import Control
from ...tables.fitted import FittedTerm
from ..distances import Link
from ..normalisation import Normalisation
from ..reporting.balance import TermBalance
from ..rule import WeightRule
from .certificate import certify
from .newton import newton
from .posing import StackedTerm
from .stack import StackedProgram


class Answer(Protocol):
    """One group's, whether it was solved in a stack or by itself."""

    @property
    def method(self) -> str: ...

    @property
    def certificate(self) -> Certificate: ...

    @property
    def terms(self) -> list[TermBalance]: ...

    @property
    def weight_rule(self) -> WeightRule: ...


@dataclass(frozen=True, eq=False)
class _Solved:
    """What is kept of a stack. It holds no rows."""

    terms: Sequence[StackedTerm]
    strengths: Sequence[float]
    program: StackedProgram
    multipliers: Floats
    statistics: Floats
    largest: Floats


@dataclass(eq=False)
class StackedAnswer:
    """The answer of the group at some place in a stack. Its parts are made when first asked for."""

    solved: _Solved
    place: int
    certificate: Certificate
    method: str = "newton"

    @property
    def terms(self) -> list[TermBalance]:
        """Each term's statistics under the base weights and the weights."""
        solved, place = self.solved, self.place
        vectors = solved.program.stack.base_sums, solved.program.target, solved.statistics
        return [
            TermBalance(term, *(one[place, own] for one in vectors), strength, 1.0)  # type: ignore
            for (term, own), strength in zip(self._fitted, solved.strengths, strict=True)
        ]

    @property
    def weight_rule(self) -> WeightRule:
        """What turns any row of the group into a weight."""
        program, place = self.solved.program, self.place
        own = np.concatenate([[0], *(own for _, own in self._fitted)])
        total, stretch = float(program.totals[place]), float(program.stretch[place])
        mean = total / int(program.stack.counts[place])
        return WeightRule(
            terms=[term for term, _ in self._fitted],
            multipliers=self.solved.multipliers[place, own],
            link=Link(program.distance, program.lower[place], program.upper[place]),
            normalisation=Normalisation(total, mean, stretch, program.bounds),
            unseen=(program.is_share & (program.stack.base_sums[place] == 0))[own],
            largest=float(self.solved.largest[place]),
        )

    @cached_property
    def _fitted(self) -> list[tuple[FittedTerm, Floats]]:
        """The group's own terms, each with the places of its statistics in the stack's."""
        program, found = self.solved.program, []
        group, base_sums = int(program.groups[self.place]), program.stack.base_sums[self.place]
        for term, span in zip(self.solved.terms, program.stack.spans, strict=True):
            fitted, used = term.of_group(group, base_sums[span])
            found.append((fitted, span.start + np.flatnonzero(used)))
        return found


def solve_stack(
    program: StackedProgram,
    terms: Sequence[StackedTerm],
    strengths: Sequence[float],
    control: Control,
) -> tuple[Floats, Iterator[tuple[int, StackedAnswer]]]:
    """A weight for each row, and the answer of each group whose weights are certified."""
    stack, multipliers = program.stack, newton(program, control)
    with np.errstate(all="ignore"):
        ratios = program.distance.ratio(stack.scores(multipliers)).clip(*program.limits)
        if stack.base is None:
            weights = ratios * stack.each_row(program.totals / stack.mass)
        else:  # Rounding must not take a weight past its bound.
            weights = (ratios * stack.each_row(program.stretch)).clip(*program.bounds) * stack.base
    certificates, statistics = certify(program, weights, multipliers, control.tol)
    largest = np.maximum(stack.greatest(ratios), stack.greatest(-ratios))
    solved = _Solved(terms, strengths, program, multipliers, statistics, largest)
    stack.forget_cells()
    found = enumerate(zip(program.groups.tolist(), certificates, strict=True))
    return weights, (
        (group, StackedAnswer(solved, place, certificate))
        for place, (group, certificate) in found
        if certificate is not None
    )
