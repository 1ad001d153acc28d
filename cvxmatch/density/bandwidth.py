"""Choosing a kernel's width by leave-one-out likelihood."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import minimize_scalar

from ..core.arrays import Floats, Integers
from .kernels import AitchisonAitken, Gaussian, exponents

# The likelihood is averaged over at most this many of the rows.
_QUERIES = 500


def gaussian(centres: Floats, copies: Integers) -> Gaussian:
    """One multiple of each column's spread, and never less than that column's resolution.

    On rounded data the likelihood would otherwise shrink the kernel onto the repeated values, so
    every copy of a row is left out with it.
    """
    mean = np.average(centres, axis=0, weights=copies)
    spread = np.sqrt(np.average(np.square(centres - mean), axis=0, weights=copies))
    rows, own = _queries(centres, copies)
    pairs = exponents(centres[rows], centres, spread)
    pairs[np.arange(len(rows)), rows] = -np.inf
    nearest = pairs.max(axis=1)
    pairs = (pairs - nearest[:, None]).astype(np.float32)

    def loss(log_width: float) -> float:
        sharpness = math.exp(-2 * log_width)
        logs = np.log(np.exp(np.maximum(pairs * sharpness, -80)) @ copies) + nearest * sharpness
        return len(spread) * log_width - float(own @ logs)

    found = minimize_scalar(loss, bounds=(-7, 1), method="bounded", options={"xatol": 0.01})
    resolution = [np.median(np.diff(np.unique(column))) for column in centres.T]
    return Gaussian(np.maximum(math.exp(found.x) * spread, resolution))


def aitchison_aitken(centres: Floats, copies: Integers) -> AitchisonAitken:
    """The same for binary data, where a repeated row is evidence, so only one copy is left out."""
    rows, own = _queries(centres, copies)
    differing = np.rint(-2 * exponents(centres[rows], centres, 1.0)).astype(int)
    d: int = centres.shape[1]
    neighbours = np.array([np.bincount(row, copies, d + 1) for row in differing])
    neighbours[:, 0] -= 1
    steps = np.arange(d + 1)

    def loss(keep: float) -> float:
        logs = np.where(neighbours > 0, steps * math.log((1 - keep) / keep), -np.inf)
        top = logs.max(axis=1, keepdims=True)
        sums = np.log((neighbours * np.exp(logs - top)).sum(axis=1)) + top[:, 0]
        return -d * math.log(keep) - float(own @ sums)

    found = minimize_scalar(loss, bounds=(0.501, 0.999), method="bounded")
    return AitchisonAitken(float(found.x), d)


def _queries(centres: Floats, copies: Integers) -> tuple[Integers, Floats]:
    rows = np.unique(np.linspace(0, len(centres) - 1, _QUERIES).astype(int))
    return rows, copies[rows] / copies[rows].sum()
