"""Readings: each term's levels, training statistics and targets, lined up."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError, listing
from .alignment import line_up
from .features import Feature, Measured
from .levels import Coded, Level, code_type, locate, pick, spelt
from .margins import Margins
from .table import Table
from .tallies import Moments, Tally, summarise
from .terms import Term


@dataclass(frozen=True)
class Reading:
    """One feature as the solvers see it.

    Attributes:
        data: Each training row's level; or its values, less `centre` and divided by `scale`.
        train: The statistics under the base weights: shares, or standardised means.
        target: The same statistics in the target, or None if it was not read from there.
        beyond: The share of the target outside the training range of its bins.
        hidden: The part of that for which the user did not choose the edges.
    """

    name: str
    term: Term
    feature: Feature
    data: Coded | Measured
    train: Floats
    target: Floats | None
    centre: Floats | float = 0.0
    scale: Floats | float = 1.0
    beyond: float = 0.0
    hidden: float = 0.0

    @property
    def levels(self) -> Sequence[Level]:
        """What each statistic is of."""
        return self.data.levels

    @property
    def is_mean(self) -> bool:
        """Whether the statistics are means, not shares."""
        return isinstance(self.data, Measured)

    @property
    def known_target(self) -> Floats:
        """The target, or NaN for each statistic if there is none."""
        return np.full(len(self.levels), np.nan) if self.target is None else self.target

    def in_units(self, statistics: Floats) -> Floats:
        """Undo the standardising."""
        return self.centre + self.scale * statistics

    def encode(self, table: Table) -> Coded | Measured:
        """Other rows, in this reading's levels or on its scale."""
        data = self.feature.encode(table)
        if isinstance(data, Measured):
            standard: Floats = ((data.values.T - self.centre) / self.scale).T
            return Measured(np.ascontiguousarray(standard), self.levels)
        if (absent := locate(data.levels, self.levels) < 0).any():
            absent &= np.bincount(data.codes, minlength=len(absent)) > 0
        if unknown := pick(data.levels, np.flatnonzero(absent)):
            raise InputError(
                f"{self.name!r} has {listing(map(spelt, unknown))} in {table.role}, which the rows "
                "that it was first read from do not have."
            )
        return data.recoded(self.levels)

    def without_rows(self) -> Reading:
        """The definition alone, which is small enough to send to other machines."""
        return replace(self, data=no_rows(self.levels, self.is_mean))

    def applied(self, table: Table) -> Reading:
        """The same definition on another training table."""
        bare = self.without_rows()
        train = table.parts(self.feature.reads()).reduce(bare.sums) / table.mass
        in_memory = table.parts(()).only is not None
        return replace(self, data=self.encode(table) if in_memory else bare.data, train=train)

    def sums(self, table: Table, weights: Floats | None = None) -> Floats:
        """Its statistics summed over a table in memory, by default under its own weights."""
        data, weights = self.encode(table), table.weights if weights is None else weights
        if isinstance(data, Measured):
            return data.values @ (np.ones(len(table)) if weights is None else weights)
        return np.asarray(np.bincount(data.codes, weights, len(self.levels)), dtype=float)

    def label(self, index: int) -> str:
        """The name of one statistic."""
        level = self.levels[index]
        if self.is_mean:
            return f"the mean of {self.name}" + (f" {level}" if level != "mean" else "")
        return f"{self.name} = {spelt(level)}"


def no_rows(levels: Sequence[Level], is_mean: bool) -> Coded | Measured:
    """Levels with no data, for rows that are elsewhere."""
    if is_mean:
        return Measured(np.zeros((len(levels), 0)), levels)
    return Coded(np.zeros(0, code_type(len(levels))), levels)


def columns_of(readings: Iterable[Reading | Feature]) -> list[Hashable] | None:
    """The columns that some readings or features need, or None if they may need any."""
    needs = [(one.feature if isinstance(one, Reading) else one).reads() for one in readings]
    return None if None in needs else [name for names in needs for name in names or ()]


def read_means(
    name: str,
    term: Term,
    feature: Feature,
    moments: Moments,
    centred: Floats,
    target: Table | Margins | None,
) -> Reading:
    """Standardise centred values, in place, by their training standard deviations."""
    centre, deviations = moments.means, np.sqrt(moments.variances)
    scale = np.where(deviations, deviations, np.where(centre, abs(centre), 1.0))
    centred *= 1 / scale[:, None]
    wanted = None
    if isinstance(target, Table):
        theirs = target.parts(feature.reads()).reduce(partial(summarise, feature))
        assert isinstance(theirs, Moments)
        wanted = (theirs.means - centre) / scale
    elif target is not None:
        wanted = (target.means(term, len(centre)) - centre) / scale
    data = Measured(centred, moments.levels)
    return Reading(name, term, feature, data, np.zeros(len(centre)), wanted, centre, scale)


def read_shares(
    name: str,
    term: Term,
    feature: Feature,
    data: Coded,
    shares: Floats,
    target: Table | Margins | None,
) -> Reading:
    """List the levels that occur in the training rows or in the target, with both shares."""
    if target is None:
        theirs: Tally | Moments = Tally(data.levels, shares)
    elif isinstance(target, Table):
        theirs = target.parts(feature.reads()).reduce(partial(summarise, feature, ranges=True))
    else:
        theirs = target.shares(term, feature, data)
    assert isinstance(theirs, Tally)
    total, train, goal = float(theirs.masses.sum()), shares, theirs.masses
    alike = len(theirs.levels) == len(shares) and list(theirs.levels) == list(data.levels)
    if not (alike and shares.all() and goal.all()):
        levels, train, goal = line_up(
            name, feature, Tally(data.levels, shares), theirs, isinstance(target, Margins)
        )
        data = data.recoded(levels)
    wanted = None if target is None else goal / total
    beyond, hidden = theirs.beyond / total, theirs.hidden / total
    return Reading(name, term, feature, data, train, wanted, beyond=beyond, hidden=hidden)


def check_kinds(term: Term, train: Table, other: Table) -> None:
    """Refuse a table whose columns hold other sorts of value than the training table's."""
    for name in term.reads():
        ours, theirs = train.glimpse(name), other.glimpse(name)
        if None not in (ours.kind, theirs.kind) and ours.kind != theirs.kind:
            raise InputError(
                f"Column {name!r} holds {ours.kind} such as {ours.example()} in {train.role}, but "
                f"{theirs.kind} such as {theirs.example()} in {other.role}. Give both one type."
            )
