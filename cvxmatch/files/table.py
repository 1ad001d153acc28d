"""A file's table, with its cells as they were written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrays import Integers
from ..core.errors import InputError, suggestion
from .arrays import Cells, Rows, holds_numbers, lines_of, with_sure_point
from .cells import RawColumn, Values, all_labelled, fold, with_labels

Lines = Sequence[Sequence[str]]  # The text of each cell on each line, with no header chosen.


class NoRowsError(InputError):
    """A file has no rows."""


@dataclass(frozen=True)
class Codebook:
    """What SPSS and Stata keep beside the cells, by column.

    Attributes:
        missing: The codes that stand for a missing value, as ranges with the keys "lo" and "hi".
        formats: How SPSS shows each column. Empty for a file from Stata.
    """

    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    column_labels: Mapping[str, str] = field(default_factory=dict)
    missing: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    formats: Mapping[str, str] = field(default_factory=dict)

    def answered(self, title: str, cells: Cells) -> Cells:
        """A column without its codes for missing values."""
        for span in self.missing.get(title, ()):
            values = cells.to_pandas()
            cells = pa.array(values.mask(values.between(span["lo"], span["hi"])), cells.type)
        return cells

    def shown(self, title: str, cells: Cells) -> Cells:
        """A column for a format that has no value labels: as labels, if every code has one."""
        labels = self.value_labels.get(title, {})
        answered = self.answered(title, cells)
        return with_labels(cells, labels) if all_labelled(answered, labels) else answered


@dataclass(frozen=True)
class RawTable:
    """An Arrow table, whose columns' names may be blank or repeated.

    Attributes:
        row_numbers: Each row's place below the header, counting the rows that were skipped.
        header_in_doubt: Whether the first rows could be more of the header.
        untyped: Whether the file's format has only text.
    """

    name: str
    rows: Rows
    row_numbers: Integers | None = None
    header_in_doubt: bool = False
    untyped: bool = False
    codebook: Codebook = field(default_factory=Codebook)

    @property
    def header(self) -> list[str]:
        """The columns' names."""
        return list(self.rows.column_names)

    def take(self, rows: Integers) -> RawTable:
        """Some of its rows, to be written as a table of their own."""
        return replace(self, rows=self.rows.take(rows), row_numbers=None)

    def named(self, name: str) -> list[int]:
        """The positions of the columns that have a name, give or take case and spaces."""
        return [i for i, title in enumerate(self.header) if fold(title) == fold(name)]

    def title(self, name: str) -> str:
        """The one column that a name means, as the header spells it."""
        header = self.header
        found = [i for i, title in enumerate(header) if title == name] or self.named(name)
        if not found:
            raise InputError(f"{self.name} has no column {name!r}. {suggestion(name, header)}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}. Rename one.")
        return header[found[0]]

    def titles(self, names: Iterable[str]) -> list[str]:
        """The columns that some names mean, each once."""
        return list(dict.fromkeys(map(self.title, names)))

    def column(self, name: str, as_labels: bool = False) -> RawColumn:
        """A column's cells. Only a folder needs to be told that they will be read as labels."""
        title, numbers = self.title(name), self.row_numbers
        texts = [cells for cells in self.rows[:100].columns if cells.type == pa.string()]
        return RawColumn(
            self.name,
            title,
            self.codebook.answered(title, self.rows[title]),
            np.arange(1, len(self.rows) + 1) if numbers is None else numbers,
            value_labels=self.codebook.value_labels.get(title),
            beside=[cell for cells in texts for cell in cells.drop_null().to_pylist()],
        )

    def frame(self, columns: Mapping[str, tuple[RawColumn, Values]]) -> Any:
        """A data frame of some of the table's columns, given the values of their cells."""
        return pd.DataFrame({name: values for name, (_, values) in columns.items()}, copy=False)

    def shown(self) -> Rows:
        """The rows, with value labels in place of codes."""
        columns = list(map(self.codebook.shown, self.header, self.rows.columns, strict=True))
        return pa.Table.from_arrays(columns, self.header, metadata=self.rows.schema.metadata)

    def lines(self, most: int | None = None) -> Lines:
        """The header and the rows as text."""
        columns = replace(self, rows=self.rows[:most]).shown().columns
        lines = lines_of(columns)
        for j in (j for j, cells in enumerate(columns) if holds_numbers(cells)):
            for line in lines:
                line[j] = with_sure_point(line[j])
        return [self.header, *lines]

    def table(self, wanted: Sequence[str]) -> RawTable:
        """The table itself. In a format with types, there is no header to look for."""
        return self
