"""What to do about rows that have no value for a term.

Someone who did not give their income has one all the same, and a census has no share for "did not
say". So against such a target, a term is matched among the rows that have a value. Against test
data with gaps of its own, missing is a level like any other.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Flags
from ..core.errors import Advice, InputError
from .levels import Level, pick
from .tallies import Tally

# "auto" will not choose when the training table has at least so many gaps, and the target has
# some, but under this share as many.
_MANY_GAPS = 0.05
_FAR_FEWER = 0.2

_IGNORE = Advice("To match among the rows that have a value", "missing", "ignore")
_AS_LEVEL = Advice("To match the share of missing values too", "missing", "level")


@dataclass(frozen=True)
class Gaps:
    """The shares of the two tables that have no value for a term, and whether they are ignored.

    Attributes:
        parts: The places in a joint cell at which some training row has no value.
    """

    train: float = 0.0
    target: float = 0.0
    ignored: bool = False
    parts: frozenset[int] = frozenset()


def is_missing(level: Level) -> bool:
    """Whether a level is the missing one, or is a cell with a part that is."""
    return level is None or (isinstance(level, tuple) and None in level)


def find_gaps(name: str, policy: str, train: Tally, target: Tally, is_margin: bool) -> Gaps:
    """Follow a term's option `missing`, or choose under "auto"."""
    ours, theirs = _missing_levels(train), _missing_levels(target)
    gaps = Gaps(_share(train, ours), _share(target, theirs))
    if not (gaps.train or gaps.target):
        return gaps
    gaps = replace(gaps, parts=_parts_with_gaps(train))
    is_listed = is_margin and theirs is not None
    if policy == "level" and is_margin and gaps.train and not is_listed:
        raise InputError(
            f"{name!r} is missing in {gaps.train:.1%} of the training table, but its margin gives "
            "missing values no share.",
            advice=[_IGNORE],
        )
    if policy == "ignore" and 1 in (gaps.train, gaps.target):
        where = "the training table" if gaps.train == 1 else "the target"
        raise InputError(f"{name!r} has no values in {where}.")
    if policy != "auto":
        return replace(gaps, ignored=policy == "ignore")
    if is_listed or 1 in (gaps.train, gaps.target):
        return gaps
    if gaps.train > _MANY_GAPS and 0 < gaps.target < _FAR_FEWER * gaps.train:
        raise InputError(
            f"{name!r} is missing in {gaps.train:.1%} of the training table, but in only "
            f"{gaps.target:.2%} of the target. Matching that share would take most of the weight "
            "from those rows, which may or may not be what you want.",
            advice=[_IGNORE, _AS_LEVEL],
        )
    return replace(gaps, ignored=gaps.parts != _parts_with_gaps(target))


def without_missing(tally: Tally) -> Tally:
    """The levels that have a value."""
    if (missing := _missing_levels(tally)) is None:
        return tally
    kept = np.flatnonzero(~missing)
    return replace(tally, levels=pick(tally.levels, kept), masses=tally.masses[kept])


def _missing_levels(tally: Tally) -> Flags | None:
    """A flag for each level, or None if none is missing. Long lists of ids are not walked."""
    levels = tally.levels
    if isinstance(levels, range) or not len(levels):
        return None
    if not isinstance(levels[0], tuple) and None not in levels:
        return None
    flags = np.array([is_missing(level) for level in levels])
    return flags if flags.any() else None


def _parts_with_gaps(tally: Tally) -> frozenset[int]:
    """The places in a cell at which some row has no value."""
    occurring = pick(tally.levels, np.flatnonzero(tally.masses))
    cells = (level if isinstance(level, tuple) else (level,) for level in occurring)
    return frozenset(k for cell in cells for k, part in enumerate(cell) if part is None)


def _share(tally: Tally, missing: Flags | None) -> float:
    if missing is None:
        return 0.0
    absent, present = tally.masses[missing].sum(), tally.masses[~missing].sum()
    return float(absent / (absent + present))
