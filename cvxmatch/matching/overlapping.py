"""Joint cells that ignore missing values, and share columns with a term that has other gaps.

If age is matched over all the rows, and age × sex over those that gave their sex, then the few who
did not would need the target's ages by themselves. So they keep their own: with s(age) the share of
each age that gave a sex, the joint target becomes ν(age, sex) s(age).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats
from ..tables.fitted import FittedTerm
from ..tables.levels import locate
from ..tables.missing import is_missing
from ..tables.term import Term
from ..tables.terms import JointCells, parts_of
from .posing import at_observed_shares
from .program import Program


@dataclass(frozen=True)
class SharedCells(JointCells):
    """The cells of those columns of a term that others match among different rows.

    Attributes:
        leader: The term whose target says how large these cells are.
    """

    of: FittedTerm
    leader: FittedTerm


def shared_cells(terms: Sequence[FittedTerm]) -> list[SharedCells]:
    """One for each term that needs it."""
    found, terms = [], [term for term in terms if term.per_unit is None]
    for term in (one for one in terms if one.is_conditional and not one.is_mean):
        others = [one for one in terms if not one.is_mean and not _has_same_gaps(one, term)]
        theirs = {part for other in others for part in parts_of(other.encoder)}
        parts = parts_of(term.encoder)
        if 0 < len(shared := [part for part in parts if part in theirs]) < len(parts):
            leader = next((t for t in others if set(shared) <= set(parts_of(t.encoder))), term)
            found.append(SharedCells(tuple(shared), term, leader, missing="level"))
    return found


def adjust(program: Program, first: Floats) -> Program:
    """The program with such terms' targets changed, by the statistics of the solve without gaps."""
    statistics, adjusted = dict(program.split(first / first[0])), {}
    for cells, everyone in statistics.items():
        if isinstance(cells.encoder, SharedCells):
            term, leader, parts = cells.encoder.of, cells.encoder.leader, cells.encoder.parts
            groups = locate(_keys(term, parts), cells.levels)
            observed = np.bincount(groups.clip(0), statistics[term][:-1], len(everyone))
            rates = observed / np.where(everyone > 0, everyone, np.inf)
            known = everyone[[not is_missing(level) for level in cells.levels]].sum()
            wanted = _agreeing(term, leader, _target(leader), parts)
            adjusted[term] = known * wanted * np.where(groups >= 0, rates[groups], 1)
    # Terms that have the same rows must go on agreeing with those.
    for term, target in list(adjusted.items()):
        for other in program.observed:
            shared = [part for part in parts_of(other.encoder) if part in parts_of(term.encoder)]
            follows = other.target is not None and not other.is_mean and other not in adjusted
            if shared and follows and _has_same_gaps(other, term):
                adjusted[other] = _agreeing(other, term, target, shared)
    shares = {term: min(float(target.sum()), 1.0) for term, target in adjusted.items()}
    if not all(shares.values()):
        return program
    program = at_observed_shares(program, {**program.observed, **shares})
    targets = program.target.copy()
    for term, part in program.split(targets):
        if term in adjusted:
            part[:-1] = adjusted[term]
    return replace(program, target=targets)


def _agreeing(
    term: FittedTerm, other: FittedTerm, target: Floats, shared: Sequence[Term]
) -> Floats:
    """A term's target, rescaled so that each shared cell has the share that another's gives it."""
    our_keys, their_keys = _keys(term, shared), _keys(other, shared)
    cells = list(dict.fromkeys([*our_keys, *their_keys]))
    ours, theirs = locate(our_keys, cells), locate(their_keys, cells)
    before, after = np.bincount(ours, _target(term)), np.bincount(theirs, target, len(cells))
    return np.asarray(_target(term) * after[ours] / np.where(before, before, np.inf)[ours])


def _keys(term: FittedTerm, parts: Sequence[Term]) -> list[tuple[object, ...]]:
    """For each of a term's levels that has a value, its cell in some of the columns."""
    own = parts_of(term.encoder)
    cells = (level if len(own) > 1 else (level,) for level in term.levels[: term.size])
    return [tuple(cell[own.index(part)] for part in parts) for cell in cells]


def _target(term: FittedTerm) -> Floats:
    assert term.target is not None
    return term.target[: term.size]


def _has_same_gaps(one: FittedTerm, other: FittedTerm) -> bool:
    ours, theirs = ({parts_of(t.encoder)[k] for k in t.gaps.parts} for t in (one, other))
    return one.is_conditional and ours == theirs
