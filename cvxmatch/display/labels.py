"""Users' words on a plot: cut to fit, never read as mathematics, and in a font that has them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

from .text import printable

_BROAD = "MWmw@%…ЖШЩЮжшщю"


def width(words: str) -> float:
    """Roughly the room that text takes, in digits."""
    return sum(
        1.7 if c in _BROAD or unicodedata.east_asian_width(c) in "WF" else 1 + 0.2 * c.isupper()
        for c in words
    )


def short(value: object, most: int = 26) -> str:
    """Text with its middle left out, since long labels tend to differ at one end.

    >>> short("household income in 2019", 14)
    'househ…n 2019'
    """
    words = printable(value, len(str(value)) * 10 + 1)
    if width(words) <= most:
        return words
    cuts = (f"{words[:keep]}…{words[-keep:]}" for keep in range(most // 2, 0, -1))
    return next(cut for cut in cuts if width(cut) <= most)


def literal(words: Iterable[str]) -> dict[str, Any]:
    """Matplotlib's text properties for showing these words as they are."""
    from matplotlib import rcParams

    families = list(rcParams["font.family"])
    for letter in sorted({c for word in words for c in word if not c.isascii()}):
        if not any(ord(letter) in _letters(family) for family in families):
            families += _family_with(letter)
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _family_with(letter: str) -> list[str]:
    from matplotlib.font_manager import fontManager

    names = {
        font.name
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last" not in font.name
    }
    plain_first = sorted(names, key=lambda name: ("Sans" not in name, "Mono" in name, name))
    return next(([name] for name in plain_first if ord(letter) in _letters(name)), [])


@cache
def _letters(family: str) -> frozenset[int]:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    try:
        return frozenset(get_font(findfont(FontProperties(family=[family]))).get_charmap())
    except OSError, RuntimeError:  # A font that was removed, or has only bitmaps.
        return frozenset()
