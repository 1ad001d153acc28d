"""What reaches the terminal: results on standard output, notes and errors on standard error."""

import logging
import os
import re

from rich.console import Console
from rich.text import Text

from .advice import with_flags


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has left, as `head` does, is no reason to leave files unwritten."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


out = _Console(markup=False, emoji=False, highlight=False)
_err = _Console(stderr=True)

# Control characters other than the newline, and those that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, style: str = "") -> Text:
    r"""Text that a terminal shows and does not obey.

    >>> print(plain("[red]\x1b[2J"))
    [red]\x1b[2J
    """
    return Text(_UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text), style)


def say(text: str = "", style: str = "") -> None:
    """Print a result, leaving its lines as they are."""
    out.print(plain(text, style), soft_wrap=True)


def note(message: str) -> None:
    """Tell of something that was tidied or assumed."""
    _err.print(Text("Note:", "yellow"), plain(message), soft_wrap=True)


class NotePrinter(logging.Handler):
    """Prints the notes of the file layer."""

    def emit(self, record: logging.LogRecord) -> None:
        note(with_flags(vars(record)["text"], vars(record)["advice"]))


def complain(message: str) -> None:
    """Tell why the command stopped."""
    _err.print(Text("Error:", "bold red"), plain(message), soft_wrap=True)
