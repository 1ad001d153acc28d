"""HTML for reports and notebooks. Every word is escaped here, and nothing is fetched."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from .chart import Chart
from .text import printable

_WIDEST_CELL = 200
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2328; background: #fff;
  max-width: 56rem; margin: 2.5rem auto; padding: 0 1.25rem; overflow-wrap: anywhere }
h1 { font-size: 1.8rem; margin: 0 0 .75rem }
h2 { font-size: 1.25rem; margin: 2.25rem 0 .75rem; border-bottom: 2px solid #0072b2 }
p { margin: .25rem 0 }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #dde2e6; vertical-align: top }
th { background: #f2f5f7; white-space: nowrap }
caption { color: #5a646c }
figure { margin: 1.5rem 0; break-inside: avoid }
svg { max-width: 100%; height: auto; overflow: visible }
"""


@dataclass(frozen=True)
class Heading:
    """The start of a section."""

    words: str


@dataclass(frozen=True)
class Grid:
    """A table whose first few columns hold words, and the rest figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: int = 1
    note: str = ""


Element = str | Heading | Grid | Chart


def fragment(blocks: Iterable[Element]) -> str:
    """Blocks as HTML. A string is a paragraph."""
    # The classes keep a notebook from reading dollar signs as mathematics.
    return "\n".join(['<div class="tex2jax_ignore mathjax_ignore">', *map(_html, blocks), "</div>"])


def page(title: str, blocks: Iterable[Element]) -> str:
    """A whole document."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n"
        f"<body>\n<h1>{escape(title)}</h1>\n{fragment(blocks)}\n</body>\n</html>\n"
    )


def _html(block: Element) -> str:
    if isinstance(block, Chart):
        return f'<figure aria-label="{escape(block.title)}">{block.svg()}</figure>'
    if isinstance(block, Heading):
        return f"<h2>{escape(block.words)}</h2>"
    if isinstance(block, str):
        return f"<p>{escape(printable(block, 2000))}</p>"
    style = "caption-side:bottom;text-align:left"
    note = f'<caption style="{style}">{escape(block.note)}</caption>' if block.note else ""
    rows = "\n".join(_row("td", row, block.left) for row in block.rows)
    head = _row("th", block.header, block.left)
    return f"<table>{note}<thead>{head}</thead><tbody>\n{rows}</tbody></table>"


def _row(tag: str, cells: Sequence[object], left: int) -> str:
    joined = "".join(
        f'<{tag} style="text-align:{"left" if column < left else "right;white-space:nowrap"}">'
        f"{escape(printable(cell, _WIDEST_CELL))}</{tag}>"
        for column, cell in enumerate(cells)
    )
    return f"<tr>{joined}</tr>"
