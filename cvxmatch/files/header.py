"""Which lines of a text file or a sheet are its header, and which rows are not data."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.arrays import Integers
from ..core.errors import Advice, InputError, counted
from .arrays import Rows, as_text, lines_of
from .cells import RawColumn, fold
from .notes import note
from .options import FileOptions
from .table import Lines, NoRowsError, RawTable

TOP = 200  # How many lines are searched for the header.


def find_header(file: str, lines: Lines, wanted: Sequence[str], skip: int | None) -> int:
    """The position of the first line that has the wanted columns, or failing that, any of them."""
    filled = {i: set(map(fold, line)) - {""} for i, line in enumerate(lines)}
    filled = {i: cells for i, cells in filled.items() if cells and i >= (skip or 0)}
    if not filled:
        raise NoRowsError(f"{file} is empty{f' below line {skip}' if skip else ''}.")
    names = set(map(fold, wanted))
    # A title fills only the first cell of its line.
    wide = [i for i in filled if "".join(lines[i][1:]).strip()]
    choices = [
        *(i for i in wide if names and names <= filled[i]),
        *(i for i in [*wide, *filled] if names & filled[i]),
        *wide,
        *filled,
    ]
    header = choices[0] if skip is None else min(filled)
    above = [i for i in filled if i < header]
    if earlier := [i for i in above if len(filled[i] & filled[header]) > 1]:
        raise InputError(
            f"{file} has a header on line {earlier[0] + 1} and another on line {header + 1}.",
            advice=[Advice("To read only the second table", "skip", header, (file,))],
        )
    if above:
        note(f"Skipped {counted(len(above), 'line')} above the header of {file}.", harmless=True)
    return header


def data_rows(file: str, rows: Rows, options: FileOptions) -> RawTable:
    """The table of what lies below a header, less blank rows and the rest of the header."""
    kept = _filled(rows)
    if blank := int(np.sum(~kept)):
        note(f"Skipped {counted(blank, 'blank row')} of {file}.", harmless=True)
    if more := (options.header_rows or 1) - 1:
        kept[np.flatnonzero(kept)[:more]] = False
        note(f"Skipped {counted(more, 'more row')} of the header of {file}.", harmless=True)
    rows = rows if kept.all() else rows.filter(kept)
    numbers = np.flatnonzero(kept) + 1
    table = RawTable(file, rows, numbers, header_in_doubt=options.header_rows is None)
    if len(rows):
        _refuse_repeated_header(table, numbers)
        _refuse_closing_line(table, after_gap=not kept[: numbers[-1]][-4:].all())
    return table


def _filled(rows: Rows) -> NDArray[np.bool_]:
    """Whether each row has a cell that is not blank."""
    # The first character of the first column settles nearly all, far sooner than trimming does.
    filled = np.array(pc.greater_equal(as_text(rows[0]), "!").fill_null(False), bool)
    for cells in rows.columns:
        if len(doubtful := np.flatnonzero(~filled)):
            trimmed = pc.utf8_trim_whitespace(as_text(cells.take(doubtful)))
            filled[doubtful] = pc.not_equal(trimmed, "").fill_null(False).to_numpy()
    return filled


def _refuse_repeated_header(table: RawTable, row_numbers: Integers) -> None:
    """Files that were joined end to end have a header in the middle."""
    same = np.ones(len(table.rows), bool)
    for title, cells in zip(table.header, table.rows.columns, strict=True):
        if same.any():
            same &= pc.equal(as_text(cells).fill_null(""), title).to_numpy()
    if same.any() and len(table.header) > 1:
        row = row_numbers[same.argmax()]
        raise InputError(f"Row {row:,} of {table.name} repeats the header. Remove it.")


def _refuse_closing_line(table: RawTable, after_gap: bool) -> None:
    """A spreadsheet's sums, or a footnote, would pass for one more row."""
    [last] = lines_of(table.rows[-1:].columns)
    for i, cell in enumerate(last):
        if re.fullmatch(r"(grand )?totals?:?", fold(cell)) and _occurs_once(table, i, cell):
            raise InputError(f"The last row of {table.name} is a line of totals. Remove it.")
    alone = len(last) > 1 and not "".join(last[1:]).strip()
    if after_gap and alone and len(last[0].split()) > 1 and _occurs_once(table, 0, last[0]):
        raise InputError(
            f"The last row of {table.name} looks like a note: {last[0][:60]!r}. "
            "Remove it, or else the blank row above it."
        )


def refuse_second_header(table: RawTable, elsewhere: Mapping[str, Sequence[RawColumn]]) -> None:
    """Survey tools write questions or codes below the names, which would pass for respondents.

    Args:
        elsewhere: For each column that is matched, its cells in the other files.
    """
    if not table.header_in_doubt:
        return
    matched = {table.header.index(table.title(name)): cells for name, cells in elsewhere.items()}

    def is_header(line: Sequence[str]) -> bool:
        """Whether it has only words that occur once, and that the other files lack."""
        filled = {i: cell for i, cell in enumerate(line) if cell.strip()}
        return (
            all(re.search(r"[^\W\d]{3}", cell) for cell in filled.values())
            and any(i in matched for i in filled)
            and all(_occurs_once(table, i, cell) for i, cell in filled.items())
            and not any(_has(cells, line[i]) for i in filled for cells in matched.get(i, ()))
        )

    top = lines_of(table.rows[:3].columns)
    # If all three rows are like that, such words are what the table holds.
    count = next((k for k, line in enumerate(top) if not is_header(line)), 0)
    if count:
        example = next(top[0][i] for i in matched if top[0][i].strip())
        raise InputError(
            f"Row 1 of {table.name} looks like more of the header: its cells, such as "
            f"{example[:60]!r}, are words that no other row has.",
            advice=[
                Advice("If it is", "header_rows", count + 1, (table.name,)),
                Advice("If it is data", "header_rows", 1, (table.name,)),
            ],
        )


def _occurs_once(table: RawTable, position: int, cell: str) -> bool:
    return bool(pc.sum(pc.equal(as_text(table.rows[position]), pa.scalar(cell))).as_py() == 1)


def _has(cells: RawColumn, label: str) -> bool:
    labels = [*cells.categories().cat.categories, *cells.value_labels.values()]
    return fold(label).removesuffix(".") in {fold(one).removesuffix(".") for one in labels}
