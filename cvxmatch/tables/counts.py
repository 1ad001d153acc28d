"""Telling a table of counts, which is known exactly, from a sample of rows."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Sequence

import numpy as np

from ..core.errors import Advice, InputError, listing
from .column import Column
from .levels import locate
from .table import Table
from .term import Term
from .terms import Bins, Cross, Levels, Mean

_PRINTED_NUMBER = re.compile(r"\s*\d[\d.,' \xa0]*%?\s*")


def is_table_of_counts(
    terms: Sequence[Term], train: Table, target: Table, by: Sequence[Hashable] = ()
) -> bool:
    """Whether a target has weights, and one line for each cell of the columns that are matched.

    Args:
        by: The columns that make these rows one group of larger tables.
    """
    if not (target.is_weighted and terms and all(map(_has_cells, terms))):
        return False
    columns = _columns(terms)
    if _shared(train, target) - {*columns, *by} or target.has_repeats(columns):
        return False
    # No two rows of a sample need share a number, so numbers must also be the training table's.
    binned = [name for name in columns if train.preview(name).kind != "text"]
    is_of_levels = all(isinstance(term, Levels) for term in terms)
    return is_of_levels or all(_lists_values(name, train, target) for name in binned)


def check_not_counts(terms: Sequence[Term], train: Table, target: Table) -> None:
    """Refuse a table of counts that comes with no weights, whose lines would all count as 1."""
    ours = set(train.names)
    extra = [name for name in target.names if name not in ours]
    if target.is_weighted or not extra or not terms:
        return
    if not all(_has_cells(term) or isinstance(term, Mean) for term in terms):
        return
    shared = [name for name in target.names if name in ours]
    if not all(_lists_values(name, train, target) for name in shared):
        return
    counts = [name for name in extra if _could_be_counts(target.preview(name))]
    others = [name for name in extra if name not in counts]
    # The cells are of one column, beside which others may be nested; or else of several.
    choices = [*([name] for name in shared), shared, [*shared, *others], target.names[:-1]]
    if not counts or not any(_is_grid(columns, target) for columns in choices):
        return
    cause = (
        "The target table has one line for each cell, and numbers that the training table lacks, "
        f"in {listing(map(repr, counts))}. If each line is really one row of a sample, drop those."
    )
    numbers = [name for name in counts if target.preview(name).kind == "numbers"]
    if not numbers:
        raise InputError(f"{cause} If they are counts, read the table with cm.read_margins.")
    advice = [Advice(f"If {name!r} holds counts", "target_weights", name) for name in numbers]
    raise InputError(cause, advice=advice)


def _has_cells(term: Term) -> bool:
    return isinstance(term, Levels | Bins | Cross)


def _columns(terms: Sequence[Term]) -> list[Hashable]:
    return list(dict.fromkeys(name for term in terms for name in term.reads() or ()))


def _shared(train: Table, target: Table) -> set[Hashable]:
    return (set(train.names) & set(target.names)) - {target.weight_column}


def _lists_values(name: Hashable, train: Table, target: Table) -> bool:
    """Whether the target has most of the first training rows' values, and numbers there repeat."""
    if train.preview(name).kind != target.preview(name).kind:
        return False
    ours, theirs = train.preview(name).first(1000), target.preview(name).first(100_000)
    if train.preview(name).kind != "text" and len(ours.occurring()) == len(ours.codes):
        return False
    return bool((locate(ours.levels, theirs.occurring()) >= 0)[ours.codes].mean() > 0.5)


def _is_grid(columns: Sequence[Hashable], target: Table) -> bool:
    """Whether the lines are distinct, and are half or more of all combinations of some columns."""
    if not columns or target.has_repeats(columns):
        return False
    sizes = (len(target.preview(name).coded.occurring()) for name in columns)
    return 2 * len(target) >= math.prod(sizes)


def _could_be_counts(column: Column) -> bool:
    """Whether a column holds amounts that differ, and are not the numbers of the lines."""
    if column.kind not in ("numbers", "text") or len(levels := column.coded.occurring()) < 2:
        return False
    if column.kind == "text":
        return all(_PRINTED_NUMBER.fullmatch(level) for level in levels if level is not None)
    is_numbering = len(levels) > 3 and (np.diff(column.numbers) == 1).all()
    return not (is_numbering or isinstance(levels[0], bool) or np.nanmin(column.numbers) < 0)
