"""What reaches the terminal: results on standard output, notes and errors on standard error."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.text import Text

from ..core.errors import CvxmatchError, InputError

out = Console(markup=False, emoji=False, highlight=False)
_err = Console(stderr=True)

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


@contextmanager
def expected_failures() -> Iterator[None]:
    """End with a message and a status: 2 for bad input, 1 for a problem that was not solved."""
    try:
        yield
    except CvxmatchError as error:
        _err.print(Text("Error:", "bold red"), plain(str(error)), soft_wrap=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
