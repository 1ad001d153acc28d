"""Kernels: the bump of probability that is put on each data point."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError


class Kernel(ABC):
    """κ(x, z) = peak · exp(−‖(x − z) / scale‖² / 2), which integrates or sums to 1 over z.

    Attributes:
        scale: The width in each column.
        log_peak: log κ(x, x).
    """

    scale: Floats | float
    log_peak: float

    @abstractmethod
    def sample(self, centres: Floats, rng: np.random.Generator) -> Floats:
        """One draw from the kernel at each centre."""

    def exponents(self, x: Floats, centres: Floats) -> Floats:
        """log κ / peak for each pair of a row and a centre."""
        return exponents(x, centres, self.scale)


class Gaussian(Kernel):
    """A normal density with the standard deviation σ in each column."""

    def __init__(self, bandwidth: Floats) -> None:
        self.bandwidth = self.scale = bandwidth
        self.log_peak = -float(np.log(math.sqrt(2 * math.pi) * bandwidth).sum())

    def sample(self, centres: Floats, rng: np.random.Generator) -> Floats:
        return centres + self.bandwidth * rng.standard_normal(centres.shape)


class AitchisonAitken(Kernel):
    """Each of d binary variables keeps its value with the probability λ, independently."""

    def __init__(self, bandwidth: float, d: int) -> None:
        self.bandwidth, self.log_peak = bandwidth, d * math.log(bandwidth)
        # Between binary vectors, the squared distance counts the variables that differ.
        odds = math.log(bandwidth / (1 - bandwidth)) if bandwidth < 1 else 800
        self.scale = 1 / math.sqrt(2 * odds)

    def sample(self, centres: Floats, rng: np.random.Generator) -> Floats:
        return np.where(rng.random(centres.shape) < self.bandwidth, centres, 1 - centres)

    def exponents(self, x: Floats, centres: Floats) -> Floats:
        return super().exponents(binary(x), centres)


def exponents(x: Floats, centres: Floats, scale: Floats | float) -> Floats:
    """−‖(x − centre) / scale‖² / 2 for each pair, by one matrix product."""
    origin = centres.mean(axis=0)
    x, centres = (x - origin) / scale, (centres - origin) / scale
    left = np.column_stack([x, -np.vecdot(x, x) / 2, np.ones(len(x))])
    right = np.column_stack([centres, np.ones(len(centres)), -np.vecdot(centres, centres) / 2])
    products: Floats = left @ right.T
    return np.minimum(products, 0, out=products)


def binary(x: Floats) -> Floats:
    """The same matrix, which must hold only 0 and 1."""
    if len(other := np.argwhere((x != 0) & (x != 1))):
        row, column = other[0]
        raise InputError(
            f"Marginals are for binary data, but row {row} of column {column} (counting from 0) is "
            f"{x[row, column]:g}. Code each variable as 0 or 1."
        )
    return x
