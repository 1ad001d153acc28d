"""The words from which users build their own constraints."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError, suggestion
from ..tables.binning import Cuts
from ..tables.column import ORDERED, as_number
from ..tables.features import Given, finite
from ..tables.groups import Group, Within
from ..tables.levels import Level, canonical, kind_of, spelt
from ..tables.readings import Reading
from ..tables.terms import Levels, Mean, Term

if TYPE_CHECKING:
    import cvxpy as cp

    from .layout import Layout
    from .program import Program
    from .source import Source
    from .variables import Statistic
    from .weighting import Weighting

_EVERY: Any = ...


class Vocabulary:
    """CVXPY expressions for a problem's weights and statistics, and the targets to hold them to.

    An expression works in the problem that it came from and in every problem derived from that.
    """

    _source: Source
    _layout: Layout
    _program: Program
    _weighting: Weighting

    @property
    def weights(self) -> cp.Variable:
        """The CVXPY variable of the weights. Using it sends the problem to method="cvxpy"."""
        return self._row_variable(relative=False)

    def share(self, term: Any, level: Level = _EVERY) -> cp.Expression:
        """The weighted share of one level of a column or term, or of each of its `levels`."""
        reading = self._categorical(term, level)
        shares = self._statistic(reading)
        return shares if level is _EVERY else shares[_position(reading, level)]

    def target_share(self, term: Any, level: Level = _EVERY) -> Any:
        """The same in the target, as a number or an array."""
        reading = self._categorical(term, level)
        target = self._target_of(reading).copy()
        return target if level is _EVERY else float(target[_position(reading, level)])

    def levels(self, term: Any) -> list[Level]:
        """A column's or term's levels, in the order of `share`."""
        reading = self._reading(term) if isinstance(term, Term) else self._categorical(term)
        return [str(level) if isinstance(level, str) else level for level in reading.levels]

    def centres(self, term: Any) -> Floats:
        """Where each level lies on its axis: a bin's midpoint, or a level's own number.

        The outer bins end at the training range. Dates and durations are in microseconds.
        """
        reading = self._categorical(term)
        if isinstance(cuts := reading.feature, Cuts) and None not in reading.levels:
            ends = np.array(
                [min(cuts.span[0], *cuts.edges[:1], math.inf), *cuts.edges, cuts.span[1]]
            )
            ends = np.maximum.accumulate(ends)
            return np.convolve(ends, [0.5, 0.5], "valid")
        for level in reading.levels:
            if level is None or (kind_of(level) not in ORDERED and not isinstance(cuts, Cuts)):
                raise InputError(
                    f"{reading.name!r} has the level {spelt(level)}, which has no place."
                )
        return np.array([as_number(level) for level in reading.levels])

    def mean(self, column: Any, where: Mapping[Any, Any] | None = None) -> cp.Expression:
        """The weighted mean of a column, an array or `Expectations`, in its own units.

        `where={"sex": "f"}` takes it within a group; a list gives several levels. That is a ratio,
        so it is allowed only when a hard term fixes the group's share.
        """
        if where is None:
            reading = self._measured(column)
            means = reading.centre + _multiply(reading.scale, self._statistic(reading))
            return means[0] if reading.levels == ["mean"] else means

        from .declaring import fixed_share

        whole, group = self._measured(column), Group.of(where, self._source.train)
        if len(whole.levels) > 1:
            raise InputError("where= takes one column or array, not several means.")
        share = fixed_share(self._source.train, self._layout, self._program, group)
        if share is None:
            name = repr(column) if isinstance(column, str | int) else "values"
            raise InputError(
                f"The mean of {name} where {dict(where)} is a ratio of two weighted sums, which is "
                "affine only if a hard term fixes the group's share above 0. Match that column "
                "hard, or multiply out: with g the group's 0/1 array and y the values, write "
                "mean ≤ c as p.mean(g * y) <= c * p.mean(g)."
            )
        middle = float(np.ravel(whole.centre)[0])
        feature = Within(whole.feature, middle, group)
        reading = self._source.read_feature(f"{_title(column)} where {dict(where)}", feature)
        within = reading.centre + _multiply(reading.scale, self._statistic(reading, share))
        return middle + within[0] / share

    def target_mean(self, column: Any) -> Any:
        """The mean of a column, or of `Expectations`, in the target."""
        reading = self._measured(column)
        means = reading.in_units(self._target_of(reading))
        return float(means[0]) if reading.levels == ["mean"] else means

    def min_ess(self, size: float) -> cp.Constraint:
        """The constraint that the effective sample size, (Σ w)² / Σ w², is at least a size."""
        import cvxpy as cp

        # Relative weights keep both sides near 1 whatever the total, here or after `replace`.
        root, weights = math.sqrt(checks.amount("size", size)), self._row_variable(relative=True)
        shares = weights / weights.size
        return (root * cp.norm2(shares) <= cp.sum(shares)).set_label(f"min_ess({size:g})")

    def _row_variable(self, relative: bool) -> cp.Variable:
        from .variables import Weights

        variables = self._source.variables
        for known in variables:
            if isinstance(known, Weights) and known.relative == relative:
                return known
        variables.append(Weights(self._source.train.length, relative))
        return variables[-1]

    def _statistic(self, reading: Reading, group_share: float | None = None) -> Statistic:
        from .variables import Statistic

        variables = self._source.variables
        for known in variables:
            if isinstance(known, Statistic) and known.reading.data is reading.data:
                return known
        statistic = Statistic(reading, self._source.train, group_share)
        if not isinstance(reading.feature, Given | Within):
            variables.append(statistic)
        return statistic

    def _reading(self, term: Term) -> Reading:
        matched = [r for r in self._layout.matched if r.term.bare == term.bare]
        readings = matched or self._source.read_one(term)
        if len({reading.feature for reading in readings}) > 1:
            raise InputError(
                f"{term.title!r} is several terms. Match it, then name one: {readings[0].name!r}."
            )
        return readings[0]

    def _categorical(self, item: Any, level: Level = _EVERY) -> Reading:
        if not isinstance(item, Term):
            by_value = level is not _EVERY and not isinstance(level, str | tuple)
            for reading in self._layout.matched:
                named = item in (reading.name, reading.term.key) and not reading.is_mean
                if named and not (by_value and canonical(level) not in reading.levels):
                    return reading
            item = Levels(item) if by_value else self._source.categorical(item)
        reading = self._reading(item)
        if reading.is_mean:
            raise InputError(f"{reading.name!r} is a mean, so it has no shares. Use mean().")
        return reading

    def _measured(self, column: Any) -> Reading:
        if isinstance(column, str | int | np.integer):
            column = Mean(column)
        if not isinstance(column, Term):
            train = self._source.train
            values = finite(train, train.column(column, "The values"))
            return self._source.read_feature(
                _title(column), Given(train.native, train.spread(values))
            )
        reading = self._reading(column)
        if not reading.is_mean:
            raise InputError(f"{reading.name!r} has levels, not a mean. Use share().")
        return reading

    def _target_of(self, reading: Reading) -> Floats:
        if isinstance(reading.feature, Given):
            raise InputError("An array has no mean in the target. Give a column's name.")
        if reading.target is None:  # Reading it from the target again raises the reason.
            reading = self._source.read([reading.term]).readings[0]
        assert reading.target is not None
        return reading.target


def _multiply(scale: Floats | float, statistic: cp.Expression) -> cp.Expression:
    import cvxpy as cp

    return cp.multiply(scale, statistic)


def _title(column: Any) -> str:
    name = column if isinstance(column, str | int) else getattr(column, "name", None)
    return "values" if name is None else str(name)


def _position(reading: Reading, level: Level) -> int:
    level = canonical(level)
    if level not in reading.levels:
        hint = suggestion(level, reading.levels)
        raise InputError(f"{reading.name!r} has no level {spelt(level)}. {hint}")
    return reading.levels.index(level)
