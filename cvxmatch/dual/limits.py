"""How large a problem each method takes on. Sizes are known beforehand, so refusals are instant."""

from __future__ import annotations

import math

from ..core.errors import InputError
from .lattice import size
from .learners import Learner
from .regression import Linear

# Numbers held at once while listing and proving: about 1.6 GB.
MOST_NUMBERS = 1.2e8
MOST_SECONDS = 600
MOST_GP_TERMS = 50_000
MOST_CONSTRAINED_POINTS = 2_500


def is_cheap(d: int, n: int, learner: Learner) -> bool:
    """Whether listing every training set, with the proof, takes no more than a few seconds."""
    patience = 3 if isinstance(learner, Linear) else 20  # Other learners have no quick way round.
    return _numbers(d, n) <= MOST_NUMBERS / 5 and _seconds(d, n, learner) <= patience


def check_listing(d: int, n: int, learner: Learner) -> None:
    """Refuse a list of training sets that would exhaust the memory or the user."""
    if _numbers(d, n) > MOST_NUMBERS or _seconds(d, n, learner) > MOST_SECONDS:
        others = "'stochastic' or 'large_sample'" if isinstance(learner, Linear) else "'stochastic'"
        raise InputError(
            f"{n:,} draws from {d:,} points make {_spelt(d, n)} training sets, which is past the "
            f"limit for listing them. Use method={others}, or 'auto'."
        )


def check_geometric(d: int, n: int, learner: Learner) -> None:
    """Refuse a geometric program with too many terms."""
    check_listing(d, n, learner)
    if size(d, n) > MOST_GP_TERMS:
        raise InputError(
            f"The geometric program would have {size(d, n):,} terms, past the limit of "
            f"{MOST_GP_TERMS:,}. Use method='newton'."
        )


def check_design(d: int, constrained: bool) -> None:
    """Refuse a constrained design whose Newton steps would be dense in too many points."""
    if constrained and d > MOST_CONSTRAINED_POINTS:
        raise InputError(
            f"With constraints, 'large_sample' takes up to {MOST_CONSTRAINED_POINTS:,} points, not "
            f"{d:,}. Use method='stochastic'."
        )


def _digits(d: int, n: int) -> float:
    return (math.lgamma(n + d) - math.lgamma(n + 1) - math.lgamma(d)) / math.log(10)


def _spelt(d: int, n: int) -> str:
    return f"{size(d, n):,}" if _digits(d, n) < 12 else f"about 1e{_digits(d, n):.0f}"


def _numbers(d: int, n: int) -> float:
    """The lattice of every degree, and the matrices of the proof."""
    if _digits(d, n) > 12 or n > 5000:
        return math.inf
    return d * size(d + 1, n) / 2 + size(d, max(n - 2, 0)) * d * d


def _seconds(d: int, n: int, learner: Learner) -> float:
    return size(d, n) * learner.cost / 1e6
