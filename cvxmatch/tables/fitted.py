"""Fitted terms: each term's levels, scale and target, fixed from the two tables."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Flags, Floats
from ..core.errors import InputError, listing
from .alignment import line_up
from .levels import Coded, Level, locate, pick, spelt
from .margins import Margins
from .missing import Gaps, find_gaps, is_missing, without_missing
from .table import Table
from .tallies import Moments, Tally, summarise
from .term import Measured, Term
from .terms import ManyColumns, ScaledMean
from .wide import WideValues

_NO_GAPS = Gaps()


class PerUnit(NamedTuple):
    """A term that counts units has the value origin + factor · (z − origin) / size in place of z.

    The origin of a count is zero. That of a share or a mean among units is its target, which makes
    the constraint linear however many units there come to be.
    """

    origin: Floats
    factor: float


@dataclass(frozen=True, eq=False)
class FittedTerm:
    """A term as the solvers see it. It holds no rows, and can code any table.

    Attributes:
        term: What the user asked for.
        encoder: That term with its edges or axes fixed.
        levels: What each statistic is of.
        target: The statistics in the target, or None if it was not read from there. Where missing
            values are ignored, they are among the rows that have a value.
        centre, scale: Each mean's training mean and standard deviation, which standardise it.
        spread: What each mean's miss is measured against, in standard deviations. That is 1
            unless a few huge values inflate the deviation.
        beyond: The share of the target outside the training range of its bins.
        hidden: The part of that for which the user did not choose the edges.
        gaps: How much of each table has no value, and whether that is ignored.
        rounding: The furthest that a target was moved, to agree with another term's.
        per_unit: How it counts each unit once, if it does.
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
    gaps: Gaps = _NO_GAPS
    rounding: float = 0.0
    per_unit: PerUnit | None = None

    @property
    def is_conditional(self) -> bool:
        """Whether it is matched among only some training rows: those that have a value.

        The others have the last level, None; or for a mean, the standardised value 0.
        """
        return self.gaps.ignored and self.gaps.train > 0

    @property
    def size(self) -> int:
        """The number of statistics, less the level of the rows that are ignored."""
        return len(self.levels) - (self.is_conditional and not self.is_mean)

    def with_means(
        self, train: Moments, target: Table | Margins | None, scales_by_target: bool = False
    ) -> FittedTerm:
        """Fix each mean's centre, scale and target. The scale may be a target table's."""
        if not train.mass:
            raise InputError(f"{self.name!r} has no values in the training table.")
        centre, deviations = train.means, np.sqrt(train.variances)
        scale = np.where(deviations, deviations, np.where(centre, abs(centre), 1.0))
        wanted, their_gap = None, 0.0
        if isinstance(target, Table):
            theirs = target.parts(self.reads()).reduce(partial(summarise, self.encoder))
            assert isinstance(theirs, Moments)
            if not theirs.mass:
                raise InputError(f"{self.name!r} has no values in the target.")
            wanted, their_gap = theirs.means, theirs.missing_share
            if scales_by_target:
                scale = np.where(theirs.variances, np.sqrt(theirs.variances), scale)
            if isinstance(self.encoder, ScaledMean):
                wanted = wanted * theirs.mass / self.encoder.total
        elif target is not None:
            wanted = target.means(self.term, len(centre))
        if self.encoder.is_standardised:
            spread = np.minimum(_trimmed_spread(train.sample, wanted) / scale, 1)
        else:
            centre, scale, spread = np.zeros(len(centre)), *np.ones((2, len(centre)))
        return replace(
            self,
            levels=train.levels,
            target=None if wanted is None else (wanted - centre) / scale,
            is_mean=True,
            centre=centre,
            scale=scale,
            spread=spread,
            gaps=Gaps(train.missing_share, their_gap, bool(train.missing or their_gap)),
        )

    def with_shares(self, train: Tally, target: Table | Margins | None, missing: str) -> FittedTerm:
        """List the levels that occur in the training rows or in the target, with their targets.

        Args:
            missing: The problem's option, for a term that has none of its own.
        """
        fixed, theirs, is_margin = self.encoder.fixed_levels(), train, isinstance(target, Margins)
        if isinstance(target, Table):
            tally = partial(summarise, self.encoder, ranges=True)
            theirs = target.parts(self.reads()).reduce(tally)  # type: ignore[assignment]
        elif target is not None:
            theirs = target.shares(self.term, fixed, train.levels[0])
        gaps = find_gaps(self.name, self.term.missing or missing, train, theirs, is_margin)
        if target is None:
            gaps = replace(gaps, target=0.0)
        if gaps.ignored:
            train, theirs = without_missing(train), without_missing(theirs)
        total, levels, goal = float(theirs.masses.sum()), train.levels, theirs.masses
        alike = len(theirs.levels) == len(levels) and list(theirs.levels) == list(levels)
        if not (alike and train.masses.all() and goal.all()):
            levels, goal = line_up(self.name, fixed, train, theirs, is_margin)
        if gaps.ignored and gaps.train:
            levels, goal = [*levels, None], np.append(goal, 0)
        return FittedTerm(
            self.name,
            self.term,
            self.encoder,
            levels,
            target=None if target is None else goal / total,
            beyond=theirs.beyond / total,
            hidden=theirs.hidden / total,
            gaps=gaps,
        )

    def counting_units(self, rows_per_unit: float, is_count: bool) -> FittedTerm:
        """Fix how it counts each unit once, given how many rows there are for each."""
        assert self.target is not None
        if self.is_conditional:
            raise InputError(f"{self.name!r} counts units, so it needs a value in every row.")
        if isinstance(self.encoder, ScaledMean):
            return replace(self, per_unit=PerUnit(-np.atleast_1d(self.centre / self.scale), 1.0))
        if self.term.within and not is_count:
            raise InputError(
                f"{self.name!r} is matched among units whose number is not fixed, so it takes no "
                'band. Give it a strength, or give counts with total="target".'
            )
        return replace(self, per_unit=PerUnit(self.target * (not is_count), rows_per_unit))

    def encode(self, table: Table) -> Array:
        """Each row's position in `levels`; or for means, standardised values as means × rows."""
        encoded, missing = self.encode_with_gaps(table)
        if missing is not None and not self.is_conditional:
            raise InputError(
                f"{self.name!r} has missing values in {table.role}, but none in the training rows."
            )
        return encoded

    def encode_with_gaps(self, table: Table) -> tuple[Array, Flags | None]:
        """The same for any rows; and which of them are ignored for lack of a value, if any is."""
        data = self.encoder.encode(table)
        if isinstance(data, Measured):
            return self.standardised(data), data.missing
        ignored = np.zeros(len(data.levels), bool)
        if self.gaps.ignored:
            ignored = np.array([is_missing(level) for level in data.levels])
        if (absent := (locate(data.levels, self.levels) < 0) & ~ignored).any():
            absent &= np.bincount(data.codes, minlength=len(absent)) > 0
        if unknown := pick(data.levels, np.flatnonzero(absent)):
            unknown = ["missing values" if level is None else spelt(level) for level in unknown]
            raise InputError(
                f"{self.name!r} has {listing(unknown)} in {table.role}, which the training rows "
                "do not have."
            )
        missing = ignored.take(data.codes) if ignored.any() else ignored
        return self.codes(data), missing if missing.any() else None

    def standardised(self, data: Measured) -> Any:
        """The values that the encoder has measured, with zero where they are missing."""
        if isinstance(data.values, WideValues):
            return replace(data.values, centre=self.centre, scale=self.scale).compact()
        values = np.subtract(data.values, np.reshape(self.centre, (-1, 1)), order="C")
        values /= np.reshape(self.scale, (-1, 1))
        if data.missing is not None:
            values[:, data.missing] = 0
        return values

    def codes(self, data: Coded) -> Array:
        """The positions in `levels` of rows that the encoder has coded."""
        if self.is_conditional:
            data = Coded(data.codes, [None if is_missing(one) else one for one in data.levels])
        return data.recoded(self.levels).codes

    def reads(self) -> Sequence[Hashable] | None:
        """The columns that it needs, or None if it may need any."""
        return self.encoder.reads()

    def in_units(self, statistics: Floats) -> Floats:
        """Undo the standardising."""
        return self.centre + self.scale * statistics

    def label(self, index: int) -> str:
        """The name of one statistic."""
        level = self.levels[index]
        if self.is_mean and level == "total":
            return f"the total of {self.name}"
        if isinstance(self.term.key, ManyColumns):
            return f"the mean of {level}"
        if self.is_mean:
            return f"the mean of {self.name}" + (f" {level}" if level != "mean" else "")
        return f"{self.name} = {spelt(level)}"


@dataclass(frozen=True)
class IsMissing(Term):
    """Whether a row has no value for a term that ignores such rows."""

    of: FittedTerm

    def encode(self, table: Table) -> Coded:
        missing = self.of.encode_with_gaps(table)[1]
        flags = np.zeros(len(table), bool) if missing is None else missing
        return Coded(flags.view(np.uint8), [False, True])

    def reads(self) -> Sequence[Hashable] | None:
        return self.of.reads()


def _trimmed_spread(sample: Floats, target: Floats | None) -> Floats:
    """How far from the median the target lies, or the values but for the furthest hundredth."""
    ordered, count = np.sort(sample), sample.shape[1]
    median = ordered[:, count // 2]
    deviations = np.sort(abs(ordered - median[:, None]))
    spread = deviations[:, max(count - 2 - count // 100, 0)]
    if target is not None:
        spread = np.maximum(spread, abs(target - median))
    return np.where(spread > 1e-12 * abs(median), spread, np.inf)
