"""What weights come to under a kernel itself, and not only under the features that were matched."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, stretches
from ..core.certificate import Certificate
from ..tables.fitted import FittedTerm
from ..tables.kernel import KernelFeatures
from ..tables.landmarks import KernelFunction
from ..tables.partitioned import PartitionedTable
from ..tables.table import Table
from .certificate import Judgement
from .design.design import Weighted
from .design.tables import TablePair
from .program import Program

# The kernel is taken at every pair of rows while the two tables together have no more than this.
MOST_EXACT_ROWS = 25_000


class Mmd(NamedTuple):
    """The maximum mean discrepancy from the target, under the base weights and the weights."""

    before: float
    after: float


class _Witness(NamedTuple):
    """f = Σ a k(x, ·) − Σ b k(y, ·): its value at each training row, its target mean and ‖f‖²."""

    values: Floats
    target_mean: float
    square: float


class Discrepancy:
    """One kernel term under some weights. Everything is worked out when it is first asked for."""

    def __init__(self, term: FittedTerm, tables: TablePair, program: Program, weights: Any) -> None:
        assert isinstance(term.encoder, KernelFeatures) and isinstance(tables.target, Table)  # noqa: PT018
        # A copy, since the user may rescale the weights before asking.
        self.term, self._features, self._weights = term, term.encoder, weights.copy()
        self._tables, self._train, self._target = tables, tables.train, tables.target
        self._program = program
        self.observed = self._program.observed.get(term, 1.0)

    @property
    def is_exact(self) -> bool:
        """Whether every pair of rows can be afforded."""
        tables = self._train, self._target
        in_memory = not any(isinstance(table, PartitionedTable) for table in tables)
        return in_memory and sum(map(len, tables)) <= MOST_EXACT_ROWS

    @cached_property
    def mmd(self) -> Mmd:
        """Exact; or else on fresh landmarks, with an estimate of what those leave out."""
        if self.is_exact:
            return Mmd(*(max(one.square, 0) ** 0.5 for one in self.witnesses))
        fresh, (ours, theirs) = self._features.with_fresh_landmarks(self._train, self._target)
        design, gaps = self._tables.fit([fresh]), self.term.gaps
        weighted, total = design.beside(self._weights), self._program.normalisation.total
        before = design.base_sums[1:] / (1 - gaps.train)
        after = weighted.reduce(Weighted.sums)[1:] / total / self.observed
        # Different rows' residuals are nearly orthogonal, so each counts by its share squared.
        squares = (
            _squared_shares(self._train) / (1 - gaps.train),
            weighted.reduce(lambda some: np.square(some.weights / total).sum()) / self.observed,
        )
        of_target = theirs * _squared_shares(self._target) / (1 - gaps.target)
        target: Any = design.terms[0].target
        misses = (means - target for means in (before, after))
        pairs = zip(misses, squares, strict=True)
        return Mmd(*(math.sqrt(miss @ miss + ours * square + of_target) for miss, square in pairs))

    @cached_property
    def witnesses(self) -> list[_Witness]:
        """Under the base weights, and under the weights."""
        (ours, base), (theirs, shares) = self._points(self._train), self._points(self._target)
        weights = self._train.keep(self._weights) / self._program.normalisation.total
        both = np.column_stack([base, weights * (base > 0) / self.observed])
        kernel = self._features.kernel
        from_target = _applied(kernel, ours, theirs, shares)
        own = float(shares @ _applied(kernel, theirs, theirs, shares))
        values = _applied(kernel, ours, ours, both).T - from_target
        means = from_target @ both - own
        return [
            _Witness(f * (base > 0), mean, float(a @ f - mean))
            for f, mean, a in zip(values, means, both.T, strict=True)
        ]

    def _points(self, table: Table) -> tuple[Floats, Floats]:
        cells, ignored = self._features.coordinates.read(table)
        weights = np.ones(len(table)) if table.weights is None else table.weights
        weights = weights if ignored is None else weights * ~ignored
        return self._features.coordinates.points(cells), weights / weights.sum()


def discrepancies(
    tables: TablePair, program: Program, weights: Any
) -> dict[FittedTerm, Discrepancy]:
    """For each kernel that a program matches."""
    matched = (term for term, precision in program.split(program.precision) if precision[0])
    kernels = (term for term in matched if isinstance(term.encoder, KernelFeatures))
    return {term: Discrepancy(term, tables, program, weights) for term in kernels}


def _squared_shares(table: Table) -> float:
    def of(part: Table) -> float:
        return len(part) if part.weights is None else float(part.weights @ part.weights)

    return table.parts([]).reduce(of) / table.mass**2


def _applied(kernel: KernelFunction, points: Floats, others: Floats, weights: Floats) -> Floats:
    """k(points, others) @ weights."""
    values = kernel.against(others)
    return np.concatenate([values(points[some]) @ weights for some in stretches(len(points), 64)])


@dataclass(frozen=True, repr=False, kw_only=True)
class KernelCertificate(Certificate):
    """It certifies the problem in the kernel's features, and bounds the loss from using those."""

    _exact: Callable[[], tuple[float, float]] = field(compare=False)

    @cached_property
    def _figures(self) -> tuple[float, float]:
        return self._exact()

    @property
    def exact_objective(self) -> float:
        """The weights' objective with each MMD taken in full."""
        return self._figures[0]

    @property
    def exact_gap(self) -> float:
        """The most by which other weights could lower that."""
        return max(self._figures[0] - self._figures[1], 0.0)

    def __repr__(self) -> str:
        return f"{super().__repr__()}; gap to the exact kernel problem {self.exact_gap:.1e}"


def with_exact_gap(judgement: Judgement, kernels: Sequence[Discrepancy]) -> Certificate:
    """A judgement's certificate; with the gap to the exact problem, where that can be afforded."""
    if not kernels or not all(one.is_exact for one in kernels):
        return judgement.certificate
    plain = {one.name: getattr(judgement.certificate, one.name) for one in fields(Certificate)}
    return KernelCertificate(**plain, _exact=_ExactProblem(judgement, kernels))


@dataclass(frozen=True)
class _ExactProblem:
    """Weak duality again, where a kernel's multiplier is any function g in its feature space.

    g adds its value to each row's score, and E g − ‖g‖² / (2 strength) to the bound, with E the
    mean over the target. The features' own multipliers are one choice and −strength · the witness
    is another. With d the change from the first to the second, the bound at g + t d is

        constant + t (E d − ⟨g, d⟩ / strength) − t² ‖d‖² / (2 strength) − Σ p φ*(u + t d(x)).
    """

    judgement: Judgement
    kernels: Sequence[Discrepancy]

    def __call__(self) -> tuple[float, float]:
        """The exact objective, and the best of those bounds."""
        lagrangian, certificate = self.judgement.lagrangian, self.judgement.certificate
        program, rows = lagrangian.program, lagrangian.program.design.rows
        parts = zip(*map(self._of_kernel, self.kernels), strict=True)
        left_out, moves, linear, quadratic = map(sum, parts)
        bounds = [certificate.lower_bound]
        if program.distance and not program.on_single_rows and certificate.proved:
            scores, limits = rows.scores(lagrangian.multipliers), (program.lower, program.upper)
            for t in (0.1, 0.25, 0.5, 0.75, 1):
                over_rows = rows.total(program.distance.conjugate(scores + t * moves, *limits)[0])
                bounds.append(lagrangian.constant + t * linear - t * t * quadratic / 2 - over_rows)
        return float(certificate.objective + left_out), float(np.nanmax(bounds))

    def _of_kernel(self, kernel: Discrepancy) -> tuple[float, Floats, float, float]:
        """What the features leave out of the objective; d(x); and the factors of t and −t² / 2."""
        lagrangian, witness = self.judgement.lagrangian, kernel.witnesses[1]
        program, design = lagrangian.program, lagrangian.program.design
        span = design.spans[design.terms.index(kernel.term)]
        prices = np.zeros(design.size)
        prices[span] = lagrangian.prices[span]
        # These four are among the rows that have a value. The miss is the witness's projection.
        strength = float(program.precision[span.start]) * kernel.observed**2
        g, target = prices[span] * kernel.observed, program.target[span] / kernel.observed
        miss = self.judgement.statistics[span] / kernel.observed - target
        return (
            strength / 2 * float(witness.square - miss @ miss),
            -strength * design.gather(witness.values) / kernel.observed
            - design.rows.scores(prices),
            float(g @ (miss - target + g / strength)) - strength * witness.target_mean,
            float(g @ (2 * miss + g / strength)) + strength * witness.square,
        )
