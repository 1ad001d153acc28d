"""Summing anyone's weights over a problem's rows, in memory or in partitions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..core.arrays import Floats
from ..tables.partitioned import PartitionedTable
from ..tables.table import Table
from .certificate import Audit, Bound, Names, Sums
from .weigher import Weigher

if TYPE_CHECKING:
    from .problem import Matching


def audit_rows(
    problem: Matching, weights: Floats, bound: Bound, values: dict[int, Any] | None
) -> Audit:
    """Audit an array of weights."""
    train, weighting = problem._source.train, problem._weighting
    program = problem._row_program
    sums = Sums.of(program.rows, program.link, weighting.ratios(weights), bound.ratios)
    audit = Audit(program, sums, names_in(problem), weights, values, weighting.total)
    if train.kept is not None:
        stray = abs(weights - train.spread(train.keep(weights)))
        name = f"row {stray.argmax()}, whose base weight is 0"
        audit.misses.append((name, stray.max() * len(train) / weighting.total))
    return audit


def audit_partitions(
    problem: Matching, train: PartitionedTable, weights: Any, multipliers: Floats | None
) -> Audit:
    """Audit a Dask series of weights."""
    weigher, unit = (
        Weigher(problem, problem._program.start() if multipliers is None else multipliers),
        1 / train.mass,
    )
    joined, column = train.with_series(weights)

    def sums(part: Table) -> Sums:
        rows, ratios = weigher.rows(part, unit), part[column].numbers / weigher.base(part)
        return Sums.of(
            rows, weigher.link, ratios, weigher.link.ratios(rows.scores(weigher.multipliers))
        )

    audit = Audit(
        problem._program,
        joined.parts(weigher.columns and [*weigher.columns, column]).reduce(sums),
        names_in(problem),
    )
    if len(train) < train.length:
        stray = float(
            weights.where(train.native[train.weight_column] == 0, 0).abs().max().compute()
        )
        audit.misses.append(
            ("a row whose base weight is 0", stray * len(train) / problem._weighting.total)
        )
    return audit


def names_in(problem: Matching) -> Names:
    """What a problem calls its statistics and its rows."""
    if isinstance(problem._source.train, PartitionedTable):
        return Names(problem._layout.label, lambda row: f"row {row} of a partition")
    kept = problem._source.train.kept
    return Names(problem._layout.label, lambda row: f"row {row if kept is None else kept[row]}")
