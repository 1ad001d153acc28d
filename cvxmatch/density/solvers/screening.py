"""In many dimensions most of α is zero, so both fast methods work on a few kernels at a time."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Floats, Integers

# With fewer kernels, guessing costs more than it saves.
_FEWEST = 400


def first_guess(kernel: Floats) -> Integers:
    """The quarter of the kernels that overlap least, which is where most of the weight goes."""
    n = len(kernel)
    return np.sort(np.argsort(kernel @ np.ones(n))[: n if n < _FEWEST else n // 4])


def cheapest(candidates: Integers, reduced: Floats, most: int) -> Integers:
    """At most so many of the candidates, by their reduced costs."""
    return candidates[np.argsort(reduced[candidates])[:most]]
