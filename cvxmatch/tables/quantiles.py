"""Exact order statistics of a column, however its rows are partitioned."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..core.arrays import Array, Integers
from ..core.blocks import Blocks

# Each partition is sketched by this many of its values. No more than about 3 / _SKETCH of the rows
# then lie in the bracket around an edge, and only their distinct values travel.
_SKETCH = 4096


def quantile_edges(columns: Blocks[Array], bins: int) -> Array:
    """Order statistics, so that no bin is empty and neither units nor repeats of the table count.

    A value that fills a whole bin by itself is closed off by the next larger value.
    """
    if columns.only is not None:
        values = np.sort(columns.only)
        places: Integers = np.arange(bins) * len(values) // bins
    else:
        values, places = _near_the_edges(columns, bins)
    if not len(values):
        return values
    marks = values[places]
    after = np.searchsorted(values, marks[1:][marks[1:] == marks[:-1]], side="right")
    return np.union1d(marks, values[after[after < len(values)]])[1:]


def _near_the_edges(columns: Blocks[Array], bins: int) -> tuple[Array, Integers]:
    """Ascending values that include each edge and its successor, and the edges' places."""
    sketches = columns.reduce(_sketch)
    if not sketches:
        return np.zeros(0), np.zeros(0, int)
    points, sizes = map(np.concatenate, zip(*sketches, strict=True))
    order = np.argsort(points, kind="stable")
    points, passed = points[order], sizes[order].cumsum()
    ranks, doubt = (
        np.arange(bins) * int(passed[-1]) // bins,
        sum(size.max() for _, size in sketches),
    )
    # Each point ends a run of rows. Of the rows before it, one run a partition is uncounted.
    low, high = (
        points[np.searchsorted(passed, at).clip(max=len(points) - 1)]
        for at in (ranks - doubt, ranks + 1)
    )
    values, counts = map(
        np.concatenate, zip(*columns.reduce(partial(_condense, low, high)), strict=True)
    )
    order = np.argsort(values, kind="stable")
    return values[order], np.searchsorted(counts[order].cumsum(), ranks, side="right")


def _sketch(values: Array) -> list[tuple[Array, Integers]]:
    """The last value and the length of each run of the sorted values. The least runs alone."""
    ends = np.unique(np.linspace(1, len(values), _SKETCH).astype(int))
    return [(np.sort(values)[ends - 1], np.diff(ends, prepend=0))] if len(values) else []


def _condense(low: Array, high: Array, values: Array) -> list[tuple[Array, Integers]]:
    """Distinct values with counts. Those between two brackets are lumped with the least of them."""
    values = np.sort(values)
    starts, stops = np.searchsorted(values, low), np.searchsorted(values, high, side="right")
    shown = np.zeros(len(values) + 1, bool)
    shown[0] = True
    for start, stop in zip(starts, stops, strict=True):
        shown[start : stop + 1] = True
    kept = np.flatnonzero(shown[:-1])
    distinct, first = np.unique(values[kept], return_index=True)
    return [(distinct, np.diff(kept[first], append=len(values)))]
