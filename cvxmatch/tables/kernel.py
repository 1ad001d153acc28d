"""The term that matches whole distributions."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import InputError
from .coordinates import Coordinates
from .landmarks import (
    KERNELS,
    MOST_RANK,
    KernelFunction,
    Landmarks,
    Sample,
    enough_landmarks,
    median_distance,
)
from .table import Table, check_kinds
from .term import Context, Measured, Term, column_list
from .wide import WideValues

# The rank is chosen on so many rows of each table, and so that rows × rank² stays under the second.
_TRIAL_ROWS, _MOST_WORK = 20_000, 6.6e10


@dataclass(frozen=True)
class Kernel(Term):
    """Match the joint distribution of some columns, by adding (strength / 2) · MMD².

    The maximum mean discrepancy is the distance between the weighted rows and the target in a
    kernel's feature space. Numbers are standardised by the training mean and deviation, and labels
    become indicators. With the bandwidth h, the kernels are

        gaussian  exp(−‖x − y‖² / 2h²)      laplace  exp(−‖x − y‖ / h)
        energy    (‖x‖ + ‖y‖ − ‖x − y‖) / h

    Args:
        columns: The default is every column that both tables have, except weights.
        kernel: One of those names; or a function from two arrays of standardised points to the
            matrix of its values, such as scikit-learn's `polynomial_kernel`.
        bandwidth: h, in standard deviations; or "median", for the median distance between rows.
        rank: How many landmarks give the features. "auto" adds more until they would not matter.
        strength: How hard to match it. The default is the problem's, or 1,000 if that is hard.
        within: It must be left out, since a kernel is never matched exactly.
        missing: "ignore" leaves out a row that has a gap, and "level" gives gaps an indicator.
            "auto" takes "level" for a column that has gaps in both tables.
        per: It must be left out, since a kernel is of rows.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> train, december = cm.datasets.weather_split()
    >>> solution = cm.match(train, december, on=[cm.Kernel(["temp", "humid", "origin"])])
    >>> before, after = solution.mmd()
    >>> after < before / 10
    True

    References:
        Huang, Smola, Gretton, Borgwardt and Schölkopf (2006), Correcting Sample Selection Bias by
        Unlabeled Data. Huling and Mak (2024), Energy Balancing of Covariate Distributions.
    """

    columns: Sequence[Hashable] | None = None
    kernel: str | Callable[[Floats, Floats], ArrayLike] = "gaussian"
    bandwidth: float | Literal["median"] = "median"
    rank: int | Literal["auto"] = "auto"

    default_strength: ClassVar[float] = 1000.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns is not None:
            object.__setattr__(self, "columns", column_list(self.columns, "Kernel"))
        if not callable(self.kernel):
            checks.choice("kernel", self.kernel, KERNELS)
        if self.bandwidth != "median":
            checks.amount("bandwidth", self.bandwidth)
            if callable(self.kernel):
                raise InputError("A kernel of your own takes no bandwidth. Put it in the function.")
        if self.rank != "auto":
            checks.count("rank", self.rank, most=MOST_RANK)
        if self.within is not None or self.strength == math.inf:
            raise InputError("A kernel is never matched exactly, so give it a finite strength.")
        if self.per is not None:
            raise InputError("A kernel is of rows, so it takes no per.")

    @property
    def follows_strength(self) -> bool:
        return self.rank == "auto" and self.strength is None

    def reads(self) -> Sequence[Hashable]:
        return self.columns or ()

    def fit(self, context: Context) -> Sequence[Term]:
        train, target = context.train, context.target_for("A Kernel")
        columns = self.columns or context.shared_columns()
        check_kinds(columns, train, target)
        coordinates = Coordinates.of(columns, train, target, self.missing or context.missing)
        ours, theirs = (
            Sample(*coordinates.sample(t, _TRIAL_ROWS, seed=0)) for t in (train, target)
        )
        width = median_distance(ours, theirs) if self.bandwidth == "median" else self.bandwidth
        kernel = KernelFunction(self.kernel, width)
        if self.rank == "auto":
            most = min(max(int(math.sqrt(_MOST_WORK / len(train))), 256), MOST_RANK)
            landmarks = enough_landmarks(
                kernel, ours, theirs, self.strength_in(context.strength), most
            )
        else:
            landmarks = Landmarks.among(kernel, ours, theirs, self.rank)
        return [KernelFeatures(coordinates, kernel, landmarks)]


@dataclass(frozen=True)
class KernelFeatures(Term):
    """A `Kernel` that is fitted. Its features keep their own units, in which misses add to MMD²."""

    coordinates: Coordinates
    kernel: KernelFunction
    landmarks: Landmarks

    is_standardised: ClassVar[bool] = False

    def encode(self, table: Table) -> Measured:
        (cells, ignored), rank = self.coordinates.read(table), self.landmarks.rank
        values = WideValues(cells, rank, self._values, self.landmarks.mixing, missing=ignored)
        return Measured(values, range(rank), ignored)

    def reads(self) -> Sequence[Hashable]:
        return self.coordinates.columns

    def describe(self, size: int) -> str:
        return f"{'a function' if callable(self.kernel.form) else self.kernel.form}, rank {size}"

    def with_fresh_landmarks(self, train: Table, target: Table) -> tuple[KernelFeatures, Floats]:
        """Features that no weights have been fitted to, and their mean residual in each table."""
        count = max(self.landmarks.rank, 256)
        ours, theirs = (
            Sample(*self.coordinates.sample(t, _TRIAL_ROWS, seed=1)) for t in (train, target)
        )
        landmarks = Landmarks.among(self.kernel, ours, theirs, count)
        residuals = [
            np.average(landmarks.residuals(points[-2000:]), weights=shares[-2000:])
            for points, shares in (ours, theirs)
        ]
        return replace(self, landmarks=landmarks), np.array(residuals)

    def _values(self, cells: Any) -> Floats:
        return self.landmarks.values(self.coordinates.points(cells))
