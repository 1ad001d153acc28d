"""Between users' weights and solvers' ratios."""

from __future__ import annotations

import math
from typing import Any

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from ..tables.table import Table


class Weighting:
    """The total and the bounds. A ratio is a weight ÷ its base weight rescaled to that total.

    Attributes:
        total: What the weights sum to, or what the base weights do when the total is free.
        bounds: The user's bounds, on weight ÷ base weight as given.
        stretch: The total ÷ the sum of the given base weights; 1 if none were given.
    """

    def __init__(self, train: Table, total: Any, bounds: Any) -> None:
        self._train = train
        self.fixed_total = not (isinstance(total, str) and checks.choice("total", total, ["free"]))
        base_sum = train.mass
        given = self.fixed_total and total is not None
        self.total = checks.amount("total", total) if given else base_sum
        self.bounds = _bounds(bounds)
        weighted = train.weights is not None or train.weight_column is not None
        self.stretch, self.mean = (
            self.total / base_sum if weighted else 1.0,
            self.total / len(train),
        )
        self.base: Floats | float = self.mean if train.weights is None else train.weights

    @property
    def ratio_bounds(self) -> tuple[float, float]:
        """The bounds on ratios."""
        return self.bounds[0] / self.stretch, self.bounds[1] / self.stretch

    @property
    def is_plain(self) -> bool:
        """Whether the weights are the ratios."""
        return isinstance(self.base, float) and self.base == 1

    def placed(self, matrix: Any) -> Any:
        """From a sparse matrix with a column for each kept row, one for each of the user's."""
        import scipy.sparse as sp

        kept = self._train.kept
        return (
            matrix
            if kept is None
            else matrix @ sp.eye_array(self._train.length, format="csr")[kept]
        )

    def multiples(self, ratios: Floats) -> Floats:
        """Weight ÷ base weight for some ratios, exactly within the bounds."""
        return ratios if self.stretch == 1 else (ratios * self.stretch).clip(*self.bounds)

    def weights(self, multiples: Floats) -> Floats:
        """A weight for each of the user's rows, from a multiple for each kept row."""
        return self._train.spread(multiples if self.is_plain else multiples * self.base)

    def ratios(self, weights: Floats) -> Floats:
        """A ratio for each kept row, from a weight for each of the user's rows."""
        ratios: Floats = self._train.keep(weights) / (self.base * self.stretch)
        return ratios


def _bounds(bounds: Any) -> tuple[float, float]:
    try:
        lower, upper = (None, None) if bounds is None else bounds
        lower = -math.inf if lower is None else float(lower)
        upper = math.inf if upper is None else float(upper)
    except (TypeError, ValueError):
        raise InputError(f"bounds must be (lower, upper) or None, not {bounds!r}.") from None
    if not (lower <= upper and lower < math.inf and upper > 0):
        raise InputError(f"bounds must have lower ≤ upper, and upper above 0, not {bounds!r}.")
    return lower, upper
