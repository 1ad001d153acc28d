"""Margins as JSON: `{"region": {"north": 0.4, …}, "income": 52000, "region,sex": {…}}`."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from .margins import Margin, repeated


def load_json(path: Path) -> dict[str, Any]:
    """The file's one object."""
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as JSON in UTF-8: {error}.") from error
    if not (isinstance(document, dict) and document):
        raise InputError(
            f'{path} must hold margins, such as {{"region": {{"north": 0.4, "south": 0.6}}, '
            '"income": 52000}. Give rows as CSV or Parquet.'
        )
    return document


def json_margins(
    file: str, document: dict[str, Any], is_column: Callable[[str], bool] | None = None
) -> list[Margin]:
    """The margin under each key.

    Args:
        is_column: Whether a key with commas is the name of one column. Without it, a key is that
            unless its objects are nested.
    """
    margins = []
    for key, entry in document.items():
        nested = isinstance(entry, dict) and any(isinstance(one, dict) for one in entry.values())
        single = is_column(key) if is_column else not nested
        columns = (key,) if single else tuple(name.strip() for name in key.split(","))
        if len(columns) == 1 and _is_number(entry):
            margins.append(Margin(file, columns, {}, mean=entry))
        elif (
            len(columns) == 1 and isinstance(entry, list) and entry and all(map(_is_number, entry))
        ):
            margins.append(Margin(file, columns, {}, bins=entry))
        else:
            cells = _cells(entry, len(columns), f"In {file}, {key!r}")
            margins.append(Margin(file, columns, dict(cells)))
    return margins


def _is_number(entry: object) -> bool:
    return type(entry) is float or (type(entry) is int and abs(entry) < 1e308)


def _cells(entry: Any, depth: int, place: str) -> Iterator[tuple[tuple[str, ...], float]]:
    """The shares in objects that are nested one deep for each column."""
    if depth == 0 and _is_number(entry):
        yield (), entry
    elif depth and isinstance(entry, dict) and entry:
        for key, inner in entry.items():
            for cell, share in _cells(inner, depth - 1, f"{place} → {key!r}"):
                yield (key, *cell), share
    else:
        wanted = "an object with a share for each level" if depth else "a number"
        raise InputError(f"{place} must be {wanted}, not {json.dumps(entry)[:60]}.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, _ in pairs:
        if re.search("[\ud800-\udfff]", key):
            raise ValueError(f"the key {key!r} has half of a surrogate pair")
    if len(entries := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {repeated([key for key, _ in pairs])!r} is given twice")
    return entries
