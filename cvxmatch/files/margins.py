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
    """

    file: str
    columns: tuple[str, ...]
    shares: Mapping[tuple[str, ...], float]
    mean: float | None = None
    bins: Sequence[float] = ()
    is_total: bool = False

    def keys(self, column: str) -> RawColumn:
        """The keys that name a column's levels."""
        texts = [cell[self.columns.index(column)] for cell in self.shares]
        return RawColumn.of(self.file, column, texts)

    def typed(self, keys: Mapping[str, Values]) -> tuple[Any, Any]:
        """An item of the library's margins, given the values of the keys."""
        name = self.columns if len(self.columns) > 1 else self.columns[0]
        if not self.shares:
            return Total(name) if self.is_total else name, list(self.bins) or self.mean
        parts = [_levels(keys[column]) for column in self.columns]
        levels = list(zip(*parts, strict=True) if len(parts) > 1 else parts[0])
        if len(set(levels)) < len(levels):
            raise InputError(f"{self.file} spells {repeated(levels)!r} of {name!r} in two ways.")
        return name, dict(zip(levels, self.shares.values(), strict=True))


def read_levels(
    margins: Sequence[Margin], reader: Reader, beside: Mapping[str, RawColumn]
) -> tuple[dict[str, Values], dict[Hashable, Any]]:
    """Read each column's levels in all the margins at once, and with the training table's cells.

    Returns:
        The values of the training columns in `beside`, and the library's margins.
    """
    if twice := repeated([margin.columns for margin in margins]):
        raise InputError(f"{margins[0].file} has two margins for {','.join(twice)!r}.")
    means = [margin.columns[0] for margin in margins if margin.mean is not None]
    reader = replace(reader, measures=[*reader.measures, *means])
    values = {}
    keys: list[dict[str, Values]] = [{} for _ in margins]
    for name in dict.fromkeys(name for margin in margins for name in margin.columns):
        listed = [i for i, m in enumerate(margins) if name in m.columns and m.shares]
        sources = [margins[i].keys(name) for i in listed]
        if name in beside:
            values[name], *levels = reader.read(name, [beside[name], *sources])
        else:
            levels = reader.read(name, sources) if sources else []
        for i, read in zip(listed, levels, strict=True):
            keys[i][name] = read
    return values, dict(map(Margin.typed, margins, keys))


def renamed(margin: Margin, title: Callable[[str], str]) -> Margin:
    """A margin with its columns spelt as a table has them."""
    return replace(margin, columns=tuple(map(title, margin.columns)))


def repeated(items: Sequence[Any]) -> Any:
    """The first item that occurs twice, or None."""
    return next((item for item, count in Counter(items).items() if count > 1), None)


def _levels(values: Values) -> list[Any]:
    levels = values.astype(object).where(values.notna(), None)
    return [int(one) if isinstance(one, float) and one.is_integer() else one for one in levels]
