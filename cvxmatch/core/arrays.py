"""Names for the kinds of array that pass between modules, and a way to walk them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

# Temporary arrays of this many numbers stay in the processor's cache.
STRETCH = 1 << 15


def stretches(length: int, step: int = STRETCH) -> list[slice]:
    """Slices that cover a length, so many at a time."""
    return [slice(start, start + step) for start in range(0, length, step)]
