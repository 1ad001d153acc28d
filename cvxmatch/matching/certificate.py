"""Judging weights, whoever made them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.certificate import Certificate
from .program import Program
from .responses import Link
from .rows import Rows


@dataclass(frozen=True)
class Names:
    """What to call a statistic, or a row, by its position."""

    statistic: Callable[[int], str]
    row: Callable[[int], str]


@dataclass(frozen=True)
class Bound:
    """A value that no weights can beat, with what it says of the optimum.

    Attributes:
        prices: How fast the optimum rises with each statistic's target.
        declared_prices: The same for each declared constraint that has sides.
        ratios: The optimal ratios, where they are unique.
    """

    value: float
    basis: str
    prices: Floats
    ratios: Floats | None
    declared_prices: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Sums:
    """What some ratios come to over a block of rows, summed afresh.

    Attributes:
        depth, height: Minus the lowest ratio, and the highest, each with its row.
        stray: The furthest that a row is from its optimal ratio, where that is known, with its row.
    """

    statistics: Floats
    distance: float
    depth: tuple[float, int]
    height: tuple[float, int]
    stray: tuple[float, int]

    @classmethod
    def of(cls, rows: Rows, link: Link, ratios: Floats, optimal: Floats | None = None) -> Sums:
        """Sum over a block."""
        ratios = np.where(np.isnan(ratios), math.inf, ratios) if optimal is not None else ratios
        low, high, stray = int(ratios.argmin()), int(ratios.argmax()), (0.0, 0)
        if optimal is not None:
            strays = np.nan_to_num(abs(ratios - optimal) / np.maximum(abs(ratios), 1), nan=math.inf)
            stray = float(strays.max()), int(strays.argmax())
        outside = ratios[low] < link.lower or ratios[high] > link.upper
        distance = link.total(rows, ratios.clip(*link.distance.domain) if outside else ratios)
        return cls(rows.sums(ratios), distance, (-ratios[low], low), (ratios[high], high), stray)

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            self.statistics + other.statistics,
            self.distance + other.distance,
            max(self.depth, other.depth),
            max(self.height, other.height),
            max(self.stray, other.stray),
        )


class Audit:
    """A candidate's objective, and how far it misses each constraint.

    Attributes:
        misses: The worst relative miss of each kind, with its name. Names may repeat.
        values: The value of each variable and parameter in the declarations.
    """

    def __init__(
        self,
        program: Program,
        sums: Sums,
        names: Names,
        weights: Floats | None = None,
        values: Mapping[int, Any] | None = None,
        total: float = 1.0,
    ) -> None:
        """`values` suggests values for users' own variables; otherwise the best are found."""
        self.program, self.names, self.stray = program, names, sums.stray
        self.statistics, self.distance = sums.statistics, sums.distance
        relative = program.miss(self.statistics) / program.scale
        self.misses = [(names.statistic(int(relative.argmax())), float(relative.max()))]
        for side, bound, (reached, row) in (
            ("lower", -program.lower, sums.depth),
            ("upper", program.upper, sums.height),
        ):
            if reached > bound:
                name = f"the {side} bound at {names.row(row)}"
                self.misses.append((name, (reached - bound) / max(abs(bound), 1)))
        self.objective = self.distance + program.penalty(self.statistics)
        self.values: dict[int, Any] = {}
        self._violations: dict[str, Floats] = {}
        if (declarations := program.declarations) is not None:
            declared = declarations.declared
            known = declarations.known(self.statistics, weights, total)
            self.values = declared.complete(known) if values is None else {**values, **known}
            self._violations, misses, penalty = declared.judge(self.values)
            self.misses += (misses | declarations.row_misses(self.values, total)).items()
            self.objective += penalty

    def certify(self, bound: Bound, tol: float) -> Certificate:
        """Compare the candidate with a lower bound.

        The gap alone would pass a few wrong rows among a million, so each row is also compared
        with its optimal weight.
        """
        program = self.program
        worst, miss = max(self.misses, key=lambda named: named[1])
        violation = float(miss)
        # A candidate that misses a target slightly may gain or lose this much by it.
        explained = abs(bound.prices * program.movable) @ program.miss(self.statistics)
        for name, price in bound.declared_prices.items():
            explained += np.sum(abs(price) * np.minimum(self._violations[name], 1e100))
        gap = self.objective - bound.value
        optimal = bool(gap - explained <= tol * max(abs(self.distance), 0.01))
        if violation <= tol and not optimal:
            worst = "the objective"
        if self.stray[0] > math.sqrt(tol):
            optimal = False
            worst = self.names.row(self.stray[1]) if violation <= tol else worst
        feasible = violation <= tol
        return Certificate(
            feasible, optimal, violation, self.objective, bound.value, worst, tol, bound.basis
        )
