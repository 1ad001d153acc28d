"""The base of every term: something about a row whose shares or means can be matched."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Flags, Floats
from ..core.errors import InputError, counted
from .column import Column
from .levels import Coded, Level
from .table import Table
from .wide import WideValues

type Missing = Literal["auto", "ignore", "level"]


@dataclass(frozen=True)
class Measured:
    """Numbers whose means are matched: one row of `values` for each name in `levels`.

    Attributes:
        missing: The observations that lack any of their values, or None if none does.
    """

    values: Floats | WideValues
    levels: Sequence[Level]
    missing: Flags | None = None


@dataclass(frozen=True)
class Context:
    """What a term may look at while it fixes its edges or axes.

    Attributes:
        total: What the weights will sum to, or None if that is not fixed.
        missing, strength: The problem's own options.
    """

    train: Table
    target: Table | None
    bins: int
    total: float | None = None
    missing: str = "auto"
    strength: float = math.inf

    def target_for(self, what: str) -> Table:
        """The target, for a term that needs its rows."""
        if self.target is None:
            raise InputError(f"{what} cannot be matched to margins. Give a target table.")
        return self.target

    def shared_columns(self) -> list[Hashable]:
        """The columns that both tables have, except their weights."""
        target = self.target or self.train
        shared = set(target.names) - {self.train.weight_column, target.weight_column}
        if not (names := [name for name in self.train.names if name in shared]):
            raise InputError("The two tables have no column in common.")
        return names


@dataclass(frozen=True, kw_only=True)
class Term:
    """Something to match. A term of your own is a frozen dataclass that defines `encode`.

    Args:
        strength: How hard to match it. The default is the problem's; `math.inf` is hard.
        within: A band of ± so much around each target share, or of so many training standard
            deviations around a mean.
        missing: "auto", "ignore" or "level", in place of the problem's.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    Raises:
        InputError: An option is unknown or out of range, or both strength and within are given.

    >>> import dataclasses
    >>> import cvxmatch as cm
    >>> @dataclasses.dataclass(frozen=True)
    ... class Odd(cm.Term):
    ...     column: int
    ...     def encode(self, table):
    ...         return self.as_levels(table[self.column].numbers % 2 == 1)
    >>> cm.match([[1], [3], [4]], [[7], [8]], on=[Odd(0)]).weights.round(6)
    array([0.75, 0.75, 1.5 ])
    """

    strength: float | None = None
    within: float | None = None
    missing: Missing | None = None
    per: Hashable | Sequence[Hashable] | None = None
    name: str | None = None

    # Its strength in a problem that is hard, and whether its means are put in standard deviations.
    default_strength: ClassVar[float] = math.inf
    is_standardised: ClassVar[bool] = True

    def __new__(cls, *_: Any, **options: Any) -> Self:
        if options:
            checks.no_other(options, [one.name for one in fields(cls)], cls.__name__)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if self.strength is not None:
            checks.amount("strength", self.strength, zero=True, infinite=True)
        if self.within is not None:
            checks.amount("within", self.within, zero=True)
            if self.strength not in (None, math.inf):
                raise InputError("A term is soft (strength) or banded (within), not both.")
        if self.missing is not None:
            checks.choice("missing", self.missing, get_args(Missing.__value__))
        if self.per is not None:
            object.__setattr__(self, "per", column_list(self.per, "per"))

    def encode(self, table: Table) -> Coded | Measured:
        """The term's value for each row. It reads the training table, the target and new rows.

        Args:
            table: Some rows in memory. `table[name].numbers` is a column as an array.

        Returns:
            What `as_levels` or `as_means` makes of the values.
        """
        raise InputError(f"The term {type(self).__name__} must define encode(table).")

    def fit(self, context: Context) -> Sequence[Term]:
        """Fix whatever depends on the data, such as edges.

        Args:
            context: The training table, the target table if there is one, and the default bins.

        Returns:
            One or more terms to encode rows with. By default, this one.
        """
        return [self]

    def as_levels(self, labels: ArrayLike) -> Coded:
        """Match the share of each distinct label.

        Args:
            labels: One for each row.

        Returns:
            The rows, coded by their labels.
        """
        return Column(self.title, np.asarray(labels), None).coded

    def as_means(self, values: ArrayLike) -> Measured:
        """Match the means of some numbers.

        Args:
            values: One for each row, or rows × means.

        Returns:
            The numbers, with a name for each mean.

        Raises:
            InputError: A value is infinite; or is missing, unless `missing` is "ignore".
        """
        what = f"The values of {self.title!r}"
        array = checks.floats(what, values)
        gaps = np.isnan(array) & (self.missing == "ignore")
        rows = checks.matrix(what, np.where(gaps, 0, array)).T
        missing = np.asarray(gaps.reshape(len(array), -1).any(axis=1)) if gaps.any() else None
        return Measured(rows, ["mean"] if len(rows) == 1 else range(len(rows)), missing)

    def strength_in(self, default: float) -> float:
        """How hard it is matched. A band is hard.

        Args:
            default: The problem's strength.

        Returns:
            Its own strength, if it has one, and otherwise the problem's.
        """
        if self.within is not None:
            return math.inf
        if self.strength is not None:
            return self.strength
        return self.default_strength if default == math.inf else default

    @property
    def follows_strength(self) -> bool:
        """Whether what `fit` does depends on the problem's strength."""
        return False

    @property
    def key(self) -> Hashable:
        """The column or columns under which a dict of margins lists this term's target."""
        return getattr(self, "column", type(self).__name__.lower())

    @property
    def title(self) -> str:
        """The name, or else that of the columns."""
        parts = self.key if isinstance(self.key, tuple) else [self.key]
        return self.name or " × ".join(map(str, parts))

    @property
    def bare(self) -> Term:
        """What it matches, without its name or the options that say how."""
        return replace(self, strength=None, within=None, missing=None, name=None)

    def reads(self) -> Sequence[Hashable] | None:
        """The columns that it needs, or None if it may need any."""
        return [self.key] if hasattr(self, "column") else None

    def describe(self, size: int) -> str:
        """What the summary calls its levels.

        Args:
            size: How many there are.

        Returns:
            A phrase such as "3 levels".
        """
        return counted(size, "level")

    def fixed_levels(self) -> Sequence[Level]:
        """The levels that are listed even when no row has them."""
        return ()

    def beyond(self, table: Table, automatic: bool) -> Flags | None:
        """Which rows lie outside the training range of its bins.

        Args:
            table: Some rows of the target.
            automatic: Whether to count only bins whose edges were chosen from the data.

        Returns:
            A flag for each row, or None if it has no such bins.
        """
        return None


def column_list(columns: Any, owner: str) -> tuple[Hashable, ...]:
    """One name or many, as a tuple of distinct names."""
    if len(getattr(columns, "shape", ())) == 1 and len(set(columns)) < len(columns):
        raise InputError(f"{owner} takes the names of columns, not a value for each row.")
    is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
    names = (columns,) if is_one else tuple(getattr(columns, "tolist", lambda: columns)())
    is_name = [isinstance(name, Hashable) and not isinstance(name, Term) for name in names]
    if not (names and all(is_name) and len(set(names)) == len(names)):
        raise InputError(
            f"{owner} takes the names of one or more different columns, not {columns!r:.80}."
        )
    return names


def columns_of(terms: Iterable[Any]) -> list[Hashable] | None:
    """The columns that some terms need, or None if they may need any."""
    needs = [term.reads() for term in terms]
    return None if None in needs else [name for names in needs for name in names]
