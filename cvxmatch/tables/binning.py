"""Choosing bin edges, and putting values between them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import STRETCH, Array, Flags, Integers, stretches
from ..core.blocks import Blocks
from ..core.errors import counted
from .column import Column, from_number
from .levels import Bin, Coded, Level, canonical, code_type, spelt
from .quantiles import quantile_edges
from .table import Table
from .term import Term

# Summing comparisons beats a binary search up to about this many edges.
_FEW_EDGES = 100


@dataclass(frozen=True)
class Cuts(Term):
    """Left-closed bins with open ends.

    Attributes:
        edges: The inner cuts, ascending, on the scale of `Column.numbers`.
        span: The training range.
        automatic: Whether the edges were chosen from the data.
    """

    column: Hashable
    kind: str | None
    edges: tuple[float, ...]
    span: tuple[float, float]
    automatic: bool

    def values(self, table: Table) -> Array:
        """The numbers to put in bins."""
        return table[self.column].numbers

    def encode(self, table: Table) -> Coded:
        values = self.values(table)
        codes, levels = _digitise(values, self.edges), list(self._labels)
        if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
            codes[missing] = len(levels)
            levels.append(None)
        return Coded(codes, levels)

    def describe(self, size: int) -> str:
        bins = counted(len(self._labels), "bin")
        return f"{bins} and missing" if size > len(self._labels) else bins

    def fixed_levels(self) -> Sequence[Level]:
        return self._labels

    def beyond(self, table: Table, automatic: bool) -> Flags | None:
        if automatic and not self.automatic:
            return None
        values = self.values(table)
        return (values < self.span[0]) | (values > self.span[1])

    @cached_property
    def _labels(self) -> list[Level]:
        if self.kind in ("numbers", None):
            spellings = ([f"{edge:.{digits}g}" for edge in self.edges] for digits in range(6, 18))
            exact = [str(edge) for edge in self.edges]
            cuts = next((words for words in spellings if len(set(words)) == len(words)), exact)
        else:
            cuts = [spelt(from_number(edge, self.kind)) for edge in self.edges]
        starts = ["(-inf", *(f"[{cut}" for cut in cuts)]
        labels = [Bin(f"{low}, {high})") for low, high in zip(starts, [*cuts, "inf"], strict=True)]
        for position, label in enumerate(labels):
            label.position = position
        return labels


def automatic(
    columns: Blocks[Column], name: Hashable, kind: str | None, bins: int, spacing: str
) -> Cuts:
    """Cut a training column at its quantiles, or into equal widths."""
    least, most, low, high = ranges(columns)
    if spacing == "equal":
        edges = np.linspace(low, high, bins + 1)[1:-1].tolist() if low < high else []
    else:
        edges = [_plain(edge) for edge in quantile_edges(columns.map(_finite), bins)]
    if kind != "numbers":
        edges = [round(edge) for edge in edges]
    return Cuts(name, kind, tuple(sorted(set(edges))), (least, most), automatic=True)


def ranges(columns: Blocks[Column]) -> list[float]:
    """A column's least and greatest values, and then its least and greatest finite ones."""

    def of(column: Column) -> list[Any]:
        ends = [end.reduce(column.numbers) for end in (np.fmin, np.fmax)]
        if np.isfinite(np.array(ends)).all():
            return [*ends, *ends]
        finite = _finite(column)
        return [*ends, finite.min(initial=np.inf), finite.max(initial=-np.inf)]

    def widest(one: list[Any], other: list[Any]) -> list[Any]:
        return [end(a, b) for end, a, b in zip([np.fmin, np.fmax] * 2, one, other, strict=True)]

    return [_plain(end) for end in columns.reduce(of, widest)]


def _finite(column: Column) -> Array:
    values = column.numbers
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        return np.asarray(values[finite])
    return values


def _plain(number: object) -> float:
    """A Python number, which NumPy compares in the precision of whatever array it meets."""
    plain = canonical(number)
    return np.nan if plain is None else plain


def _digitise(values: Array, edges: Sequence[float]) -> Integers:
    dtype = code_type(len(edges) + 2)
    if len(edges) > _FEW_EDGES:
        cuts = np.array(edges, dtype=values.dtype if values.dtype.kind == "f" else None)
        return np.searchsorted(cuts, values, side="right").astype(dtype)
    codes = np.zeros(len(values), dtype)
    for stretch in stretches(len(values), 2 * STRETCH):
        block, counts = values[stretch], codes[stretch]
        for edge in edges:
            counts += (block >= edge).view(np.uint8)
    return codes
