"""F as a SciPy matrix, for CVXPY and for people who write their own solvers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..core.arrays import Floats
from .rows import Rows


class Arrays(NamedTuple):
    """A problem's data. Weights w that sum to W = Σ b have the statistics m = F w / W.

    Attributes:
        F: A line for each statistic, in the order of `balance()`, and a column for each row.
        nu: The targets; means are standardised, as F is. Statistics that only declarations use
            come last, with the target NaN.
        b: The base weights, rescaled to the total.
    """

    F: sp.csr_array
    nu: Floats
    b: Floats


def term_matrices(rows: Rows) -> list[sp.csr_array]:
    """Each term's lines of F."""
    ones, each = np.ones(rows.n), np.arange(rows.n)
    return [
        sp.csr_array(part if part.ndim == 2 else (ones, (part, each)), shape=(size, rows.n))
        for part, size in zip(rows.parts, rows.sizes, strict=True)
    ]
