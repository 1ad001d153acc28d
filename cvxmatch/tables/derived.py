"""Terms that compute new columns from several: principal components, and any functions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Array, Floats
from ..core.errors import InputError
from . import binning
from .column import Column
from .levels import Level
from .pairing import check_row_order
from .snapshots import snapshot
from .table import Table
from .term import Context, Measured, Term
from .terms import MOST_BINS

Function = Callable[[Any], ArrayLike]


@dataclass(frozen=True)
class Components(Term):
    """Match histograms of the leading principal components, as the paper advises for wide data.

    Columns are standardised first, so their units do not matter. A row that lacks any of them has
    no components.

    Args:
        count: How many components.
        columns: The default is every column of numbers that both tables have, except weights.
        bins: How many quantile bins each component gets.
        strength: How hard to match it, in place of the problem's strength.
        within: A band around each target, in place of an exact match.
        missing: "auto", "ignore" or "level", in place of the problem's.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> train, december = cm.datasets.weather_split()
    >>> term = cm.Components(2, ["temp", "dewp", "humid"], bins=4)
    >>> cm.match(train, december, on=[term]).balance()["term"].unique().tolist()
    ['component 1', 'component 2']
    """

    count: int
    columns: Sequence[Hashable] | None = None
    bins: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count("The number of components", self.count)
        checks.count("bins", self.bins, most=MOST_BINS)
        if self.columns is not None:
            columns = [self.columns] if isinstance(self.columns, str | int) else self.columns
            object.__setattr__(self, "columns", tuple(columns))

    @property
    def key(self) -> Hashable:
        return "component"

    def reads(self) -> Sequence[Hashable]:
        return self.columns or ()

    def fit(self, context: Context) -> Sequence[Term]:
        train, _ = context.train, context.target_for("Components")
        previews = (
            train.preview(name) for name in ([] if self.columns else context.shared_columns())
        )
        columns = self.columns or [
            c.name for c in previews if c.kind == "numbers" and not c.categorical
        ]
        if len(columns) < self.count:
            raise InputError(f"{len(columns)} columns of numbers have no {self.count} components.")
        # Moments are taken about a row of the table, so that a constant column's are exactly zero.
        origin = np.array([_first_value(train.preview(name)) for name in columns])
        moments = train.parts(columns).reduce(partial(_moments, columns, origin))
        if not moments[0, 0]:
            raise InputError("No training row has a value in every column of the components.")
        moments = moments / moments[0, 0]
        shift = moments[0, 1:]
        centre, covariance = origin + shift, moments[1:, 1:] - np.outer(shift, shift)
        scale = np.where(covariance.diagonal() > 0, np.sqrt(covariance.diagonal().clip(0)), np.inf)
        variances, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
        if (rank := np.count_nonzero(variances > 1e-10)) < self.count:
            raise InputError(f"The columns vary in only {rank} directions, not {self.count}.")
        components = []
        for number, axis in enumerate(axes.T[::-1][: self.count], 1):
            sign = np.sign(axis[abs(axis).round(9).argmax()])
            along = Axis(tuple(columns), centre, sign * axis / scale)
            cuts = binning.automatic(
                train.parts(columns).map(along), "", "numbers", self.bins, "quantile"
            )
            name = f"{self.title} {number}"
            components.append(
                Component(name, "numbers", cuts.edges, cuts.span, True, along, name=name)
            )
        return components


def _first_value(column: Column) -> float:
    return float(np.nan_to_num(column.numbers[np.isnan(column.numbers).argmin()]))


def _moments(columns: Sequence[Hashable], origin: Floats, table: Table) -> Floats:
    """The sums of products of 1 and the columns, over the rows that have them all."""
    values = np.array([table.with_gaps(table[name])[0] for name in columns]) - origin[:, None]
    lifted = np.vstack([np.ones(len(table)), values])
    lifted[:, np.isnan(values).any(axis=0)] = 0
    moments: Floats = (lifted if table.weights is None else lifted * table.weights) @ lifted.T
    return moments


@dataclass(frozen=True, eq=False)
class Axis:
    """A direction among some columns, along which rows have a score."""

    columns: tuple[Hashable, ...]
    centre: Floats
    loadings: Floats

    def __call__(self, table: Table) -> Column:
        """Each row's score."""
        scores = np.zeros(len(table))
        for name, centre, loading in zip(self.columns, self.centre, self.loadings, strict=True):
            scores += loading * (table.with_gaps(table[name])[0] - centre)
        return Column("component", scores, None)


@dataclass(frozen=True)
class Component(binning.Cuts):
    """Bins along an axis."""

    axis: Axis

    def values(self, table: Table) -> Array:
        return self.axis(table).numbers

    def reads(self) -> Sequence[Hashable]:
        return self.axis.columns


@dataclass(frozen=True)
class Expectations(Term):
    """Match the means of any functions of a row.

    A function is given the whole table, as the user passed it, and returns a value for each row,
    or a rows × functions array as a touchstone class does. In a dict of margins, the term itself
    is the key to a list of targets.

    Args:
        functions: A function, a list of them, or a dict that names them.
        strength: How hard to match it, in place of the problem's strength.
        within: A band around each target, in place of an exact match.
        missing: "ignore" leaves out the rows on which a function is NaN, which is else an error.
        per: The problem's `same_within`, to count each of those units once and not each row.
        name: What tables and messages call it.

    >>> import cvxmatch as cm
    >>> train, december = cm.datasets.weather_split()
    >>> term = cm.Expectations({"frost": lambda table: table["temp"] < 32})
    >>> cm.match(train, december, on=[term]).balance().round(3)
               term  level  train  target  weighted
    0  expectations  frost  0.077   0.277     0.277
    """

    functions: Function | Sequence[Function] | Mapping[Hashable, Function]

    def __post_init__(self) -> None:
        super().__post_init__()
        functions: Any = self.functions
        if not isinstance(functions, _Named):
            listed = enumerate(functions if isinstance(functions, list | tuple) else [functions])
            named = _Named(functions.items() if isinstance(functions, Mapping) else listed)
            if not named or not all(callable(function) for _, function in named):
                raise InputError(f"Expectations takes one or more functions, not {functions!r}.")
            object.__setattr__(self, "functions", named)

    @property
    def key(self) -> Hashable:
        return "expectations"

    def encode(self, table: Table) -> Measured:
        lines: list[Floats] = []
        levels: list[Level] = []
        named = cast("_Named", self.functions)
        for name, function in named:
            what = f"The function {name!r} of Expectations"
            # It gets a copy, so that it cannot change the problem's own table.
            result = function(snapshot(table.native))
            check_row_order(result, table.native, f"what the function {name!r} gives", table.role)
            values = checks.floats(what, result)
            if values.ndim not in (1, 2) or len(values) != table.length:
                raise InputError(
                    f"{what} must return a value for each of the {table.length:,} rows of "
                    f"{table.role}, not the shape {values.shape}."
                )
            values = table.keep(values)
            if np.isinf(values).any() or (self.missing != "ignore" and np.isnan(values).any()):
                raise InputError(f"{what} is missing or infinite on some rows of {table.role}.")
            lines.append(np.atleast_2d(values.T))
            if values.ndim == 1:
                levels.append(name)
            else:
                levels += [(name, k) if len(named) > 1 else k for k in range(values.shape[1])]
        stacked = np.concatenate(lines)
        missing = np.isnan(stacked).any(axis=0)
        return Measured(stacked, levels, missing if missing.any() else None)


class _Named(tuple[tuple[Hashable, Function], ...]):
    """Functions with their names, in a form that can be part of a dict's key."""
