"""A matching problem as arrays: all that the solvers and the certificate know of it."""

from __future__ import annotations

import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Array, Flags, Floats
from ..tables.fitted import FittedTerm
from .design.design import Design
from .distances import Distance, Link
from .normalisation import Normalisation

if TYPE_CHECKING:
    from ..core.convex.declarations import Declarations
    from ..core.convex.form import ConeForm
    from .rows.program import RowProgram

# The multiplier of a level whose rows must all have weight zero. It acts as −∞ but is safe to
# multiply by zero, so neither the passes nor the certificate need a special case.
MINUS_INFINITY = -1e30


@dataclass
class Program:
    """With ratios r, masses p that sum to 1, and statistics m = F (p r):

        minimise    Σ p φ(r) + Σ_soft (precision / 2) (m − target)² + the declared penalty
        subject to  |m − target| ≤ band for hard statistics,  lower ≤ r ≤ upper,  and declarations.

    Attributes:
        design: F and p. The first statistic is the total.
        precision: Infinite for a hard statistic, and zero for one that is left free.
        distance: φ, or None if only penalties are minimised.
        observed: For each term that ignores missing values, the share of the rows that have one.
        form: The user's own constraints and penalties.
        places: The statistics that each variable in them stands for; None for the weights. Row
            statistics come after all the others.
        written: The declarations as the user wrote them, if they concern single rows.
        rows: Their sums over rows, if those have been lifted out. The form is of what is left.
        inseparable: Why they cannot be, if they cannot.
        lower, upper: The ratios that both the bounds and the distance allow.
        softness: One over the precision of soft statistics; zero for the rest.
        exact: The hard statistics that have no band.
        is_share: Whether each statistic is a sum of masses, and not a mean or of units.
        scale: What a miss is measured against: a level's own share, or a mean's spread.
        zeroed: The levels whose target of zero can be met only by giving each row weight zero.
        active: The statistics whose multipliers a solver looks for.
    """

    design: Design
    target: Floats
    precision: Floats
    band: Floats
    distance: Distance | None
    normalisation: Normalisation
    observed: Mapping[FittedTerm, float] = field(default_factory=dict)
    form: ConeForm | None = None
    places: Mapping[Any, slice | None] = field(default_factory=dict)
    written: Declarations | None = None
    rows: RowProgram | None = None
    inseparable: str = ""

    def __post_init__(self) -> None:
        design, (lower, upper) = self.design, self.normalisation.ratio_bounds
        domain = self.distance.domain if self.distance else (lower, upper)
        self.lower, self.upper = max(lower, domain[0]), min(upper, domain[1])
        self.hard: Flags = np.isinf(self.precision)
        self.exact: Flags = self.hard & (self.band == 0)
        matched = self.precision > 0
        self.softness: Floats = 1 / np.where(matched, self.precision, np.inf)
        self.has_soft = bool(np.count_nonzero(self.softness))
        self.has_bands = bool(np.count_nonzero(self.band))
        shares = np.maximum(self.target, design.base_sums)
        self.scale: Floats = np.where(shares, shares, 1.0)
        self.is_share: Flags = np.ones(design.size, bool)
        for term, span in zip(design.terms, design.spans, strict=True):
            if term.is_mean:
                self.is_share[span] = False
                self.scale[span] = term.spread * self.observed.get(term, 1)
        self.zeroed: Flags = self.exact & self.is_share & (self.target == 0) & (self.lower == 0)
        for term, span in zip(design.terms, design.spans, strict=True):
            self.is_share[span] &= term.per_unit is None
        self.active: Flags = matched & ~self.zeroed & (design.base_squares + self.softness > 0)

    @property
    def link(self) -> Link:
        """From scores to ratios."""
        assert self.distance is not None
        return Link(self.distance, self.lower, self.upper)

    @property
    def on_single_rows(self) -> bool:
        """Whether the weights are not a function of multipliers and the statistics alone."""
        return self.distance is None or self.written is not None

    @property
    def requirements(self) -> tuple[Any, ...]:
        """The declared constraints."""
        declarations = (
            self.form and self.form.declarations if self.written is None else self.written
        )
        return declarations.requirements if declarations else ()

    @property
    def total_is_fixed(self) -> bool:
        """Whether the weights' sum is given: outright, or by exact shares that add up to it."""
        spans = self.design.spans
        return bool(self.exact[0] or any((self.exact & self.is_share)[s].all() for s in spans))

    @property
    def ranges(self) -> Floats:
        """About how far each ratio can move, which for a row of tiny mass may be very far.

        It may come to have an ordinary weight, unless the bounds or a hard share forbid that.
        """
        rows = self.design.rows
        shares = np.where(self.hard, self.target + self.band, 1)
        most = np.full(rows.n, 1 / rows.n)
        for codes, span in zip(rows.parts, rows.spans, strict=True):
            if codes.ndim == 1:
                most = np.minimum(most, shares[span][codes])
        return np.asarray(most / rows.masses).clip(1, max(self.upper - self.lower, 1))

    def base_weights(self) -> Any:
        """The diagonal matrix of each of the user's rows' base weight, rescaled to the total."""
        import scipy.sparse as sp

        return sp.diags_array(self.normalisation.total * self.design.masses)

    def split(self, vector: Array) -> list[tuple[FittedTerm, Array]]:
        """Each term with its part of a vector of statistics."""
        return [(t, vector[s]) for t, s in zip(self.design.terms, self.design.spans, strict=True)]

    def label(self, index: int) -> str:
        """The name of a statistic."""
        if index == 0:
            return "the total"
        term = bisect.bisect_right([span.start for span in self.design.spans], index) - 1
        return self.design.terms[term].label(index - self.design.spans[term].start)

    def values(self, statistics: Any, weights: Any) -> dict[Any, Any]:
        """The declarations' variables at some statistics and weights: numbers or expressions."""
        return {
            variable: weights if span is None else statistics[span] / self.divisor(variable)
            for variable, span in self.places.items()
        }

    def divisor(self, variable: Any) -> float:
        """The share of the rows among which a variable's statistics are taken."""
        return self.observed.get(variable.among, 1.0)

    def open_gram(self) -> Floats:
        """F diag(p) Fᵀ over the rows that may have weight."""
        if not self.zeroed.any():
            return self.design.blocks.reduce(lambda block: block.base_gram)
        zeroed = 1.0 * self.zeroed
        return self.design.blocks.reduce(
            lambda block: block.gram(1.0 * (block.scores(zeroed) == 0))
        )

    def miss(self, statistics: Floats) -> Floats:
        """How far each hard statistic lies outside its band."""
        miss: Floats = abs(statistics - self.target)
        if self.exact[0] and statistics[0] > 0.5:
            # A user takes a mean as Σ w x / Σ w, which the total's own small miss also moves.
            miss = np.where(self.is_share, miss, abs(statistics / statistics[0] - self.target))
        return np.maximum(miss - self.band, 0) * self.hard

    def penalty(self, statistics: Floats) -> float:
        """The soft terms' part of the objective."""
        if not self.has_soft:
            return 0.0
        stiffness = np.where(self.hard, 0.0, self.precision)
        return float(stiffness @ np.square(statistics - self.target)) / 2
