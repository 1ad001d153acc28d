"""Observations in memory, as the matrix F with a row for each statistic and a column for each.

The first statistic is the total, which is 1 for every observation. The others are the indicator of
a level, or a standardised value. Every product here is a sum over observations, so blocks add up.
"""

from __future__ import annotations

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import STRETCH, Array, Floats, Integers, spans, stretches
from ...core.threads import by_stretches
from ...tables.levels import joint_code
from .packing import Pack, pack

# F is written out while a product F Fᵀ takes fewer multiplications than this.
_DENSE_WORK = 1e7
# Fewer rows than this take longer to merge into cells than to solve.
_FEWEST_MERGED = 2000


class Block(ABC):
    """The products with F that solvers need. Row i has the mass p_i = unit · base_i.

    Attributes:
        parts: For each term, a code for each observation; or for means, means × observations.
        sizes: The number of statistics in each term.
        spans: Where each term stands among the statistics.
        is_wide: Whether some term has so many means that any product with F is dear.
        is_sampled: Whether `rough_gram` comes from a sample.
    """

    is_wide = is_sampled = False

    def __init__(
        self, parts: Sequence[Array], sizes: Sequence[int], n: int, base: Floats | None, unit: float
    ) -> None:
        self.parts, self.sizes, self.n, self.base, self.unit = parts, sizes, n, base, unit
        self.spans, self.size = spans(sizes, start=1), 1 + sum(sizes)

    @abstractmethod
    def scores(self, multipliers: Floats) -> Floats:
        """Fᵀμ."""

    def exp_scores(self, multipliers: Floats) -> Floats:
        """exp(Fᵀμ)."""
        return np.exp(self.scores(multipliers))

    @abstractmethod
    def sums(self, x: Floats | None = None) -> Floats:
        """F (p x), where x is 1 by default."""

    def respond(
        self, multipliers: Floats, link: Callable[[Floats], Floats]
    ) -> tuple[Floats, Floats]:
        """The ratios r = link(Fᵀμ), and F (p r)."""
        ratios = link(self.scores(multipliers))
        return ratios, self.sums(ratios)

    @abstractmethod
    def gram(self, x: Floats | None = None) -> Floats:
        """F diag(p x) Fᵀ."""

    def rough_gram(self, x: Floats | None = None) -> Floats:
        """The same, as nearly as a Newton step needs it."""
        return self.base_gram if x is None else self.gram(x)

    def squares(self, x: Floats | None = None) -> Floats:
        """The diagonal of `gram`."""
        squares = (self.base_sums if x is None else self.sums(x)).copy()
        weights = self.weighted(x)
        for part, span in zip(self.parts, self.spans, strict=True):
            if part.ndim == 2:
                squares[span] = self.unit * np.vecdot(
                    part, part if weights is None else part * weights
                )
        return squares

    def total(self, x: Floats, some: slice = slice(None)) -> float:
        """Σ p x, over all the observations or a stretch of them."""
        return self.unit * float(x.sum() if self.base is None else self.base[some] @ x)

    def subset(self, index: Integers, unit: float | None = None) -> Block:
        """Some of the rows, with the masses that they have here unless a unit is given."""
        base = None if self.base is None else self.base[index]
        parts = [_taken(part, index) for part in self.parts]
        return self.like(parts, len(index), base, self.unit if unit is None else unit)

    def reweighted(self, index: Integers, base: Floats, unit: float) -> Block:
        """Some of the rows, with other masses."""
        return self.like([_taken(part, index) for part in self.parts], len(index), base, unit)

    def like(self, parts: Sequence[Array], n: int, base: Floats | None, unit: float) -> Block:
        """A block of the same terms, for other observations."""
        return block(parts, self.sizes, n, base, unit)

    def matrix(self) -> Any:
        """F as a SciPy sparse matrix."""
        import scipy.sparse as sp

        ones, each = np.ones(self.n), np.arange(self.n)
        terms = [
            sp.csr_array(
                np.asarray(part) if part.ndim == 2 else (ones, (part, each)), shape=(size, self.n)
            )
            for part, size in zip(self.parts, self.sizes, strict=True)
        ]
        return sp.vstack([sp.csr_array(ones[None]), *terms], format="csr")

    @cached_property
    def cells(self) -> Cells | None:
        """The observations merged into cells, where there are fewer cells than observations."""
        coded = self.parts and all(part.ndim == 1 for part in self.parts)
        pays = coded and self.n >= max(math.prod(self.sizes), _FEWEST_MERGED)
        return Cells(self) if pays else None

    @property
    def merged(self) -> Block:
        """The cells if merging pays, and otherwise this block."""
        return self.cells.block if self.cells else self

    @property
    def masses(self) -> Floats:
        """p."""
        return self.unit * (np.ones(self.n) if self.base is None else self.base)

    @cached_property
    def base_sums(self) -> Floats:
        """The statistics under the base weights."""
        return self.sums()

    @cached_property
    def base_gram(self) -> Floats:
        """F diag(p) Fᵀ."""
        return self.gram()

    @cached_property
    def base_squares(self) -> Floats:
        """The diagonal of `base_gram`."""
        return self.squares()

    def weighted(self, x: Floats | None) -> Floats | None:
        """base · x, where None stands for 1."""
        return self.base if x is None else x if self.base is None else x * self.base


class DenseBlock(Block):
    """F written out: the fastest form for few rows, or for means alone."""

    @cached_property
    def _matrix(self) -> Floats:
        matrix = np.empty((self.size, self.n))
        matrix[0] = 1
        for part, span, size in zip(self.parts, self.spans, self.sizes, strict=True):
            matrix[span] = part if part.ndim == 2 else part == np.arange(size)[:, None]
        return matrix

    def scores(self, multipliers: Floats) -> Floats:
        return np.asarray(multipliers @ self._matrix)

    def sums(self, x: Floats | None = None) -> Floats:
        weights = self.weighted(x)
        return np.asarray(
            self.unit * (self._matrix @ (np.ones(self.n) if weights is None else weights))
        )

    def gram(self, x: Floats | None = None) -> Floats:
        weights, gram = self.weighted(x), np.zeros((self.size, self.size))
        for stretch in stretches(self.n, max(STRETCH // self.size, 2000)):
            root = self._matrix[:, stretch]
            root = root if weights is None else root * np.sqrt(weights[stretch])
            gram += root @ root.T
        return self.unit * gram


class PackedBlock(Block):
    """F as packed codes: Fᵀμ is a `take` for each pack, and F x is a `bincount`."""

    @cached_property
    def packs(self) -> list[Pack]:
        """Columns combined into joint codes of at most n / 8 values, with the widest first."""
        return self._pack(min(self.n / 8, 1 << 17))

    @cached_property
    def _small_packs(self) -> list[Pack]:
        """Packs so small that a table for each pair of them is cheap."""
        return self._pack(min(math.sqrt(self.n / 4), 400))

    @cached_property
    def means(self) -> list[tuple[slice, Floats]]:
        """The terms that are means: where each stands, and its values."""
        return [(s, part) for s, part in zip(self.spans, self.parts, strict=True) if part.ndim == 2]

    def scores(self, multipliers: Floats) -> Floats:
        scores = self._look_up(multipliers, np.add)
        for span, values in self.means:
            scores += np.dot(multipliers[span], values)
        return scores

    def exp_scores(self, multipliers: Floats) -> Floats:
        if self.means:
            return super().exp_scores(multipliers)
        # A product of table entries costs a fraction of an exponential for each row.
        return self._look_up(np.exp(multipliers), np.multiply)

    def sums(self, x: Floats | None = None) -> Floats:
        weights, sums = self.weighted(x), np.empty(self.size)
        for one in self.packs:
            table = _count([one], weights)
            sums[one.statistics] = one.unfold(table)
            sums[0] = table.sum()
        for span, values in self.means:
            sums[span] = values.sum(axis=1) if weights is None else values @ weights
        return self.unit * sums

    def gram(self, x: Floats | None = None) -> Floats:
        weights, gram = self.weighted(x), np.zeros((self.size, self.size))
        packs = self._small_packs
        counts: dict[int, Array] = {}
        for (i, one), (j, other) in itertools.combinations(enumerate(packs), 2):
            table = _count([one, other], weights).reshape(one.size, -1)
            across = other.unfold(one.unfold(table).T)
            gram[np.ix_(other.statistics, one.statistics)] = across
            gram[np.ix_(one.statistics, other.statistics)] = across.T
            if i == 0:
                counts |= {i: table.sum(axis=1), j: table.sum(axis=0)}
        for i, one in enumerate(packs):
            table = counts[i] if counts else _count([one], weights)
            gram[np.ix_(one.statistics, one.statistics)] = one.unfold(one.unfold(np.diag(table)).T)
            gram[0, one.statistics] = gram[one.statistics, 0] = one.unfold(table)
            gram[0, 0] = table.sum()
        gram *= self.unit
        for span, values in self.means:
            for row, value in enumerate(values, span.start):
                gram[row] = gram[:, row] = self.sums(value if x is None else value * x)
        return gram

    def reweighted(self, index: Integers, base: Floats, unit: float) -> Block:
        rows = super().reweighted(index, base, unit)
        if isinstance(rows, PackedBlock):  # Wide codes spare each of its passes a conversion.
            rows.packs = [Pack(p.code.take(index).astype(np.intp), p.spans) for p in self.packs]
        return rows

    def _pack(self, capacity: float) -> list[Pack]:
        coded = [term for term, part in enumerate(self.parts) if part.ndim == 1]
        return pack([self.parts[t] for t in coded], [self.spans[t] for t in coded], capacity)

    def _look_up(self, values: Floats, join: np.ufunc) -> Floats:
        tables, result = [one.fold(values, join) for one in self.packs], np.empty(self.n)
        tables[0] = join(tables[0], values[0])
        (first, code), *others = zip(tables, (one.code for one in self.packs), strict=True)

        def fill(some: slice) -> None:
            # Codes are always in range, and "wrap" is the mode that checks them fastest.
            part = first.take(code[some], out=result[some], mode="wrap")
            for table, other in others:
                join(part, table.take(other[some], mode="wrap"), out=part)

        by_stretches(fill, self.n)
        return result


class Cells:
    """Observations that no term tells apart, as one with their masses added.

    A distance is strictly convex, so they share one ratio at the optimum, and merging them changes
    no statistic, objective or bound.

    Attributes:
        block: One observation for each cell that occurs.
    """

    def __init__(self, rows: Block) -> None:
        self._size = math.prod(rows.sizes)
        self._code = joint_code(rows.parts, rows.sizes).astype(np.intp)
        masses = np.bincount(self._code, rows.base, self._size)
        self._present = np.flatnonzero(masses)
        rest, parts = self._present, []
        for part, size in zip(rows.parts[::-1], rows.sizes[::-1], strict=True):
            rest, code = np.divmod(rest, size)
            parts.append(code.astype(part.dtype))
        base = masses[self._present].astype(float)
        self.block = block(parts[::-1], rows.sizes, len(base), base, rows.unit)

    def expand(self, values: Floats) -> Floats:
        """From a value for each cell, one for each observation."""
        table = np.zeros(self._size)
        table[self._present] = values
        return table.take(self._code, mode="wrap")

    def first_row(self, cell: int) -> int:
        """The position of a cell's first observation."""
        return int(np.argmax(self._code == self._present[cell]))

    def common(self, values: Floats, base: Floats | None, slack: float) -> Floats | None:
        """Each cell's value ÷ base, if all its observations have that to within a slack."""
        table = np.full(self._size, np.nan)
        for some in stretches(len(values)):
            code = self._code[some]
            found = values[some] if base is None else values[some] / base[some]
            known = table.take(code, mode="wrap")
            if base is None and (known == found).all():
                continue
            errors = np.subtract(known, found, out=known)
            if math.isnan(squares := errors @ errors):  # Some cells are met for the first time.
                new = np.flatnonzero(np.isnan(errors))
                table[code[new]] = found[new]
                errors[new] = table[code[new]] - found[new]
                squares = errors @ errors
            if not math.sqrt(squares) <= slack:
                return None
        return table[self._present]


def _taken(part: Array, index: Integers) -> Array:
    return part.take(index) if part.ndim == 1 else part[..., index]


def _count(packs: Sequence[Pack], weights: Floats | None) -> Array:
    """The weight in each combination of some packs."""
    sizes = [one.size for one in packs]

    def count(some: slice) -> Array:
        code = joint_code([one.code[some] for one in packs], sizes)
        return np.bincount(code, None if weights is None else weights[some], math.prod(sizes))

    return functools.reduce(np.add, by_stretches(count, len(packs[0].code), 8 * math.prod(sizes)))


def block(
    parts: Sequence[Array], sizes: Sequence[int], n: int, base: Floats | None, unit: float
) -> Block:
    """A block in whichever form is faster for their number."""
    dense = n * (1 + sum(sizes)) ** 2 <= _DENSE_WORK or all(part.ndim == 2 for part in parts)
    return (DenseBlock if dense else PackedBlock)(parts, sizes, n, base, unit)
