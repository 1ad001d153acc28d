"""Judging weights, whoever made them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import STRETCH, Floats, stretches
from ..core.certificate import Certificate
from .program import Program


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


class Audit:
    """What a candidate's ratios come to, summed afresh from the rows.

    Attributes:
        misses: The worst relative miss of each kind, with its name. Names may repeat.
        values: The value of each variable and parameter in the declarations.
    """

    def __init__(
        self,
        program: Program,
        ratios: Floats,
        names: Names,
        weights: Floats | None = None,
        values: Mapping[int, Any] | None = None,
        total: float = 1.0,
    ) -> None:
        """`values` suggests values for users' own variables; otherwise the best are found."""
        self.program, self.ratios, self.names = program, ratios, names
        self.statistics = program.rows.sums(ratios)
        relative = program.miss(self.statistics) / program.scale
        self.misses = [(names.statistic(int(relative.argmax())), float(relative.max()))]
        inside = ratios
        for side, bound, sign, row in (
            ("lower", program.lower, -1, ratios.argmin()),
            ("upper", program.upper, 1, ratios.argmax()),
        ):
            if (over := sign * (ratios[row] - bound)) > 0:
                name = f"the {side} bound at {names.row(int(row))}"
                self.misses.append((name, over / max(abs(bound), 1)))
                inside = ratios.clip(*program.distance.domain)
        self.distance = _distance(program, inside)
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
        if bound.ratios is not None and bound.ratios is not self.ratios:
            strays = abs(self.ratios - bound.ratios) / np.maximum(abs(self.ratios), 1)
            if not strays.max() <= math.sqrt(tol):
                optimal = False
                worst = self.names.row(int(strays.argmax())) if violation <= tol else worst
        feasible = violation <= tol
        return Certificate(
            feasible, optimal, violation, self.objective, bound.value, worst, tol, bound.basis
        )


def _distance(program: Program, ratios: Floats) -> float:
    """Σ p φ(r)."""
    rows, total = program.rows, 0.0
    for stretch in stretches(rows.n, rows.n if program.on_single_rows else STRETCH):
        values = program.distance.value(ratios[stretch])
        total += float(values.sum() if rows.base is None else values @ rows.base[stretch])
    return rows.unit * total
