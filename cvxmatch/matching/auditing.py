"""Summing anyone's weights over a problem's rows, in memory or in partitions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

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

    def judge(block: tuple[Table | None, Floats]) -> tuple[list[Sums], list[tuple[str, float]]]:
        part, given = block
        finite = np.isfinite(given)
        misses = [] if finite.all() else [("a weight that is missing or infinite", math.inf)]
        given = np.where(finite, given, 0)
        stray = abs(given if part is None else given - part.spread(part.keep(given))).max()
        misses.append(("a row whose base weight is 0", stray / mean))
        if part is None:
            return [], misses
        rows, ratios = weigher.rows(part, unit), part.keep(given) / weigher.base(part)
        optimal = weigher.link.ratios(rows.scores(weigher.multipliers))
        with np.errstate(over="ignore", invalid="ignore"):
            return [Sums.of(rows, weigher.link, ratios, optimal)], misses

    mean = problem._weighting.total / len(train)
    sums, misses = train.beside(weights, weigher.columns).reduce(judge, _together)
    audit = Audit(problem._program, sums[0], names_in(problem))
    audit.misses += misses
    return audit


def _together(one: Any, other: Any) -> Any:
    sums = one[0] + other[0]
    return sums and [sum(sums[1:], sums[0])], one[1] + other[1]


def names_in(problem: Matching) -> Names:
    """What a problem calls its statistics and its rows."""
    if isinstance(problem._source.train, PartitionedTable):
        return Names(problem._layout.label, lambda row: f"row {row} of a partition")
    kept = problem._source.train.kept
    return Names(problem._layout.label, lambda row: f"row {row if kept is None else kept[row]}")
