"""Margins as JSON, whose keys are text until they are read like the cells of their column."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from .cells import RawColumn, Values
from .table import RawTable, table_of


@dataclass(frozen=True)
class Margin:
    """A mean, the shares of bins, or the shares of cells: tuples with a key for each column."""

    file: str
    columns: tuple[str, ...]
    shares: Mapping[tuple[str, ...], float]
    mean: float | None = None
    bins: Sequence[float] = ()

    def keys(self, column: str) -> RawColumn:
        """The keys that name a column's levels."""
        texts = [cell[self.columns.index(column)] for cell in self.shares]
        return table_of(self.file, column, texts).column(column)

    def typed(self, keys: Mapping[str, Values]) -> tuple[Any, Any]:
        """An item of the library's margins, given the values of the keys."""
        name = self.columns if len(self.columns) > 1 else self.columns[0]
        if not self.shares:
            return name, self.bins or self.mean
        parts = [keys[c].astype(object).where(keys[c].notna(), None) for c in self.columns]
        levels = list(zip(*parts, strict=True) if len(parts) > 1 else parts[0])
        if len(set(levels)) < len(levels):
            raise InputError(f"{self.file} spells {_repeated(levels)!r} of {name!r} in two ways.")
        return name, dict(zip(levels, self.shares.values(), strict=True))


def read_margins(path: Path, train: RawTable) -> list[Margin]:
    """Read `{"region": {"north": 0.4, …}, "income": 52000, "region,sex": {"north": {…}, …}}`."""
    try:
        document = json.loads(
            path.read_bytes(), parse_int=float, object_pairs_hook=_without_repeats
        )
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as JSON in UTF-8: {error}.") from error
    if not (isinstance(document, dict) and document):
        raise InputError(
            f'{path} must hold margins, such as {{"region": {{"north": 0.4, "south": 0.6}}, '
            '"income": 52000}. Give rows as CSV or Parquet.'
        )
    margins = [_margin(str(path), key, entry, train) for key, entry in document.items()]
    if twice := _repeated([margin.columns for margin in margins]):
        raise InputError(f"{path} has two margins for {','.join(twice)!r}.")
    return margins


def _margin(file: str, key: str, entry: object, train: RawTable) -> Margin:
    names = [key] if train.named(key) else key.split(",")
    columns = tuple(train.column(name).title for name in names)
    if len(columns) == 1 and isinstance(entry, float):
        return Margin(file, columns, {}, mean=entry)
    if len(columns) == 1 and isinstance(entry, list) and set(map(type, entry)) == {float}:
        return Margin(file, columns, {}, bins=entry)
    return Margin(file, columns, dict(_cells(entry, len(columns), f"In {file}, {key!r}")))


def _cells(entry: Any, depth: int, place: str) -> Iterator[tuple[tuple[str, ...], float]]:
    """The shares in objects that are nested one deep for each column."""
    if depth == 0 and isinstance(entry, float):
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
        raise ValueError(f"the key {_repeated([key for key, _ in pairs])!r} is given twice")
    return entries


def _repeated(items: Sequence[Any]) -> Any:
    return next((item for item, count in Counter(items).items() if count > 1), None)
