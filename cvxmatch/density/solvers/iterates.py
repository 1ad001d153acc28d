"""Running a fast method, whose iterates need not improve, until the gap closes."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.methods import SolverResult
from ..certificate import lower_bound
from ..program import Program


def best_of(
    program: Program, iterates: Iterator[tuple[Floats, Floats]], control: Control
) -> SolverResult:
    """The best α and the best multipliers seen. An iterate is α and the functions' multipliers."""
    n = len(program.kernel)
    best: Floats = np.full(n, 1 / n)
    least, best_multipliers, bound = math.inf, None, -math.inf
    for _, (alpha, u) in zip(control.steps(200), iterates, strict=False):
        multipliers = np.concatenate([alpha, u])
        value, below = program.objective(alpha), lower_bound(program, multipliers)[0]
        control.record(value, below)
        if value < least:
            best, least = alpha, value
        if below > bound:
            best_multipliers, bound = multipliers, below
        if least - bound <= control.tol / 10 * least:
            break
    return SolverResult(primal=program.split(best), multipliers=best_multipliers)
