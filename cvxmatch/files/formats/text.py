"""Delimited text. CleverCSV finds the separator, and PyArrow splits the cells, which stay text."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...core.errors import Advice, InputError, counted
from ..header import TOP, data_rows, find_header
from ..options import FileOptions
from ..table import Lines, RawTable

_FILLER = " \t,;|\x1a"  # A line of only these is blank. DOS ends a file with the last.


class TextFile:
    """A file's text in UTF-8, and its separator."""

    def __init__(self, path: Path, options: FileOptions) -> None:
        self.name, self._options = str(path), options
        self._data = _as_utf8(path, options.encoding)
        self._quote = None if options.quotes == "literal" else '"'
        self._separator = options.separator or self._sniff()

    def lines(self, most: int | None = None) -> Lines:
        """The cells of the first lines, or of all."""
        return [cells for _, cells in islice(self._records(), most)]

    def table(self, wanted: Sequence[str]) -> RawTable:
        """The rows below the first line that has the wanted columns."""
        top = list(islice(self._records(), TOP + (self._options.skip or 0)))
        at = find_header(self.name, [cells for _, cells in top], wanted, self._options.skip)
        end, header = top[at]
        # Some exports end each row with a separator, but not the header.
        trailing = {tuple(cells[len(header) :]) for _, cells in top[at + 1 :] if cells} == {("",)}
        width = len(header) + 1 if trailing else len(header)
        check_quotes = b'"' in self._data and not self._quotes_are_plain()
        if check_quotes:  # PyArrow would pass over a stray quote.
            self._check_lines(at, width)
        start = sum(len(line.encode()) for line in islice(self._text(), end))
        body = pa.py_buffer(self._data)[start:] or pa.py_buffer(b"\n")
        names = [str(i) for i in range(width)]
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self._separator,
            quote_char=self._quote or False,
            newlines_in_values=check_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: "error" if row.text.strip(_FILLER) else "skip",
        )
        as_text = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        reading = pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 23)
        try:
            rows = pyarrow.csv.read_csv(
                body, read_options=reading, parse_options=parsing, convert_options=as_text
            )
        except pa.ArrowInvalid as error:
            self._check_lines(at, width)
            raise InputError(f"Cannot read {self.name}. {error}") from error
        if trailing and rows.columns[-1].null_count == len(rows):
            rows = rows.remove_column(width - 1)
        titles = [*header, ""][: rows.num_columns]
        table = data_rows(self.name, rows.rename_columns(titles), self._options)
        return replace(table, untyped=True)

    def _text(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")

    def _sniff(self) -> str:
        skip = self._options.skip or 0
        sample = "".join(islice(self._text(), skip, skip + 40))[:20_000].replace("\0", "")
        marks = [mark for mark in ",;\t|" if mark in sample] or [","]
        if len(marks) == 1:  # There is nothing to choose, and CleverCSV is slow to load.
            return marks[0]

        import clevercsv

        if (dialect := clevercsv.Sniffer().sniff(sample, marks)) and dialect.delimiter:
            return dialect.delimiter
        advice = [self._advice("If it is the separator", "separator", mark) for mark in marks]
        raise InputError(f"Cannot tell what separates the cells of {self.name}.", advice=advice)

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record's cells, after the number of the line on which it ends."""
        csv.field_size_limit(max(csv.field_size_limit(), min(len(self._data), 1 << 30)))
        skip = self._options.skip or 0  # Those lines may hold anything, and count as blank.
        lines = chain(repeat("\n", skip), islice(self._text(), skip, None))
        reader = csv.reader(lines, delimiter=self._separator, quotechar=self._quote, strict=True)
        end = 0
        try:
            for cells in reader:
                end = reader.line_num
                yield end, cells
        except csv.Error as error:
            raise InputError(
                f"A quote on line {end + 1:,} of {self.name} is not closed at the end of its cell.",
                advice=[self._advice("If quotes are part of the text", "quotes", "literal")],
            ) from error

    def _quotes_are_plain(self) -> bool:
        """Whether they only enclose whole cells within a line, which spares checking each line."""
        ends = rf"\x{ord(self._separator):02x}\r\n"
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{ends}]*)'
        data = pa.scalar(self._data, pa.large_binary())
        return bool(pc.match_substring_regex(data, rf"\A(?:{cell}[{ends}])*{cell}\z").as_py())

    def _check_lines(self, header_at: int, width: int) -> None:
        """Refuse a line with too many cells or too few, and rows that stray quotes have joined."""
        records = islice(self._records(), header_at, None)
        before, _ = next(records)
        for end, cells in records:
            if len(cells) != width and "".join(cells).strip(_FILLER):
                other = ";" if self._separator == "\t" else "\t"
                alone = self._advice("If the file has only one column", "separator", other)
                raise InputError(
                    f"Line {before + 1:,} of {self.name} has {counted(len(cells), 'cell')}, but "
                    f"its header has {width}. Correct or remove the line: {cells[0][:60]!r}…",
                    advice=[alone] if width == 1 else [],
                )
            if end > before + 1 and not self._options.quotes and self._holds_rows(cells):
                raise InputError(
                    f"The quotes on lines {before + 1:,} and {end:,} of {self.name} make one cell "
                    "of what look like several rows.",
                    advice=[
                        self._advice("If they are rows", "quotes", "literal"),
                        self._advice("If it is one cell", "quotes", "enclose"),
                    ],
                )
            before = end

    def _holds_rows(self, cells: list[str]) -> bool:
        """Whether each of a record's lines is as wide as the table. Prose has ", " and not ","."""
        mark = self._separator
        lines = [line for line in re.split("[\r\n]", mark.join(cells)) if line.strip()]
        prose = mark == "," and all(cell.count(",") == cell.count(", ") for cell in cells)
        whole = all(line.count(mark) == len(cells) - 1 for line in lines)
        return len(lines) > 1 and whole and not (prose and len(cells) > 1)

    def _advice(self, purpose: str, option: str, value: str) -> Advice:
        return Advice(purpose, option, value.replace("\t", "tab"), (self.name,))


def _as_utf8(path: Path, encoding: str | None) -> bytes:
    data = path.read_bytes()
    try:
        if path.suffix.lower() == ".gz":
            data = gzip.decompress(data)
        text = data.decode(encoding or "utf-8")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not gzipped: {error}.") from error
    except (LookupError, UnicodeError) as error:
        if encoding:
            raise InputError(f"Cannot read {path} as {encoding}: {error}.") from error
        advice = Advice("If it was saved on Windows in a Western language", "encoding", "cp1252")
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            advice = Advice("Since it starts as UTF-16 does", "encoding", "utf-16", (str(path),))
        raise InputError(f"{path} is not UTF-8 text.", advice=[advice]) from error
    return (text.encode() if encoding else data).removeprefix(codecs.BOM_UTF8)
