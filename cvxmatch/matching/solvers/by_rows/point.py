"""The dual function of a lifted problem at one point.

The statistics s are m, then each row statistic h, and last the smoothing ½ Σ p (r − 1)². Their
multipliers θ are μ, then each −λ, and last −ε. The rows' part of the dual function is

    value(θ) = the least, over the ratios and τ, of  Σ p φ(r) − θᵀs.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import methodcaller

import numpy as np

from ....core.arrays import Floats
from ....core.blocks import Blocks
from ....core.control import Control
from ...program import Program
from ...rows.blocks import RowBlock
from ...rows.passes import Prices, RowPass
from ...rows.search import Probe, search

_MOST_STEPS, _MOST_PASSES = 30, 150
# How closely a corner in τ is found, in its units.
_CORNER = 1e-10


@dataclass
class Leeway:
    """What a climb still allows its points.

    Attributes:
        passes: How many more passes over the rows may be made.
        floors: The least that each τ may be for now.
    """

    control: Control
    passes: float
    floors: Floats

    @property
    def is_spent(self) -> bool:
        """Whether the passes or the time have run out."""
        return self.passes < 0 or self.control.out_of_time


class RowPoint:
    """The ratios that some multipliers imply, and how their statistics respond.

    Attributes:
        statistics: s.
        distance: Σ p φ(r).
        held: The τ that rest at a corner, as the largest weight does when a row is at its bound.
    """

    def __init__(
        self,
        program: Program,
        leeway: Leeway,
        multipliers: Floats,
        shared: Floats,
        accuracy: float,
        near: RowPoint | None = None,
    ) -> None:
        """Start from some τ and a nearby point's ratios, and find τ to so many of its units."""
        assert program.rows is not None
        self.program, self.multipliers, self._rows = program, multipliers, program.rows
        size, bounds = program.design.size, (program.lower, program.upper)
        self.prices = Prices(
            multipliers[:size], -multipliers[size:], shared, self._rows.units_at(shared), bounds
        )
        self._start = near.passes.only.ratios if near and near.passes.only else 1.0
        self._leeway, self._count = leeway, 0
        self.passes: Blocks[RowPass] = self._pass(self.prices)
        # A τ that stands for a user's variable may have no other reason to stay finite.
        unit = program.form.penalty_unit + bool(program.distance) if program.form else 1
        self._anchors = 1e-8 * (unit or 1) * np.isin(range(len(shared)), self._rows.linked)
        self._free: list[int] = []
        self._to_gain = 0.0
        self._known: dict[tuple[int, bytes], tuple[Blocks[RowPass], list[float]]] = {}
        self._curvature: Floats = np.zeros((0, 0))
        is_bounded = self._find_shared(accuracy, near.held if near else ())
        sums = self.passes.reduce(methodcaller("sums"))
        self.statistics, self.distance = sums[:-1], float(sums[-1])
        self._find_idle_shared(accuracy)
        with np.errstate(all="ignore"):
            value = float(self.distance - multipliers @ self.statistics) - self._to_gain
            value += float(self._anchors @ self._offsets(self.prices.shared) ** 2) / 2
        self.value = value if is_bounded and math.isfinite(value) else -math.inf
        self._start = 1.0

    @cached_property
    def gram(self) -> Floats:
        """ds/dθ. Rows that rest at a moving kink move together, which adds a term of rank one."""
        gram: Floats = self.passes.reduce(methodcaller("gram"))
        moves, responses = self._moves
        return np.asarray(gram + moves.T @ responses)

    @property
    def is_finite(self) -> bool:
        """Whether a step can be taken from here."""
        return bool(abs(self.statistics).max() < 1e100 and abs(self.gram).max() < 1e100)

    def shared_after(self, change: Floats) -> Floats:
        """Where τ should go if the multipliers change."""
        shared = self.prices.shared.copy()
        shared[self._free] += self.prices.units[self._free] * (self._moves[1] @ change).clip(
            -0.5, 1
        )
        return np.maximum(shared, self._leeway.floors)

    @cached_property
    def flatness(self) -> float:
        """The share of the rows' response that is due to nothing but the smoothing."""

        def sums(one: RowPass) -> Floats:
            rows = one.block.rows
            return np.array([rows.total(one.response), rows.total(np.square(one.response))])

        response, squares = self.passes.reduce(sums)
        return float(self.prices.penalties[-1] * squares / response) if response else 1.0

    @cached_property
    def _moves(self) -> tuple[Floats, Floats]:
        """For each τ that is free: the change of s with it, and its own change with θ."""
        moves = np.zeros((len(self._free), len(self.multipliers)))
        for place, k in enumerate(self._free):
            moves[place] = self.passes.reduce(methodcaller("moves", k))
        worth = abs(self.prices.penalties[:-1]) * self._rows.units @ self._rows.uses
        floor = np.maximum(1e-9 * self._curvature.diagonal(), 1e-6 * worth[self._free])
        return moves, _solve(self._curvature + np.diag(floor), moves)

    def _pass(self, prices: Prices) -> Blocks[RowPass]:
        blocks, start = self._rows.blocks, self._start
        self._count += 1
        self._leeway.passes -= 1
        if blocks.only is None:
            return blocks.map(partial(RowPass, prices), keep=True)

        def make(block: RowBlock) -> RowPass:
            return RowPass(prices, block, start if block is blocks.only else 1.0)

        return blocks.map(make)

    def _find_shared(self, accuracy: float, were_held: Collection[int]) -> bool:
        """Minimise over each τ in turn, then over those that are not held at a corner together.

        Returns:
            False if the objective falls without limit.
        """
        rows = self._rows
        owners = {one.least_over: place for place, one in enumerate(rows.sums)}
        self._priced = [k for k in rows.used if k not in owners or self.prices.penalties[owners[k]]]
        self.held = set(were_held) & set(self._priced)
        for _ in range(_MOST_STEPS if self._priced else 0):
            moved = [self._descend([k], accuracy) for k in self._priced]
            self._free = [k for k in self._priced if k not in self.held]
            if len(self._priced) == 1 and not (moved[0] and self._free):
                break
            if len(self._free) > 1:
                moved.append(self._descend(self._free, accuracy))
            if not any(moved) or self._count > _MOST_PASSES or self._leeway.is_spent:
                break
        if self._free:
            _, slopes, self._curvature = self._derivatives(self._free)
            self._to_gain = (
                float(slopes @ _solve(self._curvature + np.diag(4 * abs(slopes)), slopes)) / 2
            )
        return bool((abs(self.prices.shared - rows.shared) < 1e12 * rows.shared_units).all())

    def _derivatives(self, some: list[int]) -> tuple[float, Floats, Floats]:
        """The objective's value, gradient and Hessian along some of the τ."""
        shared, axes = self.prices.shared, np.eye(len(self._rows.shared))[some]
        values, slopes, curvatures = np.array([self._along(self.passes, shared, a) for a in axes]).T
        hessian = np.diag(curvatures)
        for i, j in itertools.combinations(range(len(some)), 2):
            both = self._along(self.passes, shared, axes[i] + axes[j])[2]
            most = math.sqrt(max(curvatures[i] * curvatures[j], 0))
            hessian[i, j] = hessian[j, i] = np.clip(
                (both - curvatures[[i, j]].sum()) / 2, -most, most
            )
        return float(values[0]), slopes, hessian

    def _descend(self, some: list[int], accuracy: float) -> bool:
        """Take a Newton step on some of the τ, with a line search. Returns whether they moved."""
        rows, first = self._rows, self.prices
        value, slopes, hessian = self._derivatives(some)
        # This damping keeps a step to a quarter of a unit, even where there is no curvature.
        step = np.zeros(len(rows.shared))
        step[some] = -_solve(hessian + np.diag(4 * abs(slopes)), slopes)
        length, was_held = abs(step).max(), bool(self.held.intersection(some))
        self.held -= set(some)
        if not length > (0 if was_held else accuracy):
            return False
        if (step < 0)[first.shared <= self._leeway.floors].any():
            self.held.update(some if len(some) == 1 else ())
            return False

        def probe(x: float) -> Probe:
            shared = np.maximum(first.shared + x * step * first.units, self._leeway.floors)
            prices = replace(first, shared=shared, units=rows.units_at(shared))
            passes = self._pass(prices)
            direction = step * first.units / prices.units
            return Probe(x, *self._along(passes, shared, direction), (prices, passes))

        slope, curvature = slopes @ step[some], step[some] @ hessian @ step[some]
        origin = Probe(0.0, value, float(slope), float(curvature), (first, self.passes))

        def is_done(one: Probe) -> bool:
            is_near = abs(one.newton - one.x) * length <= accuracy or self._leeway.is_spent
            is_flatter = len(some) > 1 and abs(one.slope) <= -0.01 * slope
            return bool(is_near or is_flatter or not one.slope)

        # A τ that must stay above zero falls to no less than a hundredth at a time.
        falling = np.logical_and(rows.is_positive, step < 0)
        limit, width = (0.99 / -step[falling]).min(initial=math.inf), _CORNER / length
        if was_held and probe(width).slope >= 0:
            found = origin._replace(curvature=math.inf)
        else:
            found = search(probe, origin, is_done, limit, width=width)
        self.prices, self.passes = found.payload
        if found.curvature == math.inf and len(some) == 1:
            self.held.update(some)
        return bool(found.x > 2 * width)

    def _along(
        self, passes: Blocks[RowPass], shared: Floats, direction: Floats
    ) -> tuple[float, float, float]:
        """The objective, and its slope and curvature along a direction that is given in units."""
        key = id(passes), direction.tobytes()
        if key not in self._known:
            self._known = {k: found for k, found in self._known.items() if k[0] == id(self.passes)}
            self._known[key] = passes, passes.reduce(methodcaller("along", direction)).tolist()
        value, slope, curvature, size = self._known[key][1]
        offsets = self._offsets(shared)
        slope += float(self._anchors @ (offsets * direction))
        return (
            value + float(self._anchors @ offsets**2) / 2,
            slope * (abs(slope) > 1e-13 * size),
            curvature + float(self._anchors @ direction**2),
        )

    def _offsets(self, shared: Floats) -> Floats:
        return (shared - self._rows.shared) / self._rows.shared_units

    def _find_idle_shared(self, accuracy: float) -> None:
        """A statistic with no price leaves the ratios alone, but its value still needs its τ."""
        rows, size = self._rows, self.program.design.size
        pairs: Blocks[tuple[RowBlock, Floats]] = self.passes.map(
            lambda one: (one.block, one.ratios)
        )
        for place, one in enumerate(rows.sums):
            if one.least_over is not None and one.least_over not in self._priced:
                shared = rows.least_over(
                    pairs, self.prices.shared, place, accuracy * rows.units[place]
                )
                self.prices = replace(self.prices, shared=shared, units=rows.units_at(shared))
                self.statistics[size + place] = rows.value(pairs, shared, place)
                self.passes = self.passes.map(methodcaller("with_idle", self.prices))


def _solve(matrix: Floats, right: Floats) -> Floats:
    """For a positive matrix whose diagonal may span many orders of magnitude."""
    if not len(matrix) or not np.isfinite(matrix).all():
        return np.zeros(right.shape)
    roots = np.sqrt(abs(matrix.diagonal()) + 1e-300)
    scaled = matrix / roots[:, None] / roots + 1e-14 * np.eye(len(roots))
    return np.asarray((np.linalg.solve(scaled, (right.T / roots).T).T / roots).T)
