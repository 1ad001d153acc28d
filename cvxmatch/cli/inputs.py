"""The files that a command reads, and the places that it writes to."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import Advice, InputError, listing
from ..files.columns import Reader
from ..files.frames import read_columns
from ..files.options import FileOptions
from ..files.reading import read_table
from ..files.table import RawTable
from ..files.writing import ENDINGS, check_format
from .options import ReadOptions, names

_COUNTS = ("skip", "header_rows")  # Without a file's name, these are for the first file.


def file_options(given: ReadOptions, paths: Sequence[Path]) -> list[FileOptions]:
    """The options of each file, from the likes of `--sheet 2024` and `--skip target.csv=3`."""
    settled: list[dict[str, Any]] = [{} for _ in paths]
    for option in ("encoding", "separator", "quotes", "sheet", *_COUNTS):
        flag = "--" + option.replace("_", "-")
        own: dict[int, str] = {}
        shared: dict[int, str] = {}
        for text in getattr(given, option) or ():
            named = {k: _value_for(path, text) for k, path in enumerate(paths)}
            own |= {k: value for k, value in named.items() if value}
            if not any(named.values()):
                shared = dict.fromkeys([0] if option in _COUNTS else range(len(paths)), text)
        for k, text in (shared | own).items():
            if option in _COUNTS and not text.isdecimal():
                raise InputError(
                    f"{flag} takes N, or FILE=N for a file that is read; not {text!r}."
                )
            settled[k][option] = int(text) if option in _COUNTS else text
    return [FileOptions(**options) for options in settled]


def _value_for(path: Path, text: str) -> str | None:
    """The VALUE in FILE=VALUE, if FILE is a path or a part of that folder."""
    for at in (i for i, character in enumerate(text) if character == "="):
        if text[:at] == path.name or path in (Path(text[:at]), Path(text[:at]).parent):
            return text[at + 1 :]
    return None


def read_inputs(
    path: Path, options: FileOptions, on: list[str], decimal: str | None
) -> tuple[RawTable, pd.DataFrame]:
    """A table, and the columns that `--on` names, each with a finite number in every row."""
    if not names(on):
        raise InputError("Name the input columns with --on.")
    table = read_table(path, names(on), options)
    titles = table.titles(names(on))
    [columns] = read_columns(Reader(decimal, amounts=titles), titles, [table])
    return table, table.frame(columns)


def check_outputs(
    inputs: Sequence[Path], output: Path | None, report: Path | None, rule: Path | None = None
) -> None:
    """Refuse destinations that will not do, before any work is spent."""
    if output and report and output.resolve() == report.resolve():
        raise InputError(f"-o and --report both name {output}.")
    for flag, path, endings in (
        ("-o", output, ENDINGS),
        ("--report", report, (".html", ".htm")),
        ("--save-rule", rule, (".json",)),
    ):
        if path is None:
            continue
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(
                f"{path} is an input, and is never overwritten. Give {flag} another name."
            )
        if not path.name.lower().endswith(endings):
            raise InputError(f"Cannot write {path}: the formats are {listing(endings, most=12)}.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not os.access(path.resolve().parent, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is read-only.")


def check_new_column(table: RawTable, name: str, output: Path) -> None:
    """Refuse a name that is blank or taken, or a format that cannot hold the table."""
    if not name.strip():
        raise InputError("--weight-column needs a name.")
    if table.named(name):
        numbered = (f"{name}_{k}" for k in range(2, len(table.header) + 3))
        free = next(other for other in numbered if not table.named(other))
        raise InputError(
            f"{table.name} has a column {name!r} already.",
            advice=[Advice("To call the new one something else", "weight_column", free)],
        )
    check_format(table, name, output)


def check_numbered_columns(table: RawTable, name: str) -> None:
    """Refuse a table that has the likes of weight_1, which is what replicates are called."""
    for title in table.header:
        stem, _, number = title.rpartition("_")
        if number.isdecimal() and stem.casefold() == name.casefold():
            advice = Advice("To call the new ones something else", "weight_column", f"new_{name}")
            raise InputError(f"{table.name} has a column {title!r} already.", advice=[advice])
