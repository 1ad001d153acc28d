"""Past enumeration: follow the gradient of the error, as random training sets estimate it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.simplex import normalised
from ..program import DualResult, Program

_STEPS = 200


def run(
    program: Program, control: Control, random_state: int | np.random.Generator = 0
) -> Iterator[DualResult]:
    """The run's answer, or the test distribution if that is allowed and better."""
    error, region, rng = program.error, program.region, np.random.default_rng(random_state)
    p = stochastic(program, region.interior((program.start + 1 / region.size) / 2), rng, control)
    # If the run had settled, more steps gain nothing.
    further = stochastic(program, p, rng, control.inner(max_iter=20))
    comparable = not control.out_of_time and region.holds(error.test)
    if comparable and error.estimate(error.test)[0] < error.estimate(p)[0]:
        p = error.test.copy()
    yield DualResult(primal=p, objective="draws", reference=further)


def stochastic(program: Program, p: Floats, rng: np.random.Generator, control: Control) -> Floats:
    """Repeat p ∝ p √gain, and average the later half of the steps to quiet their noise."""
    model, n, total = program.error.model, program.error.n, np.zeros(len(p))
    for step in control.steps(_STEPS):
        gains = model.gains(p, n, model.draws, rng)
        if program.region.is_whole:
            p = normalised(p * np.sqrt(gains))
        else:  # The same step to first order, which the projection leaves still at an optimum.
            p = program.region.project(p * (1 + gains / float(gains @ p)) / 2)
        if step >= (control.max_iter or _STEPS) // 2:
            total += p
        if step % 10 == 0:
            control.record(float(model.draw_errors(p, n, model.draws, rng).mean()))
    return normalised(total) if total.any() else p
