"""One pass over one block: the ratios that multipliers imply there, and what they come to."""

from __future__ import annotations

import copy
import functools
import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers, stretches
from ..design.blocks import Block
from .atoms import PerRow
from .blocks import SMOOTHING, RowBlock
from .functions import RowFunction, pick, plus, times
from .ratios import best_ratios

# Arrays of this many numbers stay in the processor's cache through a whole solve.
STRETCH = 1 << 14


@dataclass(frozen=True)
class Prices:
    """Each row minimises  weight · φ(r) + Σ λ ψ(r, τ) − (Fᵀμ) r  between the bounds.

    Attributes:
        multipliers: μ.
        penalties: λ: one for each row statistic, and last ε, which is that of the smoothing.
        shared: τ.
        units: About how far each τ can move.
        weight: 1, or 0 in a proof of infeasibility.
    """

    multipliers: Floats
    penalties: Floats
    shared: Floats
    units: Floats
    bounds: tuple[float, float]
    weight: float = 1.0


class _Kink(NamedTuple):
    """Some rows, the argument that is zero on them, and its slope in r."""

    rows: Integers
    argument: RowFunction
    slope: PerRow


class RowPass:
    """The rows of a block at some prices. Everything but the ratios is worked out when asked for.

    Attributes:
        response: dr/du for each row.
    """

    @np.errstate(all="ignore")
    def __init__(self, prices: Prices, block: RowBlock, start: PerRow = 1.0) -> None:
        self.prices, self.block, self.functions = prices, block, [*block.functions, SMOOTHING]
        priced = (f * float(x) for f, x in zip(self.functions, prices.penalties, strict=True))
        self.objective = functools.reduce(operator.add, priced, block.distance * prices.weight)
        self.scores = block.rows.scores(prices.multipliers)
        # A row's own limits come first, so a weightless row stays at 1 whatever the bounds.
        self.bounds = tuple(np.clip(end, *block.bounds) for end in prices.bounds)
        self.ratios, self.response = np.empty((2, block.rows.n))
        self.stretches = _stretches(block.rows.n)
        for some in self.stretches:
            self.ratios[some], self.response[some] = best_ratios(
                self.objective.at(some),
                prices.shared,
                self.scores[some],
                (pick(self.bounds[0], some), pick(self.bounds[1], some)),
                pick(start, some),
            )

    def with_idle(self, prices: Prices) -> RowPass:
        """The same ratios, at prices that differ only in a τ on which they do not depend."""
        other: RowPass = copy.copy(self)
        other.prices = prices
        return other

    def sums(self) -> Floats:
        """The statistics m, then each h, then the smoothing, and last the distance."""
        functions = [*self.functions, self.block.distance]
        values = totals(self.block, functions, self.ratios, self.prices.shared)
        return np.concatenate([self.block.rows.sums(self.ratios), values])

    @np.errstate(all="ignore")
    def gram(self) -> Floats:
        """How m, each h and the smoothing respond to μ and to −λ, while τ is held."""
        rows, size = self.block.rows, self.block.rows.size
        gram = np.zeros((size + len(self.functions),) * 2)
        # Where most rows rest at a kink or a bound, only the others need be visited.
        free = np.flatnonzero(self.response) if rows.n > STRETCH else np.arange(rows.n)
        some = free if 0 < 2 * len(free) < rows.n else slice(None)
        rows = rows.subset(free) if some is free else rows
        ratios, response = self.ratios[some], self.response[some]
        gram[:size, :size] = rows.gram(response)
        lines = []
        for place, function in enumerate(self.functions, size):
            slope = function.at(some).jet(ratios, self.prices.shared, with_value=False).slope
            lines.append(np.where(response > 0, slope, 0) if np.isinf(slope).any() else slope)
            weighted = response * lines[-1]
            gram[place, :size] = gram[:size, place] = rows.sums(weighted)
            for other, line in enumerate(lines, size):
                gram[place, other] = gram[other, place] = rows.total(weighted * line)
        return gram

    @np.errstate(all="ignore")
    def along(self, direction: Floats) -> Floats:
        """As τ moves so many units and the ratios follow: the objective, its slope and curvature.

        Last comes the sum of the rows' absolute slopes, against which rounding is measured.
        """
        rows, prices, found = self.block.rows, self.prices, np.zeros(4)
        step = {int(k): float(direction[k] * prices.units[k]) for k in np.flatnonzero(direction)}
        for some in self.stretches:
            r, scores = self.ratios[some], self.scores[some]
            drifts = (times(float(direction[k]), self._drifts[k][some]) for k in step)
            drift = functools.reduce(plus, drifts, 0.0)
            value, slope, curvature = self.objective.at(some).jet(r, prices.shared, drift, step)
            slope = slope - times(scores, drift)
            if curved := [kink for kink in self._kinks[some.start] if kink.argument.terms]:
                curvature = curvature + self._bending(curved, some, drift, step)
            parts = value - scores * r, slope, curvature, abs(slope)
            found += [_total(rows, part, some) for part in parts]
        return found

    @np.errstate(all="ignore")
    def moves(self, k: int) -> Floats:
        """How m, each h and the smoothing change as τ_k moves one unit and the ratios follow."""
        rows, prices, drift = self.block.rows, self.prices, self._drifts[k]
        step = {k: float(prices.units[k])}
        slopes = (
            f.jet(self.ratios, prices.shared, drift, step, False).slope for f in self.functions
        )
        changes = [_total(rows, slope, slice(None)) for slope in slopes]
        return np.concatenate([rows.sums(drift), changes])

    @cached_property
    def _kinks(self) -> dict[int | None, list[_Kink]]:
        """For the start of each stretch, the rows that rest at a kink which moves with τ."""
        found: dict[int | None, list[_Kink]] = {}
        for some in self.stretches:
            r, found[some.start] = self.ratios[some], []
            low, high = (pick(end, some) for end in self.bounds)
            is_open = (self.response[some] == 0) & (low < r) & (r < high)
            for _, atom, (argument, *_) in self.objective.at(some).applications:
                if atom.degree == 1 and argument.uses:
                    value, slope, _ = argument.jet(r, self.prices.shared)
                    rests = is_open & (abs(value) < 1e-11 * abs(slope) * (abs(r) + 1e-3))
                    if len(at := np.flatnonzero(rests)):
                        found[some.start].append(_Kink(at, argument.at(at), pick(slope, at)))
                        is_open[at] = False
        return found

    @cached_property
    def _drifts(self) -> dict[int, Floats]:
        """How far each ratio follows a move of each τ by one unit."""
        drifts: dict[int, Floats] = dict(
            enumerate(np.zeros((len(self.prices.shared), self.block.rows.n)))
        )
        for some, k in itertools.product(self.stretches, self.objective.uses):
            r, drift = self.ratios[some], drifts[k][some]
            tau, step = self.prices.shared, {k: float(self.prices.units[k])}
            terms = (t for t in self.objective.terms if any(k in arg.uses for arg in t.args))
            part = RowFunction(terms=tuple(terms)).at(some)
            if any(term.atom.degree != 1 for term in part.applications):
                # The mixed derivative, from the curvatures along two diagonals.
                up, down = (part.jet(r, tau, side, step, False).curvature for side in (1.0, -1.0))
                drift[:] = np.nan_to_num(self.response[some] * (down - up) / 4)
            for at, argument, slope in self._kinks[some.start]:
                drift[at] = -argument.jet(r[at], tau, 0.0, step, False).slope / slope
        return drifts

    def _bending(
        self, kinks: Sequence[_Kink], some: slice, drift: PerRow, step: dict[int, float]
    ) -> Floats:
        """The curvature that rows add by following a kink whose path is not straight."""
        r, tau, objective = self.ratios[some], self.prices.shared, self.objective.at(some)
        added = np.zeros(len(r))
        for at, argument, slope in kinks:
            turn = -argument.jet(r[at], tau, pick(drift, at), step, False).curvature / slope
            added[at] = (objective.at(at).jet(r[at], tau).slope - self.scores[some][at]) * turn
        return added


@np.errstate(all="ignore")
def totals(
    block: RowBlock, functions: Sequence[RowFunction], ratios: Floats, shared: Floats
) -> Floats:
    """Σ p f(r, τ) for each of some functions."""
    found = np.zeros(len(functions))
    for some in _stretches(block.rows.n):
        for place, function in enumerate(functions):
            value = function.at(some).jet(ratios[some], shared, dr=0.0).value
            found[place] += _total(block.rows, value, some)
    return found


@np.errstate(all="ignore")
def along_shared(
    block: RowBlock, place: int, ratios: Floats, shared: Floats, k: int, unit: float
) -> Floats:
    """Like `RowPass.along`, but of one row statistic, with the ratios held."""
    found = np.zeros(4)
    for some in _stretches(block.rows.n):
        r = ratios[some]
        value, slope, curvature = block.functions[place].at(some).jet(r, shared, 0.0, {k: unit})
        parts = value, slope, curvature, abs(slope)
        found += [_total(block.rows, part, some) for part in parts]
    return found


def _total(rows: Block, values: PerRow, some: slice) -> float:
    """Σ p x over a stretch, where x may be one number for all."""
    if isinstance(values, np.ndarray) and values.ndim:
        return rows.total(values, some)
    return rows.total(np.full(len(range(rows.n)[some]), values), some) if values else 0.0


def _stretches(length: int) -> list[slice]:
    return stretches(length, STRETCH) if length > STRETCH else [slice(None)]


def responses(prices: Prices, block: RowBlock, ratios: Floats, is_smooth: bool) -> Floats:
    """dr/du for each row. Where ratios jump, it is averaged over a span that many rows jump in."""
    here = RowPass(prices, block, ratios)
    step = 0.25 * float(abs(here.objective.jet(ratios, prices.shared).slope - here.scores).mean())
    if is_smooth or not 1e-6 * abs(here.scores).mean() < step < np.inf:
        return here.response
    shift = step * np.eye(1, block.rows.size)[0]
    low, high = (
        RowPass(
            replace(prices, multipliers=prices.multipliers + sign * shift), block, ratios
        ).ratios
        for sign in (-1, 1)
    )
    # With no bound to stop it, a ratio jumps without limit.
    return np.asarray(np.minimum(high - low, abs(ratios).max()) / (2 * step))
