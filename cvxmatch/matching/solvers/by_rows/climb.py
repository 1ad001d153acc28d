"""Proximal Newton steps on the dual of a lifted problem, with a line search and a trust region."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats
from ....core.control import Control
from ....core.convex.form import ConePoint
from ....core.methods import SolverResult
from ...program import MINUS_INFINITY
from ...rows.passes import RowPass
from ...rows.result import RowResult
from ...rows.search import Probe, search
from .point import Leeway, RowPoint
from .step import SmallProblem, Step

# A point is roughly right when no statistic misses by this much.
ROUGH = 1e-2
_MOST_STEPS = 600
# A climb is given up after so many steps that do not halve the error.
_PATIENCE = 40


class Start(NamedTuple):
    """Where a climb begins: θ, σ and τ."""

    multipliers: Floats
    slopes: Floats
    shared: Floats

    @classmethod
    def of(cls, small: SmallProblem, given: Floats | None) -> Start:
        """From another solution's multipliers, which need less smoothing; or else from zero."""
        program, multipliers = small.program, np.zeros(len(small.scale))
        assert program.rows is not None
        size = program.design.size
        if given is not None:
            multipliers[: len(given)] = np.where(abs(given) < 1e20, given, 0)
        multipliers[:size][program.zeroed] = MINUS_INFINITY
        multipliers[-1] = 0 if program.distance else -small.unit * (1 if given is None else 0.01)
        # What no target explains of the multipliers is the slope of the declarations.
        slopes = -multipliers
        slopes[:size][(program.active & (program.band == 0)) | program.zeroed] = 0
        return cls(multipliers, slopes, program.rows.shared)


class Climb:
    """The point that has been reached, and the steps that lead on from it."""

    def __init__(self, small: SmallProblem, control: Control, start: Start, passes: float) -> None:
        """Begin somewhere, with a budget of so many passes over the rows."""
        program = small.program
        assert program.rows is not None
        self.small, self._program, self._control = small, program, control
        self._steps, self.count = control.steps(_MOST_STEPS), 0
        self._is_convex = np.zeros(len(small.scale), bool)
        self._is_convex[program.design.size : -1] = [not s.is_affine for s in program.rows.sums]
        self._caution, self._radius, self.error = 1e-4, math.inf, 1.0
        self._rows, self._drops = program.rows, program.rows.shared_units / 4
        self._leeway = Leeway(control, passes, self._floors_under(start.shared))
        self.point = RowPoint(program, self._leeway, start.multipliers, start.shared, 1e-3)
        self._slopes = start.slopes
        self.step: Step | None = None
        if self._is_convex.any() and not start.multipliers[self._is_convex].any():
            # A cautious step gives each penalty its weight, without which no line search is fair.
            first = small.step(self.point, self._slopes, ridge=1.0)
            if first.status == "solved":
                move = first.move * self._is_convex
                self._move_to(self._point_at(move), -move)

    @property
    def here(self) -> Start:
        """A start for another climb."""
        return Start(self.point.multipliers, self._slopes, self.point.prices.shared)

    @property
    def smoothing(self) -> float:
        """ε."""
        return float(-self.point.multipliers[-1])

    @property
    def is_running_away(self) -> bool:
        """Whether the weights have grown so large that nothing seems to stop them."""
        return self.point.passes.reduce(lambda one: one.block.rows.total(abs(one.ratios))) > 1e7

    @property
    def stage_goal(self) -> float:
        """The error that ends a stage, which is small beside the weight that is free to move."""

        def free_weight(one: RowPass) -> float:
            return one.block.rows.total(np.where(one.response, np.maximum(abs(one.ratios), 1), 0))

        return min(max(self.point.passes.reduce(free_weight) / 50, 1e-6), ROUGH)

    @property
    def largest(self) -> float:
        """The size of the largest ratio."""
        return self.point.passes.reduce(lambda one: float(abs(one.ratios).max()), max)

    def until(self, goal: float) -> Generator[SolverResult, None, bool]:
        """Take steps until the error is under a goal, and offer proofs while it does not fall."""
        if self.step is not None and self.error <= goal:
            return True
        mark, idle = math.inf, 0
        for _ in self._steps:
            before, last = self.point, self.step
            if not self.point.is_finite:
                return False
            step = self._trusted_step()
            if step.status != "solved":
                yield self._failure(step)
                if step.status == "unbounded" or self._caution >= 1e3:
                    return False
                self._caution, self.error = max(self._caution * 1e3, 1e-4), 1.0
                continue
            length = self._advance(step)
            self.step, self.count = step, self.count + 1
            moved = length * self.small.size(step.move)
            self._radius = max(self._radius, 16 * moved) if length == 1 else 16 * moved or math.inf
            self._caution *= 0.1 if length == 1 else min(1 / math.sqrt(length or 1e-9), 30)
            self._caution = min(max(self._caution, 1e-10), 1e6)
            misses = (
                abs(self.point.statistics[step.places] - step.aims) / self.small.scale[step.places]
            )
            self.error = max(float(misses.max(initial=0)), 0 if length == 1 else 10 * goal)
            self._record(step)
            if self.error <= ROUGH and self._lower_floors():
                self.error = 2 * ROUGH
            if self.error <= goal:
                return True
            mark, idle = (self.error, 0) if self.error < mark / 2 else (mark, idle + 1)
            if idle >= 3 and self.error <= self._control.tol / 2:
                return True
            if idle and idle % 2 == 0 and mark > 1e-8:
                yield from self._directions(before, last)
            if idle > _PATIENCE or self._leeway.is_spent:
                break
        return False

    def outlook(self) -> Step:
        """The step to the problem with no smoothing."""
        self._radius = math.inf
        if self.point.flatness > 0.5:  # The scores are then within about ε r of their last values.
            self._radius = 4 * self.smoothing * max(self.largest, 1) / self.small.unit
        return self._trusted_step(relief=self.smoothing)

    def follow(self, outlook: Step, share: float) -> None:
        """Go a share of the way along that step."""
        move, slope_move = share * outlook.move, share * outlook.slope_move
        if outlook.status != "solved":
            move[:-1] = slope_move[:] = 0
        self._move_to(self._point_at(move), slope_move)
        self.error = max(self.error, 2 * ROUGH)

    def result(self, step: Step) -> RowResult:
        """The weights here, with a bound from the last step, or from the end of an outlook."""
        multipliers = self.point.multipliers + (step.move if step.move[-1] else 0)
        only = self.point.passes.only
        ratios = None
        if only is not None:
            ratios = only.block.cells.expand(only.ratios) if only.block.cells else only.ratios
        return RowResult(
            primal=ratios,
            multipliers=multipliers[: self._program.design.size],
            cone_point=step.cone_point,
            prices=self.point.prices,
            largest=self.largest,
        )

    @property
    def _ridge(self) -> float:
        return max(self._caution * min(self.error, 1), 1e-13)

    def _trusted_step(self, relief: float = 0.0) -> Step:
        """A step whose ridge has been raised until it is not wildly long."""
        size, multipliers = self.small.size, self.point.multipliers
        radius = 3 + 5 * size(multipliers + self._slopes) + 5 * size(self._slopes)
        radius = min(radius, self._radius)
        for _ in range(8):
            step = self.small.step(self.point, self._slopes, self._ridge, relief)
            excess = size(step.move) / radius
            if step.status != "solved" or not excess > 1:
                break
            self._caution = self._ridge / min(self.error or 1e-16, 1) * max(2 * excess, 4)
        return step

    def _point_at(self, move: Floats) -> RowPoint:
        multipliers = self.point.multipliers + move
        # A convex statistic's price is never negative, and noise is best made exactly zero.
        prices, scale = -multipliers, self.small.scale
        is_noise = (
            prices * np.maximum(scale / self.small.unit, self.point.gram.diagonal() / scale) < 1e-11
        )
        multipliers[self._is_convex & is_noise] = 0
        accuracy = min(max(self.error / 1000, 1e-12), 1e-4)
        shared = self.point.shared_after(move)
        return RowPoint(self._program, self._leeway, multipliers, shared, accuracy, self.point)

    def _floors_under(self, shared: Floats) -> Floats:
        """While the multipliers are far off, a free τ may fall until no row can move.

        The dual is flat there, and steps go astray. So each τ falls only in stages.
        """
        floors = np.where(self._rows.is_positive, shared / 8, shared - self._drops)
        floors[self._rows.linked] = -np.inf
        return np.maximum(floors, self._rows.floors)

    def _lower_floors(self) -> bool:
        """Let any τ that rests on its floor fall further, and say whether there was one."""
        floors, shared = self._leeway.floors, self.point.prices.shared
        resting = (shared <= floors) & (floors > self._rows.floors)
        if resting.any():
            self._drops = np.where(resting, 2 * self._drops, self._drops)
            self._leeway.floors = np.where(resting, self._floors_under(shared), floors)
            self.point = self._point_at(np.zeros(len(self._slopes)))
        return bool(resting.any())

    def _move_to(self, point: RowPoint, slope_move: Floats) -> None:
        self.point, self._slopes = point, self._slopes + slope_move
        self._slopes[self._is_convex] = -point.multipliers[self._is_convex]

    def _advance(self, step: Step) -> float:
        """Go along a step as far as the dual of "meet its aims exactly" rises, and say how far."""
        start, active = self.point, abs(self.point.multipliers) < 1e20
        rounding = 1e-13 * (
            abs(start.distance) + abs(start.multipliers * active) @ abs(start.statistics)
        )

        def probe(length: float) -> Probe:
            point = self._point_at(length * step.move) if length else start
            loss = start.value - point.value - length * step.push
            return Probe(
                length, loss, float(step.move @ point.statistics - step.push), payload=point
            )

        origin = probe(0.0)

        def is_done(one: Probe) -> bool:
            if one.x == 1 and (one.slope <= 0 or -origin.slope <= rounding):
                return True
            has_risen = one.value <= 1e-4 * one.x * origin.slope + rounding
            is_level = one.x == 1 or abs(one.slope) <= -0.5 * origin.slope
            return (has_risen and is_level) or self._leeway.is_spent

        found = search(probe, origin, is_done, limit=1.0, most=20)
        self._move_to(found.payload, found.x * step.slope_move)
        return found.x

    def _record(self, step: Step) -> None:
        program, point = self._program, self.point
        soft = program.penalty(point.statistics[: program.design.size])
        self._control.record(point.distance + soft + step.penalty, math.nan, self.error)

    def _failure(self, step: Step) -> SolverResult:
        """If the declarations contradict each other, the small problem has the proof."""
        if step.status != "infeasible":
            return SolverResult(failure=step.status)
        return self._direction(np.zeros(len(step.move)), step.cone_point, held=False)

    def _directions(self, before: RowPoint, last: Step | None) -> Iterator[SolverResult]:
        """Where there is no answer the multipliers diverge, and so does their change in a step."""
        assert self.step is not None
        point = self.step.cone_point
        yield self._direction(self.point.multipliers, point)
        if last is not None:
            change = ConePoint(point.x, point.y - last.cone_point.y)
            yield self._direction(self.point.multipliers - before.multipliers, change)

    def _direction(self, multipliers: Floats, point: ConePoint, held: bool = True) -> RowResult:
        multipliers = multipliers[: self._program.design.size]
        return RowResult(
            multipliers=np.where(self._program.zeroed & held, MINUS_INFINITY, multipliers),
            cone_point=point,
            infeasible=True,
            prices=self.point.prices,
            largest=self.largest,
        )
