"""Past enumeration: follow the gradient of the error, as random training sets estimate it."""

from __future__ import annotations

import math

import numpy as np

from ...core.arrays import Floats
from ...core.history import History
from ..learners import Learner
from ..regions import Simplex


def stochastic(
    learner: Learner,
    region: Simplex,
    n: int,
    start: Floats,
    rng: np.random.Generator,
    history: History,
    max_iter: int = 200,
) -> Floats:
    """Repeat p ∝ p √gain, and average the later half of the steps to quiet their noise."""
    p, total = start, np.zeros(len(start))
    for step in range(max_iter):
        p = region.reweighted(p, learner.gains(p, n, learner.draws, rng))
        total += p * (step >= max_iter // 2)
        if step % 10 == 0:
            history.add(float(learner.draw_errors(p, n, learner.draws, rng).mean()), math.nan, 0.0)
    return total / float(total.sum())
