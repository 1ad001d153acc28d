"""Margins for each of many groups: in JSON that is nested, or a table with columns of groups."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..core.errors import InputError, suggestion
from .cells import fold
from .json_margins import json_margins
from .layouts import MarginTable
from .margins import Margin
from .notes import note
from .printed import Cell, PrintedTable, is_total


def grouped_json(
    file: str,
    document: Any,
    depth: int,
    is_column: Callable[[str], bool] | None = None,
    group: Cell = (),
) -> list[Margin]:
    """The margins in objects that are nested one deep for each column of groups."""
    if not isinstance(document, dict) or not document:
        raise InputError(
            f"In {file}, each group must hold its margins, but {group[-1]!r} does not."
        )
    if not depth:
        return [replace(one, group=group) for one in json_margins(file, document, is_column)]
    return [
        margin
        for key, inner in document.items()
        for margin in grouped_json(file, inner, depth - 1, is_column, (*group, key))
    ]


def grouped_table(table: MarginTable, layout: str | None, by: Sequence[str]) -> list[Margin]:
    """The margins on each group's lines. A group may be named on its first line only."""
    if not by:
        return table.margins(layout)
    printed, titles = table.printed, list(map(fold, table.printed.header))
    for name in (name for name in by if fold(name) not in titles):
        hint = suggestion(name, printed.header)
        raise InputError(f"{printed.file} has no column {name!r} to say each line's group. {hint}")
    places = [titles.index(fold(name)) for name in by]
    lines: dict[Cell, list[int]] = defaultdict(list)
    spellings: dict[Cell, Cell] = {}
    group: Cell = ("",) * len(by)
    for n, line in printed.body.items():
        group = tuple(line[j] or above for j, above in zip(places, group, strict=True))
        lines[
            spellings.setdefault(tuple(fold(key).removesuffix(".") for key in group), group)
        ].append(n)
    whole = without_groups(printed, by)
    whole.tell_of_skipped_lines()
    margins = []
    for group, numbers in lines.items():
        if any(map(is_total, group)):
            note(f"Skipped the group {','.join(group)!r} of {printed.file}, as the others' total.")
        else:
            own = replace(table, printed=whole.on_lines(numbers))
            margins += [replace(margin, group=group) for margin in own.margins(layout)]
    return margins


def without_groups(printed: PrintedTable, by: Sequence[str]) -> PrintedTable:
    """A table less its columns of groups."""
    kept = [j for j, title in enumerate(printed.header) if fold(title) not in map(fold, by)]
    body = {n: [line[j] for j in kept] for n, line in printed.body.items()}
    return replace(printed, header=[printed.header[j] for j in kept], body=body)
