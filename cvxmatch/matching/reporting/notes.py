"""What the summary says of how the tables were read, and of the rows that lost their weight."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import Advice, counted, listing
from ...tables.binning import Cuts
from ...tables.fitted import FittedTerm
from ...tables.levels import are_integers, locate
from ...tables.missing import without_missing
from ...tables.partition import Units
from ...tables.table import Table
from ...tables.tallies import Tally, summarise
from ...tables.terms import Bins, Levels
from ..design.design import Weighted
from ..design.tables import TablePair
from ..program import Program
from .balance import TermBalance

_MOST_TERMS = 5
# Whole numbers look like codes if there are no more than this many, and each repeats.
_MOST_CODES = 300


class Note(NamedTuple):
    """A line of the summary, with the option that would change what it tells of."""

    text: str
    advice: Advice | None = None


def on_reading(terms: Sequence[TermBalance], tables: TablePair) -> Iterator[Note]:
    """How the target and any missing values were taken, and what was done about rounding."""
    matched = [term.fitted for term in terms if term.is_matched]
    if isinstance(target := tables.target, Table):
        if tables.is_table_of_counts(matched):
            yield Note("The target is read as a table of counts, which is known exactly")
        elif target.is_weighted:
            yield Note(f"The target is read as a weighted sample of {counted(len(target), 'row')}")
    if units := tables.units:
        names = listing(map(str, units.columns))
        yield Note(f"The rows of each {names} share one ratio, in {counted(len(units), 'unit')}")
        yield from (_on_units(term, units) for term in matched if term.per_unit)
    gaps = [_on_gaps(term) for term in terms if term.is_matched or term.fitted.is_conditional]
    yield from _first_few(list(filter(None, gaps)), "missing values")
    for term in terms:
        if term.fitted.target is not None and term.fitted.is_conditional:
            moved = abs(term.target - term.fitted.target)[: term.fitted.size].max()
            if moved > 1e-9:
                yield Note(
                    f"The target of {term.fitted.name} moved by at most {moved:.2g}, so that the "
                    "rows with a gap keep the values that they do have"
                )
    if rounded := [term for term in matched if term.rounding]:
        yield Note(
            f"The rounded margins of {listing(repr(term.name) for term in rounded)} were "
            f"reconciled; no share moved by more than {max(term.rounding for term in rounded):.2g}"
        )


def on_total(total: float, count: float | None) -> Note:
    """The weights' sum, and the target's count if that is another."""
    if count is None or abs(count - total) <= 0.005 * count:
        return Note(f"Weights sum to {_amount(total)}")
    return Note(
        f"Weights sum to {_amount(total)}, and the target's counts to {_amount(count)}",
        Advice("To have that sum", "total", "target"),
    )


def on_zeros(
    terms: Sequence[TermBalance], program: Program, weights: Any, zeros: int
) -> Iterator[Note]:
    """Why so many rows have no weight."""
    design, notes = program.design, []
    unweighted = design.table.length - len(design.table)
    if unweighted:
        yield Note(f"  {counted(unweighted, 'row')} had a base weight of zero")
    lost = np.zeros(design.size, bool)
    for term, span in zip(terms, design.spans, strict=False):
        if not term.fitted.is_mean:
            lost[span] = (term.train > 0) & (abs(term.weighted) <= 1e-9 * term.train)
            unwanted = lost[span] & (term.target == 0)
            unwanted[term.fitted.size :] = False
            notes += _on_levels(term, unwanted, "the target has none")
            notes += _on_levels(term, lost[span] & ~unwanted, "the other requirements need that")
    yield from _first_few(notes, "levels with no weight")

    def inside(some: Weighted) -> int:
        if some.block is None:
            return 0
        is_lost = some.block.scores(1.0 * lost) != 0
        return int((is_lost * (1 if some.units is None else some.units.sizes)).sum())

    in_levels = design.beside(weights).reduce(inside) if lost.any() else 0
    if (others := zeros - unweighted - in_levels) > 0:
        yield Note(f"  {counted(others, 'row')} fell to the lower bound, as least like the target")


def on_overlap(terms: Sequence[TermBalance]) -> Iterator[Note]:
    """How much of the target lies beyond each term's training range, the worst first."""
    beyond = [term.fitted for term in terms if term.is_matched and term.fitted.beyond]
    beyond.sort(key=lambda term: -term.beyond)
    for term in beyond[:_MOST_TERMS]:
        share = _percent(term.beyond).capitalize()
        yield Note(f"{share} of the target is beyond the training range of {term.name}")
    if others := beyond[_MOST_TERMS:]:
        yield Note(f"No more than that is beyond the ranges of {len(others)} other terms")


def on_codes(terms: Sequence[TermBalance], tables: TablePair, weights: Any) -> Iterator[Note]:
    """The miss that is left inside automatic bins, where a column's numbers look like codes."""
    notes = []
    for fitted in (term.fitted for term in terms if term.is_matched):
        is_automatic = isinstance(fitted.encoder, Cuts) and fitted.encoder.automatic
        if is_automatic and isinstance(fitted.term, Bins) and isinstance(tables.target, Table):
            notes += _on_codes(fitted.term.column, tables, tables.target, weights)
    yield from _first_few(notes, "codes in bins")


def _on_units(term: FittedTerm, units: Units) -> Note:
    words = f"{term.name} counts each unit once"
    if not term.is_mean and (mixed := len(units.mixed(term.encode(units.table)))):
        words += f", but differs within {counted(mixed, 'unit')}, which its levels then share"
    return Note(words)


def _on_gaps(term: TermBalance) -> Note | None:
    name, gaps = term.fitted.name, term.fitted.gaps
    if not (gaps.train or gaps.target):
        return None
    places = {"the training table": gaps.train, "the target": gaps.target}
    where = " and ".join(
        f"{_percent(share)} of {table}" for table, share in places.items() if share
    )
    if not gaps.ignored:
        return Note(f"{name} is missing in {where}; missing is matched as a level")
    kept = f", and the rest keep {_percent(1 - term.observed)} of the weight" if gaps.train else ""
    return Note(
        f"{name} is missing in {where}; it is matched among the rows that have a value{kept}"
    )


def _on_levels(term: TermBalance, levels: Any, reason: str) -> list[Note]:
    if not levels.any():
        return []
    names = listing(term.fitted.label(int(level)) for level in np.flatnonzero(levels))
    among = 1 - term.fitted.gaps.train if term.fitted.is_conditional else 1
    share = _percent(float(term.train[levels].sum()) * among)
    return [Note(f"  No weight for {names} ({share} of the training table), since {reason}")]


def _on_codes(column: Any, tables: TablePair, target: Table, weights: Any) -> list[Note]:
    first = tables.train.preview(column)
    if first.kind != "numbers" or first.has_fractions:
        return []
    if len(np.unique(first.numbers[:10_000])) > min(_MOST_CODES, len(tables.train) / 3):
        return []
    [codes] = tables.fit([Levels(column)], targeted=False).terms
    if len(codes.levels) > _MOST_CODES or not are_integers(
        [c for c in codes.levels if c is not None]
    ):
        return []
    ours = Tally(codes.levels, tables.design([codes]).beside(weights).reduce(Weighted.sums)[1:])
    theirs = target.parts([column]).reduce(partial(summarise, Levels(column)))
    assert isinstance(theirs, Tally)
    ours, theirs = without_missing(ours), without_missing(theirs)
    places, wanted = locate(theirs.levels, ours.levels), theirs.masses / theirs.masses.sum()
    reached = np.where(places >= 0, ours.masses[places], 0) / ours.masses.sum()
    miss, ratios = np.maximum(wanted - reached, 0).sum(), reached[wanted > 0] / wanted[wanted > 0]
    if not miss >= 0.0005:
        return []
    text = (
        f"{column} looks like codes: inside its bins, shares are {ratios.min():.2g} to "
        f"{ratios.max():.2g} times their targets, a mismatch of {miss:.1%}"
    )
    words = f"cm.Levels({column!r})"
    return [Note(text, Advice("To match each value", "levels", [column], words=words))]


def _first_few(notes: Sequence[Note], subject: str) -> Iterator[Note]:
    yield from notes[:_MOST_TERMS]
    if len(notes) > _MOST_TERMS:
        yield Note(f"There are {subject} in {len(notes) - _MOST_TERMS:,} more terms")


def _percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:z.1%}"


def _amount(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.6g}"
