"""The CVXPY route: the row-level problem, handed to a conic solver."""

from __future__ import annotations

from collections.abc import Iterator

import cvxpy as cp

from ...core import conic
from ...core.arrays import Floats


def conic_ratios(
    problem: cp.Problem, ratios: cp.Variable, solver: str | None, max_iter: int | None
) -> Iterator[tuple[str, Floats | str]]:
    """Yield each solver tried, with its ratios or the reason that it has none."""
    # The objective is a mean over rows. As a sum, each row's part of it stays near 1.
    scaled = cp.Problem(cp.Minimize(ratios.size * problem.objective.expr), problem.constraints)
    for name, outcome in conic.attempts(scaled, solver, max_iter):
        yield name, ratios.value if outcome == "solved" else outcome
