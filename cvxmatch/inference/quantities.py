"""From the columns and groups that a user asks about to weighted sums, and back to a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..tables.column import ORDERED, Column
from ..tables.levels import Level
from ..tables.partition import Partition
from ..tables.table import Table
from .estimate import Estimate, check_confidence
from .sample import Sample

if TYPE_CHECKING:
    import pandas as pd

STATISTICS = ("mean", "share", "total")
MOST_LEVELS = 1000


@dataclass(frozen=True)
class Quantity:
    """The mean or the total of some values, over the rows of a group that have one.

    Attributes:
        rows: Their positions among the rows of positive base weight.
    """

    column: Any
    level: Level
    group: Level
    rows: Integers
    values: Floats
    is_total: bool

    @property
    def label(self) -> tuple[Any, Level, Level]:
        """Its column, level and group."""
        return self.column, self.level, self.group

    def under(self, weights: Floats) -> Any:
        """Its estimate, under weights for all those rows; or under each column of a matrix."""
        own = weights if len(self.rows) == len(weights) else weights[self.rows]
        with np.errstate(all="ignore"):
            return self.values @ own / (1 if self.is_total else own.sum(axis=0))

    def simple_variance(self, weights: Floats) -> float:
        """That of as many rows drawn at random, with replacement."""
        own = weights[self.rows]
        shares = own / own.sum()
        spread = shares @ np.square(self.values - shares @ self.values) / max(len(own) - 1, 1)
        return float(spread * (own.sum() ** 2 if self.is_total else 1))


def estimates_table(
    sample: Sample,
    columns: Any,
    by: Any,
    statistic: str,
    confidence: float,
    variance: Callable[[Quantity], tuple[float, float]],
    skews_shares: bool = False,
) -> pd.DataFrame:
    """See `MatchingSolution.estimates`.

    Args:
        variance: A quantity's, with its degrees of freedom.
        skews_shares: Whether shares get Wilson's interval.
    """
    import pandas as pd

    check_confidence(confidence)
    if checks.choice("statistic", statistic, STATISTICS) == "total":
        sample.check_totals()
    asked = quantities(sample.table, columns, by, statistic)
    labels, figures = zip(
        *((one.label, _figures(one, sample, variance)) for one in asked), strict=True
    )
    estimates, variances, freedom, simple, sizes = np.array(figures, float).T
    found = Estimate(estimates, np.sqrt(variances), freedom, confidence)
    table = pd.DataFrame(labels, columns=["column", "level", "group"], dtype=object)
    ends = np.array(found.interval)
    if skews_shares and statistic != "total":
        is_share = table["level"].notna().to_numpy() & (abs(estimates - 0.5) <= 0.5 + 1e-12)
        ends[:, is_share] = found.wilson_interval(sizes)[:, is_share]
    table = table.assign(
        estimate=estimates,
        standard_error=found.standard_error,
        low=ends[0],
        high=ends[1],
        design_effect=variances / np.where(simple > 0, simple, np.nan),
        degrees_of_freedom=freedom,
    )
    return table.assign(imbalance=sample.imbalance) if sample.imbalance else table


def _figures(
    quantity: Quantity, sample: Sample, variance: Callable[[Quantity], tuple[float, float]]
) -> list[float]:
    """Its estimate, variance, degrees of freedom, simple variance and effective sample size."""
    weights = sample.weights[quantity.rows]
    if not weights.sum():  # No row of this group has both a value and any weight.
        return [0 if quantity.is_total else np.nan, *[np.nan] * 4]
    estimate = quantity.under(sample.weights)
    if not quantity.is_total and sample.sampling.is_one_cluster(quantity.rows[weights != 0]):
        return [estimate, *[np.nan] * 4]
    size = weights.sum() ** 2 / (weights @ weights)
    return [estimate, *variance(quantity), quantity.simple_variance(sample.weights), size]


def quantities(table: Table, columns: Any, by: Any, statistic: str) -> Iterator[Quantity]:
    """One for each column, each of its levels if it has those, and each group."""
    groups = _groups(table, by)
    for name, column in _columns(table, columns):
        for level, values in _values(table, column, statistic == "share"):
            for group, rows in groups:
                own = values if len(rows) == len(values) else values[rows]
                if (gaps := np.isnan(own)).any():
                    rows, own = rows[~gaps], own[~gaps]
                yield Quantity(name, level, group, rows, own, statistic == "total")


def numbers(table: Table, column: Any) -> Quantity:
    """The mean of one column, or of a value for each row."""
    values, missing = table.with_gaps(found := table.column(column, "The values"))
    _refuse_dates(found)
    rows = np.arange(len(table)) if missing is None else np.flatnonzero(~missing)
    if not len(rows):
        raise InputError(f"Column {found.name!r} of {table.role} has no values.")
    return Quantity(found.name, None, None, rows, values[rows], is_total=False)


def _columns(table: Table, columns: Any) -> list[tuple[Any, Column]]:
    """A name, a list of names, a value for each row, or a dict from names to either."""
    if not isinstance(columns, Mapping):
        columns = list(columns) if isinstance(columns, Set) else columns
        if _are_names(table, columns):
            columns = {name: name for name in ([columns] if np.ndim(columns) == 0 else columns)}
        else:
            columns = {getattr(columns, "name", None) or "values": columns}
    if not columns:
        raise InputError("Name at least one column to estimate.")
    return [(name, table.column(column, "The values")) for name, column in columns.items()]


def _are_names(table: Table, given: Any) -> bool:
    if np.ndim(given) == 0 or len(given) != table.length:
        return (
            np.ndim(given) == 0 or isinstance(given, list | tuple) or set(given) <= set(table.names)
        )
    return isinstance(given, list | tuple) and all(
        isinstance(one, str) and one in table.names for one in given
    )


def _values(table: Table, column: Column, as_levels: bool) -> Iterator[tuple[Level, Floats]]:
    """A column's numbers, or the indicator of each of its levels. They are NaN where missing."""
    if column.kind in (*ORDERED, None) and not (as_levels or column.categorical):
        _refuse_dates(column)
        yield None, table.with_gaps(column)[0]
        return
    coded = column.coded
    levels = [level for level in coded.occurring() if level is not None]
    if not levels:
        raise InputError(f"Column {column.name!r} of {table.role} has no values.")
    checks.count(f"The number of levels of {column.name!r}", len(levels), most=MOST_LEVELS)
    is_missing = np.array([level is None for level in coded.levels])[coded.codes]
    for level in levels:
        yield level, np.where(is_missing, np.nan, coded.codes == coded.levels.index(level))


def _refuse_dates(column: Column) -> None:
    if column.kind in ORDERED and column.kind != "numbers":
        raise InputError(
            f"Column {column.name!r} holds {column.kind}. Turn them into a number of days, say."
        )


def _groups(table: Table, by: Any) -> list[tuple[Level, Integers]]:
    by = list(by) if isinstance(by, Set) else by
    if by is None or np.shape(by) == (0,):
        return [(None, np.arange(len(table)))]
    if not _are_names(table, by):
        coded = table.column(by, "by").coded
        codes = Partition(Table(coded.codes[:, None], "by"), [0])
        keys = [coded.levels[code] for code in codes.keys]
    else:
        codes = Partition(table, [by] if np.ndim(by) == 0 else list(by))
        keys = codes.keys
    return list(zip(keys, np.split(codes.order, codes.starts[1:-1]), strict=True))
