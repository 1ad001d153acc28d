"""The term that matches means, variances and covariances."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from .coordinates import column_moments
from .table import Table
from .term import Context, Measured, Term, column_list
from .wide import WideValues

MOST_MOMENTS = 5000


@dataclass(frozen=True)
class Moments(Term):
    """Match the means of some columns, and of their products up to a degree.

    Products are taken about the target's means, so those of degree 2 are its variances and
    covariances. A row that lacks any of the columns is ignored.

    Args:
        columns: Their names.
        degree: 1 is the means, 2 adds variances and covariances, and 3 adds third moments.
        strength: How hard to match it, in place of the problem's strength.
        within: A band around each target, in place of an exact match.
        missing: It can only "ignore" missing values, whatever the problem's option.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> train, december = cm.datasets.weather_split()
    >>> cm.match(train, december, on=[cm.Moments(["temp", "humid"])]).balance()["level"].tolist()
    ['temp', 'humid', 'temp × temp', 'temp × humid', 'humid × humid']
    """

    columns: Sequence[Hashable]
    degree: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "columns", column_list(self.columns, "Moments"))
        count = (
            math.comb(len(self.columns) + checks.count("degree", self.degree, most=20), self.degree)
            - 1
        )
        checks.count("The number of moments", count, most=MOST_MOMENTS)
        if self.missing == "level":
            raise InputError("Moments have no levels, so they can only ignore missing values.")

    def reads(self) -> Sequence[Hashable]:
        return self.columns

    def fit(self, context: Context) -> Sequence[Term]:
        origin = column_moments(context.target_for("Moments"), self.columns)[0]
        return [Products(tuple(self.columns), self.degree, tuple(origin.tolist()))]


@dataclass(frozen=True)
class Products(Term):
    """`Moments` whose origin is fixed."""

    columns: tuple[Hashable, ...]
    degree: int
    origin: tuple[float, ...]

    def encode(self, table: Table) -> Measured:
        cells, missing = table.matrix(self.columns)
        products = (
            " × ".join(str(self.columns[k]) for k in some) for f in self._factors for some in f
        )
        levels = [*self.columns, *products]
        return Measured(
            WideValues(cells, len(levels), self._values, missing=missing), levels, missing
        )

    def reads(self) -> Sequence[Hashable]:
        return self.columns

    @cached_property
    def _factors(self) -> list[Any]:
        """For each degree from 2, the positions of the columns in each product."""
        places, choose = range(len(self.columns)), itertools.combinations_with_replacement
        return [np.array(list(choose(places, degree))) for degree in range(2, self.degree + 1)]

    def _values(self, cells: Any) -> Floats:
        values = np.asarray(
            cells if isinstance(cells, np.ndarray) else cells.toarray(), dtype=float
        )
        centred = values - self.origin
        return np.hstack([values, *(centred[:, factors].prod(axis=2) for factors in self._factors)])
