"""One column of one file. Questions about it are SQL on `cell`, its text, and run in DuckDB."""

import re
import unicodedata
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from duckdb import ConversionException, DuckDBPyConnection, InvalidInputException

Values: TypeAlias = "pd.Series[Any]"

# A cell without the spaces around it, of any sort.
TRIMMED = r"regexp_replace(cell, '^[\s\pZ]+|[\s\pZ]+$', '', 'g')"

# What a cast would read but should not: the label 1_2, and codes such as 01234 or of 16 digits.
_DOUBTFUL = """contains(cell, '_') OR NOT contains(cell, '.')
    AND (strlen(cell) > 15 OR cell < '!' OR starts_with(cell, '0') AND cell <> '0')"""
_INVISIBLE = re.compile("[\x00\xad\u200b\ufeff]")  # Exports and web pages leave these in labels.
_NUMERIC_TYPES = ("int", "float", "double", "decimal")


class RawColumn:
    """The cells under one title, in the file's order."""

    def __init__(self, file: str, title: str, database: DuckDBPyConnection, column: str) -> None:
        self.file = file
        self.title = title
        stored = database.sql(f"SELECT {column} FROM cells").types[0]
        self.stored_as_numbers = stored.id.endswith(_NUMERIC_TYPES)  # as only Parquet can
        self._database = database
        self._texts = f"(SELECT row, {column}::VARCHAR AS cell FROM cells)"
        self._searched = self._texts
        self._found: dict[str, str | None] = {}

    @cached_property
    def plain_numbers(self) -> "Values | None":
        """The values, in one pass, if each cell is blank or a number that raises no question."""
        # The strict cast stops at the first other cell.
        cast = f"CASE WHEN {_DOUBTFUL} THEN error('') WHEN cell <> 'NA' THEN cell::DOUBLE END"
        try:
            [found] = self._database.sql(f"SELECT {cast} FROM {self._texts}").fetchnumpy().values()
        except (ConversionException, InvalidInputException):
            return None
        values = pd.Series(np.ma.filled(found, np.nan), copy=False)
        # A point could mark thousands, unless one of them cannot.
        decimal = self.first(r"regexp_matches(cell, '^-?0\.|\.(\d?\d?|\d{4,})$')")
        sure = decimal or not self.first("contains(cell, '.')")
        return values if sure and values.notna().any() else None

    def condense(self) -> None:
        """Work on each distinct text once from now on, which pays when the work is slow."""
        if self._searched == self._texts:
            self._searched = f"distinct_{id(self)}"
            self._database.execute(
                f"CREATE OR REPLACE TABLE {self._searched} AS SELECT min(row) AS row, cell, "
                f"count(*) AS n FROM {self._texts} GROUP BY cell ORDER BY row"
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
        return self._fetch(query)

    def categories(self) -> Values:
        """The texts as a categorical, made without a Python string for each cell."""
        distinct = f"SELECT DISTINCT coalesce(cell, '') FROM {self._searched} ORDER BY 1"
        self._database.execute(f"CREATE OR REPLACE TYPE label AS ENUM ({distinct})")
        return self._fetch(f"SELECT coalesce(cell, '')::label AS value FROM {self._texts}")

    def file_shows(self, pattern: str) -> bool:
        """Whether a pattern matches a cell in any column of the file's first rows."""
        top = self._database.sql("SELECT COLUMNS(*)::VARCHAR FROM stored LIMIT 100").fetchall()
        return any(re.fullmatch(pattern, cell or "") for row in top for cell in row)

    def _fetch(self, query: str) -> Values:
        frame: pd.DataFrame = self._database.sql(query).df()
        return frame["value"]

    def _describe(self, row: int, cell: str | None) -> str:
        return f"Column {self.title!r} of {self.file} has {(cell or '')[:60]!r} in row {row:,}"


def fold(text: str) -> str:
    """What is left of a name or a label without its case, spacing and Unicode form.

    >>> fold(" New  YORK ")
    'new york'
    """
    return spaced(unicodedata.normalize("NFKC", text).casefold())


def spaced(text: str) -> str:
    """Text with single spaces between its words, and no invisible characters."""
    return " ".join(_INVISIBLE.sub("", text).split())
