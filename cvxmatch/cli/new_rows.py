"""A file's columns, read as the ones that a saved rule was fitted to."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import cvxmatch as cm

from ..core.errors import Advice, InputError
from ..files.cells import RawColumn, Values
from ..files.columns import Reader
from ..files.header import refuse_second_header
from ..files.options import FileOptions
from ..files.reading import read_table, use_every_core
from ..files.table import RawTable
from .options import ColumnOptions
from .problem import weights_key, with_weights


def open_rows(path: Path, rule: cm.Rule, options: FileOptions) -> RawTable:
    """The table in a file or a folder."""
    if not all(isinstance(name, str) for name in rule.kinds):
        raise InputError("This rule's columns have no names, so it can be used only from Python.")
    use_every_core()
    if path.is_dir():
        from ..files.folders import Folder

        return Folder.read(path)
    return read_table(path, list(map(str, rule.kinds)), options)


def read_rows(
    table: RawTable, rule: cm.Rule, file: str, stated: ColumnOptions, base_weights: str | None
) -> tuple[Any, str | None]:
    """A data frame that the rule can weigh, and its column of base weights.

    Args:
        file: What messages call the rule.
    """
    if base_weights is None and isinstance(rule.base_weights, str):
        base_weights = rule.base_weights
    if base_weights is None and rule.base_weights is not False:
        advice = Advice("If these rows' are in a column", "base_weights", "COLUMN")
        raise InputError("The training rows had base weights.", advice=[advice])
    reader, read, known = Reader(stated.decimal, stated.dates), {}, {}
    for name, kind in ((str(name), kind) for name, kind in rule.kinds.items()):
        levels, cells = rule.levels(name), table.column(name, kind == "text")
        is_flag = bool(levels) and all(isinstance(level, bool) for level in levels)
        known[name] = [RawColumn.of(file, name, list(map(str, levels)))] if levels else []
        if kind == "text" or (
            is_flag and not cells.stored_as_numbers and cells.plain_numbers is None
        ):
            values = _as_labels(replace(reader, labels=[name]), cells, known[name], levels)
        else:
            measures = [name] if kind == "numbers" else []
            [values] = replace(reader, measures=measures).read(name, [cells])
        read[name] = cells, values
    refuse_second_header(table, known)
    return with_weights(table, read, base_weights, reader), weights_key(base_weights)


def _as_labels(
    reader: Reader, cells: RawColumn, known: Sequence[RawColumn], levels: Sequence[Any]
) -> Values:
    """Labels are tidied together with the rule's, and then spelt as those are."""
    values, *tidied = reader.read(next(iter(reader.labels)), [cells, *known])
    spellings = dict(zip(tidied[0], levels, strict=True)) if tidied else {}
    if len(spellings) < len(levels):  # The rule tells apart labels that look alike.
        exact = cells.categories()
        return exact.mask(exact == "")
    categories = pd.Index([spellings.get(one, one) for one in values.cat.categories], dtype=object)
    return values.cat.rename_categories(categories)
