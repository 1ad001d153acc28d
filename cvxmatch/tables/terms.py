"""The terms of single columns, and of their joint cells."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Flags
from ..core.errors import InputError, counted
from . import binning
from .column import ORDERED, as_number
from .levels import Coded, canonical, code_type, joint_code, kind_of
from .table import Table
from .term import Context, Measured, Missing, Term, column_list
from .wide import WideValues

MOST_BINS = 100_000


@dataclass(frozen=True)
class _OfColumn(Term):
    column: Hashable

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.column, Hashable) or isinstance(self.column, Term):
            raise InputError(f"{type(self).__name__} takes one column name, not {self.column!r}.")


@dataclass(frozen=True)
class Levels(_OfColumn):
    """Match the share of each distinct value, however many.

    Args:
        column: The column's name.
        strength: How hard to match it, in place of the problem's strength.
        within: A band around each target, in place of an exact match.
        missing: "auto", "ignore" or "level", in place of the problem's.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> cm.match([[7], [7], [9]], [[7], [9]], on=[cm.Levels(0)]).weights.round(6)
    array([0.75, 0.75, 1.5 ])
    """

    def encode(self, table: Table) -> Coded:
        return table[self.column].coded


class ManyColumns(tuple[Hashable, ...]):
    """A list of names, in a form that can be part of a dict's key. A plain tuple is one name."""


@dataclass(frozen=True)
class Mean(_OfColumn):
    """Match a column's mean, among the rows that have a value.

    Many columns make one term, among the rows that have them all. Their numbers keep their own
    type, so a table of single precision or a sparse one is not written out.

    Args:
        column: The column's name, or a list or range of names.
        strength: How hard to match it, in place of the problem's strength.
        within: A band around each target, in place of an exact match.
        missing: A mean can only "ignore" missing values, whatever the problem's option.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> cm.match([[1], [2], [3]], [[2], [2.5]], on=[cm.Mean(0)]).weights.round(6)
    array([0.625, 1.   , 1.375])
    """

    def __post_init__(self) -> None:
        if isinstance(self.column, Iterable) and not isinstance(self.column, str | tuple):
            object.__setattr__(self, "column", ManyColumns(column_list(self.column, "Mean")))
        super().__post_init__()
        if self.missing == "level":
            raise InputError("A mean has no levels, so it can only ignore missing values.")

    @property
    def title(self) -> str:
        return (self.name or "means") if isinstance(self.column, ManyColumns) else super().title

    def reads(self) -> Sequence[Hashable]:
        return self.column if isinstance(self.column, ManyColumns) else [self.column]

    def encode(self, table: Table) -> Measured:
        if isinstance(self.column, ManyColumns):
            cells, missing = table.matrix(self.column)
            return Measured(
                WideValues(cells, len(self.column), missing=missing), self.column, missing
            )
        values, missing = table.with_gaps(table[self.column])
        return Measured(values[None], ["mean"], missing)


@dataclass(frozen=True)
class Total(_OfColumn):
    """Match a column's weighted sum, Σ w x. In a dict of margins, the term itself is the key.

    Args:
        column: The column's name. It needs a value in every row.
        strength: How hard to match it, in place of the problem's strength.
        within: A band around the target, in standard deviations for each unit of weight.
        missing: It must be left out, since a sum with gaps is refused.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> margins = {0: {"a": 20, "b": 10}, cm.Total(1): 65}
    >>> cm.match([["a", 1], ["a", 2], ["b", 3]], margins, total="target").weights.round(6)
    array([ 5., 15., 10.])
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.missing is not None:
            raise InputError("A Total needs a value in every row, so it takes no missing.")

    def fit(self, context: Context) -> Sequence[Term]:
        if context.total is None:
            raise InputError(
                f"The total of {self.title!r} can be matched only if the weights have a fixed sum."
            )
        return [ScaledMean(self.column, context.total)]


@dataclass(frozen=True)
class ScaledMean(_OfColumn):
    """A `Total` that is fitted. When weights sum to W, Σ w x is the mean of W x."""

    total: float

    def encode(self, table: Table) -> Measured:
        return Measured(self.total * table.finite(table[self.column])[None], ["total"])


@dataclass(frozen=True)
class Bins(_OfColumn):
    """Match a histogram of numbers, dates or durations. Bins are left-closed, with open ends.

    Args:
        column: The column's name.
        bins: How many. Ties can leave fewer.
        spacing: "quantile" cuts at training quantiles, so that no bin is empty; "equal" cuts the
            training range into equal widths.
        edges: The inner cuts, in place of the two options above.
        strength: How hard to match it, in place of the problem's strength.
        within: A band around each target, in place of an exact match.
        missing: "auto", "ignore" or "level", in place of the problem's.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> cm.match([[1], [2], [8]], {0: [0.5, 0.5]}, on=[cm.Bins(0, edges=[5])]).weights.round(6)
    array([0.75, 0.75, 1.5 ])
    """

    bins: int = 10
    spacing: str = "quantile"
    edges: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count("bins", self.bins, most=MOST_BINS)
        checks.choice("spacing", self.spacing, ("quantile", "equal"))
        if self.edges is None:
            return
        if (self.bins, self.spacing) != (Bins.bins, Bins.spacing):
            raise InputError("Give Bins either edges, or bins and spacing.")
        if np.ndim(self.edges) != 1:
            raise InputError(f"edges must be a list of inner cuts, not {self.edges!r}.")
        object.__setattr__(self, "edges", tuple(map(canonical, self.edges)))

    def fit(self, context: Context) -> Sequence[Term]:
        kind = context.train.preview(self.column).kind
        columns = context.train.parts([self.column]).map(operator.itemgetter(self.column))
        if self.edges is None:
            return [binning.automatic(columns, self.column, kind, self.bins, self.spacing)]
        least, most, *_ = binning.ranges(columns)
        edges = [_edge(edge, kind or "numbers", self.column) for edge in self.edges]
        if not all(low < high for low, high in itertools.pairwise([-math.inf, *edges, math.inf])):
            raise InputError(
                f"The edges of {self.column!r} must be finite and rising, not {self.edges}. They "
                "are the inner cuts: the outer bins are open."
            )
        return [binning.Cuts(self.column, kind, tuple(edges), (least, most), automatic=False)]


@dataclass(frozen=True, init=False)
class Cross(Term):
    """Match the joint cells of columns, `Levels` or `Bins`.

    Args:
        columns: Two or more names or terms.
        parts: The same as a list.
        strength: How hard to match it, in place of the problem's strength.
        within: A band around each target, in place of an exact match.
        missing: "auto", "ignore" or "level", in place of the problem's.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> train = [["a", "u"], ["a", "v"], ["b", "v"]]
    >>> cells = {("a", "u"): 0.5, ("a", "v"): 0.25, ("b", "v"): 0.25}
    >>> cm.match(train, {(0, 1): cells}, on=[cm.Cross(0, 1)]).weights.round(6)
    array([1.5 , 0.75, 0.75])
    """

    parts: tuple[Hashable, ...]

    def __init__(
        self,
        *columns: Hashable,
        parts: Sequence[Hashable] = (),
        strength: float | None = None,
        within: float | None = None,
        missing: Missing | None = None,
        per: Hashable | Sequence[Hashable] | None = None,
        name: str | None = None,
    ) -> None:
        object.__setattr__(self, "parts", (*columns, *parts))
        Term.__init__(self, strength=strength, within=within, missing=missing, per=per, name=name)
        if len(self.parts) < 2:
            raise InputError("Cross takes two or more columns, as in Cross('region', 'sex').")
        for part in self.parts:
            if isinstance(part, Term) and not isinstance(part, Levels | Bins):
                raise InputError(f"Cross takes columns, Levels and Bins, not {part!r}.")
            if isinstance(part, Term) and replace(part, name=None) != _plain(part):
                raise InputError(
                    "Give strength, within, missing or per to the Cross, not its parts."
                )

    @property
    def key(self) -> tuple[Hashable, ...]:
        return tuple(part.key if isinstance(part, Term) else part for part in self.parts)

    def reads(self) -> Sequence[Hashable]:
        return self.key

    def fit(self, context: Context) -> Sequence[Term]:
        return [JointCells(tuple(infer(part, context).fit(context)[0] for part in self.parts))]


@dataclass(frozen=True)
class JointCells(Term):
    """A `Cross` whose parts are fitted."""

    parts: tuple[Any, ...]

    def encode(self, table: Table) -> Coded:
        first, *others = (part.encode(table) for part in self.parts)
        codes, cells = first.codes, [(level,) for level in first.levels]
        for other in others:
            sizes = len(cells), len(other.levels)
            codes = joint_code([codes, other.codes], sizes)
            if math.prod(sizes) <= 4096:
                cells = [(*cell, level) for cell, level in itertools.product(cells, other.levels)]
            else:
                present, codes = np.unique(codes, return_inverse=True)
                pairs = (divmod(code, sizes[1]) for code in present.tolist())
                cells = [(*cells[cell], other.levels[level]) for cell, level in pairs]
        return Coded(codes.astype(code_type(len(cells)), copy=False), cells)

    def describe(self, size: int) -> str:
        return counted(size, "cell")

    def reads(self) -> Sequence[Hashable]:
        return [part.column for part in self.parts]

    def beyond(self, table: Table, automatic: bool) -> Flags | None:
        flags = [f for part in self.parts if (f := part.beyond(table, automatic)) is not None]
        return np.logical_or.reduce(flags) if flags else None


def parts_of(encoder: Term) -> list[Term]:
    """The fitted parts of joint cells; any other term is its own one part."""
    return list(map(_plain, encoder.parts if isinstance(encoder, JointCells) else [encoder]))


def _plain(term: Term) -> Term:
    return term.bare if term.per is None else replace(term.bare, per=None)


def infer(item: Any, context: Context) -> Term:
    """The term that a column's name stands for: `Bins` if it has many numbers, else `Levels`."""
    if isinstance(item, Term):
        return item
    if isinstance(item, tuple):
        return Cross(*item)
    levels = Levels(item)
    if context.target is None:
        return levels
    tables = context.train, context.target
    columns = [table.preview(item) for table in tables]
    if any(column.categorical or column.kind not in (*ORDERED, None) for column in columns):
        return levels
    # The first rows usually settle it, without a count of the whole of a continuous column.
    first = np.unique(np.concatenate([column.numbers[:1000] for column in columns]))
    bins = context.bins

    def listed(part: Table) -> set[Any]:
        return set(part[item].coded.levels[: bins + 2])

    def occurring(part: Table) -> set[Any]:
        return set(part[item].coded.occurring()[: bins + 2])

    # Some listed levels may not occur, but a short list settles it without a count.
    for distinct in (listed, occurring) if len(first) <= bins + 1 else ():
        found = (table.parts([item]).reduce(distinct, operator.or_) for table in tables)
        if len(set().union(*found) - {None}) <= bins:
            return levels
    return Bins(item, bins)


def _edge(edge: Any, kind: str, column: Hashable) -> float:
    if isinstance(edge, str) and kind != "numbers":
        import pandas as pd

        try:
            edge = canonical(pd.Timedelta(edge) if kind == "durations" else pd.Timestamp(edge))
        except ValueError as error:
            raise InputError(f"Cannot read the edge {edge!r} of {column!r}: {error}.") from None
    if edge is None:
        return math.nan
    if kind_of(edge) != kind:
        raise InputError(f"Column {column!r} holds {kind}, so {edge!r} cannot be an edge.")
    return edge if type(edge) is int and abs(edge) < 2**64 else as_number(edge)
