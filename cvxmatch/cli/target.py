"""TARGET, which is rows or margins."""

from collections.abc import Sequence
from pathlib import Path

from ..core.errors import Advice, InputError
from ..files.cells import fold
from ..files.grouped import grouped_json, grouped_table, without_groups
from ..files.header import TOP
from ..files.json_margins import load_json
from ..files.layouts import MarginTable
from ..files.margins import Margin, repeated
from ..files.options import FileOptions
from ..files.printed import PrintedTable
from ..files.reading import PARQUET, TableFile, open_file, table_in
from ..files.table import RawTable
from ..files.targets import printed_table
from .options import MatchOptions

NOTHING_NAMED = "Name the columns to match with --on, --mean or --cross."


class Target:
    """The file or folder, opened before it is known what it holds."""

    def __init__(self, path: Path, options: FileOptions, large: bool) -> None:
        """Under `large`, Parquet is not read into memory until it is seen to hold margins."""
        self._path, self._options = path, options
        self._document = load_json(path) if path.suffix.lower() == ".json" else {}
        self._file: TableFile | None = None
        self._in_parts = large and (path.is_dir() or path.suffix.lower() in PARQUET)
        if self._in_parts:
            from ..files.folders import Folder

            self._file = Folder.read(path)
        elif not self._document:
            self._file = open_file(path, options)
        self._top = self._file.lines(TOP) if self._file else [list(self._document)]

    def possible_names(self) -> list[str]:
        """Texts among which are the names of training columns, to find that table's header by."""
        cells = [cell for line in self._top for cell in line]
        return [*cells, *(part for cell in cells for part in cell.split(","))]

    def rows(self, wanted: Sequence[str]) -> RawTable:
        """The target as a table of rows."""
        assert self._file is not None, "JSON always holds margins."
        return table_in(self._file, wanted)

    def margins(
        self, train: RawTable, matched: Sequence[str], by: Sequence[str], stated: MatchOptions
    ) -> list[Margin] | None:
        """The margins, or None if the target is rows."""
        known = set(map(fold, train.header)) - {""}

        def is_column(name: str) -> bool:
            return fold(name) in known

        if self._file is None:
            return grouped_json(str(self._path), self._document, len(by), is_column)
        layout = stated.layout
        if layout is None:
            top = PrintedTable.of(self._file.name, self._top, self._options.skip)
            if top is None and not matched:
                raise InputError(f"There are no margins in {self._path}. {NOTHING_NAMED}")
            if (
                top is None
                or self._path.is_dir()
                or self._has_header(top, [*matched, *by] if matched else [])
            ):
                return None
            if (
                MarginTable(without_groups(top, by), is_column=is_column).variable_column()
                is not None
            ):
                layout = "levels"
            elif matched:
                return None
            else:
                layout = "cells"
                if stated.values is None:
                    _refuse_rows(top, is_column(top.header[-1]))
        file = open_file(self._path, self._options) if self._in_parts else self._file
        printed = printed_table(file.name, file.lines(), self._options.skip)
        return grouped_table(
            MarginTable(printed, stated.decimal, stated.values, is_column), layout, by
        )

    def _has_header(self, top: PrintedTable, matched: Sequence[str]) -> bool:
        """Whether the matched columns head the table. A line of margins names only one of them."""
        names = set(map(fold, matched))
        lines = self._top if len(names) > 1 else [top.header]
        return bool(names) and any(names <= set(map(fold, line)) for line in lines)


def _refuse_rows(top: PrintedTable, last_is_a_column: bool) -> None:
    """A sample must not pass for a table of counts because its last column holds numbers."""
    if repeated([tuple(line[:-1]) for line in top.body.values() if line[0]]):
        raise InputError(f"{top.file} has lines that repeat, so it holds rows. {NOTHING_NAMED}")
    if last_is_a_column:
        counts = Advice(f"If {top.header[-1]!r} counts each line's cell", "layout", "cells")
        raise InputError(NOTHING_NAMED, advice=[counts])
