"""Every group's targets for a term, read at once.

Only what is plainly right is read here. Anything else is NaN, and that group is then posed by
itself, which tidies it or says what is wrong.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...tables.levels import Coded, Level, locate
from ...tables.partition import Partition
from ...tables.term import Term
from ..infeasibility.overlap import TOO_MUCH

_NUMBERS = {int, float, type(None), np.float64, np.int64}


def from_rows(groups: Partition, encoder: Term, levels: Sequence[Level]) -> Floats:
    """Each group's shares of some levels, or its means, in a target table."""
    table = groups.table
    data, masses = encoder.encode(table), groups.sums(table.weights)
    weights = 1.0 if table.weights is None else table.weights
    if isinstance(data, Coded):
        places = locate(data.levels, levels)[data.codes]
        cells = groups.code.astype(np.intp) * len(levels) + places.clip(0)
        sums = np.bincount(cells, table.weights, len(groups) * len(levels)).reshape(len(groups), -1)
        is_odd = places < 0
    else:
        sums = np.column_stack([groups.sums(weights * one) for one in np.asarray(data.values)])
        is_odd = np.zeros(len(table), bool) if data.missing is None else data.missing
    targets = sums / masses[:, None]
    targets[groups.code[is_odd]] = np.nan
    if (beyond := encoder.beyond(table, automatic=True)) is not None:
        targets[groups.sums(weights * beyond) > TOO_MUCH * masses] = np.nan
    return targets


def from_margins(
    margins: Sequence[Mapping[Any, Any]], key: Hashable, levels: Sequence[Level] | None
) -> Floats:
    """The figures under a key: one for each level, of which some may not be listed; or one mean."""
    found: list[Any] = [one.get(key) for one in margins]
    if levels is None:
        return _numbers(found)[:, None]
    if isinstance(found[0], list):
        found = [dict(zip(levels, one, strict=False)) if _has(one, levels) else {} for one in found]
    found = [one if type(one) is dict else dict(getattr(one, "items", dict)()) for one in found]
    figures = _numbers([one.get(level) for one in found for level in levels])
    figures = figures.reshape(len(found), -1)
    figures[(figures >= 0).sum(axis=1) != np.fromiter(map(len, found), int)] = np.nan
    return figures


def counts(figures: Sequence[Floats]) -> tuple[Floats, Floats]:
    """For each group: 1 if its margins' sums agree, and what they sum to if they are counts."""
    sums = np.array([np.nansum(one, axis=1) for one in figures])
    largest = np.array([np.nan_to_num(one).max(axis=1) for one in figures])
    apart = np.minimum(abs(sums - 1), abs(sums / 100 - 1))
    alike = (sums.max(axis=0) <= 1.02 * sums.min(axis=0)) & (largest >= 1).all(axis=0)
    agree = np.where((apart <= 0.02).all(axis=0) | alike, 1.0, np.nan)
    return agree, np.where((apart > 0.1).all(axis=0), np.median(sums, axis=0), np.nan)


def _has(margin: object, bins: Sequence[Level]) -> bool:
    return isinstance(margin, list) and len(margin) == len(bins)


def _numbers(items: Sequence[Any]) -> Floats:
    if not _NUMBERS.issuperset(map(type, items)):
        items = [item if type(item) in _NUMBERS else None for item in items]
    numbers = np.array(items, dtype=float)
    return np.where(np.isinf(numbers), np.nan, numbers)
