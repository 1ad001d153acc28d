"""Margins from a file, whose levels are text until they are read like the cells of a column."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..core.errors import InputError
from ..tables.terms import Total
from .cells import RawColumn, Values
from .columns import Reader


@dataclass(frozen=True)
class Margin:
    """A mean, the shares of bins, or the shares of cells: tuples with a key for each column.

    Attributes:
        is_total: Whether `mean` is not a mean but a weighted sum.
        group: The keys of the group that it is for, if there are groups.
    """

    file: str
    columns: tuple[str, ...]
    shares: Mapping[tuple[str, ...], float]
    mean: float | None = None
    bins: Sequence[float] = ()
    is_total: bool = False
    group: tuple[str, ...] = ()

    def texts(self, column: str) -> list[str]:
        """The keys that name a column's levels."""
        return [cell[self.columns.index(column)] for cell in self.shares]

    def typed(self, levels: Mapping[str, Mapping[str, Any]]) -> tuple[Any, Any]:
        """An item of the library's margins, given the level that each key of each column is."""
        name = self.columns if len(self.columns) > 1 else self.columns[0]
        if not self.shares:
            return Total(name) if self.is_total else name, list(self.bins) or self.mean
        cells = [_cell(self.columns, cell, levels) for cell in self.shares]
        if len(set(cells)) < len(cells):
            raise InputError(f"{self.file} spells {repeated(cells)!r} of {name!r} in two ways.")
        return name, dict(zip(cells, self.shares.values(), strict=True))


def keys_of(margins: Sequence[Margin], column: str, by: Sequence[str] = ()) -> RawColumn | None:
    """The texts that name a column's levels or its groups in any margin, if any do."""
    if column in by:
        texts = [margin.group[by.index(column)] for margin in margins]
    else:
        texts = [text for one in margins if column in one.columns for text in one.texts(column)]
    return RawColumn.of(margins[0].file, column, list(dict.fromkeys(texts))) if texts else None


def read_levels(
    margins: Sequence[Margin],
    reader: Reader,
    beside: Mapping[str, RawColumn],
    by: Sequence[str] = (),
) -> tuple[dict[str, Values], dict[Hashable, Any]]:
    """Read each column's levels in all the margins at once, and with the training table's cells.

    Returns:
        The values of the training columns in `beside`; and the library's margins, which are
        nested in their groups if there are columns `by`.
    """
    if twice := repeated([(margin.group, margin.columns) for margin in margins]):
        raise InputError(f"{margins[0].file} has two margins for {','.join(twice[1])!r}.")
    means = [margin.columns[0] for margin in margins if margin.mean is not None]
    reader = replace(reader, measures=[*reader.measures, *means])
    values, levels = {}, {}
    for name in dict.fromkeys([*by, *beside, *(n for margin in margins for n in margin.columns)]):
        keys = keys_of(margins, name, by)
        sources = [source for source in (beside.get(name), keys) if source is not None]
        read = reader.read(name, sources) if sources else []
        if name in beside:
            values[name] = read[0]
        if keys is not None:
            levels[name] = dict(zip(keys.stored.to_pylist(), _levels(read[-1]), strict=True))
    if not by:
        return values, dict(margin.typed(levels) for margin in margins)
    groups = {group: _cell(by, group, levels) for group in (one.group for one in margins)}
    if twice := repeated(list(groups.values())):
        raise InputError(f"{margins[0].file} spells the group {twice!r} in two ways.")
    nested: dict[Hashable, Any] = {key: {} for key in groups.values()}
    for margin in margins:
        nested[groups[margin.group]].update([margin.typed(levels)])
    return values, nested


def renamed(margin: Margin, title: Callable[[str], str]) -> Margin:
    """A margin with its columns spelt as a table has them."""
    return replace(margin, columns=tuple(map(title, margin.columns)))


def repeated(items: Sequence[Any]) -> Any:
    """The first item that occurs twice, or None."""
    return next((item for item, count in Counter(items).items() if count > 1), None)


def _cell(columns: Sequence[str], texts: Sequence[str], levels: Mapping[str, Any]) -> Any:
    parts = tuple(levels[column][text] for column, text in zip(columns, texts, strict=True))
    return parts if len(parts) > 1 else parts[0]


def _levels(values: Values) -> list[Any]:
    levels = values.astype(object).where(values.notna(), None)
    return [int(one) if isinstance(one, float) and one.is_integer() else one for one in levels]
