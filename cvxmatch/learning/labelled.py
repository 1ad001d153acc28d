"""What a few labelled target rows say of the surrogate, and so of the gain that it estimates.

If y depends on X as it did in training, the surrogate's residuals on those rows are uncorrelated
with any function of X. A score test asks that of a few functions. Its statistic also shows κ: how
far the relation has moved in a typical direction, in standard deviations of one row.

The surrogate's error in a gain then has the prior N(0, its own variance + κ² v), where v is the
variance of one row's gain. The labelled rows measure that error directly, with the variance v / n.
"""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from ..core.arrays import Array, Floats
from .process import Posterior

# The sizes κ that a change of relation may have, and how likely each is in natural shifts.
_SIZES = np.array([0, 0.03, 0.1, 0.2, 0.4, 0.8])
_CHANCES = np.array([0.8, 0.12, 0.055, 0.017, 0.005, 0.003])
_SIMULATIONS = 999
_MOST_COLUMNS = 10


class Relation:
    """A test of whether y depends on X in the same way in the target.

    Attributes:
        p_value: The chance of residuals that look so systematic, if it does.
    """

    def __init__(self, x: Floats, y: Array, belief: Posterior, rng: np.random.Generator) -> None:
        """From the labelled rows' encoded inputs, their labels and the surrogate's belief."""
        self._n = n = len(y)
        means = belief.test.reshape(n, -1)
        observed = np.eye(means.shape[1])[y] if belief.test.ndim == 2 else y[:, None]
        residuals, centred = observed - means, means - means.mean(axis=0)
        axes = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
        inputs = (axes.U * axes.S)[:, : min(max(n // 10, 2), _MOST_COLUMNS)]
        leading = np.linalg.svd(centred, full_matrices=False).Vh[0]  # Among several classes.

        def statistic(residuals: Floats) -> tuple[float, int]:
            along = (residuals @ leading)[:, None] * inputs
            return _score(np.column_stack([residuals, np.vecdot(residuals, centred), along]))

        # Under the assumption, the truth is one of the surrogate's draws, and signs are chance.
        errors = [draw.reshape(n, -1) - means for draw in belief.draws]
        by_chance = np.array(
            [
                statistic(errors[k % len(errors)] + rng.choice([-1, 1], (n, 1)) * residuals)[0]
                for k in range(_SIMULATIONS)
            ]
        )
        found, directions = statistic(residuals)
        self.p_value = (1 + int((by_chance >= found).sum())) / (1 + _SIMULATIONS)
        found *= directions / max(by_chance.mean(), directions, 1)
        spreads = 1 + n * _SIZES**2
        self._evidence = np.log(_CHANCES) - (directions * np.log(spreads) + found / spreads) / 2

    def correct(self, error: float, variance: float, of_one_row: float) -> tuple[float, float]:
        """The surrogate's error in a gain, as a posterior mean and variance.

        Args:
            error: That error on the labelled rows.
            variance: Its variance if the relation is the same.
            of_one_row: v.
        """
        if not of_one_row:
            return 0.0, variance
        priors, noise = variance + _SIZES**2 * of_one_row, of_one_row / self._n
        totals = priors + noise
        chances = softmax(self._evidence - (np.log(totals) + error**2 / totals) / 2)
        means = error * priors / totals
        mean = float(chances @ means)
        return mean, float(chances @ (priors * noise / totals + np.square(means - mean)))


def _score(moments: Floats) -> tuple[float, int]:
    """How far some columns' means are from zero, as a χ², and its degrees of freedom."""
    sizes = np.linalg.norm(moments, axis=0)
    left, values, _ = np.linalg.svd(moments / np.where(sizes, sizes, 1), full_matrices=False)
    kept = values > 1e-6
    return float(np.square(left.sum(axis=0)[kept]).sum()), int(kept.sum())
