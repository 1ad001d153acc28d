"""One estimate, with its standard error and its interval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError


@dataclass(frozen=True, repr=False)
class Estimate:
    """A number or an array, with an interval from Student's t.

    Args:
        estimate, standard_error, degrees_of_freedom: Numbers, or arrays of one shape.
        confidence: The chance that the interval covers the truth.
        imbalance: The largest standardised difference that the weights leave on a matched term. If
            it is not zero, the interval is for the weighted population and not for the target.
    """

    estimate: float | Floats
    standard_error: float | Floats
    degrees_of_freedom: float | Floats
    confidence: float
    imbalance: float = 0.0

    @property
    def mean(self) -> Any:
        """Another name for `estimate`."""
        return self.estimate

    @property
    def interval(self) -> tuple[Any, Any]:
        """Its low and high ends."""
        from scipy.special import stdtrit

        quantile = stdtrit(self.degrees_of_freedom, (1 + self.confidence) / 2)
        margin = self.standard_error * (quantile if np.ndim(quantile) else float(quantile))
        return self.estimate - margin, self.estimate + margin

    @np.errstate(all="ignore")
    def wilson_interval(self, sizes: ArrayLike) -> Floats:
        """The interval of shares, which stays between 0 and 1 and leans away from the nearer.

        Args:
            sizes: Effective sample sizes. They serve for shares of 0 or 1, which show no variance.

        Returns:
            The low ends and the high ends.
        """
        from scipy.special import stdtrit

        share = np.clip(self.estimate, 0, 1)
        spread, quantile = (
            share * (1 - share),
            stdtrit(self.degrees_of_freedom, (1 + self.confidence) / 2),
        )
        pull = quantile**2 / np.where(spread > 1e-12, spread / self.standard_error**2, sizes)
        margin = np.sqrt(pull * spread + pull**2 / 4)
        ends: Floats = (share + pull / 2 + np.array([-margin, margin])) / (1 + pull)
        return ends.clip(0, 1)

    def __repr__(self) -> str:
        low, high = self.interval
        words = (
            f"{_figure(self.estimate, 6)}, standard error {_figure(self.standard_error, 3)}, "
            f"{100 * self.confidence:g}% interval {_figure(low, 6)} to {_figure(high, 6)}"
        )
        return f"{words}. {on_imbalance(self.imbalance)}" if self.imbalance else words


def on_imbalance(imbalance: float) -> str:
    """A sentence for a result whose weights do not meet their targets exactly."""
    return f"The weights leave a difference of {imbalance:.2g} sd, which the interval ignores"


def check_confidence(confidence: float) -> None:
    """Refuse the likes of 95."""
    if checks.amount("confidence", confidence) >= 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")


def _figure(value: Any, digits: int) -> str:
    def one(number: Any) -> str:
        return f"{number:.{digits}g}"

    return (
        np.array2string(np.asarray(value), formatter={"all": one}) if np.ndim(value) else one(value)
    )
