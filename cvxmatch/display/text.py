"""Plain text for terminals."""

from __future__ import annotations

from collections.abc import Sequence

MOST_LINES = 20
_WIDEST_CELL = 32


def printable(value: object, width: int = _WIDEST_CELL) -> str:
    r"""A user's text, cut to a width, with no character that a terminal would act on.

    >>> printable("red\x1b[31m")
    'red\\x1b[31m'
    """
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
    return text if len(text) <= width else text[: width - 1] + "…"


def table(
    header: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1, most: int = MOST_LINES
) -> str:
    """Columns of text, the first few set to the left. A long table is cut short."""
    lines = [[printable(cell) for cell in row] for row in [header, *rows[:most]]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = [
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    ]
    if len(rows) > most:
        text.append(f"… and {len(rows) - most:,} more")
    return "\n".join(text)
