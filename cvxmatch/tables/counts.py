"""Telling a table of counts, which is known exactly, from a sample of rows."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

import numpy as np

from ..core.errors import Advice, InputError
from .column import Column
from .table import Table
from .term import Term
from .terms import Bins, Cross, JointCells, Levels

_PRINTED_NUMBER = re.compile(r"\s*\d[\d.,' \xa0]*%?\s*")


def is_table_of_counts(encoders: Sequence[Term], train: Table, target: Table) -> bool:
    """Whether a target has weights, and one line for each cell of the levels that are matched."""
    is_weighted = target.weights is not None or target.weight_column is not None
    parts = [part for e in encoders for part in (e.parts if isinstance(e, JointCells) else [e])]
    of_levels = all(isinstance(part, Levels) for part in parts)
    return is_weighted and of_levels and _lists_cells(encoders, train, target)


def check_not_counts(terms: Sequence[Term], train: Table, target: Table) -> None:
    """Refuse a table of counts that comes with no weights, whose lines would all count as 1."""
    if target.weights is not None or target.weight_column is not None:
        return
    ours = set(train.names)
    extra = [name for name in target.names if name not in ours]
    if not extra or not all(isinstance(term, Levels | Bins | Cross) for term in terms):
        return
    if any(_is_measured(target.preview(name)) for name in _columns(terms)):
        return
    if not _lists_cells(terms, train, target):
        return
    for name in reversed(extra):
        if _could_be_counts(column := target.preview(name)):
            cause = (
                f"The target table has one line for each level, and a column of numbers, {name!r}, "
                "that the training table lacks. If each line is really one row of a sample, drop "
                "that column."
            )
            if column.kind == "text":
                raise InputError(f"{cause} If it holds counts, read it with cm.read_margins.")
            raise InputError(cause, advice=[Advice("If it holds counts", "target_weights", name)])


def _lists_cells(terms: Sequence[Term], train: Table, target: Table) -> bool:
    """Whether no cell repeats, and the target shares no other column with the training table."""
    columns = _columns(terms)
    others = set(target.names) - {*columns, target.weight_column}
    return bool(columns) and others.isdisjoint(train.names) and not target.has_repeats(columns)


def _columns(terms: Sequence[Term]) -> list[Hashable]:
    return list(dict.fromkeys(name for term in terms for name in term.reads() or ()))


def _is_measured(column: Column) -> bool:
    """Whether a column has fractions, which no two rows of a sample need share."""
    if column.kind != "numbers" or column.categorical:
        return column.kind not in ("numbers", "text", None) and not column.categorical
    return column.has_fractions


def _could_be_counts(column: Column) -> bool:
    """Whether a column holds amounts that differ, so that ignoring them would matter."""
    if column.kind not in ("numbers", "text") or len(levels := column.coded.occurring()) < 2:
        return False
    if column.kind == "text":
        return all(_PRINTED_NUMBER.fullmatch(level) for level in levels if level is not None)
    return bool(np.nanmin(column.numbers) >= 0) and not isinstance(levels[0], bool)
