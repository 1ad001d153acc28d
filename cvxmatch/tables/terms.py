"""Terms: the vocabulary for saying what to match."""

from __future__ import annotations

import itertools
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core import checks
from ..core.errors import InputError
from . import binning
from .column import ORDERED, as_number
from .features import Categorical, Distinct, Feature, Joint, Value
from .levels import canonical, kind_of
from .table import Table

MOST_BINS = 100_000


@dataclass(frozen=True)
class Context:
    """What a term may look at while it fixes its edges or axes."""

    train: Table
    target: Table | None
    bins: int


@dataclass(frozen=True, kw_only=True)
class Term(ABC):
    """Something to match.

    Attributes:
        strength: How hard to match it. The default is the problem's; `math.inf` is hard.
        within: A band of ± so much around each target share, or of so many training standard
            deviations around a mean.
        name: What tables and messages call it.
    """

    strength: float | None = None
    within: float | None = None
    name: str | None = None

    def __new__(cls, *_: Any, **options: Any) -> Self:
        if options:
            checks.no_other(options, cls.__dataclass_fields__, cls.__name__)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if self.strength is not None:
            checks.amount("strength", self.strength, zero=True, infinite=True)
        if self.within is not None:
            checks.amount("within", self.within, zero=True)
            if self.strength not in (None, math.inf):
                raise InputError("A term is soft (strength) or banded (within), not both.")

    @property
    @abstractmethod
    def key(self) -> Hashable:
        """The column or columns under which a dict of margins lists this term's target."""

    @abstractmethod
    def features(self, context: Context) -> Sequence[Feature]:
        """Fix whatever depends on the data."""

    def strength_given(self, default: float) -> float:
        """Its strength in a problem that has a default. A band is hard."""
        if self.within is not None:
            return math.inf
        return default if self.strength is None else self.strength

    @property
    def bare(self) -> Term:
        """What it matches, without how hard or under which name."""
        return replace(self, strength=None, within=None, name=None)

    def names(self, count: int) -> list[str]:
        """A name for each of its features."""
        return [self.title] * count

    def reads(self) -> Sequence[Hashable]:
        """The columns that it names."""
        return self.key if isinstance(self.key, tuple) else [self.key]

    @property
    def title(self) -> str:
        """The name, or else that of the columns."""
        parts = self.key if isinstance(self.key, tuple) else [self.key]
        return self.name or " × ".join(map(str, parts))


@dataclass(frozen=True)
class _OfColumn(Term):
    column: Hashable

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.column, Hashable) or isinstance(self.column, Term):
            raise InputError(f"{type(self).__name__} takes one column name, not {self.column!r}.")

    @property
    def key(self) -> Hashable:
        return self.column


@dataclass(frozen=True)
class Levels(_OfColumn):
    """Match the share of each distinct value, however many. Missing values are one more level.

    >>> import cvxmatch as cm
    >>> cm.match([[7], [7], [9]], [[7], [9]], on=[cm.Levels(0)]).weights.round(6)
    array([0.75, 0.75, 1.5 ])
    """

    def features(self, context: Context) -> Sequence[Feature]:
        return [Distinct(self.column)]


@dataclass(frozen=True)
class Mean(_OfColumn):
    """Match a column's mean.

    >>> import cvxmatch as cm
    >>> cm.match([[1], [2], [3]], [[2], [2.5]], on=[cm.Mean(0)]).weights.round(6)
    array([0.625, 1.   , 1.375])
    """

    def features(self, context: Context) -> Sequence[Feature]:
        return [Value(self.column)]


@dataclass(frozen=True)
class Bins(_OfColumn):
    """Match a histogram of numbers, dates or durations. Bins are left-closed, with open ends.

    Attributes:
        bins: How many. Ties can leave fewer.
        spacing: "quantile" cuts at training quantiles, so that no bin is empty; "equal" cuts the
            training range into equal widths.
        edges: The inner cuts, in place of the two options above.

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

    def features(self, context: Context) -> Sequence[Feature]:
        kind = context.train.glimpse(self.column).kind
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

    >>> import cvxmatch as cm
    >>> train = [["a", "u"], ["a", "v"], ["b", "v"]]
    >>> cells = {("a", "u"): 0.5, ("a", "v"): 0.25, ("b", "v"): 0.25}
    >>> cm.match(train, {(0, 1): cells}, on=[cm.Cross(0, 1)]).weights.round(6)
    array([1.5 , 0.75, 0.75])
    """

    parts: tuple[Any, ...]

    def __init__(self, *columns: Any, parts: Sequence[Any] = (), **options: Any) -> None:
        object.__setattr__(self, "parts", (*columns, *parts))
        Term.__init__(self, **options)
        if len(self.parts) < 2:
            raise InputError("Cross takes two or more columns, as in Cross('region', 'sex').")
        for part in self.parts:
            if isinstance(part, Term) and not isinstance(part, Levels | Bins):
                raise InputError(f"Cross takes columns, Levels and Bins, not {part!r}.")
            if isinstance(part, Term) and (part.strength, part.within) != (None, None):
                raise InputError("Give strength or within to the Cross, not to its parts.")

    @property
    def key(self) -> Hashable:
        return tuple(part.key if isinstance(part, Term) else part for part in self.parts)

    def features(self, context: Context) -> Sequence[Feature]:
        parts = [infer(part, context).features(context)[0] for part in self.parts]
        return [Joint(tuple(part for part in parts if isinstance(part, Categorical)))]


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
    columns = [table.glimpse(item) for table in tables]
    if any(column.categorical or column.kind not in (*ORDERED, None) for column in columns):
        return levels
    # The first rows usually settle it, without a count of the whole of a continuous column.
    glimpse = np.unique(np.concatenate([column.numbers[:1000] for column in columns]))
    bins = context.bins

    def listed(part: Table) -> set[Any]:
        return set(part[item].coded.levels[: bins + 2])

    def occurring(part: Table) -> set[Any]:
        return set(part[item].coded.occurring()[: bins + 2])

    # Some listed levels may not occur, but a short list settles it without a count.
    for distinct in (listed, occurring) if len(glimpse) <= bins + 1 else ():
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
