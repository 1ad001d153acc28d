"""A file held in DuckDB, with its cells as they were written."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection, connect

from ...core.errors import InputError, suggestion
from .cells import RawColumn, fold


@dataclass(frozen=True)
class RawTable:
    """A database's view `cells`, whose columns are `row`, `c0`, `c1`, …, whatever the header."""

    name: str
    header: Sequence[str]
    database: DuckDBPyConnection

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """The rows of a query's result."""
        return self.database.execute(sql, parameters).fetchall()

    def named(self, name: str) -> list[int]:
        """The positions of the columns that have a name, give or take case and spaces."""
        return [i for i, title in enumerate(self.header) if fold(title) == fold(name)]

    def column(self, name: str) -> RawColumn:
        """The one column that a name means."""
        found = [i for i, title in enumerate(self.header) if title == name] or self.named(name)
        if not found:
            raise InputError(f"{self.name} has no column {name!r}. {self._advice(name)}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}. Rename one.")
        return RawColumn(self.name, self.header[found[0]], self.database, f"c{found[0]}")

    def titles(self, names: Iterable[str]) -> list[str]:
        """The columns that some names mean, each once, as the header spells them."""
        return list(dict.fromkeys(self.column(name).title for name in names))

    def _advice(self, name: str) -> str:
        if len(self.header) == 1 and re.search(r"[,;\t|`]", self.header[0]):
            return "It reads as one column: check that every line has the same number of cells."
        top = self.query("SELECT * EXCLUDE (row) FROM cells LIMIT 20")
        if any(fold(str(cell)) == fold(name) for row in top for cell in row):
            return "That name is further down: remove the lines above the header."
        return suggestion(name, self.header)


def store(source: str, parameter: object, first_row: int = 1) -> DuckDBPyConnection:
    """A new database, with a source's rows in the table `stored` and numbered in `cells`."""
    database = connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    database.execute(f"CREATE TABLE stored AS FROM {source}", [parameter])
    names = ", ".join(f"c{i}" for i in range(len(database.table("stored").columns)))
    database.execute(
        f"CREATE VIEW cells AS SELECT rowid + {first_row} AS row, * FROM stored renamed({names})"
    )
    return database


def table_of(name: str, title: str, texts: Sequence[str]) -> RawTable:
    """A table of one column, so that text from elsewhere is read by the same rules as a file's."""
    return RawTable(name, [title], store("unnest(?::VARCHAR[])", texts))
