"""Feature maps for linear regression: functions from inputs to a row of features for each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats

_MOST = 2_000


def fourier(count: int, period: float = 2.0) -> Callable[[ArrayLike], Floats]:
    """1, √2 cos ωx, √2 sin ωx, √2 cos 2ωx, …: the first few, orthonormal over a period.

    Several input columns share the constant, and each adds its own harmonics.

    Args:
        count: How many features one column gives, counting the constant.
        period: 2π / ω, in the inputs' units.

    Returns:
        A function from inputs to rows × features.

    Raises:
        InputError: The count is not from 1 to 2,000, or the period is not positive.

    >>> fourier(3)([0.0, 0.5]).round(3)
    array([[1.   , 1.414, 0.   ],
           [1.   , 0.   , 1.414]])
    """
    checks.count("count", count, most=_MOST)
    return partial(_fourier, count, checks.amount("period", period))


def polynomial(degree: int) -> Callable[[ArrayLike], Floats]:
    """Every monomial up to a total degree.

    Args:
        degree: The highest total degree.

    Returns:
        A function from inputs to rows × features. It refuses to make more than 2,000.

    Raises:
        InputError: The degree is not a whole number of at least 0.

    >>> polynomial(2)([3.0])
    array([[1., 3., 9.]])
    """
    return partial(_polynomial, checks.count("degree", degree, least=0))


def _fourier(count: int, period: float, inputs: ArrayLike) -> Floats:
    angles = 2 * np.pi / period * checks.matrix("The inputs", inputs)
    waves = [(np.sin if k % 2 else np.cos)((k // 2 + 1) * angles) for k in range(count - 1)]
    return np.hstack([np.ones((len(angles), 1)), *(np.sqrt(2) * wave for wave in waves)])


def _polynomial(degree: int, inputs: ArrayLike) -> Floats:
    x = checks.matrix("The inputs", inputs)
    checks.count("features", math.comb(x.shape[1] + degree, degree), most=_MOST)
    choose = partial(itertools.combinations_with_replacement, range(x.shape[1]))
    monomials = (list(factors) for power in range(degree + 1) for factors in choose(power))
    return np.column_stack([x[:, factors].prod(axis=1) for factors in monomials])
