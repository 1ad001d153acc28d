"""Ways to draw touchstone functions that suit a sample, in whatever units it has.

Each result can be called on a table, given to `TargetedDensity`, or matched by `Expectations`.

>>> import cvxmatch as cm
>>> train, december = cm.datasets.weather_split()
>>> functions = cm.touchstones.half_spaces(train[["temp", "dewp"]], 20, random_state=0)
>>> functions(december).shape
(429, 20)
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from ..tables.matrices import Columns
from ..tables.table import TableLike
from .classes import Boxes, Bumps, Custom, HalfSpaces, Marginals
from .kernels import binary

type Seed = int | np.random.Generator | None

MOST_FUNCTIONS = 100_000


def half_spaces(X: TableLike, count: int, random_state: Seed = None) -> HalfSpaces:
    """Half-spaces with Gaussian normals, and Gaussian offsets from the sample's mean.

    Args:
        X: The sample that they should suit, as a table or an array.
        count: How many functions to draw.
        random_state: A seed or a NumPy generator.

    Returns:
        The functions.

    Raises:
        InputError: X is not finite numbers, or the count is not from 0 to 100,000.
    """
    columns, x, rng = _read(X, count, random_state)
    normals = rng.standard_normal((count, x.shape[1])) / _spread(x)
    covariance = np.atleast_2d(np.cov(x.T, ddof=0))
    variances = np.vecdot(normals @ covariance, normals)
    along = np.sqrt(variances.clip(0))
    thresholds = normals @ x.mean(axis=0) + along * rng.standard_normal(count)
    return HalfSpaces(normals, thresholds, columns=columns)


def orthants(X: TableLike, count: int, random_state: Seed = None) -> Boxes:
    """The sets x ≤ t, with corners t near the sample's rows: its distribution function.

    Args:
        X: The sample that they should suit, as a table or an array.
        count: How many functions to draw.
        random_state: A seed or a NumPy generator.

    Returns:
        The functions.

    Raises:
        InputError: X is not finite numbers, or the count is not from 0 to 100,000.
    """
    columns, x, rng = _read(X, count, random_state)
    corners = _near(x, count, rng)
    return Boxes(np.full_like(corners, -np.inf), corners, columns=columns)


def boxes(X: TableLike, count: int, random_state: Seed = None) -> Boxes:
    """Boxes around the sample's rows, wide enough to hold about a fifth of it in any dimension.

    Args:
        X: The sample that they should suit, as a table or an array.
        count: How many functions to draw.
        random_state: A seed or a NumPy generator.

    Returns:
        The functions.

    Raises:
        InputError: X is not finite numbers, or the count is not from 0 to 100,000.
    """
    columns, x, rng = _read(X, count, random_state)
    centres = _near(x, count, rng)
    reach = np.sqrt(2) * NormalDist().inv_cdf((1 + 0.2 ** (1 / x.shape[1])) / 2)
    half = reach * _spread(x) * rng.uniform(0.6, 1.4, centres.shape)
    return Boxes(centres - half, centres + half, columns=columns)


def bumps(X: TableLike, count: int, random_state: Seed = None) -> Bumps:
    """Gaussian bumps around the sample's rows, which widen with the dimension.

    Args:
        X: The sample that they should suit, as a table or an array.
        count: How many functions to draw.
        random_state: A seed or a NumPy generator.

    Returns:
        The functions.

    Raises:
        InputError: X is not finite numbers, or the count is not from 0 to 100,000.
    """
    columns, x, rng = _read(X, count, random_state)
    widths = np.sqrt(x.shape[1]) * _spread(x) * rng.uniform(0.25, 0.75, (count, 1))
    return Bumps(_near(x, count, rng), widths, columns=columns)


def marginals(X: TableLike, count: int, order: int = 2, random_state: Seed = None) -> Marginals:
    """For binary data: the chance that `order` variables take given values.

    Args:
        X: The sample that they should suit, as a table or an array.
        count: How many functions to draw.
        order: How many variables each function looks at.
        random_state: A seed or a NumPy generator.

    Returns:
        The functions.

    Raises:
        InputError: X is not all 0 and 1, or the count or the order is out of range.
    """
    columns, x, rng = _read(X, count, random_state)
    d = binary(x).shape[1]
    variables = rng.random((count, d)).argsort(axis=1)[:, : checks.count("order", order, most=d)]
    return Marginals(variables, rng.integers(2, size=variables.shape), d, columns=columns)


def custom(
    functions: Callable[[Floats], ArrayLike] | Sequence[Callable[[Floats], ArrayLike]],
    draws: int = 1000,
    random_state: Seed = 0,
) -> Custom:
    """Your own functions, integrated by so many draws from the kernel at each data point.

    Args:
        functions: Each takes an array of rows × columns, and returns one or more values for each
            row. The default strengths suit values between 0 and 1.
        draws: How many draws each integral takes.
        random_state: A seed or a NumPy generator, for those draws.

    Returns:
        The functions, as touchstones.

    Raises:
        InputError: They are not functions, or the draws are not from 1 to a million.
    """
    listed: list[Any] = list(functions) if isinstance(functions, Iterable) else [functions]
    if not all(map(callable, listed)):
        raise InputError(
            "functions must be touchstones, such as touchstones.boxes(X, 100), or functions of an "
            f"array; not {reprlib.repr(functions)}."
        )
    seed = int(np.random.default_rng(random_state).integers(2**32))
    return Custom(listed, checks.count("draws", draws, most=1_000_000), seed)


def _read(X: TableLike, count: int, seed: Seed) -> tuple[Columns, Floats, np.random.Generator]:
    checks.count("count", count, least=0, most=MOST_FUNCTIONS)
    return *Columns.read(X, "the sample"), np.random.default_rng(seed)


def _spread(x: Floats) -> Floats:
    return np.where(np.ptp(x, axis=0), x.std(axis=0), 1.0)


def _near(x: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Rows of the sample, moved a little so that no edge falls on a rounded value."""
    moves: Floats = 0.1 * _spread(x) * rng.standard_normal((count, x.shape[1]))
    return x[rng.integers(len(x), size=count)] + moves
