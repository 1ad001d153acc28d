"""CVXPY expressions for weighted shares, means and weights."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core import checks
from ...core.arrays import Floats
from ...core.errors import Advice, InputError, suggestion
from ...tables.binning import Cuts
from ...tables.column import ORDERED, as_number
from ...tables.fitted import FittedTerm
from ...tables.groups import ArrayMean, Group, GroupMean
from ...tables.levels import ascending, canonical, kind_of, spelt
from ...tables.missing import Gaps
from ...tables.table import ColumnLike
from ...tables.term import Term
from ...tables.terms import Levels, Mean, Total
from ..design.tables import TablePair
from ..distances import DistanceLike, choose
from ..groups.split import Groups
from ..program import Program

if TYPE_CHECKING:
    import cvxpy as cp


class Expressions:
    """CVXPY expressions for a problem's weights and statistics, and the targets to hold them to.

    An expression works in the problem that it came from and in every problem derived from that.
    Under `by` it is taken within each group, and a target is a CVXPY parameter.
    """

    _groups: Groups | None
    _tables: TablePair
    _matched: Sequence[FittedTerm]
    _program: Program

    @property
    def weights(self) -> cp.Variable:
        """The CVXPY variable of the weights. Sums over its rows stay on the fast path."""
        from .variables import Weights

        return self._whole.variables.setdefault(None, Weights(self._whole.train.length))

    @property
    def ratios(self) -> cp.Variable:
        """Each weight ÷ its base weight, as `bounds` has it, in CVXPY."""
        from .variables import Ratios

        ratios = Ratios(self._whole.train.length, rescaled=False)
        return self._whole.variables.setdefault("ratios", ratios)

    def divergence(self, distance: DistanceLike = "entropy") -> cp.Expression:
        """How far the weights are from the base weights: Σ p φ(r), as in the objective.

        Args:
            distance: "quadratic", "entropy", "logit", a `Distance`, or a function of the ratios.
                With "entropy" and a fixed total, this is the Kullback–Leibler divergence.

        Returns:
            A convex expression.

        Raises:
            InputError: The distance is unknown or is not convex.

        >>> import cvxmatch as cm
        >>> p = cm.Matching(*cm.datasets.weather_split(), on=["origin"])
        >>> low, high = p.subject_to(p.divergence("entropy") <= 0.1).range("temp")
        >>> round(low, 1), round(high, 1)
        (48.9, 64.5)
        """
        from .implied import divergence

        chosen = choose(distance, *self._program.normalisation.ratio_bounds)
        function = distance if chosen is None else chosen.cvxpy
        if not callable(function):
            raise InputError("A divergence needs a distance, not None.")
        return divergence(function, self._whole.train.length)

    def share(self, term: Term | Hashable, level: Hashable = ...) -> cp.Expression:
        """Weighted shares, matched or not.

        Args:
            term: A column's name, a tuple of names, or a term.
            level: One level. The default is each of its `levels`.

        Returns:
            An affine expression: a scalar for one level, and otherwise a vector.

        Raises:
            InputError: There is no such column or level, or the term is a mean.
        """
        fitted = self._with_all_levels(self._categorical(term, level))
        shares = self._shares_in_groups(fitted, False) if self._groups else self._statistic(fitted)
        return shares if level is ... else shares[_position(fitted, level)]

    def target_share(self, term: Term | Hashable, level: Hashable = ...) -> Any:
        """The same shares in the target.

        Args:
            term: A column's name, a tuple of names, or a term.
            level: One level. The default is each of its `levels`.

        Returns:
            A number for one level, and otherwise an array.

        Raises:
            InputError: The target has no such column or level.
        """
        fitted = self._with_all_levels(self._categorical(term, level))
        if self._groups:
            targets = self._shares_in_groups(fitted, True)
            return targets if level is ... else targets[_position(fitted, level)]
        target = self._target_of(fitted)[: fitted.size].copy()
        return target if level is ... else float(target[_position(fitted, level)])

    def levels(self, term: Term | Hashable) -> list[Any]:
        """What the entries of `share` stand for.

        Args:
            term: A column's name, a tuple of names, or a term.

        Returns:
            The levels in ascending order. If missing values are a level, that is None, last.

        Raises:
            InputError: There is no such column.
        """
        fitted = self._fitted(term) if isinstance(term, Term) else self._categorical(term)
        levels = _levels(self._with_all_levels(fitted))
        return [str(level) if isinstance(level, str) else level for level in levels]

    def centres(self, term: Term | Hashable) -> Floats:
        """Where each level lies on its axis. Dates and durations are in microseconds.

        Args:
            term: A column's name or a term.

        Returns:
            Each bin's midpoint, with the outer bins ending at the training range; or each level's
            own number.

        Raises:
            InputError: A level is text, or is missing.
        """
        fitted = self._with_all_levels(self._categorical(term))
        if isinstance(cuts := fitted.encoder, Cuts) and None not in _levels(fitted):
            ends = np.array(
                [min(cuts.span[0], *cuts.edges[:1], math.inf), *cuts.edges, cuts.span[1]]
            )
            return np.convolve(np.maximum.accumulate(ends), [0.5, 0.5], "valid")
        for level in _levels(fitted):
            if level is None or (kind_of(level) not in ORDERED and not isinstance(cuts, Cuts)):
                raise InputError(
                    f"{fitted.name!r} has the level {spelt(level)}, which has no place."
                )
        return np.array([as_number(level) for level in _levels(fitted)])

    def mean(
        self, column: ColumnLike | Term, where: Mapping[Any, object] | None = None
    ) -> cp.Expression:
        """A weighted mean, in its own units, among the rows that have a value.

        Args:
            column: A column's name, a value for each row, or a term such as `Expectations`.
            where: A group to take it within, such as `{"sex": "f"}`; a list gives several levels.

        Returns:
            An affine expression: a scalar, or a vector for a term of several means.

        Raises:
            InputError: A value is infinite; or no hard term fixes the group's share, which makes
                the mean a ratio.
        """
        import cvxpy as cp

        from .placing import fixed_share

        if groups := self._groups:
            from .in_groups import InGroups

            means = self._each(lambda group, k: group.mean(groups.own(k, column), where))
            return InGroups(means, next(iter(means.values())).variables()[0].subject)
        whole = self._measured(column)
        if where is None:
            means = whole.centre + cp.multiply(whole.scale, self._statistic(whole))
            return means[0] if whole.levels == ["mean"] else means
        group = Group.of(where, self._tables.train)
        if len(whole.levels) > 1:
            raise InputError("where= takes one column or array, not several means.")
        if whole.is_conditional:
            raise InputError(f"where= needs a value of {whole.name!r} in every row.")
        share, among = fixed_share(self._program, group)
        if not share:
            name = repr(column) if isinstance(column, str | int) else "values"
            raise InputError(
                f"The mean of {name} where {dict(where)} is a ratio of two weighted sums, which is "
                "affine only if a hard term fixes the group's share above 0. Match that column "
                "hard, or multiply out: with g the group's 0/1 array and y the values, write "
                "mean ≤ c as p.mean(g * y) <= c * p.mean(g)."
            )
        middle, name = float(np.ravel(whole.centre)[0]), f"{whole.name} where {dict(where)}"
        [within] = self._tables.fit(
            [GroupMean(whole.encoder, middle, group, name=name)], False
        ).terms
        if among:  # A sum that is divided by a share must have no constant in it.
            within = replace(within, centre=0.0)
        sums = within.centre + cp.multiply(within.scale, self._statistic(within, among, share))
        return middle + sums[0] / share

    def target_mean(self, column: Term | Hashable) -> Any:
        """The same mean in the target.

        Args:
            column: A column's name, or a term such as `Expectations`.

        Returns:
            A number, or an array for a term of several means.

        Raises:
            InputError: The target has no such column.
        """
        fitted = self._measured(column)
        if self._groups:
            from .in_groups import TargetInGroups

            return TargetInGroups(self._each(lambda one, _: one.target_mean(column)), fitted.name)
        means = fitted.in_units(self._target_of(fitted))
        return float(means[0]) if fitted.levels == ["mean"] else means

    def min_ess(self, size: float) -> cp.Constraint:
        """A floor on the effective sample size, (Σ w)² / Σ w².

        Args:
            size: The least to allow.

        Returns:
            The constraint, for `subject_to`.

        Raises:
            InputError: The size is not a positive number.
        """
        from .implied import ess_floor

        total = self._program.normalisation.total
        return ess_floor(self.weights, total, checks.amount("size", size))

    @property
    def _whole(self) -> TablePair:
        """The tables. Under `by`, the attribute `_tables` has only the first group's."""
        return self._groups.tables if self._groups else self._tables

    def _group(self, index: int, declared: bool = True) -> Expressions:
        raise NotImplementedError

    def _each(self, make: Callable[[Expressions, int], Any]) -> dict[Any, Any]:
        """What a function makes of each group's problem and its position."""
        assert self._groups is not None
        made = {}
        for index, key in enumerate(self._groups.keys):
            group = self._group(index, declared=False)
            with self._groups.naming(index):
                made[key] = make(group, index)
        return made

    def _with_all_levels(self, fitted: FittedTerm) -> FittedTerm:
        """Under `by`, a term of the first group with the levels of every group."""
        if not self._groups or fitted.is_mean:
            return fitted
        each = self._each(lambda group, _: group.levels(self._name_of(fitted)))
        levels = ascending(set(_levels(fitted)).union(*each.values()))
        return replace(fitted, levels=levels, gaps=Gaps())

    def _shares_in_groups(self, fitted: FittedTerm, of_target: bool) -> Any:
        from .in_groups import InGroups, TargetInGroups, aligned

        def shares(group: Expressions, _: int) -> Any:
            own = group.target_share(name) if of_target else group.share(name)
            return aligned(own, group.levels(name), fitted.levels)

        name = self._name_of(fitted)
        return (TargetInGroups if of_target else InGroups)(self._each(shares), fitted.name)

    def _name_of(self, fitted: FittedTerm) -> Term | str:
        is_matched = any(fitted.encoder is one.encoder for one in self._matched)
        return fitted.name if is_matched else fitted.term

    def _statistic(
        self, term: FittedTerm, among: FittedTerm | None = None, group_share: float | None = None
    ) -> Any:
        from .variables import Statistic

        variable = Statistic(term, term if term.is_conditional else among, group_share)
        return self._tables.variables.setdefault(term, variable)

    def _fitted(self, term: Term) -> FittedTerm:
        if isinstance(term, Total):
            raise InputError(f"For a total, multiply mean({term.column!r}) by the weights' sum.")
        if term.per:
            raise InputError(
                "A share or a mean among units is a ratio of two weighted sums, so it cannot be "
                "declared. Multiply it out, with p.mean of values ÷ their unit's size."
            )
        matched = [
            fitted
            for fitted in self._matched
            if fitted.term.bare == term.bare and term.missing in (None, fitted.term.missing)
        ]
        found = matched or self._tables.fit_unmatched(term)
        if len({fitted.encoder.bare for fitted in found}) > 1:
            raise InputError(
                f"{term.title!r} is several terms. Match it, then name one: {found[0].name!r}."
            )
        return found[0]

    def _categorical(self, item: Any, level: Hashable = ...) -> FittedTerm:
        if not isinstance(item, Term):
            by_value = level is not ... and not isinstance(level, str | tuple)
            for fitted in (one for one in self._matched if one.per_unit is None):
                named = item in (fitted.name, fitted.term.key) and not fitted.is_mean
                if named and not (by_value and canonical(level) not in fitted.levels):
                    return fitted
            item = Levels(item) if by_value else self._tables.categorical(item)
        fitted = self._fitted(item)
        if fitted.is_mean:
            raise InputError(f"{fitted.name!r} is a mean, so it has no shares. Use mean().")
        return fitted

    def _measured(self, column: Any) -> FittedTerm:
        if isinstance(column, str | int | np.integer):
            column = Mean(column)
        if not isinstance(column, Term):
            train, name = self._tables.train, getattr(column, "name", None)
            values = train.spread(train.finite(train.column(column, "The values")))
            term = ArrayMean(train.native, values, name="values" if name is None else str(name))
            return self._tables.fit([term], targeted=False).terms[0]
        fitted = self._fitted(column)
        if not fitted.is_mean:
            raise InputError(f"{fitted.name!r} has levels, not a mean. Use share().")
        return fitted

    def _target_of(self, fitted: FittedTerm) -> Floats:
        if isinstance(fitted.encoder, ArrayMean):
            raise InputError("An array has no mean in the target. Give a column's name.")
        if fitted.target is None:  # Fitting it to the target again raises the reason.
            fitted = self._tables.fit([fitted.term]).terms[0]
        assert fitted.target is not None
        return fitted.target


def _levels(term: FittedTerm) -> Sequence[Any]:
    return term.levels[: term.size]


def _position(term: FittedTerm, level: Hashable) -> int:
    level = canonical(level)
    if level is None and term.is_conditional:
        raise InputError(
            f"The missing values of {term.name!r} are ignored, so they have no share.",
            advice=[Advice("To make them a level", "missing", "level")],
        )
    if level not in term.levels:
        hint = suggestion(level, term.levels)
        raise InputError(f"{term.name!r} has no level {spelt(level)}. {hint}")
    return term.levels.index(level)
