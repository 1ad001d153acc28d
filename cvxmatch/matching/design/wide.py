"""A block in which some terms are too wide to write out."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Array, Floats
from ...tables.wide import WideValues
from .blocks import Block, block


class WideBlock(Block):
    """The wide terms' own products, beside those of an ordinary block of the other terms."""

    def __init__(
        self, parts: Sequence[Any], sizes: Sequence[int], n: int, base: Floats | None, unit: float
    ) -> None:
        super().__init__(parts, sizes, n, base, unit)
        self._wide = [
            (s, p) for s, p in zip(self.spans, parts, strict=True) if isinstance(p, WideValues)
        ]
        self._is_narrow = np.ones(self.size, bool)
        for span, _ in self._wide:
            self._is_narrow[span] = False
        self.is_wide = True
        self.is_sampled = n > 200 * self.size and not all(p.is_sparse for _, p in self._wide)

    def like(self, parts: Sequence[Array], n: int, base: Floats | None, unit: float) -> Block:
        return WideBlock(parts, self.sizes, n, base, unit)

    def scores(self, multipliers: Floats) -> Floats:
        scores = self._narrow.scores(multipliers[self._is_narrow])
        for span, values in self._wide:
            if multipliers[span].any():
                scores += values.scores(multipliers[span])
        return scores

    def sums(self, x: Floats | None = None) -> Floats:
        sums = np.empty(self.size)
        sums[self._is_narrow] = self._narrow.sums(x)
        for span, values in self._wide:
            sums[span] = self.unit * values.sums(self.weighted(x))
        return sums

    def respond(
        self, multipliers: Floats, link: Callable[[Floats], Floats]
    ) -> tuple[Floats, Floats]:
        """A wide term's values are dear to make, so the one sweep scores them and sums them."""
        if len(self._wide) > 1:
            return super().respond(multipliers, link)
        [(span, values)], sums = self._wide, np.empty(self.size)
        ratios = self._narrow.scores(multipliers[self._is_narrow])

        def weigh(some: slice, scores: Floats) -> Floats:
            ratios[some] = link(ratios[some] + scores)
            return ratios[some] if self.base is None else ratios[some] * self.base[some]

        sums[span] = self.unit * values.respond(multipliers[span], weigh)
        sums[self._is_narrow] = self._narrow.sums(ratios)
        return ratios, sums

    def squares(self, x: Floats | None = None) -> Floats:
        squares = np.empty(self.size)
        squares[self._is_narrow] = self._narrow.squares(x)
        for span, values in self._wide:
            squares[span] = self.unit * values.squares(self.weighted(x))
        return squares

    def gram(self, x: Floats | None = None) -> Floats:
        gram, narrow = np.zeros((self.size, self.size)), self._is_narrow
        weights = self.masses if x is None else self.masses * x
        others = self._narrow.matrix().multiply(weights).tocsc() if self._narrow.parts else None
        for span, values in self._wide:
            if others is None:
                gram[0, span] = values.sums(weights)
            else:
                gram[narrow, span] = sum(others[:, some] @ z for some, z in values.stretches())
        for (span, one), (beside, other) in itertools.combinations(self._wide, 2):
            for (some, z), (_, y) in zip(one.stretches(), other.stretches(), strict=True):
                gram[span, beside] += (z.T * weights[some]) @ y
        gram += gram.T
        gram[np.ix_(narrow, narrow)] = self._narrow.gram(x)
        for span, values in self._wide:
            gram[span, span] = values.gram(weights)
        return gram

    def rough_gram(self, x: Floats | None = None) -> Floats:
        if not self.is_sampled:
            return super().rough_gram(x)
        # Rows are drawn by their weight, so that a few heavy ones cannot be missed.
        weights, count = np.cumsum(self.masses if x is None else self.masses * x), 100 * self.size
        places = (np.arange(count) + np.random.default_rng(0).random(count)) / count
        index = np.searchsorted(weights, places * weights[-1])
        sample = self.like(
            [part[..., index] for part in self.parts], count, None, weights[-1] / count
        )
        gram = sample.gram()
        # A level or a value that the sample lacks would leave a flat direction.
        least = self.base_squares * weights[-1] / self.base_sums[0]
        gram += np.diag(np.where(gram.diagonal() < least / 100, least, 0))
        return gram

    @cached_property
    def _narrow(self) -> Block:
        kept = [k for k, part in enumerate(self.parts) if not isinstance(part, WideValues)]
        return block(
            [self.parts[k] for k in kept],
            [self.sizes[k] for k in kept],
            self.n,
            self.base,
            self.unit,
        )
