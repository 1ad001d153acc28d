"""One column of one file. Questions about it are SQL on `cell`, its text, and run in DuckDB."""

import re
import unicodedata
from typing import Any, TypeAlias

import pandas as pd
from duckdb import DuckDBPyConnection

Values: TypeAlias = "pd.Series[Any]"

# A cell without the spaces around it, of any sort.
TRIMMED = r"regexp_replace(cell, '^[\s\pZ]+|[\s\pZ]+$', '', 'g')"

_NUMERIC_TYPES = ("int", "float", "double", "decimal")


class Cells:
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

    def condense(self) -> None:
        """Work on each distinct text once from now on, which pays when the work is slow."""
        self._searched = f"distinct_{id(self)}"
        self._database.execute(
            f"CREATE OR REPLACE TABLE {self._searched} AS "
            f"SELECT min(row) AS row, cell FROM {self._texts} GROUP BY cell ORDER BY row"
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
        distinct = f"SELECT cell, count(*) AS n FROM {self._texts} GROUP BY cell"
        return self._database.sql(f"SELECT {sums} FROM ({distinct})").fetchall()[0]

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
        distinct = f"SELECT DISTINCT coalesce(cell, '') FROM {self._texts} ORDER BY 1"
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
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
