"""Readings: each term's levels, training statistics and targets, lined up."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.errors import InputError, listing, suggestion
from .features import Feature, Measured
from .levels import Coded, Level, ascending, kind_of, spelt
from .margins import Margins
from .table import Table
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
        if unknown := ascending(set(data.occurring()) - set(self.levels)):
            raise InputError(
                f"{self.name!r} has {listing(map(spelt, unknown))} in {table.role}, which the rows "
                "that it was first read from do not have."
            )
        return data.recoded(self.levels)

    def applied(self, table: Table) -> Reading:
        """The same definition on another training table."""
        moved = replace(self, data=self.encode(table))
        masses = np.ones(len(table)) if table.weights is None else table.weights
        return replace(moved, train=moved.statistics(masses / masses.sum()))

    def statistics(self, shares: Floats) -> Floats:
        """Its statistics when the rows have these shares of the total."""
        if isinstance(self.data, Measured):
            return self.data.values @ shares
        return np.asarray(np.bincount(self.data.codes, shares, len(self.levels)), dtype=float)

    def label(self, index: int) -> str:
        """The name of one statistic."""
        level = self.levels[index]
        if self.is_mean:
            return f"the mean of {self.name}" + (f" {level}" if level != "mean" else "")
        return f"{self.name} = {spelt(level)}"


def read_means(
    name: str,
    term: Term,
    feature: Feature,
    data: Measured,
    weights: Floats | None,
    target: Table | Margins | None,
) -> Reading:
    """Standardise a feature's values by their training means and standard deviations."""
    values = data.values
    # Measured from one of its own values, a constant column is exactly zero.
    standard = values - values[:, :1]
    shift = _average(standard, weights)
    standard -= shift[:, None]
    centre = values[:, 0] + shift
    weighted = standard if weights is None else standard * (weights / weights.mean())
    scale = np.sqrt(np.vecdot(weighted, standard) / values.shape[1])
    scale = np.where(scale, scale, np.where(centre, abs(centre), 1.0))
    standard *= 1 / scale[:, None]
    wanted = None
    if isinstance(target, Table):
        theirs = feature.encode(target)
        assert isinstance(theirs, Measured)
        wanted = _average(theirs.values - centre[:, None], target.weights) / scale
    elif target is not None:
        wanted = (np.array(target.means(term, data)) - centre) / scale
    train = np.zeros(len(values))
    return Reading(
        name, term, feature, Measured(standard, data.levels), train, wanted, centre, scale
    )


def read_shares(
    name: str,
    term: Term,
    feature: Feature,
    data: Coded,
    shares: Floats,
    target: Table | Margins | None,
) -> Reading:
    """List the levels that occur in the training rows or in the target, with both shares."""
    ours = {
        level: share for level, share in zip(data.levels, shares.tolist(), strict=True) if share
    }
    theirs: dict[Level, float] = {}
    beyond = hidden = 0.0
    if isinstance(target, Table):
        theirs = _tally(feature, target)
        if beyond := _share(feature.beyond(target, automatic=False), target):
            hidden = _share(feature.beyond(target, automatic=True), target)
    elif target is not None:
        theirs = target.shares(term, feature, data)
    if target is not None and ours.keys() != theirs.keys():
        _check_spelling(name, ours, theirs)
        if isinstance(target, Margins):
            _check_complete(name, ours, theirs)
    wanted = {level for level, share in theirs.items() if share}
    listed = ours.keys() | wanted | set(feature.fixed_levels())
    levels = data.levels if listed == set(data.levels) else _ascending(listed, data.levels)
    train, goal = (np.array([side.get(level, 0.0) for level in levels]) for side in (ours, theirs))
    data = data.recoded(levels)
    return Reading(
        name,
        term,
        feature,
        data,
        train,
        None if target is None else goal,
        beyond=beyond,
        hidden=hidden,
    )


def check_kinds(term: Term, train: Table, other: Table) -> None:
    """Refuse a table whose columns hold other sorts of value than the training table's."""
    for name in term.reads():
        ours, theirs = train[name], other[name]
        if None not in (ours.kind, theirs.kind) and ours.kind != theirs.kind:
            raise InputError(
                f"Column {name!r} holds {ours.kind} such as {ours.example()} in {train.role}, but "
                f"{theirs.kind} such as {theirs.example()} in {other.role}. Give both one type."
            )


def _ascending(levels: set[Level], known: Sequence[Level]) -> list[Level]:
    # The training side's own objects come first, because a bin knows its place and text does not.
    return ascending({level for level in known if level in levels} | levels)


def _average(values: Floats, weights: Floats | None) -> Floats:
    means: Floats = values.mean(axis=1) if weights is None else values @ weights / weights.sum()
    return means


def _share(rows: Flags | None, table: Table) -> float:
    if rows is None or table.weights is None:
        return 0.0 if rows is None else np.count_nonzero(rows) / len(rows)
    return float(table.weights[rows].sum() / table.weights.sum())


def _tally(feature: Feature, table: Table) -> dict[Level, float]:
    coded = feature.encode(table)
    assert isinstance(coded, Coded)
    counts = np.bincount(coded.codes, table.weights, len(coded.levels))
    shares = (counts / counts.sum()).tolist()
    return {level: share for level, share in zip(coded.levels, shares, strict=True) if share}


def _check_spelling(name: str, ours: dict[Level, float], theirs: dict[Level, float]) -> None:
    """Refuse levels that are surely meant to be the same, and are not."""
    kinds = _kinds(ours)
    for (place, kind), level in _kinds(theirs).items():
        for (our_place, our_kind), our_level in kinds.items():
            if place == our_place and kind != our_kind:
                raise InputError(
                    f"{name!r} has {our_kind} such as {spelt(our_level)} in the training table, "
                    f"but {kind} such as {spelt(level)} in the target. Give both one type."
                )
    if all(kind != "text" for _, kind in kinds):
        return
    for one, other, order in ((ours, theirs, 1), (theirs, ours, -1)):
        unmatched = {_folded(level): level for level in one if one[level] and level not in other}
        for level in other if unmatched else ():
            if other[level] and _folded(level) in unmatched:
                first, second = (unmatched[_folded(level)], level)[::order]
                raise InputError(
                    f"{name!r} has {spelt(first)} in the training table and {spelt(second)} in "
                    "the target, which differ only by case or spaces. Spell them alike."
                )


def _kinds(levels: Iterable[Level]) -> dict[tuple[int, str], Level]:
    """An example of each sort of value at each place of a cell."""
    return {
        (place, kind_of(part)): part
        for level in levels
        for place, part in enumerate(level if isinstance(level, tuple) else [level])
        if part is not None
    }


def _folded(level: Level) -> Level:
    if isinstance(level, tuple):
        return tuple(map(_folded, level))
    return "".join(level.casefold().split()) if isinstance(level, str) else level


def _check_complete(name: str, ours: dict[Level, float], theirs: dict[Level, float]) -> None:
    if omitted := [level for level in ours if level not in theirs]:
        unknown = [level for level in theirs if level not in ours and theirs[level]]
        hint = ""
        if unknown:
            hint = f" No training row has {spelt(unknown[0])}. {suggestion(unknown[0], omitted)}"
        raise InputError(
            f"The margin of {name!r} leaves out {listing(map(spelt, omitted))}, which the training "
            f"table has. List every level (None for missing values); a share of 0 gives its rows "
            f"no weight.{hint}"
        )
