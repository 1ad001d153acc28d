"""SPSS and Stata files, whose codes have value labels, through pyreadstat."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.errors import InputError
from ..arrays import as_floats_or_text, holds_dates, narrowed
from ..margins import repeated
from ..options import extra
from ..table import Codebook, RawTable

_NAMES = {".sav": ("SPSS", r"[^\W\d_][\w.@#$]{0,63}"), ".dta": ("Stata", r"[^\W\d]\w{0,31}")}


def read_labelled(path: Path) -> RawTable:
    """The codes as they are stored, with their codebook."""
    library, spss = _library(), path.suffix.lower() == ".sav"
    read = library.read_sav if spss else library.read_dta
    try:
        with path.open("rb") as file:
            frame, about = read(file, user_missing=spss)
    except (library.ReadstatError, library.PyreadstatError, UnicodeError) as error:
        program, _ = _NAMES[path.suffix.lower()]
        raise InputError(f"Cannot read {path} as a file from {program}: {error}.") from error
    # Stata's labels for .a to .z go with those codes, which are read as missing.
    value_labels = {
        name: {code: label for code, label in labels.items() if spss or not isinstance(code, str)}
        for name, labels in about.variable_value_labels.items()
    }
    codebook = Codebook(
        value_labels=value_labels,
        column_labels={name: text for name, text in about.column_names_to_labels.items() if text},
        missing=about.missing_ranges,
        formats=about.original_variable_types if spss else {},
    )
    stored = pa.Table.from_pandas(frame.mask(frame.isin([""])), preserve_index=False)
    columns = [cells if holds_dates(cells) else narrowed(cells) for cells in stored.columns]
    rows = pa.Table.from_arrays(columns, stored.column_names)
    return RawTable(str(path), rows, codebook=codebook)


def check_names(names: list[str], path: Path) -> None:
    """Refuse the names that the program would not take."""
    _library()
    program, pattern = _NAMES[path.suffix.lower()]
    for name in names:
        if not re.fullmatch(pattern, name):
            raise InputError(
                f"{program} does not allow the column name {name!r}. Use a short name of letters, "
                "digits and underscores, or write another format."
            )
    if twice := repeated([name.casefold() if program == "SPSS" else name for name in names]):
        raise InputError(f"{program} does not allow two columns named {twice!r}. Rename one.")


def write_labelled(table: RawTable, path: Path) -> None:
    """Write codes with their labels. Stata has no ranges of missing codes, so those go blank."""
    library, book, spss = _library(), table.codebook, path.suffix == ".sav"
    frame, value_labels = {}, {}
    for title, cells in zip(table.header, table.rows.columns, strict=True):
        labels = book.value_labels.get(title, {})
        if not spss:
            cells = book.answered(title, cells)
            if not all(isinstance(code, int | float) and code % 1 == 0 for code in labels):
                cells, labels = book.shown(title, cells), {}  # Stata labels only whole numbers.
        if labels:
            value_labels[title] = {code if spss else int(code): labels[code] for code in labels}
        cells = as_floats_or_text(cells, table.untyped)
        if cells.type in (pa.string(), pa.large_string()):
            cells = pc.fill_null(cells, "")
        frame[title] = cells.to_pandas()
    about: dict[str, Any] = {
        "column_labels": [book.column_labels.get(title) for title in frame],
        "variable_value_labels": value_labels,
    }
    if spss:
        about |= {"missing_ranges": dict(book.missing), "variable_format": dict(book.formats)}
    write = library.write_sav if spss else library.write_dta
    try:
        write(pd.DataFrame(frame), str(path), **about)
    except (library.ReadstatError, library.PyreadstatError) as error:
        raise OSError(str(error)) from error
    # pyreadstat does not report a write that the disk cut short.
    try:
        whole = len(read_labelled(path).rows) == len(table.rows)
    except InputError:
        whole = False
    if not whole:
        raise OSError("it was cut short, as it is when the disk is full")


def _library() -> Any:
    return extra("pyreadstat", "SPSS and Stata files")
