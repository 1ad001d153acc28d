"""What the user has settled about the form of a file, and the libraries that formats need."""

import importlib
from dataclasses import dataclass
from typing import Any

from ..core import checks
from ..core.errors import InputError


@dataclass(frozen=True)
class FileOptions:
    """How to read one file. A format ignores the options that mean nothing for it.

    Attributes:
        separator: One character, or "tab".
        quotes: Whether a quote at the start of a cell is to "enclose" it, or is "literal".
        skip: How many lines lie above the header.
        header_rows: How many rows the header takes. The first has the columns' names.
        sheet: The name of a workbook's sheet.
    """

    encoding: str | None = None
    separator: str | None = None
    quotes: str | None = None
    skip: int | None = None
    header_rows: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"A separator is one character, such as ';', or tab; not {mark!r}.")
        if self.quotes is not None:
            checks.choice("quotes", self.quotes, ("enclose", "literal"))
        if self.skip is not None:
            checks.count("skip", self.skip, least=0)
        if self.header_rows is not None:
            checks.count("The number of header rows", self.header_rows, least=1)


def extra(module: str, needed_by: str, name: str = "files") -> Any:
    """Import a library that comes with one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{needed_by} need {module}. Install it with the extra: pip install ".[{name}]".'
        ) from error
