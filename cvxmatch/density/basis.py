"""The kernels that a density mixes: one on each distinct row of a sample."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import Advice, InputError
from ..tables.matrices import Columns
from . import bandwidth as bandwidths
from . import touchstones
from .classes import Touchstones
from .kernels import AitchisonAitken, Gaussian, binary

type RowFunction = Callable[[Floats], ArrayLike]
type Functions = Touchstones | RowFunction | Sequence[RowFunction]
type Bandwidth = ArrayLike | Literal["auto"]

# The solvers hold three matrices of distinct rows × distinct rows: 1.5 GB at this limit.
MOST_ROWS = 8_000
MOST_INTEGRALS = 50_000_000
_OWN_BANDWIDTH = Advice("To set a width in the units of the data", "bandwidth", 1)


class KernelBasis:
    """A sample, its kernel, and the functions that its density is targeted at.

    Attributes:
        x: The sample, as rows × columns.
        centres: Its distinct rows, in the order in which they first appear.
        copies: How often each of those appears.
        place: For each row of the sample, its position among them.
    """

    def __init__(
        self, columns: Columns, x: Floats, functions: Functions | None, bandwidth: Bandwidth
    ) -> None:
        self.columns, self.x, self.functions = columns, x.copy(), _as_touchstones(functions)
        if len(x) > MOST_ROWS:  # A quick look spares sorting a huge sample only to refuse it.
            _check_rows(len(np.unique(x[: 2 * MOST_ROWS], axis=0)))
        _, first, place = np.unique(x, axis=0, return_index=True, return_inverse=True)
        _check_rows(len(first))
        if len(self.functions) * len(first) > MOST_INTEGRALS:
            raise InputError(
                f"{len(self.functions):,} functions × {len(first):,} distinct rows is past the "
                f"limit of {MOST_INTEGRALS:,} integrals. Use fewer functions."
            )
        order = np.argsort(first)
        self.centres, self.place = x[first[order]], np.argsort(order)[place.ravel()]
        self.copies = np.bincount(self.place)
        self.kernel = self._choose_kernel(bandwidth)

    def gram(self) -> Floats:
        """K: the kernel between each pair of centres, scaled to a unit diagonal."""
        exponents = self.kernel.exponents(self.centres, self.centres)
        # Far below rounding, an exact zero spares LAPACK its slow path for tiny numbers.
        gram: Floats = np.exp(np.maximum(exponents + exponents.T, -80) / 2) * (exponents > -40)
        np.fill_diagonal(gram, 1)
        return gram

    def misses(self) -> Floats:
        """B: each function's integral against each centre's kernel, less its sample mean."""
        functions = self.usable(self.functions)
        means = self.copies @ functions.values(self.centres) / len(self.x)
        return np.ascontiguousarray((functions.integrals(self.centres, self.kernel) - means).T)

    def usable(self, functions: Functions) -> Touchstones:
        """Functions whose integrals hold for this sample's columns and kernel."""
        usable = _as_touchstones(functions)
        ours, theirs = self.columns, usable.columns or self.columns
        if len(ours.names) != len(theirs.names) or (ours.named and theirs.named and ours != theirs):
            raise InputError(f"The functions are of the columns {theirs.names}, not {ours.names}.")
        if usable.binary not in (None, isinstance(self.kernel, AitchisonAitken)):
            raise InputError(
                "Marginals go with a density that was fitted to marginals, and the other "
                "touchstones with one that was not. touchstones.custom(functions) suits either."
            )
        return usable

    def _choose_kernel(self, given: Bandwidth) -> Gaussian | AitchisonAitken:
        order = np.lexsort(self.centres.T)  # So that the rows' order cannot change the bandwidth.
        centres, copies, d = self.centres[order], self.copies[order], self.x.shape[1]
        automatic = isinstance(given, str) and checks.choice("bandwidth", given, ["auto"])
        if automatic and len(self.x) < 2:
            raise InputError("One row cannot choose a bandwidth.", advice=[_OWN_BANDWIDTH])
        if self.functions.binary:
            binary(self.x)
            if automatic:
                return bandwidths.aitchison_aitken(centres, copies)
            if 0.5 < (keep := checks.amount("bandwidth", given)) <= 1:
                return AitchisonAitken(keep, d)
            raise InputError(
                f"For marginals, bandwidth must be above 0.5 and at most 1, not {keep}."
            )
        if not automatic:
            return Gaussian(checks.widths("bandwidth", given, d))
        if not (spread := np.ptp(centres, axis=0)).all():
            raise InputError(
                f"Column {self.columns.names[spread.argmin()]!r} is constant, so it has no "
                "density. Drop it.",
                advice=[_OWN_BANDWIDTH],
            )
        return bandwidths.gaussian(centres, copies)


def _as_touchstones(functions: Functions | None) -> Touchstones:
    if functions is None:
        return touchstones.custom([], draws=1)
    return functions if isinstance(functions, Touchstones) else touchstones.custom(functions)


def _check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(
            f"The sample has more than {MOST_ROWS:,} distinct rows, the limit for its kernel "
            "matrix. Fit a random subset, and check it on the rest with error(functions, X)."
        )
