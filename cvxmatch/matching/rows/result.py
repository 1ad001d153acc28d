"""What the method for sums over rows claims."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.methods import SolverResult
from .passes import Prices


@dataclass(frozen=True, kw_only=True)
class RowResult(SolverResult):
    """The multipliers and the cone point are for the bound, and have no smoothing in them.

    Attributes:
        prices: Those that give the weights.
        largest: The size of the largest ratio.
    """

    prices: Prices
    largest: float
