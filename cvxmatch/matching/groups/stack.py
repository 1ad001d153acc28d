"""Many groups' problems as one set of arrays, each of which has a first axis for the groups.

A group's statistics depend on its own rows alone. So F is block diagonal, and one pass over the
rows, sorted by group, gives every group's sums.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Array, Flags, Floats, Integers, spans
from ..distances import Distance


class Stack:
    """The products of `Block`, for each group. A group's masses p sum to 1.

    Attributes:
        counts: The number of rows in each group.
        parts: For each term, a code for each row; or for means, means × rows.
        sizes: The number of statistics in each term.
    """

    def __init__(
        self, counts: Integers, parts: Sequence[Array], sizes: Sequence[int], base: Floats | None
    ) -> None:
        self.counts, self.parts, self.sizes, self.base = counts, parts, sizes, base
        self.spans, self.size = spans(sizes, start=1), 1 + sum(sizes)
        self.starts = np.cumsum(counts) - counts
        self.mass = 1.0 * counts if base is None else np.add.reduceat(base, self.starts)

    def __len__(self) -> int:
        return len(self.counts)

    def each_row(self, values: Array) -> Array:
        """From a value for each group, one for each row."""
        return np.repeat(values, self.counts)

    def totals(self, x: Floats) -> Floats:
        """Σ p x."""
        return np.add.reduceat(x if self.base is None else x * self.base, self.starts) / self.mass

    def greatest(self, x: Floats) -> Floats:
        """The greatest of each group's values."""
        return np.maximum.reduceat(x, self.starts)

    def scores(self, multipliers: Floats) -> Floats:
        """Fᵀμ."""
        scores = self.each_row(multipliers[:, 0])
        for span, _, cells in self._levels:
            scores += multipliers[:, span].ravel().take(cells, mode="wrap")
        for place, values in self._means:
            scores += self.each_row(multipliers[:, place]) * values
        return scores

    def sums(self, x: Floats | None = None) -> Floats:
        """F (p x), where x is 1 by default."""
        weights, sums = self._weighted(x), np.empty((len(self), self.size))
        sums[:, 0] = self.counts if weights is None else np.add.reduceat(weights, self.starts)
        for span, _, cells in self._levels:
            sums[:, span] = self._count(cells, weights, span.stop - span.start)
        for place, values in self._means:
            summands = values if weights is None else values * weights
            sums[:, place] = np.add.reduceat(summands, self.starts)
        return sums / self.mass[:, None]

    def gram(self, x: Floats | None, sums: Floats) -> Floats:
        """F diag(p x) Fᵀ, given F (p x)."""
        weights, gram = self._weighted(x), np.zeros((len(self), self.size, self.size))
        for one, other, cells in self._pairs:
            table = self._count(cells, weights, one.stop - one.start, other.stop - other.start)
            gram[:, one, other] = table = table / self.mass[:, None, None]
            gram[:, other, one] = table.mT
        gram[:, 0] = gram[:, :, 0] = gram[:, range(self.size), range(self.size)] = sums
        for place, values in self._means:
            gram[:, place] = gram[:, :, place] = self.sums(values if x is None else values * x)
        return gram

    def subset(self, chosen: Flags) -> Stack:
        """Some of the groups."""
        rows = np.flatnonzero(self.each_row(chosen))
        base = None if self.base is None else self.base[rows]
        return Stack(self.counts[chosen], [p[..., rows] for p in self.parts], self.sizes, base)

    def forget_cells(self) -> None:
        """Free the indexes that passes use, which take far more memory than the codes."""
        for name in ("_levels", "_pairs"):
            vars(self).pop(name, None)

    @cached_property
    def base_sums(self) -> Floats:
        """F p."""
        return self.sums()

    @cached_property
    def base_squares(self) -> Floats:
        """The diagonal of F diag(p) Fᵀ."""
        squares = self.base_sums.copy()
        for place, values in self._means:
            squares[:, place] = self.totals(values * values)
        return squares

    @cached_property
    def _levels(self) -> list[tuple[slice, Integers, Integers]]:
        """Each term of levels: its place, its codes, and each row's cell of groups × levels."""
        group, terms = self.each_row(np.arange(len(self))), zip(self.spans, self.parts, strict=True)
        return [(s, part, group * (s.stop - s.start) + part) for s, part in terms if part.ndim == 1]

    @cached_property
    def _pairs(self) -> list[tuple[slice, slice, Integers]]:
        """Each two such terms: their places, and each row's cell of groups × levels × levels."""
        return [
            (one, other, cells * (other.stop - other.start) + codes)
            for (one, _, cells), (other, codes, _) in itertools.combinations(self._levels, 2)
        ]

    @cached_property
    def _means(self) -> list[tuple[int, Floats]]:
        """Each mean: its place, and its values."""
        terms = zip(self.spans, self.parts, strict=True)
        return [mean for s, part in terms if part.ndim == 2 for mean in enumerate(part, s.start)]

    def _count(self, cells: Integers, weights: Floats | None, *shape: int) -> Array:
        return np.bincount(cells, weights, len(self) * math.prod(shape)).reshape(-1, *shape)

    def _weighted(self, x: Floats | None) -> Floats | None:
        return self.base if x is None else x if self.base is None else x * self.base


@dataclass
class StackedProgram:
    """What `Program` is for one group, with no declarations. Its attributes mean the same.

    Attributes:
        groups: The position of each group among all those of the problem.
        totals: What each group's weights sum to.
        bounds: The user's, on weight ÷ base weight as given.
    """

    groups: Integers
    stack: Stack
    target: Floats
    precision: Floats
    totals: Floats
    band: Floats
    is_share: Flags
    distance: Distance
    bounds: tuple[float, float]

    def __post_init__(self) -> None:
        stack, (low, high) = self.stack, self.distance.domain
        self.stretch = np.ones(len(stack)) if stack.base is None else self.totals / stack.mass
        self.lower = np.maximum(self.bounds[0] / self.stretch, low)
        self.upper = np.minimum(self.bounds[1] / self.stretch, high)
        self.hard = np.isinf(self.precision)
        self.exact = self.hard & (self.band == 0)
        self.softness = 1 / np.where(self.precision > 0, self.precision, np.inf)
        shares = np.maximum(self.target, stack.base_sums)
        self.scale = np.where(self.is_share & (shares > 0), shares, 1.0)
        self.zeroed = self.exact & self.is_share & (self.target == 0) & (self.lower == 0)[:, None]
        self.active = (self.precision > 0) & ~self.zeroed & (stack.base_squares + self.softness > 0)

    @cached_property
    def limits(self) -> list[Any]:
        """The least and the greatest ratio: a number if the groups agree, or one for each row."""
        ends = self.lower, self.upper
        return [end[0] if (end == end[0]).all() else self.stack.each_row(end) for end in ends]

    def constant(self, multipliers: Floats) -> Floats:
        """The part of each dual function that does not depend on the rows."""
        terms = self.target - self.softness * multipliers / 2 - self.band * np.sign(multipliers)
        return np.asarray(np.vecdot(multipliers, terms))

    def subset(self, chosen: Flags) -> StackedProgram:
        """Some of the groups."""
        if chosen.all():
            return self
        arrays = ("groups", "target", "precision", "totals")
        parts = {name: getattr(self, name)[chosen] for name in arrays}
        return replace(self, stack=self.stack.subset(chosen), **parts)
