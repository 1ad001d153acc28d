"""Names for the kinds of array that pass between modules, and a way to walk them."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Array = NDArray[Any]

# Temporary arrays of this many numbers stay in the processor's cache.
STRETCH = 1 << 15


def stretches(length: int, step: int = STRETCH) -> list[slice]:
    """Slices that cover a length, so many at a time."""
    return [slice(start, start + step) for start in range(0, length, step)]


def spans(sizes: Iterable[int], start: int = 0) -> list[slice]:
    """The position of each of some parts in the vector that holds them one after another."""
    ends = itertools.accumulate(sizes, initial=start)
    return list(itertools.starmap(slice, itertools.pairwise(ends)))
