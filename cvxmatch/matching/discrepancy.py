"""What weights come to under a kernel itself, and not only under the features that were matched."""

from __future__ import annotations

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
        self.term, self._features, self._weights = term, term.encoder, weights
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
        """Exact, or else on fresh landmarks, which understate it a little."""
        if self.is_exact:
            return Mmd(*(max(one.square, 0) ** 0.5 for one in self.witnesses))
        design = self._tables.fit([self._features.with_fresh_landmarks(self._train, self._target)])
        before = design.base_sums[1:] / (1 - self.term.gaps.train)
        after = design.beside(self._weights).reduce(Weighted.sums)[1:]
        after = after / self._program.normalisation.total / self.observed
        target: Any = design.terms[0].target
        return Mmd(*(float(np.linalg.norm(m - target)) for m in (before, after)))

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
        return self._figures[0] - self._figures[1]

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

    g adds its value to each row's score, and E g − ‖g‖² / (2 strength) to the bound. The features'
    own multipliers are one choice and −strength · the witness is another, so blends are tried.
    """

    judgement: Judgement
    kernels: Sequence[Discrepancy]

    def __call__(self) -> tuple[float, float]:
        lagrangian, certificate = self.judgement.lagrangian, self.judgement.certificate
        program, rows = lagrangian.program, lagrangian.program.design.rows
        objective, moves, linear, quadratic = certificate.objective, np.zeros(rows.n), 0.0, 0.0
        for one in self.kernels:
            span, witness = (
                program.design.spans[program.design.terms.index(one.term)],
                one.witnesses[1],
            )
            strength = float(program.precision[span.start]) * one.observed**2
            miss = (self.judgement.statistics - program.target)[span] / one.observed
            objective += strength / 2 * float(witness.square - miss @ miss)
            own = np.zeros(rows.size)
            own[span] = lagrangian.prices[span]
            # The change d = −strength · witness − g has these inner products with the target and g.
            g, target = own[span] * one.observed, program.target[span] / one.observed
            moves -= strength * witness.values / one.observed + rows.scores(own)
            linear += float(g @ (miss - target + g / strength)) - strength * witness.target_mean
            quadratic += float(g @ (2 * miss + g / strength)) + strength * witness.square
        bounds = [certificate.lower_bound]
        if program.distance and not program.on_single_rows and certificate.proved:
            scores = rows.scores(lagrangian.multipliers)
            for t in (0.1, 0.25, 0.5, 0.75, 1):
                conjugates = program.distance.conjugate(
                    scores + t * moves, program.lower, program.upper
                )[0]
                bounds.append(
                    lagrangian.constant
                    + t * linear
                    - t * t * quadratic / 2
                    - rows.total(conjugates)
                )
        return float(objective), float(np.nanmax(bounds))
