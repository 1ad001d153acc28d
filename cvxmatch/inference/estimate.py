"""One estimate, with its standard error and its interval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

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
