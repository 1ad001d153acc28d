"""A proximal Newton step, in which a conic solver sees only the statistics that are declared.

Near a point, the statistics are s = s₀ + H Δθ. Exact and soft targets are met by linear algebra.
That leaves the banded and declared statistics at ŝ + L z, where L Lᵀ is a Schur complement of H,
and the small problem

    minimise  ½ ‖z‖² − σᵀ L z + g(ŝ + L z),

where g holds the bands and the declarations, and σ is its slope at the last step.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats, Integers
from ....core.convex.cones import Cone
from ....core.convex.direct import Found, solve_directly
from ....core.convex.form import ConePoint
from ...program import Program
from ..placement import Placement
from .point import RowPoint


@dataclass(frozen=True)
class Step:
    """Where the model puts the optimum.

    Attributes:
        move, slope_move: The changes of θ and of σ.
        places, aims: Some statistics, perhaps twice, and the values that they should then have.
        push: The slope that those aims add to the dual function along the move.
        predicted: The change of every statistic, in the model.
        penalty: The declared penalty there.
    """

    move: Floats
    slope_move: Floats
    places: Integers
    aims: Floats
    push: float
    predicted: Floats
    penalty: float
    cone_point: ConePoint
    status: str


class SmallProblem:
    """All that does not change from step to step.

    Attributes:
        scale: What each statistic's miss is measured against.
        unit: About how large the objective is.
    """

    def __init__(self, program: Program) -> None:
        assert program.form is not None and program.rows is not None  # noqa: PT018
        self.program, self._form = program, program.form
        form, units = program.form, program.rows.units
        self.scale = np.concatenate([program.scale, units, [1.0]])
        self._metric = np.concatenate([program.design.base_squares, units**2, [0.0]])
        self._metric = np.where(self._metric > 0, self._metric, self.scale**2)
        soft = program.penalty(program.target + program.scale)
        self.unit = max(form.penalty_unit, bool(program.distance)) or min(soft, 1) or 1.0
        self._inner = np.flatnonzero(program.active & (program.band == 0))
        self._banded = np.flatnonzero(program.active & (program.band > 0))

        own, self._factors, self._offsets = Placement.of(program)
        self._outer = np.union1d(own, self._banded)
        self._own = np.searchsorted(self._outer, own)
        self._bands = np.searchsorted(self._outer, self._banded)
        self._A, self._P = form.A.toarray(), form.P.toarray()
        limits = len(form.b) + np.arange(2 * len(self._banded))
        self._cones = [*form.cones, *([Cone("nonneg", limits)] if len(limits) else [])]

    def size(self, multipliers: Floats) -> float:
        """About how much some multipliers add to a row's score, in the objective's units."""
        finite = np.where(abs(multipliers) < 1e20, multipliers, 0)[:-1]
        return float(np.sqrt(self._metric[:-1] @ finite**2) / self.unit)

    @np.errstate(all="ignore")
    def step(self, point: RowPoint, slopes: Floats, ridge: float, relief: float = 0.0) -> Step:
        """The step from a point at which σ was some slopes.

        Args:
            ridge: What is added to H, relative to the base weights' own.
            relief: How much the smoothing ε is to fall.
        """
        program, inner, outer, gram = self.program, self._inner, self._outer, point.gram
        ridges = ridge / self.unit * self._metric + 1e-13 * gram.diagonal()
        start = point.statistics + relief * gram[-1]
        softness, prices = program.softness[inner], (point.multipliers + slopes)[inner]
        shortfall = program.target[inner] - softness * prices - start[inner]
        across = gram[np.ix_(inner, outer)]
        system = gram[np.ix_(inner, inner)] + np.diag(softness + ridges[inner])
        solved = np.linalg.solve(system, np.column_stack([shortfall, across]))
        schur = gram[np.ix_(outer, outer)] - across.T @ solved[:, 1:]
        centre = start[outer] + solved[:, 0] @ across

        aims, change, found = self._minimise(centre, schur, ridges[outer], slopes[outer])
        price_move = solved[:, 0] + solved[:, 1:] @ change
        move, slope_move = np.zeros((2, len(slopes)))
        move[inner], move[-1], slope_move[outer] = price_move, relief, change
        move -= slope_move
        targets = program.target[inner] - softness * (prices + price_move)
        return Step(
            move,
            slope_move,
            np.concatenate([inner, outer]),
            np.concatenate([targets, aims]),
            float(price_move @ targets - change @ aims),
            gram @ move,
            self._form.penalty_at(found.x),
            ConePoint(found.x, found.y),
            found.status,
        )

    def _minimise(
        self, centre: Floats, schur: Floats, ridges: Floats, slopes: Floats
    ) -> tuple[Floats, Floats, Found]:
        """The outer statistics that the small problem asks for, and the change of their slopes."""
        form, unit, program = self._form, self.unit, self.program
        sizes, count, width = np.sqrt(self._metric[self._outer]), len(centre), form.width
        response = (schur + np.diag(ridges)) / np.outer(sizes, sizes) * unit
        values, vectors = np.linalg.eigh(np.nan_to_num(response).clip(-1e100, 1e100))
        values = np.maximum(values, (ridges / sizes**2).min(initial=np.inf) * unit)
        root = sizes[:, None] * vectors * np.sqrt(values)

        # The unknowns are z and the form's auxiliary variables, and x = origin + embedding of
        # those.
        origin, embedding = (
            np.zeros(len(form.c)),
            np.zeros((len(form.c), count + len(form.c) - width)),
        )
        origin[:width] = self._factors * centre[self._own] - self._offsets
        embedding[:width, :count] = self._factors[:, None] * root[self._own]
        embedding[width:, count:] = np.eye(len(form.c) - width)
        P, c = (
            embedding.T @ self._P @ embedding / unit,
            (form.c + self._P @ origin) @ embedding / unit,
        )
        P[:count, :count] += np.eye(count)
        c[:count] -= slopes @ root / unit
        widths = np.maximum(program.scale, program.band)[self._banded]
        bands = np.zeros((len(widths), len(c)))
        bands[:, :count] = root[self._bands] / widths[:, None]
        misses = (centre[self._bands] - program.target[self._banded]) / widths
        room = program.band[self._banded] / widths
        A = np.vstack([self._A @ embedding, bands, -bands])
        b = np.concatenate([form.b - self._A @ origin, room - misses, room + misses])

        solution, y, status = solve_directly(P, c, A, b, self._cones, math.inf)
        x, z = origin + embedding @ solution, solution[:count]
        y, (over, under) = unit * y[: len(form.b)], unit * y[len(form.b) :].reshape(2, -1)
        new = np.zeros(count)
        np.add.at(new, self._own, self._factors * (form.c + self._P @ x + y @ self._A)[:width])
        new[self._bands] += (over - under) / widths
        # Where the statistics respond, z says more exactly than y does how the slopes should move.
        change = ((new - slopes) * sizes) @ vectors
        change = np.where(values > 1e-4, -unit * z / np.sqrt(values), change)
        return centre + root @ z, vectors @ change / sizes, Found(x, y, status)
