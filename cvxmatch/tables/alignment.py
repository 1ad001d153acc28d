"""Lining up the training table's levels with the target's, and refusing slips in spelling."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError, listing, suggestion
from .levels import Level, are_integers, ascending, kind_of, locate, pick, spelt
from .tallies import Tally


def line_up(
    name: str, fixed: Sequence[Level], ours: Tally, theirs: Tally, complete: bool
) -> tuple[Sequence[Level], Floats]:
    """The levels that are in use on either side, or are fixed, with the target's masses."""
    places = locate(theirs.levels, ours.levels)
    found, goal = places >= 0, np.full(len(ours.levels), np.nan)
    goal[places[found]] = theirs.masses[found]
    extra = np.flatnonzero(~found & (theirs.masses > 0))
    omitted = complete and np.isnan(goal[ours.masses > 0]).any()
    goal = np.nan_to_num(goal)
    differ = len(extra) or ((ours.masses > 0) != (goal > 0)).any()
    if omitted or (differ and not (are_integers(ours.levels) and are_integers(theirs.levels))):
        present, listed = (
            {
                level: mass
                for level, mass in zip(side.levels, side.masses.tolist(), strict=True)
                if mass or keep
            }
            for side, keep in ((ours, False), (theirs, complete))
        )
        _check_spelling(name, present, listed)
        if omitted:
            _check_complete(name, present, listed)
    used = (ours.masses > 0) | (goal > 0)
    used[locate(fixed, ours.levels) if fixed else []] = True
    if used.all() and not len(extra):
        return ours.levels, goal
    levels = [*pick(ours.levels, np.flatnonzero(used)), *pick(theirs.levels, extra)]
    goal = np.r_[goal[used], theirs.masses[extra]]
    order = locate(ascending(levels), levels) if len(extra) else np.arange(len(levels))
    return pick(levels, order) if len(extra) else levels, goal[order]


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
            f"table has. List every level; a share of 0 gives its rows no weight.{hint}"
        )
