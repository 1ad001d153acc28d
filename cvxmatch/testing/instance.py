"""Instances: problems as plain arrays, which know their answers and their simpler neighbours."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ..core import checks
from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..density.classes import HalfSpaces
from ..density.problem import TargetedDensity
from ..dual.problem import DualDistribution
from ..matching.problem import Matching
from ..tables.terms import Levels

MATCHING_KINDS = ("hard", "soft", "bounded", "entropy")


@dataclass(eq=False, repr=False)
class Instance(ABC):
    """A small problem. It prints as the code that makes it.

    Attributes:
        name: What reports call it.
    """

    name: str = field(default="", kw_only=True)
    # What a solver returns, and the arrays that follow from the fields and spare it some work.
    unknown: ClassVar[str]
    derived: ClassVar[tuple[str, ...]] = ()

    @property
    @abstractmethod
    def problem(self) -> Matching | DualDistribution | TargetedDensity:
        """The same problem, stated to cvxmatch."""

    @property
    @abstractmethod
    def size(self) -> tuple[int, ...]:
        """What shrinking lowers."""

    @abstractmethod
    def simpler(self) -> Iterator[Self]:
        """Instances with less in them, the boldest cuts first.

        Yields:
            The candidates that shrinking tries.
        """

    @cached_property
    def answer(self) -> Floats | None:
        """The certified answer, or None if the problem is infeasible."""
        found: Floats = getattr(self.problem.solve(), self.unknown)
        return found

    def data(self) -> dict[str, Any]:
        """The fields that define it.

        Returns:
            Each field's value, by its name.
        """
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "name"}

    def __repr__(self) -> str:
        lines = (f"    {name}={_plain(value)!r}," for name, value in self.data().items())
        return "\n".join([f"cm.testing.{type(self).__name__}(", *lines, ")"])


@dataclass(eq=False, repr=False)
class MatchingInstance(Instance):
    """Find weights w for N rows, such that Σ w over each bin, divided by N, is its target.

    Attributes:
        kind: "hard" minimises ½ Σ (w − 1)², and "bounded" does so within `bounds`. "entropy"
            minimises Σ (w log w − w + 1). "soft" has no constraints, and minimises
            ½ Σ (w − 1)² + Σ_c penalty_c ‖shares_c − targets_c‖².
        codes: Rows × coordinates of bin numbers from 0. Every bin has a row.
        targets: For each coordinate, an array of shares that sum to 1.
        penalty: For "soft" alone, a number for each coordinate.
        bounds: For "bounded" alone, the least and the greatest weight.

    Raises:
        InputError: The kind is unknown, or does not go with `penalty` and `bounds`.
    """

    kind: str
    codes: Integers
    targets: list[Floats]
    penalty: Floats | None = None
    bounds: tuple[float, float] | None = None
    unknown = "weights"

    def __post_init__(self) -> None:
        checks.choice("kind", self.kind, MATCHING_KINDS)
        for name, kind in ("penalty", "soft"), ("bounds", "bounded"):
            if (getattr(self, name) is None) == (self.kind == kind):
                raise InputError(f"An instance has {name} if, and only if, its kind is {kind!r}.")
        self.codes = np.array(self.codes, dtype=int).reshape(len(self.codes), -1)
        self.targets = [np.array(shares, dtype=float) for shares in self.targets]
        self.penalty = None if self.penalty is None else np.array(self.penalty, float).ravel()
        if self.bounds is not None:
            lower, upper = np.ravel(self.bounds).tolist()
            self.bounds = lower, upper

    @cached_property
    def problem(self) -> Matching:
        sizes = np.array([len(shares) for shares in self.targets])
        penalty = np.full(len(sizes), np.inf) if self.penalty is None else self.penalty
        strengths = 2 * penalty / (sizes * len(self.codes))
        return Matching(
            self.codes.copy(),
            {c: dict(enumerate(shares.tolist())) for c, shares in enumerate(self.targets)},
            [Levels(c, strength=float(s), name=f"coordinate {c}") for c, s in enumerate(strengths)],
            distance="entropy" if self.kind == "entropy" else "quadratic",
            bounds=self.bounds,
            total="free" if self.kind in ("hard", "soft") else None,
        )

    @cached_property
    def answer(self) -> Floats | None:
        # Verifying finds a proof of infeasibility without the search for remedies.
        if self.problem.certify(np.ones(len(self.codes))).lower_bound == math.inf:
            return None
        return np.asarray(self.problem.solve().weights)

    @property
    def size(self) -> tuple[int, ...]:
        return len(self.codes), len(self.targets), sum(map(len, self.targets))

    def simpler(self) -> Iterator[MatchingInstance]:
        for kept in _cuts(len(self.targets)):
            penalty = None if self.penalty is None else self.penalty[kept]
            targets = [self.targets[c] for c in kept]
            yield replace(self, codes=self.codes[:, kept], targets=targets, penalty=penalty)
        for kept in _cuts(len(self.codes)):
            yield from self._on_rows(kept)
        for c, shares in enumerate(self.targets):
            for level in range(1, len(shares)):
                codes, targets = self.codes.copy(), list(self.targets)
                codes[:, c] -= codes[:, c] >= level
                targets[c] = np.add.reduceat(shares, np.delete(np.arange(len(shares)), level))
                yield replace(self, codes=codes, targets=targets)
        for digits in (1, 2, 3):
            ends = (np.r_[0, shares.cumsum()].round(digits) for shares in self.targets)
            targets = [np.diff(end).round(digits) for end in ends]
            penalty = None if self.penalty is None else np.ceil(self.penalty)
            rounded = replace(self, targets=targets, penalty=penalty)
            if len(repr(rounded)) < len(repr(self)):
                yield rounded

    def _on_rows(self, kept: Integers) -> Iterator[MatchingInstance]:
        """Fewer rows: with the targets that their weights give, and with the old targets."""
        recoded = [np.unique(column, return_inverse=True) for column in self.codes[kept].T]
        bins, codes = zip(*recoded, strict=True)
        options = [[shares[present] for shares, present in zip(self.targets, bins, strict=True)]]
        if self.answer is not None and self.penalty is None:
            options.insert(0, [np.bincount(code, self.answer[kept]) for code in codes])
        penalty = None if self.penalty is None else self.penalty * len(kept) / len(self.codes)
        for sizes in options:
            if all(one.min() >= 0 and one.sum() > 0 for one in sizes):
                targets = [one / one.sum() for one in sizes]
                yield replace(self, codes=np.transpose(codes), targets=targets, penalty=penalty)


@dataclass(eq=False, repr=False)
class DualInstance(Instance):
    """Find the distribution p that minimises Σ multinomial(counts) · errors · p^counts, globally.

    The errors are those of ridge regression on n draws, as in `DualDistribution.linear`.

    Attributes:
        features: A row for each point.
        test_distribution: Each point's probability in the test data.
        n: How many training inputs are drawn.
        noise: The variance of the labels' noise.
        prior: The variance of each true coefficient.
    """

    features: Floats
    test_distribution: Floats
    n: int
    noise: float
    prior: float
    unknown = "p"
    derived = ("counts", "errors")

    def __post_init__(self) -> None:
        self.test_distribution = np.array(self.test_distribution, dtype=float).ravel()
        d = len(self.test_distribution)
        self.features = np.array(self.features, dtype=float).reshape(d, -1)
        self.n = int(self.n)

    @cached_property
    def problem(self) -> DualDistribution:
        return DualDistribution.linear(**self.data())

    @property
    def counts(self) -> Integers:
        """A row for each possible training set: how often it holds each point."""
        return self.problem.expected.polynomial().lattice.counts[-1].T.astype(int)

    @property
    def errors(self) -> Floats:
        """The test error after each."""
        return self.problem.expected.polynomial().errors.copy()

    @property
    def size(self) -> tuple[int, ...]:
        return len(self.features), self.n, self.features.shape[1]

    def simpler(self) -> Iterator[DualInstance]:
        for kept in _cuts(len(self.features)):
            if (test := self.test_distribution[kept]).any():
                shares = test / test.sum()
                yield replace(self, features=self.features[kept], test_distribution=shares)
        for n in range(1, self.n):
            yield replace(self, n=n)
        for kept in _cuts(self.features.shape[1]):
            yield replace(self, features=self.features[:, kept])


@dataclass(eq=False, repr=False)
class DensityInstance(Instance):
    """Minimise αᵀ kernel α + strength · mean loss(integrals α − means) over the simplex.

    The loss is `max(|miss| − epsilon, 0)`, squared or not. The kernel is Gaussian on `points`, and
    the functions are the half-spaces normals · x ≤ thresholds.

    Attributes:
        points: The sample, as rows × columns.
        normals: A row for each half-space.
        thresholds: A number for each half-space.
        bandwidth: The kernel's standard deviation.
        strength: The weight of the mean loss.
        loss: "squared" or "absolute".
        epsilon: A miss of up to this much costs nothing.
    """

    points: Floats
    normals: Floats
    thresholds: Floats
    bandwidth: float
    strength: float
    loss: str
    epsilon: float
    unknown = "alpha"
    derived = ("kernel", "integrals", "means")

    def __post_init__(self) -> None:
        self.thresholds = np.array(self.thresholds, dtype=float).ravel()
        self.normals = np.array(self.normals, dtype=float).reshape(len(self.thresholds), -1)
        self.points = np.array(self.points, dtype=float).reshape(-1, self.normals.shape[1])

    @cached_property
    def problem(self) -> TargetedDensity:
        functions = HalfSpaces(self.normals.copy(), self.thresholds.copy())
        options = {k: getattr(self, k) for k in ("loss", "epsilon", "strength", "bandwidth")}
        return TargetedDensity(self.points, functions, **options)

    @property
    def kernel(self) -> Floats:
        """Points × points, with a unit diagonal."""
        return np.exp(self.problem.basis.kernel.exponents(self.points, self.points))

    @property
    def integrals(self) -> Floats:
        """Functions × points: each function's expectation under the kernel at each point."""
        basis = self.problem.basis
        return basis.functions.integrals(self.points, basis.kernel).T

    @property
    def means(self) -> Floats:
        """Each function's mean over the points."""
        means: Floats = self.problem.basis.functions.values(self.points).mean(axis=0)
        return means

    @property
    def size(self) -> tuple[int, ...]:
        return len(self.points), len(self.thresholds)

    def simpler(self) -> Iterator[DensityInstance]:
        for kept in _cuts(len(self.thresholds)):
            yield replace(self, normals=self.normals[kept], thresholds=self.thresholds[kept])
        for kept in _cuts(len(self.points)):
            yield replace(self, points=self.points[kept])


def _cuts(length: int) -> Iterator[Integers]:
    """The positions that are left by dropping each half, each quarter, …, each single one."""
    everything, width = np.arange(length), length // 2
    while width:
        for start in range(0, length, width):
            yield np.delete(everything, slice(start, start + width))
        width //= 2


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
