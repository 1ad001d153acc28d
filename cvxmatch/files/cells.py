"""One column of one file. Questions about its spelling are SQL on `cell`, run in DuckDB."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from ..core.arrays import Integers
from .arrays import Cells, as_text, decoded, holds_numbers, simplified

type Values = pd.Series[Any]

# A cell without the spaces around it, of any sort.
TRIMMED = r"regexp_replace(cell, '^[\s\pZ]+|[\s\pZ]+$', '', 'g')"

# What a cast would read but should not: codes such as 01234, or of 16 digits.
_CODE = r"^(0[^.]+|[^.]{16,})$"
_INVISIBLE = re.compile("[\x00\xad\u200b\ufeff]")  # Exports and web pages leave these in labels.


@cache
def _engine() -> DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def connect() -> DuckDBPyConnection:
    """A connection with tables of its own, which is far quicker to open than a new database."""
    database = _engine().cursor()
    return database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")


class RawColumn:
    """The cells under one title, in the file's order.

    Attributes:
        stored: The cells, with the type that the file gives them.
        row_numbers: What messages call each cell's row. None for a folder's cells.
        counts: How many rows each cell stands for, if each distinct cell is given once.
        value_labels: The label of each code, in a column from SPSS or Stata.
        beside: Some cells of the same file, which may show its decimal mark.
    """

    def __init__(
        self,
        file: str,
        title: str,
        stored: Cells,
        row_numbers: Integers | None,
        *,
        counts: Integers | None = None,
        value_labels: Mapping[Any, str] | None = None,
        beside: Sequence[str] = (),
    ) -> None:
        self.file, self.title, self.stored = file, title, decoded(stored)
        self.row_numbers, self.counts = row_numbers, counts
        self.value_labels, self.beside = value_labels or {}, beside
        self.stored_as_numbers = holds_numbers(self.stored)
        self._texts = "(SELECT row, cell::VARCHAR AS cell, n FROM cells)"
        self._searched = self._texts
        self._found: dict[str, str | None] = {}

    @classmethod
    def of(cls, file: str, title: str, texts: Sequence[str | None]) -> RawColumn:
        """Text from elsewhere, to be read by the same rules as a file's."""
        return cls(file, title, pa.array(texts, pa.string()), np.arange(1, len(texts) + 1))

    def labelled(self) -> RawColumn:
        """The column with its value labels in place of their codes."""
        labels = with_labels(self.stored, self.value_labels)
        return RawColumn(self.file, self.title, labels, self.row_numbers)

    def without_percent_signs(self) -> RawColumn:
        """The column with 48 for 48%, if every cell is a percentage."""
        if self.stored_as_numbers or not pc.all(pc.ends_with(as_text(self.stored), "%")).as_py():
            return self
        bare = pc.utf8_rtrim(as_text(self.stored), "% ")
        return RawColumn(self.file, self.title, bare, self.row_numbers, counts=self.counts)

    @cached_property
    def _database(self) -> DuckDBPyConnection:
        size = len(self.stored)
        counts = np.ones(size, np.int8) if self.counts is None else self.counts
        cells = pa.table({"row": np.arange(size), "cell": simplified(self.stored), "n": counts})
        return connect().register("cells", cells)

    @cached_property
    def plain_numbers(self) -> Values | None:
        """The values, in one pass, if each cell is blank or a number that raises no question."""
        texts = as_text(self.stored)
        try:
            texts[:1].filter(pc.not_equal(texts[:1], "NA")).cast(pa.float64())  # Labels stop here.
            if pc.any(absent := pc.equal(texts, "NA")).as_py():
                texts = pc.if_else(absent, None, texts)
            numbers = texts.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        whole = texts.filter(pc.equal(numbers, pc.floor(numbers))).unique()
        if _any_match(whole, _CODE):
            return None
        values: Values = numbers.to_pandas()
        # A point could mark thousands, unless one of them cannot.
        decimal = r"^-?0\.|\.(\d?\d?|\d{4,})$"
        sure = _any_match(texts[:100], decimal) or not _any_match(texts.unique(), r"\.")
        sure = sure or _any_match(texts, decimal)
        return values if sure and values.notna().any() else None

    def condense(self) -> None:
        """Work on each distinct text once from now on, which pays when the work is slow."""
        if self._searched == self._texts:
            self._searched = "condensed"
            self._database.execute(
                "CREATE TEMPORARY TABLE condensed AS SELECT min(row) AS row, cell, "
                f"sum(n) AS n FROM {self._texts} GROUP BY cell ORDER BY row"
            )

    def first(self, condition: str) -> str | None:
        """The first cell that meets a condition, as a message names it."""
        if condition not in self._found:
            query = f"SELECT row, cell FROM {self._searched} WHERE {condition} LIMIT 1"
            found = self._database.sql(query).fetchall()
            self._found[condition] = self._describe(*found[0]) if found else None
        return self._found[condition]

    def count(self, *conditions: str) -> tuple[int, ...]:
        """How many cells meet each condition, which is tried once on each distinct text."""
        sums = ", ".join(f"coalesce(sum(n) FILTER ({condition}), 0)" for condition in conditions)
        self.condense()
        return self._database.sql(f"SELECT {sums} FROM {self._searched}").fetchall()[0]

    def values(self, expression: str) -> Values:
        """An expression's value for each cell."""
        query = f"SELECT {expression} AS value FROM {self._texts}"
        if self._searched != self._texts:
            query = f"""SELECT value FROM {self._texts}
                LEFT JOIN (SELECT cell, {expression} AS value FROM {self._searched}) USING (cell)
                ORDER BY row"""
        frame: pd.DataFrame = self._database.sql(query).df()
        return frame["value"]

    def categories(self) -> Values:
        """The texts as a categorical, made without a Python string for each cell."""
        texts = as_text(self.stored).fill_null("")
        categorical: Values = texts.dictionary_encode().to_pandas()
        return categorical

    def _describe(self, row: int, cell: str | None) -> str:
        place = "" if self.row_numbers is None else f" in row {self.row_numbers[row]:,}"
        return f"Column {self.title!r} of {self.file} has {(cell or '')[:60]!r}{place}"


def _any_match(texts: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def with_labels(codes: Cells, labels: Mapping[Any, str]) -> Cells:
    """Each code's label, or the code as text if it has none."""
    pairs = zip(codes.to_pylist(), as_text(codes).to_pylist(), strict=True)
    return pa.array([labels.get(code, text) for code, text in pairs], pa.string())


def all_labelled(codes: Cells, labels: Mapping[Any, str]) -> bool:
    """Whether every code that occurs has a label. Ages with a label for 99 alone are numbers."""
    return bool(labels) and set(codes.drop_null().unique().to_pylist()) <= set(labels)


def fold(text: str) -> str:
    """What is left of a name or a label without its case, spacing and Unicode form.

    >>> fold(" New  YORK ")
    'new york'
    """
    return spaced(unicodedata.normalize("NFKC", text).casefold())


def spaced(text: str) -> str:
    """Text with single spaces between its words, and no invisible characters."""
    # After a separator and a space, as in `a, "F"`, quotes are left on a cell.
    text = re.sub(r'^ +"([^"]*)" *$', r"\1", text)
    return " ".join(_INVISIBLE.sub("", text).split())
