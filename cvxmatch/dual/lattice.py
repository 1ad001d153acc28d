"""Every training set of n draws from d points, as a vector of counts."""

from __future__ import annotations

import math
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..core.arrays import Integers


def size(d: int, n: int) -> int:
    """The number of training sets, C(n + d − 1, n)."""
    return math.comb(n + d - 1, n)


class Lattice:
    """The count vectors of each degree from 0 to n, ordered by their last point drawn.

    In that order, the vectors of one degree whose last point is i are a prefix of the degree below
    with i added, so each degree is built from slices of the one before.

    Attributes:
        up: For each degree k < n, `up[k][i, j]` is where vector j stands once point i is added.
    """

    def __init__(self, d: int, n: int) -> None:
        self.d, self.n = d, n
        self._prefixes = [[size(i + 1, k) for i in range(d)] for k in range(n)]
        self.up: list[Integers] = []
        for k, prefixes in enumerate(self._prefixes):
            starts = np.cumsum([0, *prefixes], dtype=np.int32)
            up: Integers = np.add.outer(starts[:-1], np.arange(prefixes[-1], dtype=np.int32))
            for last in range(1, d) if k else ():
                below = self.up[-1][:last, : self._prefixes[k - 1][last]]
                up[:last, prefixes[last - 1] : prefixes[last]] = starts[last] + below
            self.up.append(up)
        self.halving = cache(self._halving)

    @cached_property
    def counts(self) -> list[Integers]:
        """For each degree, a row for each point and a column for each vector."""
        counts = [np.zeros((self.d, 1), np.min_scalar_type(self.n))]
        units = np.eye(self.d, dtype=counts[0].dtype)[:, :, None]
        for prefixes in self._prefixes:
            counts.append(np.hstack([counts[-1][:, :p] + units[i] for i, p in enumerate(prefixes)]))
        return counts

    def elevation(self, k: int) -> Any:
        """The sparse matrix that rewrites Bernstein coefficients of degree k in degree k + 1."""
        import scipy.sparse as sp

        weights = (self.counts[k].T + 1.0) / (k + 1)
        ends = np.arange(0, weights.size + 1, self.d)
        shape = size(self.d, k + 1), len(weights)
        return sp.csc_array((weights.ravel(), self.up[k].T.ravel(), ends), shape=shape)

    def _halving(self, k: int, moved: int, toward: int) -> Any:
        """The sparse matrix for degree k when one vertex moves half-way to another."""
        import scipy.sparse as sp
        from scipy.special import binom

        times = self.counts[k][moved].astype(int)
        swap = np.zeros(len(times), int)
        if k:
            swap[self.up[k - 1][moved]] = self.up[k - 1][toward]
        entries, rows = [], np.arange(len(times))
        columns = rows
        for step in range(k + 1):
            entries.append((binom(times[rows], step) * 0.5 ** times[rows], rows, columns))
            more = times[rows] > step
            rows, columns = rows[more], swap[columns[more]]
        weights, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        return sp.csr_array((weights, (rows, columns)), shape=(len(times),) * 2)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lattice, (self.d, self.n)
