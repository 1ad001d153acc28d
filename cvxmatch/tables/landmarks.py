"""A kernel's features from a few landmarks (Nyström's method), and how many of those it needs.

With landmarks L, the features of a point x are k(x, L) C⁻ᵀ, where C Cᵀ = k(L, L). They are the
coordinates of x's projection on the landmarks' span, so they never overstate a discrepancy.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats, stretches
from ..core.errors import InputError

KERNELS = ("gaussian", "laplace", "energy")
MOST_RANK = 4096
_LEAST_RANK = 64
# More landmarks are of no use when they would lower the objective by less than this share.
_WORTHWHILE = 0.004
# A point lies far from the landmarks when its residual is so many times the median.
_OUTLYING = 1000


class Sample(NamedTuple):
    """Points in a random order, with weights that sum to 1."""

    points: Floats
    shares: Floats


@dataclass(frozen=True)
class KernelFunction:
    """One of `KERNELS` with its bandwidth, or a user's function of two arrays of points."""

    form: str | Callable[[Floats, Floats], ArrayLike]
    bandwidth: float = 1.0

    def against(self, others: Floats) -> Callable[[Floats], Floats]:
        """The function from some points to the matrix k(points, others)."""
        return _Against(self, others)

    def diagonal(self, points: Floats) -> Floats:
        """k(x, x) for each point."""
        batches = (points[some] for some in stretches(len(points), 64))
        return np.concatenate([self.against(batch)(batch).diagonal() for batch in batches])


class _Against:
    def __init__(self, kernel: KernelFunction, others: Floats) -> None:
        self._form, self._others, self._width = kernel.form, others, kernel.bandwidth
        # One product gives ‖x − y‖² / h², a hair too low, so that equal points come out as zero.
        others = others / self._width
        self._squares, self._lengths = np.vecdot(others, others), np.linalg.norm(others, axis=1)
        self._right = np.vstack(
            [-2 * others.T, np.full(len(others), 1 - 1e-13), (1 - 1e-13) * self._squares]
        )
        if self._form == "gaussian":
            self._right *= -0.5

    def __call__(self, points: Floats) -> Floats:
        if callable(self._form):
            values = checks.matrix("The kernel's values", self._form(points, self._others))
            if values.shape != (len(points), len(self._others)):
                raise InputError(
                    "A kernel must take two arrays of points, and return a matrix with a value for "
                    f"each pair, not the shape {values.shape}."
                )
            return values
        return self._built_in(points / self._width)

    def _built_in(self, points: Floats) -> Floats:
        squares = np.vecdot(points, points)
        values: Floats = np.column_stack([points, squares, np.ones(len(points))]) @ self._right
        if self._form != "gaussian":
            np.sqrt(np.maximum(values, 0, out=values), out=values)
            np.negative(values, out=values)
        if self._form != "energy":
            np.exp(values, out=values)
            return values
        values += self._lengths
        values += np.sqrt(squares)[:, None]
        return values


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The features of a point are `values(point) @ mixing`."""

    kernel: KernelFunction
    points: Floats
    mixing: Floats

    @classmethod
    def among(cls, kernel: KernelFunction, ours: Sample, theirs: Sample, count: int) -> Landmarks:
        """Half from each sample.

        Where there is room for all the training points they come first, and give the exact optimum.
        """
        from_ours = max(count - count // 2, count - len(theirs.points))
        from_ours = count if count >= len(ours.points) else from_ours
        return cls.at(kernel, np.vstack([ours.points[:from_ours], theirs.points])[:count])

    @classmethod
    def at(cls, kernel: KernelFunction, points: Floats) -> Landmarks:
        """Some points, less any that the others already span."""
        from scipy.linalg import lapack

        matrix = kernel.against(points)(points)
        size = abs(matrix).max()
        factor, order, rank, _ = lapack.dpstrf(matrix, tol=1e-10 * size)
        factor, order = np.triu(factor[:rank]), order - 1
        if (
            callable(kernel.form)
            and abs(matrix[order][:, order] - factor.T @ factor).max() > 1e-6 * size
        ):
            raise InputError("The kernel must be symmetric and positive semidefinite, and is not.")
        if not rank:  # It is zero everywhere, and so is its one feature.
            return cls(kernel, points[:1], np.zeros((1, 1)))
        return cls(kernel, points[order[:rank]], lapack.dtrtri(factor[:, :rank])[0])

    @property
    def rank(self) -> int:
        """The number of features."""
        return len(self.mixing)

    @cached_property
    def values(self) -> Callable[[Floats], Floats]:
        """The function from some points to the matrix k(points, landmarks)."""
        return self.kernel.against(self.points)

    def residuals(self, points: Floats) -> Floats:
        """The part of each point's k(x, x) that its features leave out."""
        features = self.values(points) @ self.mixing
        residuals: Floats = self.kernel.diagonal(points) - np.vecdot(features, features)
        return residuals.clip(0)


def median_distance(ours: Sample, theirs: Sample) -> float:
    """Among pairs of distinct points in the two samples together."""
    from scipy.spatial.distance import pdist

    distances = pdist(np.vstack([ours.points[:300], theirs.points[:300]]))
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def enough_landmarks(
    kernel: KernelFunction, ours: Sample, theirs: Sample, strength: float, most: int
) -> Landmarks:
    """Double the landmarks until a trial problem shows that more would not matter.

    The trial has the kernel alone, the quadratic distance and no bounds, so it has a closed form.
    Each answer is judged by the next, finer trial's objective.
    """
    most = min(most, len(ours.points))
    count, last, gains = min(_LEAST_RANK, most), None, list[float]()
    while True:
        landmarks = Landmarks.among(kernel, ours, theirs, count)
        if count == len(ours.points):
            return landmarks
        if count == most or landmarks.rank <= count / 2:
            return _with_outliers(landmarks, ours, strength, most)
        features = landmarks.values(ours.points) @ landmarks.mixing
        means = ours.shares @ features
        miss = theirs.shares @ landmarks.values(theirs.points) @ landmarks.mixing - means
        features -= means
        root = features * np.sqrt(ours.shares)[:, None]
        multipliers = np.linalg.solve(
            strength * (root.T @ root) + np.eye(len(miss)), strength * miss
        )
        if last is not None:
            left = miss - (ours.shares * last) @ features
            gains.append(
                (ours.shares @ last**2 + strength * left @ left) / (multipliers @ miss) - 1
            )
            if _is_enough(gains, count):
                return _with_outliers(landmarks, ours, strength, most)
        count, last = 2 * count if 3 * count < most else most, features @ multipliers


def _is_enough(gains: list[float], count: int) -> bool:
    """From the share of the objective that each doubling saved, whether the next is of no use."""
    # A smooth kernel's gains fall tenfold or more each time, so the next can be foreseen.
    is_smooth = len(gains) > 1 and gains[-1] < gains[-2] / 10
    # The trial understates a gain where bounds bind, so less is asked while landmarks are cheap.
    return gains[-1] / (10 if is_smooth else 1) <= _WORTHWHILE * min(count / 1024, 1)


def _with_outliers(landmarks: Landmarks, ours: Sample, strength: float, most: int) -> Landmarks:
    """Add the training points that lie far from every landmark, which random draws keep missing.

    The features understate the cost of moving a row's weight by strength · share · residual.
    """
    while landmarks.rank < most:
        residuals = landmarks.residuals(ours.points)
        stands_out = residuals > _OUTLYING * np.median(residuals)
        costs = strength * ours.shares * residuals * stands_out
        count = min(np.count_nonzero(costs > _WORTHWHILE / 10), most - landmarks.rank, 256)
        if costs.sum() <= _WORTHWHILE or not count:
            break
        furthest = ours.points[np.argsort(-costs)[:count]]
        more = Landmarks.at(landmarks.kernel, np.vstack([landmarks.points, furthest]))
        if more.rank <= landmarks.rank:
            break
        landmarks = more
    return landmarks
