"""Touchstone classes: functions whose expectations a density should get right.

Each class holds all that is known of its functions: their values, their integrals against a
kernel, and their norms. Adding one touches this file, and `touchstones.py` for a way to draw it.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ..core import checks
from ..core.arrays import Floats, Integers, stretches
from ..core.errors import InputError
from ..tables.matrices import Columns
from ..tables.table import TableLike
from .kernels import Kernel, binary


@dataclass(frozen=True, eq=False, repr=False)
class Touchstones(ABC):
    """Some functions of a row. Calling them on a table gives rows × functions."""

    columns: Columns | None = field(default=None, kw_only=True)
    # Whether the closed forms are for binary data; None if any kernel will do.
    binary: ClassVar[bool | None] = False

    def __call__(self, X: TableLike) -> Floats:
        """Evaluate the functions.

        Args:
            X: Rows, with the columns of the sample that the functions were drawn for.

        Returns:
            Rows × functions.

        Raises:
            InputError: X has other columns, or values that are not finite numbers.
        """
        columns = self.columns or Columns.read(X, "the inputs")[0]
        return self.values(columns.take(X, "the inputs"))

    @abstractmethod
    def values(self, x: Floats) -> Floats:
        """f_j(x_i), as rows × functions."""

    @abstractmethod
    def integrals(self, centres: Floats, kernel: Kernel) -> Floats:
        """∫ κ(x_i, x) f_j(x) dx, as centres × functions."""

    @abstractmethod
    def l1_norms(self) -> Floats:
        """∫ |f_j|: infinite, or NaN where it is not known."""

    def __len__(self) -> int:
        return len(self.l1_norms())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} functions)"


@dataclass(frozen=True, eq=False, repr=False)
class HalfSpaces(Touchstones):
    """The indicators of w·x ≤ t, for each row w of `normals`."""

    normals: Floats
    thresholds: Floats

    def values(self, x: Floats) -> Floats:
        return np.asarray(x @ self.normals.T <= self.thresholds, dtype=float)

    def integrals(self, centres: Floats, kernel: Kernel) -> Floats:
        spread = np.linalg.norm(self.normals * kernel.scale, axis=1)
        return _normal_cdf((self.thresholds - centres @ self.normals.T) / spread)

    def l1_norms(self) -> Floats:
        return np.full(len(self.thresholds), math.inf)


@dataclass(frozen=True, eq=False, repr=False)
class Boxes(Touchstones):
    """The indicators of lower ≤ x ≤ upper. An orthant is a box with no lower corner."""

    lower: Floats
    upper: Floats

    def values(self, x: Floats) -> Floats:
        inside = np.ones((len(x), len(self.upper)), bool)
        for column, low, high in zip(x.T[:, :, None], self.lower.T, self.upper.T, strict=True):
            inside &= (low <= column) & (column <= high)
        return inside.astype(float)

    def integrals(self, centres: Floats, kernel: Kernel) -> Floats:
        masses = np.ones((len(centres), len(self.upper)))
        scaled = ((a / kernel.scale).T for a in (centres, self.lower, self.upper))
        for column, low, high in zip(*scaled, strict=True):
            below = _normal_cdf(low - column[:, None]) if np.isfinite(low).any() else 0
            masses *= _normal_cdf(high - column[:, None]) - below
        return masses

    def l1_norms(self) -> Floats:
        volumes: Floats = (self.upper - self.lower).prod(axis=1)
        return volumes


@dataclass(frozen=True, eq=False, repr=False)
class Bumps(Touchstones):
    """exp(−‖(x − z) / τ‖² / 2), for each row z of `centres` and τ of `widths`."""

    centres: Floats
    widths: Floats

    def values(self, x: Floats) -> Floats:
        return self._bumps(x, np.square(self.widths))

    def integrals(self, centres: Floats, kernel: Kernel) -> Floats:
        variances = np.square(self.widths) + np.square(kernel.scale)
        heights: Floats = (self.widths / np.sqrt(variances)).prod(axis=1)
        return heights * self._bumps(centres, variances)

    def l1_norms(self) -> Floats:
        volumes: Floats = (math.sqrt(2 * math.pi) * self.widths).prod(axis=1)
        return volumes

    def _bumps(self, x: Floats, variances: Floats) -> Floats:
        x, z = x - x[0], self.centres - x[0]
        squares = x**2 @ (1 / variances).T - 2 * x @ (z / variances).T + (z**2 / variances).sum(1)
        bumps: Floats = np.exp(-np.maximum(squares, 0) / 2)
        return bumps


@dataclass(frozen=True, eq=False, repr=False)
class Marginals(Touchstones):
    """The indicators that some of d binary `variables` take given `settings`."""

    variables: Integers
    settings: Integers
    d: int
    binary = True

    def values(self, x: Floats) -> Floats:
        return self._chances(x, 1.0)

    def integrals(self, centres: Floats, kernel: Kernel) -> Floats:
        return self._chances(centres, math.exp(kernel.log_peak / self.d))

    def l1_norms(self) -> Floats:
        return np.full(len(self.variables), 2.0 ** min(self.d - self.variables.shape[1], 1023))

    def _chances(self, x: Floats, keep: float) -> Floats:
        chances = np.ones((len(binary(x)), len(self.variables)))
        for variable, setting in zip(self.variables.T, self.settings.T, strict=True):
            chances *= np.where(x[:, variable] == setting, keep, 1 - keep)
        return chances


@dataclass(frozen=True, eq=False, repr=False)
class Custom(Touchstones):
    """A user's own functions, integrated by drawing from the kernel at each centre."""

    functions: Sequence[Callable[[Floats], Any]]
    draws: int
    seed: int
    binary = None

    def values(self, x: Floats) -> Floats:
        columns: list[Floats] = [np.empty((len(x), 0))]
        for number, function in enumerate(self.functions):
            columns.append(checks.matrix(f"The values of function {number}", function(x)))
            if len(columns[-1]) != len(x):
                raise InputError(f"Function {number} must return a value for each row it is given.")
        return np.hstack(columns)

    def integrals(self, centres: Floats, kernel: Kernel) -> Floats:
        rng, means = np.random.default_rng(self.seed), []
        for some in stretches(len(centres), max(20_000 // self.draws, 1)):
            drawn = kernel.sample(np.repeat(centres[some], self.draws, axis=0), rng)
            values = self.values(drawn).reshape(len(centres[some]), self.draws, -1)
            means.append(values.mean(axis=1))
        return np.vstack(means)

    def l1_norms(self) -> Floats:
        return np.full(len(self.functions), math.nan)


def _normal_cdf(z: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(ndtr(z))
