"""Excel workbooks, read by fastexcel and written by XlsxWriter."""

import datetime
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...core.errors import InputError, listing, suggestion
from ..arrays import Cells, Rows, as_floats_or_text, lines_of, narrowed, with_sure_point
from ..cells import fold
from ..header import TOP, data_rows, find_header
from ..notes import note
from ..options import FileOptions, extra
from ..spellings import MISSING_WORDS
from ..table import Lines, RawTable

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767


class Sheet:
    """The sheet that the options name, or else a workbook's first."""

    def __init__(self, path: Path, options: FileOptions) -> None:
        self.name, self._options = str(path), options
        self._library = extra("fastexcel", "Excel files")
        try:
            self._book = self._library.read_excel(path.read_bytes())
        except self._library.FastExcelError as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"Cannot read {path} as an Excel workbook: {cause}.") from error
        names = self._book.sheet_names
        found = [name for name in names if fold(name) == fold(options.sheet or name)]
        if not found:
            hint = suggestion(options.sheet, names)
            raise InputError(f"{path} has no sheet {options.sheet!r}. {hint}")
        self._sheet = found[0]
        if len(found) > 1:
            note(f"Read the first sheet of {path}, {found[0]!r}, of {len(found)}.")

    def lines(self, most: int | None = None) -> Lines:
        """The text of the first rows, or of all."""
        return [list(map(with_sure_point, line)) for line in self._texts(most)]

    def table(self, wanted: Sequence[str]) -> RawTable:
        """The rows below the first that has the wanted columns. A column of one type keeps it."""
        top = self._texts(TOP + (self._options.skip or 0))
        at = find_header(self.name, top, wanted, self._options.skip)
        columns = [pa.array([], pa.string()) for _ in top[at]]
        if at + 1 < len(top):
            # fastexcel would complain that it cannot tell the type of a blank column.
            blank = [j for j in range(len(columns)) if not any(line[j] for line in top[at + 1 :])]
            typed = self._load(
                at + 1, schema_sample_rows=None, dtypes=dict.fromkeys(blank, "string")
            )
            texts, numbers = (self._load(at + 1, dtypes=kind) for kind in ("string", "float"))
            columns = list(
                map(_as_shown, typed.columns, texts.columns, numbers.columns, strict=True)
            )
        self._tell_of_errors()
        return data_rows(self.name, pa.Table.from_arrays(columns, list(top[at])), self._options)

    def _tell_of_errors(self) -> None:
        sheet = self._book.load_sheet(self._sheet, header_row=None, skip_rows=0, dtypes="string")
        _, failed = sheet.to_arrow_with_errors()
        if failed and failed.errors:
            lines = listing(sorted({error.position[0] + 1 for error in failed.errors}))
            note(f"Read errors such as #DIV/0! as blank, in {self.name}. See line {lines}.")

    def _texts(self, most: int | None) -> Lines:
        texts = lines_of(self._load(n_rows=most, dtypes="string").columns)
        numbers = lines_of(self._load(n_rows=most, dtypes="float").columns)
        return [
            list(map(_every_digit, *pair, strict=True)) for pair in zip(texts, numbers, strict=True)
        ]

    def _load(self, skip: int = 0, **options: Any) -> Rows:
        try:
            sheet = self._book.load_sheet(self._sheet, header_row=None, skip_rows=skip, **options)
            return sheet.to_arrow()
        except self._library.FastExcelError as error:
            raise InputError(f"Cannot read {self.name}: {str(error).splitlines()[0]}.") from error


def _as_shown(typed: Cells, texts: Cells, numbers: Cells) -> Cells:
    """A column as the sheet shows it, from fastexcel's three readings of it."""
    # To give a column one type, fastexcel blanks words such as "None", which may be answers.
    blanked = {fold(text) for text in texts.filter(typed.is_null()).drop_null().to_pylist()}
    if typed.type == pa.string() or blanked - set(MISSING_WORDS):
        if numbers.null_count == len(numbers) and typed.type == pa.string():
            return typed
        pairs = lines_of([texts, numbers])
        return pa.array([_every_digit(*pair) or None for pair in pairs], pa.string())
    if pa.types.is_timestamp(typed.type) and pc.all(pc.less(pc.year(typed), 1900)).as_py():
        return typed.cast(pa.time32("s"), safe=False)  # A time of day is stored on day zero.
    return narrowed(typed)


def _every_digit(text: str, number: str) -> str:
    """fastexcel rounds a number that it gives as text, so take the number if they differ."""
    try:
        return text if float(text) == float(number) else number
    except ValueError:
        return text


def check_workbook(table: RawTable) -> None:
    """Refuse a table that a sheet cannot hold with one more column."""
    extra("xlsxwriter", "Excel files")
    if len(table.rows) > _MOST_ROWS or len(table.header) >= _MOST_COLUMNS:
        raise InputError(
            f"A sheet holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} columns, which is too few "
            f"for {table.name}. Write CSV or Parquet."
        )


def write_workbook(table: RawTable, path: Path) -> None:
    """Write one sheet, in which text is never a formula or a link."""
    library, rows = extra("xlsxwriter", "Excel files"), table.shown()
    columns = [as_floats_or_text(cells, table.untyped).to_pylist() for cells in rows.columns]
    settings = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    book = library.Workbook(str(path), settings)
    sheet = book.add_worksheet()
    day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{t}"}) for t in ("", " hh:mm:ss"))
    sheet.set_column(0, len(columns) - 1, 18)  # Excel shows #### for a date that does not fit.
    for i, line in enumerate([table.header, *zip(*columns, strict=True)]):
        for j, cell in enumerate(line):
            if isinstance(cell, bool):
                sheet.write_boolean(i, j, cell)
            elif isinstance(cell, float) and math.isfinite(cell):
                sheet.write_number(i, j, cell)
            elif isinstance(cell, datetime.date) and cell.year > 1900:
                timed = isinstance(cell, datetime.datetime) and cell.time() != datetime.time()
                sheet.write_datetime(i, j, cell, moment if timed else day)
            elif cell is not None and sheet.write_string(i, j, str(cell)):
                book.close()
                raise InputError(
                    f"Row {i:,} of {table.name} has a cell of over {_MOST_CHARACTERS:,} "
                    "characters, which a sheet cannot hold. Write CSV or Parquet."
                )
    try:
        book.close()
    except library.exceptions.FileCreateError as error:
        raise error.args[0] from error
