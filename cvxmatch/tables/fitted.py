"""Fitted terms: each term's levels, scale and target, fixed from the two tables."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core.arrays import Array, Floats
from ..core.errors import InputError, listing
from .alignment import line_up
from .levels import Level, locate, pick, spelt
from .margins import Margins
from .table import Table
from .tallies import Moments, Tally, summarise
from .term import Measured, Term


@dataclass(frozen=True, eq=False)
class FittedTerm:
    """A term as the solvers see it. It holds no rows, and can code any table.

    Attributes:
        term: What the user asked for.
        encoder: That term with its edges or axes fixed.
        levels: What each statistic is of.
        target: The statistics in the target, or None if it was not read from there.
        centre, scale: Each mean's training mean and standard deviation, which standardise it.
        spread: What each mean's miss is measured against, in standard deviations. That is 1
            unless a few huge values inflate the deviation.
        beyond: The share of the target outside the training range of its bins.
        hidden: The part of that for which the user did not choose the edges.
    """

    name: str
    term: Term
    encoder: Term
    levels: Sequence[Level] = ()
    target: Floats | None = None
    is_mean: bool = False
    centre: Floats | float = 0.0
    scale: Floats | float = 1.0
    spread: Floats | float = 1.0
    beyond: float = 0.0
    hidden: float = 0.0

    def with_means(self, train: Moments, target: Table | Margins | None) -> FittedTerm:
        """Fix each mean's centre, scale and target."""
        centre, deviations = train.means, np.sqrt(train.variances)
        scale = np.where(deviations, deviations, np.where(centre, abs(centre), 1.0))
        wanted = None
        if isinstance(target, Table):
            theirs = target.parts(self.reads()).reduce(partial(summarise, self.encoder))
            assert isinstance(theirs, Moments)
            wanted = theirs.means
        elif target is not None:
            wanted = target.means(self.term, len(centre))
        return replace(
            self,
            levels=train.levels,
            target=None if wanted is None else (wanted - centre) / scale,
            is_mean=True,
            centre=centre,
            scale=scale,
            spread=np.minimum(_trimmed_spread(train.sample, wanted) / scale, 1),
        )

    def with_shares(self, train: Tally, target: Table | Margins | None) -> FittedTerm:
        """List the levels that occur in the training rows or in the target, with their targets."""
        fixed, theirs = self.encoder.fixed_levels(), train
        if isinstance(target, Table):
            tally = partial(summarise, self.encoder, ranges=True)
            theirs = target.parts(self.reads()).reduce(tally)  # type: ignore[assignment]
        elif target is not None:
            theirs = target.shares(self.term, fixed, train.levels[0])
        total, levels, goal = float(theirs.masses.sum()), train.levels, theirs.masses
        alike = len(theirs.levels) == len(levels) and list(theirs.levels) == list(levels)
        if not (alike and train.masses.all() and goal.all()):
            levels, goal = line_up(self.name, fixed, train, theirs, isinstance(target, Margins))
        wanted = None if target is None else goal / total
        beyond, hidden = theirs.beyond / total, theirs.hidden / total
        return FittedTerm(
            self.name, self.term, self.encoder, levels, wanted, beyond=beyond, hidden=hidden
        )

    def encode(self, table: Table) -> Array:
        """Each row's position in `levels`; or for means, standardised values as means × rows."""
        data = self.encoder.encode(table)
        if isinstance(data, Measured):
            return np.ascontiguousarray(((data.values.T - self.centre) / self.scale).T)
        if (absent := locate(data.levels, self.levels) < 0).any():
            absent &= np.bincount(data.codes, minlength=len(absent)) > 0
        if unknown := pick(data.levels, np.flatnonzero(absent)):
            raise InputError(
                f"{self.name!r} has {listing(map(spelt, unknown))} in {table.role}, which the rows "
                "that it was first read from do not have."
            )
        return data.recoded(self.levels).codes

    def reads(self) -> Sequence[Hashable] | None:
        """The columns that it needs, or None if it may need any."""
        return self.encoder.reads()

    def strength(self, default: float) -> float:
        """Its strength in a problem that has a default. A band is hard."""
        if self.term.within is not None:
            return math.inf
        return default if self.term.strength is None else self.term.strength

    def in_units(self, statistics: Floats) -> Floats:
        """Undo the standardising."""
        return self.centre + self.scale * statistics

    def label(self, index: int) -> str:
        """The name of one statistic."""
        level = self.levels[index]
        if self.is_mean:
            return f"the mean of {self.name}" + (f" {level}" if level != "mean" else "")
        return f"{self.name} = {spelt(level)}"


def _trimmed_spread(sample: Floats, target: Floats | None) -> Floats:
    """How far from the median the target lies, or the values but for the furthest hundredth."""
    ordered, count = np.sort(sample), sample.shape[1]
    median = ordered[:, count // 2]
    deviations = np.sort(abs(ordered - median[:, None]))
    spread = deviations[:, max(count - 2 - count // 100, 0)]
    if target is not None:
        spread = np.maximum(spread, abs(target - median))
    return np.where(spread > 1e-12 * abs(median), spread, np.inf)
