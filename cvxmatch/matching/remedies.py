"""The least loosening that makes an infeasible problem solvable."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..core.certificate import TOL
from ..core.errors import ConvergenceError, InputError, Remedy
from . import routes

if TYPE_CHECKING:
    from .problem import Matching


class _Round(Sequence[float]):
    """The numbers of three significant digits from 10 ** first to 10 ** last, up or down."""

    def __init__(self, first: int, last: int) -> None:
        self._first, self._length = first, 900 * abs(last - first) + 1
        self._sign = 1 if last > first else -1

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> float:  # type: ignore[override]
        decade, digits = divmod(self._sign * (index % self._length), 900)
        return float(f"{100 + digits}e{self._first + decade - 2}")


def remedies(problem: Matching, conflict: Sequence[str]) -> list[Remedy]:
    """The least band and the least widening of the bounds, each only if it is seen to solve."""
    band = _band(problem, conflict)
    if band and problem._program.rows.blocks.only is None:
        return [band]  # Each trial takes several passes over a Dask table, so one way out will do.
    return [remedy for remedy in (band, _bounds(problem)) if remedy]


def _band(problem: Matching, conflict: Sequence[str]) -> Remedy | None:
    hard = [r.name for r, part in problem._layout.split(problem._program.hard) if part.any()]
    blamed = [name for name in hard if name in conflict]
    # Another conflict may hide behind this one, and then every hard term needs the band.
    for names in dict.fromkeys([tuple(blamed), tuple(hard)]) if blamed else ():
        if within := _least(_Round(-7, 3), lambda w, names=names: problem._banded(names, w)):  # type: ignore[misc]
            terms = ", ".join(map(repr, names)) if len(names) <= 8 else "every hard term"
            words = f"within={within:g} on {terms}"
            return Remedy(words, problem._banded(names, within), within=within)
    return None


def _bounds(problem: Matching) -> Remedy | None:
    lower, upper = problem._weighting.bounds
    # One bound is sought among round numbers. Two move apart by one factor.
    widenings: list[tuple[_Round, Callable[[float], tuple[float, float]]]] = []
    if math.isfinite(upper):
        decade = math.floor(math.log10(upper))
        widenings.append((_Round(decade, decade + 7), lambda high: (lower, max(high, upper))))
    if lower > 0:
        decade = math.ceil(math.log10(lower))
        lows = _Round(decade, decade - 6)
        widenings.append((lows, lambda low: (min(low, lower) if low > lows[-1] else 0, upper)))
    if len(widenings) == 2:
        widenings.append(
            (_Round(0, 6), lambda t: (_rounded(lower / t) if t < 1e6 else 0, _rounded(upper * t)))
        )
    for amounts, widen in widenings:
        if amount := _least(amounts, lambda t, widen=widen: problem.replace(bounds=widen(t))):  # type: ignore[misc]
            low, high = widen(amount)
            bounds = (low if math.isfinite(low) else None, high if math.isfinite(high) else None)
            words = ", ".join("None" if bound is None else f"{bound:g}" for bound in bounds)
            return Remedy(f"bounds=({words})", problem.replace(bounds=bounds), bounds=bounds)
    return None


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")


def _least(amounts: Sequence[float], loosen: Callable[[float], Matching]) -> float | None:
    """Bisect on feasibility, which is cheap, then step up until the problem itself solves."""

    hints = routes.Hints()

    def feasible(amount: float) -> bool:
        try:
            loose = loosen(amount)
        except InputError:  # A band can free a share or a total that a declared mean needs fixed.
            return False
        return routes.disprove(loose, loose._program, hints) is None

    if not feasible(amounts[-1]):
        return None
    first = bisect.bisect_left(amounts, True, hi=len(amounts) - 1, key=feasible)
    for index in (first + step for step in (0, 1, 10, 100) if first + step < len(amounts)):
        loose = loosen(amounts[index])
        try:
            if (method := routes.fastest(loose._program)) == "cvxpy":
                routes.by_cvxpy(loose, TOL)
            else:
                routes.by_multipliers(loose, method, TOL)
        except (routes.DisprovedError, ConvergenceError, InputError):
            continue
        return amounts[index]
    return None
