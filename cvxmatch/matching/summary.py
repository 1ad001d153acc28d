"""What a matching solution says about itself."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from ..core.errors import counted
from ..display import text
from ..tables.readings import Reading

if TYPE_CHECKING:
    from .solution import MatchingSolution

_MOST_RANGES = 5
HEADER = ("term", "read as", "match", "mismatch", "left", "closed")


def summarise(solution: MatchingSolution) -> str:
    """The method, each term's reading and mismatch, the weights and the certificate."""
    problem, spread, count = (
        solution.problem,
        solution._spread,
        solution.problem._source.train.length,
    )
    route = solution.method + (f" with {solution.solver}" if solution.solver else "")
    matched = problem._layout.split(solution._statistics)[: len(problem._layout.matched)]
    lines = [f"Matched {count:,} rows by {route}, {problem._distance.name} distance"]
    if matched:
        rows = [_row(reading, weighted, problem._strength) for reading, weighted in matched]
        lines += ["", text.table(HEADER, rows, left=3), ""]
    if problem._declared is not None:
        constraints, penalties = (
            len(problem._declared.constraints),
            len(problem._declared.penalties),
        )
        lines.append(
            f"Declared: {counted(constraints, 'constraint')}, {counted(penalties, 'penalty term')}"
        )
    zeros = count - spread.positive - spread.negative
    least = min(spread.least, 0) if zeros else spread.least
    extent = f"Weights run from {least:.3g} to {spread.most:.3g}"
    for some, kind in (zeros, "zero"), (spread.negative, "negative"):
        if some:
            extent += f"; {some:,} {'row has' if some == 1 else 'rows have'} {kind} weight"
    lines += [extent, f"Effective sample size {solution.ess:,.0f} ({solution.ess / count:.0%})"]
    beyond = sorted((r for r, _ in matched if r.beyond), key=lambda r: -r.beyond)
    for reading in beyond[:_MOST_RANGES]:
        share, name = _percent(reading.beyond), text.printable(reading.name)
        lines.append(f"{share} of the target is beyond the training range of {name}")
    if beyond[_MOST_RANGES:]:
        lines.append(
            f"No more than that is beyond the ranges of {len(beyond) - _MOST_RANGES} other terms"
        )
    return "\n".join([*lines, repr(solution.certificate)])


def _row(reading: Reading, weighted: Floats, default: float) -> list[str]:
    """Mismatch is the share of the rows in the wrong level, or a mean's miss in deviations."""
    assert reading.target is not None
    size = np.max if reading.is_mean else lambda misses: misses.sum() / 2
    before, after = (float(size(abs(m - reading.target))) for m in (reading.train, weighted))
    strength = reading.term.strength_given(default)
    kind = "hard" if strength == math.inf else f"soft {strength:g}"
    return [
        reading.name,
        reading.feature.describe(len(reading.levels)),
        f"±{reading.term.within:g}" if reading.term.within else kind,
        *(f"{miss:.3f} sd" if reading.is_mean else f"{miss:.1%}" for miss in (before, after)),
        f"{1 - after / before:z.1%}" if before > 1e-9 else "-",
    ]


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "Under 0.1%"
