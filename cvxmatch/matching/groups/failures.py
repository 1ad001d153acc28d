"""One error for all the groups that have no weights."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...core.errors import (
    Advice,
    ConvergenceError,
    CvxmatchError,
    InfeasibleError,
    OverlapError,
    Remedy,
    counted,
    listing,
)
from ...tables.levels import Level, spelt
from ...tables.term import Term


def failure(
    errors: Mapping[Level, CvxmatchError],
    count: int,
    terms: Sequence[Term],
    solving: Callable[[dict[str, Any]], Any],
) -> CvxmatchError:
    """Name every group that failed, with its own remedy; and any change that suits them all.

    Args:
        count: The number of groups.
        solving: From changes to the problem's arguments, the new problem, which it must solve.
    """
    infeasible = {key: one for key, one in errors.items() if isinstance(one, InfeasibleError)}
    lines = [f"There are no weights for {len(errors):,} of {counted(count, 'group')}."]
    lines += [f"{spelt(key)}: {one.cause}" for key, one in errors.items() if key not in infeasible]
    cause = "\n".join(lines)
    general = {
        one.option: one
        for error in errors.values()
        for one in error.advice[len(getattr(error, "remedies", ())) :]
    }.values()
    if not infeasible:
        return ConvergenceError(cause, advice=general)
    remedies = []
    for way, changes in _for_all(list(infeasible.values()), terms):
        with contextlib.suppress(CvxmatchError):
            remedies.append(Remedy(way, solving(changes)))
    is_overlap = all(isinstance(one, OverlapError) for one in infeasible.values())
    conflict = dict.fromkeys(name for one in infeasible.values() for name in one.conflict)
    kind = OverlapError if is_overlap else InfeasibleError
    return kind(cause, list(conflict), None, remedies, advice=general, groups=infeasible)


def _for_all(
    errors: Sequence[InfeasibleError], terms: Sequence[Term]
) -> Iterator[tuple[Advice, dict[str, Any]]]:
    """The widest of the groups' bands, and the widest of their bounds, where each has one."""
    bands = [[way.advice for way in error.remedies if way.within] for error in errors]
    if all(bands):
        within = max(way.value for [way] in bands)
        columns = tuple(dict.fromkeys(name for [way] in bands for name in way.columns))
        blamed = [term for term in terms if set(term.reads() or ()) <= set(columns)]
        on = [
            replace(term, strength=None, within=max(within, term.within or 0))
            if term in blamed and term.strength_in(math.inf) == math.inf
            else term
            for term in terms
        ]
        words = f"within={within:g} on {listing((repr(term.title) for term in blamed), most=8)}"
        yield Advice("To solve them all with a band", "within", within, columns, words), {"on": on}
    pairs = [[way.bounds for way in error.remedies if way.bounds] for error in errors]
    if all(pairs):
        lows, highs = zip(*(pair for [pair] in pairs), strict=True)
        bounds = (None if None in lows else min(lows), None if None in highs else max(highs))
        yield Advice("To solve them all with wider bounds", "bounds", bounds), {"bounds": bounds}
