"""From a problem's groups to stacked programs, for the groups that need nothing special."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Flags, Floats
from ...tables.fitted import FittedTerm
from ...tables.levels import Coded, locate, pick
from ...tables.margins import Margins
from ...tables.missing import is_missing
from ...tables.partition import Partition
from ...tables.terms import Total, parts_of
from ..distances import Distance
from ..program import Program
from . import targets
from .split import Groups
from .stack import Stack, StackedProgram

# Past so many statistics, a group's own work outweighs the cost of posing it by itself.
MOST_STATISTICS = 120
# A stack has about so many rows, and so many entries in its Hessians, to stay near the cache.
_ROWS, _ENTRIES = 1 << 16, 1 << 18


class FirstGroup(NamedTuple):
    """The first group's own program, matched terms and strengths, which the others' are like."""

    program: Program
    matched: Sequence[FittedTerm]
    strengths: Sequence[float]


class StackedTerm:
    """One term in every group.

    Attributes:
        part: Each row's code or standardised values, with the rows sorted by group.
        target: Groups × statistics. It is NaN where none could be read. If the group has rows
            there, it must be posed by itself.
        centre, scale: For means, each group's own.
    """

    target: Floats

    def __init__(self, fitted: FittedTerm, rows: Partition) -> None:
        self.fitted, self._rows = fitted, rows
        data, self._is_odd = fitted.encoder.encode(rows.table), np.zeros(len(rows), bool)
        self.centre: Any = 0.0
        self.scale: Any = 1.0
        if isinstance(data, Coded):
            known = {*fitted.encoder.fixed_levels(), *data.occurring()}
            self.levels = [one for one in data.levels if one in known and not is_missing(one)]
            if len(self.levels) < len(known):
                self._is_odd[rows.code[(locate(data.levels, self.levels) < 0)[data.codes]]] = True
            self.part: Array = data.recoded(self.levels).codes[rows.order]
        else:
            self.levels, values = list(data.levels), np.asarray(data.values)
            if data.missing is not None:
                self._is_odd[rows.code[data.missing]] = True
            self.part = self._standardised(np.nan_to_num(values[:, rows.order]))

    def aim(self, wanted: Floats) -> None:
        """Take the targets, in the term's own units."""
        self.target = (wanted - self.centre) / self.scale
        self.target[self._is_odd] = np.nan

    def of_group(self, group: int, base_sums: Floats) -> tuple[FittedTerm, Flags]:
        """The term as that group's own problem would have it, and which of the levels that has."""
        fitted, target = self.fitted, np.nan_to_num(self.target[group])
        if fitted.is_mean:
            used = np.ones(len(target), bool)
            own = {"centre": self.centre[group], "scale": self.scale[group], "spread": 1.0}
        else:
            used, own = (base_sums > 0) | (target > 0) | bool(fitted.encoder.fixed_levels()), {}
        levels = pick(self.levels, np.flatnonzero(used))
        plain = FittedTerm(fitted.name, fitted.term, fitted.encoder, levels, target[used])
        return replace(plain, is_mean=fitted.is_mean, **own), used

    def _standardised(self, values: Floats) -> Floats:
        rows, weights = self._rows, self._rows.table.weights
        stack = Stack(rows.sizes, [], [], None if weights is None else weights[rows.order])
        self.centre, self.scale = np.empty((2, len(rows), len(values)))
        for place, x in enumerate(values):
            # Measured from one of its own values, a constant column is exactly zero.
            first = x[stack.starts]
            x -= stack.each_row(first)
            x -= stack.each_row(shift := stack.totals(x))
            centre, deviation = first + shift, np.sqrt(stack.totals(x * x))
            scale = np.where(deviation, deviation, np.where(centre, abs(centre), 1))
            x /= stack.each_row(scale)
            self.centre[:, place], self.scale[:, place] = centre, scale
            # Where a few huge values inflate the deviation, misses need a finer measure.
            # That shows as many rows that differ from their neighbour by next to nothing.
            steps = abs(np.diff(x, prepend=x[0]))
            is_tiny = (steps > 0) & (steps < 1e-3)
            self._is_odd |= stack.totals(1.0 * is_tiny) > 0.25
        return values


def stacked_programs(
    groups: Groups, first: FirstGroup, options: dict[str, Any]
) -> tuple[list[StackedTerm], Iterator[StackedProgram]]:
    """The terms in every group, and programs of a few hundred groups each."""
    nothing: tuple[list[StackedTerm], Iterator[StackedProgram]] = [], iter(())
    if not _is_stackable(groups, first.program, first.matched, options):
        return nothing
    terms = [StackedTerm(fitted, groups.rows) for fitted in first.matched]
    if sum(len(term.levels) for term in terms) > MOST_STATISTICS or not all(
        t.levels for t in terms
    ):
        return nothing
    if isinstance(groups.targets, Partition):
        for term in terms:
            term.aim(targets.from_rows(groups.targets, term.fitted.encoder, term.levels))
        counts = groups.targets.sums(groups.targets.table.weights)
    else:
        counts = _aim_at_margins(terms, groups.targets)
    total, totals = options["total"], groups.rows.sums(groups.tables.train.weights)
    if total not in (None, "free"):
        totals = counts if total == "target" else np.full(len(groups), float(total))
    return terms, _programs(groups, first.program, terms, first.strengths, totals)


def _is_stackable(
    groups: Groups, first: Program, matched: Sequence[FittedTerm], options: dict[str, Any]
) -> bool:
    normalisation, train = first.normalisation, groups.tables.train
    if first.distance is None or first.design.units or first.design.size > MOST_STATISTICS:
        return False
    if (
        options["declared"]
        or not matched
        or any(end is not None for end in normalisation.row_bounds)
    ):
        return False
    # The likes of the logit distance depend on the bounds, which a total rescales for each group.
    is_stretched = train.is_weighted and options["total"] not in (None, "free")
    if is_stretched and type(first.distance).between is not Distance.between:
        return False
    if any(isinstance(t.term, Total) or not t.encoder.is_standardised for t in matched):
        return False
    if isinstance(groups.targets, Partition):
        return True
    parts = [part for term in matched if not term.is_mean for part in parts_of(term.encoder)]
    are_numbers = (
        len(t.levels) == 1 and t.reads() and train.preview(t.term.key).kind == "numbers"
        for t in matched
        if t.is_mean
    )
    # Margins that share a column may have to be reconciled.
    return len(set(parts)) == len(parts) and all(are_numbers)


def _aim_at_margins(terms: Sequence[StackedTerm], margins: Sequence[Any]) -> Floats:
    """Give the terms their targets, and return what each group's margins sum to."""
    first = Margins(margins[0], [term.fitted.term for term in terms])
    keys = [first.key_of(term.fitted.term) for term in terms]
    figures = [
        targets.from_margins(margins, key, None if term.fitted.is_mean else term.levels)
        for term, key in zip(terms, keys, strict=True)
    ]
    sizes = [one for term, one in zip(terms, figures, strict=True) if not term.fitted.is_mean]
    for key, margin in margins[0].items():
        has_levels = hasattr(margin, "items") or np.ndim(margin) > 0
        if has_levels and key not in keys:
            levels = list(margin.keys() if hasattr(margin, "items") else range(len(margin)))
            sizes.append(targets.from_margins(margins, key, levels))
    agree, counts = targets.counts(sizes) if sizes else (np.ones(len(margins)), np.nan)
    agree[np.fromiter(map(len, margins), int) != len(margins[0])] = np.nan
    for term, wanted in zip(terms, figures, strict=True):
        sums = 1.0 if term.fitted.is_mean else np.nansum(wanted, axis=1)
        with np.errstate(all="ignore"):
            term.aim(wanted * (agree / sums)[:, None])
    return np.asarray(counts * agree)


def _programs(
    groups: Groups,
    first: Program,
    terms: Sequence[StackedTerm],
    strengths: Sequence[float],
    totals: Floats,
) -> Iterator[StackedProgram]:
    rows, weights, sizes = groups.rows, groups.tables.train.weights, [len(t.levels) for t in terms]
    band = np.repeat([0.0, *(t.fitted.term.within or 0 for t in terms)], [1, *sizes])
    is_share = np.repeat([True, *(not t.fitted.is_mean for t in terms)], [1, *sizes])
    loads = np.maximum(rows.sizes / _ROWS, len(band) ** 2 / _ENTRIES).cumsum().astype(int)
    ends = [0, *(np.flatnonzero(np.diff(loads)) + 1).tolist(), len(groups)]
    for start, stop in itertools.pairwise(ends):
        some, own = slice(start, stop), slice(rows.starts[start], rows.starts[stop])
        base = None if weights is None else weights[rows.order[own]]
        stack = Stack(rows.sizes[some], [term.part[..., own] for term in terms], sizes, base)
        target = np.column_stack([np.ones(len(stack)), *(term.target[some] for term in terms)])
        # A margin need not list a level that its group's rows lack.
        is_listed = ~np.isnan(target) | (is_share & (stack.base_sums == 0))
        is_plain = is_listed.all(axis=1) & (totals[some] > 0)
        precision = np.full(target.shape, first.precision[0])
        for term, span, strength in zip(terms, stack.spans, strengths, strict=True):
            own_levels = np.count_nonzero(stack.base_sums[:, span], axis=1, keepdims=True)
            precision[:, span] = strength * (1 if term.fitted.is_mean else own_levels.clip(1))
        assert first.distance is not None
        if is_plain.any():
            yield StackedProgram(
                groups=np.arange(start, stop),
                stack=stack,
                target=np.nan_to_num(target),
                precision=precision,
                totals=np.where(is_plain, totals[some], 1),
                band=band,
                is_share=is_share,
                distance=first.distance,
                bounds=first.normalisation.bounds,
            ).subset(is_plain)
