"""A published table's lines of figures, apart from its titles, footnotes and totals."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..core.errors import InputError, counted
from .cells import RawColumn, fold, spaced
from .columns import DECIMAL_ADVICE
from .notes import note
from .spellings import NUMBERS
from .table import Lines

Cell = tuple[str, ...]  # A level of each column.

_FIGURE = re.compile(r"[-+−]?[.,]?\d[\d.,'’ ]*([eE][-+]?\d+)? ?%?")
_TOTAL = re.compile(r"((grand |sub-?)?totals?|all|overall|sum|both sexes)\b.*|.* total")
# Published figures are rounded, so sums that should agree may differ by this share.
ROUNDING = 0.02 + 1e-9


@dataclass(frozen=True)
class PrintedTable:
    """The lines from a table's header to its last figure, all of one width.

    Attributes:
        header: Blank if the table has none.
        body: The cells of each line that is not blank, by the line's number in the file.
    """

    file: str
    header: Sequence[str]
    body: Mapping[int, Sequence[str]]
    skipped: int

    @classmethod
    def of(cls, file: str, lines: Lines, skip: int | None = None) -> "PrintedTable | None":
        """Find the table among a file's lines. None if no line ends in a figure."""
        width = max(map(len, lines), default=0)
        padded = ([*map(spaced, line), *[""] * (width - len(line))] for line in lines)
        filled = {n: line for n, line in enumerate(padded, 1) if any(line) and n > (skip or 0)}
        figures = [n for n, line in filled.items() if any(map(is_figure, line[1:]))]
        if not figures:
            return None
        # A title such as "Year:, 2020" is narrower than the table.
        usual = Counter(_reach(filled[n]) for n in figures).most_common(1)[0][0]
        wide = [n for n, line in filled.items() if _reach(line) >= min(usual, 3)]
        first = next(n for n in wide if n in figures)
        header = max((n for n in wide if n < first), default=None)
        if header is None and re.fullmatch(
            r"(19|20)\d\d", filled[first][_reach(filled[first]) - 1]
        ):
            header = first  # The column of figures is headed by its year.
        start = header or first - 1
        end = max(n for n in wide if n in figures or n < max(figures) or all(filled[n][:usual]))
        body = {n: line for n, line in filled.items() if start < n <= max(end, figures[-1])}
        used = [j for j in range(width) if any(line[j] for line in body.values())]
        if len(used) < 2:
            return None
        return cls(
            file,
            [filled[header][j] if header else "" for j in used],
            {n: [line[j] for j in used] for n, line in body.items()},
            len(filled) - len(body) - bool(header),
        )

    def column(self, position: int) -> list[str]:
        """The cells in one column of the body."""
        return [line[position] for line in self.body.values()]

    def figure_columns(self) -> list[int]:
        """The positions, other than the first, in which most of the filled cells are figures."""
        cells = {j: list(filter(None, self.column(j))) for j in range(1, len(self.header))}
        return [j for j in cells if sum(map(is_figure, cells[j])) >= len(cells[j]) / 2]

    def figures(self, position: int, decimal: str | None) -> dict[int, float]:
        """A column's numbers by line, as printed: 48% is 48, and a count is an integer."""
        texts = {n: line[position] for n, line in self.body.items() if line[position]}
        for n, text in texts.items():
            if not is_figure(text):
                raise InputError(f"Line {n} of {self.file} has {text!r} in place of a number.")
        bare = [text.removesuffix("%").strip() for text in texts.values()]
        cells = RawColumn.of(self.file, self.header[position], bare)
        marks = NUMBERS.fitting(cells, decimal, "Correct it.")
        if doubtful := NUMBERS.ambiguity(cells, marks):
            percent = any("%" in text for text in texts.values())
            if any("," in text for text in bare):
                marks = ["comma" if percent else "point"]  # Without %, 1,234 is a count.
            elif not (percent or _are_percentages(bare)):
                cause = f"{doubtful}, whose point could mark decimals or thousands."
                raise InputError(cause, advice=DECIMAL_ADVICE)
        point = "." if marks[0] == "point" else ","
        values = cells.values(NUMBERS.spellings[marks[0]]).tolist()
        return {
            n: int(value) if value.is_integer() and point not in text else value
            for n, text, value in zip(texts, bare, values, strict=True)
        }

    def tell_of_skipped_lines(self) -> None:
        """Note the titles and footnotes."""
        if self.skipped:
            lines = counted(self.skipped, "line")
            note(f"Skipped {lines} above or below the table in {self.file}.", harmless=True)


def _reach(line: Sequence[str]) -> int:
    """How many cells a line has, up to its last that is filled."""
    return max(j + 1 for j, cell in enumerate(line) if cell)


def _are_percentages(texts: Sequence[str]) -> bool:
    """Whether the likes of 48.125 sum to 100, or to 100 for each of several variables."""
    hundreds = sum(float(re.sub(r"[^\d.]", "", text)) for text in texts) / 100
    return hundreds > 0.5 and abs(hundreds - round(hundreds)) < 0.001


def is_figure(cell: str) -> bool:
    """Whether a cell is written as a share, a count or a percentage."""
    return bool(_FIGURE.fullmatch(cell))


def is_total(cell: str) -> bool:
    """Whether a cell has a word for the sum of other lines."""
    return bool(_TOTAL.fullmatch(fold(cell)))


def agree(first: float, second: float) -> bool:
    """Whether two sums are the same but for rounding."""
    return abs(first - second) <= ROUNDING * max(first, second)


def is_whole(total: float) -> bool:
    """Whether a sum is that of shares or of percentages."""
    return agree(total, 1) or agree(total, 100)


def totals_among(cells: Mapping[int, Cell], figures: Mapping[int, float]) -> list[int]:
    """The lines that are called a total, and that equal the sum of the lines which they cover."""
    called = [n for n, cell in cells.items() if any(map(is_total, cell))]
    plain = [n for n in cells if n not in called]
    totals = []
    for n in called:
        fixed = [(j, level) for j, level in enumerate(cells[n]) if level and not is_total(level)]
        parts = [m for m in plain if all(cells[m][j] == level for j, level in fixed)]
        # A level such as "All day" is one of the parts of a total, so try with those too.
        others = [m for m in called if m != n and len(cells[n]) == 1]
        for covered in parts, parts + others:
            enough = len(covered) > 1 or (covered and fixed)
            if enough and n not in totals and agree(figures[n], sum(figures[m] for m in covered)):
                totals.append(n)
    return totals
