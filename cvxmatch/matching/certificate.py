"""Judging weights, whoever made them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, stretches
from ..core.certificate import Certificate
from .passes import Pass
from .program import Program


@dataclass(frozen=True)
class Names:
    """What to call a statistic, or a row, by its position."""

    statistic: Callable[[int], str]
    row: Callable[[int], str]


@dataclass(frozen=True)
class Audit:
    """What a candidate's ratios come to, summed afresh from the rows."""

    program: Program
    ratios: Floats
    statistics: Floats
    distance: float
    misses: dict[str, float]

    @classmethod
    def of(cls, program: Program, ratios: Floats, names: Names) -> Audit:
        """Work out the statistics, the distance and the worst miss of each kind."""
        rows, lower, upper = program.rows, program.lower, program.upper
        statistics = rows.sums(ratios)
        relative = program.miss(statistics) / program.scale
        misses = {names.statistic(int(relative.argmax())): float(relative.max())}
        inside = ratios
        for side, bound, sign, row in (
            ("lower", lower, -1, ratios.argmin()),
            ("upper", upper, 1, ratios.argmax()),
        ):
            if (over := sign * (ratios[row] - bound)) > 0:
                misses[f"the {side} bound at {names.row(int(row))}"] = over / max(abs(bound), 1)
                inside = ratios.clip(*program.distance.domain)
        return cls(program, ratios, statistics, _distance(program, inside), misses)

    @property
    def objective(self) -> float:
        """The distance and the soft terms' penalties."""
        return self.distance + self.program.penalty(self.statistics)


def certify(audit: Audit, dual: Pass, names: Names, tol: float) -> Certificate:
    """Compare a candidate with the lower bound that some multipliers give.

    The gap alone would pass a few wrong rows among a million, so each row is also compared with
    the weight that the multipliers imply.
    """
    program = audit.program
    worst = max(audit.misses, key=lambda name: audit.misses[name])
    violation = float(audit.misses[worst])
    # A candidate that misses a target slightly may gain or lose this much by it.
    explained = abs(dual.multipliers * program.movable) @ program.miss(audit.statistics)
    optimal = audit.objective - dual.dual - explained <= tol * max(audit.distance, 0.01)
    if audit.ratios is not dual.ratios:
        strays = abs(audit.ratios - dual.ratios) / np.maximum(abs(audit.ratios), 1)
        optimal &= strays.max() <= math.sqrt(tol)
        if violation <= tol and not optimal:
            worst = names.row(int(strays.argmax()))
    return Certificate(
        violation <= tol, bool(optimal), violation, audit.objective, dual.dual, worst, tol
    )


def _distance(program: Program, ratios: Floats) -> float:
    """Σ p φ(r)."""
    rows, total = program.rows, 0.0
    for stretch in stretches(rows.n):
        values = program.distance.value(ratios[stretch])
        total += float(values.sum() if rows.base is None else values @ rows.base[stretch])
    return rows.unit * total
