"""What a term comes to over some rows, in forms that add up across partitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.errors import InputError
from .levels import Coded, Level, ascending, kind_of, locate, pick, spelt
from .table import Table
from .term import Measured, Term
from .wide import WideValues

_SAMPLE = 1000


@dataclass(frozen=True)
class Tally:
    """The mass in each level, and that which is beyond the range of all, or of automatic, bins."""

    levels: Sequence[Level]
    masses: Floats
    beyond: float = 0.0
    hidden: float = 0.0

    def __add__(self, other: Tally) -> Tally:
        places = locate(other.levels, self.levels)
        new = np.flatnonzero(places < 0)
        places[new] = len(self.levels) + np.arange(len(new))
        masses = np.concatenate([self.masses, np.zeros(len(new))])
        masses[places] += other.masses
        levels = [*self.levels, *pick(other.levels, new)] if len(new) else self.levels
        return Tally(levels, masses, self.beyond + other.beyond, self.hidden + other.hidden)

    def in_order(self, name: str) -> Tally:
        """The same with its levels ascending, as partitions do not leave them."""
        try:
            levels = ascending(self.levels)
        except TypeError:
            kinds = {kind_of(level): level for level in self.levels if level is not None}
            mix = " and ".join(f"{kind} such as {spelt(level)}" for kind, level in kinds.items())
            raise InputError(f"The partitions of {name!r} mix {mix}. Give it one type.") from None
        return replace(self, levels=levels, masses=self.masses[locate(levels, self.levels)])


@dataclass(frozen=True)
class Moments:
    """The means and variances of some values, and an evenly spaced sample of them.

    Attributes:
        mass: That of the rows that have values.
        missing: That of the rows that do not.
    """

    levels: Sequence[Level]
    mass: float
    means: Floats
    variances: Floats
    sample: Floats
    missing: float = 0.0

    @classmethod
    def of(cls, data: Measured, table: Table) -> Moments:
        """Those of some values, which may be too many to write out."""
        values = data.values
        if not isinstance(values, WideValues):
            return cls.centring(data, table)[0]
        given = np.arange(len(table)) if data.missing is None else np.flatnonzero(~data.missing)
        sample, missing = (
            np.array(values.take(given[:: len(given) // (_SAMPLE // 4) + 1])),
            _mass(data.missing, table),
        )
        if not len(given):
            nothing = np.zeros(values.count)
            return cls(data.levels, 0.0, nothing, nothing, sample, missing)
        mass = table.mass if data.missing is None else _mass(~data.missing, table)
        # Measured from one of its own values, a constant column is exactly zero.
        means = sample[:, 0] + replace(values, centre=sample[:, 0]).sums(table.weights) / mass
        variances = replace(values, centre=means).squares(table.weights) / mass
        return cls(data.levels, mass, means, variances, sample, missing)

    @classmethod
    def centring(cls, data: Measured, table: Table) -> tuple[Moments, Floats]:
        """The moments, and the values less their means, with zero where they are missing."""
        assert isinstance(data.values, np.ndarray)
        if data.missing is None:
            return cls._of(data.levels, data.values, table.weights, table.mass)
        given, centred = ~data.missing, np.zeros(data.values.shape)
        missing = _mass(data.missing, table)
        if not given.any():
            nothing = np.zeros(len(centred))
            return cls(data.levels, 0.0, nothing, nothing, centred[:, :0], missing), centred
        weights = None if table.weights is None else table.weights[given]
        moments, centred[:, given] = cls._of(
            data.levels, data.values[:, given], weights, _mass(given, table)
        )
        return replace(moments, missing=missing), centred

    @classmethod
    def _of(
        cls, levels: Sequence[Level], values: Floats, weights: Floats | None, mass: float
    ) -> tuple[Moments, Floats]:
        # Measured from one of its own values, a constant column is exactly zero.
        centred = values - values[:, :1]
        shift = centred.mean(axis=1) if weights is None else centred @ weights / mass
        centred -= shift[:, None]
        squares = np.vecdot(centred if weights is None else centred * weights, centred)
        return cls(levels, mass, values[:, 0] + shift, squares / mass, _thinned(values)), centred

    @property
    def missing_share(self) -> float:
        """The share of the mass that has no values."""
        return self.missing / (self.missing + self.mass)

    def __add__(self, other: Moments) -> Moments:
        mass, missing = self.mass + other.mass, self.missing + other.missing
        share, apart = other.mass / (mass or 1), other.means - self.means
        variances = (1 - share) * (self.variances + share * apart**2) + share * other.variances
        means, sample = self.means + share * apart, _thinned(np.hstack([self.sample, other.sample]))
        return Moments(self.levels, mass, means, variances, sample, missing)


def _thinned(values: Floats) -> Floats:
    return values[:, :: values.shape[1] // _SAMPLE + 1].copy()


def summarise(term: Term, table: Table, ranges: bool = False) -> Tally | Moments:
    """A term's tally or moments over a table in memory; if asked, with what is out of range."""
    data = term.encode(table)
    if not isinstance(data, Coded):
        return Moments.of(data, table)
    masses = np.bincount(data.codes, table.weights, len(data.levels)).astype(float, copy=False)
    beyond = _mass(term.beyond(table, automatic=False), table) if ranges else 0.0
    return Tally(
        data.levels, masses, beyond, beyond and _mass(term.beyond(table, automatic=True), table)
    )


def _mass(rows: Flags | None, table: Table) -> float:
    if rows is None:
        return 0.0
    return float(np.count_nonzero(rows) if table.weights is None else table.weights[rows].sum())
