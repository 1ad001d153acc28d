"""A published table's lines of figures, apart from its titles, footnotes and totals."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.errors import InputError, counted
from .cells import RawColumn, fold, spaced
from .columns import DECIMAL_ADVICE
from .notes import note
from .spellings import NUMBERS
from .table import Lines

Cell = tuple[str, ...]  # A level of each column.

_FIGURE = re.compile(r"[-+−]?[.,]?\d[\d.,'’ ]*([eE][-+]?\d+)? ?%?")
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|overall|sum|both sexes)\b.*|.* total|persons|(un)?weighted base"
    r"|all\b(?! (others?|of|the|else|remaining)\b).*"  # "All of the time" is an answer.
)
# A title or a footnote, even if a comma in it sets a year apart like a figure.
_CAPTION = re.compile(r"table [\w.]*\d\w*[:.] |(notes?|sources?) ?:")
PERCENT = re.compile(r"%|per ?cent|pct")
SUM_WORDS = ("total", "sum")  # What stands in place of a level, beside a weighted sum.
MEAN_WORDS = ("", "mean", "average")  # What stands in place of a level, beside a mean.
# Published figures are rounded, so sums that should agree may differ by this share.
ROUNDING = 0.02 + 1e-9


@dataclass(frozen=True)
class PrintedTable:
    """The lines from a table's header to its last figure, all of one width.

    Attributes:
        header: Blank if the table has none.
        body: The cells of each line that is not blank, by the line's number in the file.
        whole: The table that these lines are part of, in which their figures are read.
    """

    file: str
    header: Sequence[str]
    body: Mapping[int, Sequence[str]]
    skipped: int
    whole: PrintedTable | None = None
    _figures: dict[Any, dict[int, float]] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(cls, file: str, lines: Lines, skip: int | None = None) -> PrintedTable | None:
        """Find the table among a file's lines. None if no line ends in a figure."""
        width = max(map(len, lines), default=0)
        padded = ([*map(spaced, line), *[""] * (width - len(line))] for line in lines)
        filled = {n: line for n, line in enumerate(padded, 1) if any(line) and n > (skip or 0)}
        captions = [n for n, line in filled.items() if _CAPTION.match(fold(line[0]))]
        filled = {n: line for n, line in filled.items() if n not in captions}
        if not _with_figures(filled):  # They may come first.
            filled = {
                n: [*line[1:], line[0]] if any(line[1:]) else line for n, line in filled.items()
            }
        if not (figures := _with_figures(filled)):
            return None
        usual = Counter(_reach(filled[n]) for n in figures).most_common(1)[0][0]
        # A title such as "Year:, 2020" is narrower than the table.
        first = next(n for n in figures if _reach(filled[n]) >= min(usual, 3))
        header = _header(filled, first, usual)
        # A line that lacks its figure belongs to the table, so that it is refused and not lost.
        last = max(
            n for n in filled if n in figures or _is_entry(filled[n], usual, n - 1 in filled)
        )
        body = {n: line for n, line in filled.items() if (header or first - 1) < n <= last}
        used = [j for j in range(width) if any(line[j] for line in body.values())]
        if len(used) < 2:
            return None
        return cls(
            file,
            [filled[header][j] if header else "" for j in used],
            {n: [line[j] for j in used] for n, line in body.items()},
            len(captions) + len(filled) - len(body) - bool(header),
        )

    def on_lines(self, numbers: Sequence[int]) -> PrintedTable:
        """Some of the lines, as a table."""
        return replace(self, body={n: self.body[n] for n in numbers}, skipped=0, whole=self)

    def column(self, position: int) -> list[str]:
        """The cells in one column of the body."""
        return [line[position] for line in self.body.values()]

    def figure_columns(self) -> list[int]:
        """The positions, other than the first, in which most of the filled cells are figures."""
        cells = {j: list(filter(None, self.column(j))) for j in range(1, len(self.header))}
        return [j for j in cells if sum(map(is_figure, cells[j])) >= len(cells[j]) / 2]

    def figures(self, position: int, decimal: str | None) -> dict[int, float]:
        """A column's numbers by line, as printed: 48% is 48, and a count is an integer."""
        if self.whole is not None:
            figures = self.whole.figures(position, decimal)
            return {n: figures[n] for n in self.body if n in figures}
        if (position, decimal) not in self._figures:
            self._figures[position, decimal] = self._read_figures(position, decimal)
        return self._figures[position, decimal]

    def _read_figures(self, position: int, decimal: str | None) -> dict[int, float]:
        texts = {n: line[position] for n, line in self.body.items() if line[position]}
        for n, text in texts.items():
            if not is_figure(text):
                raise InputError(f"Line {n} of {self.file} has {text!r} in place of a number.")
        bare = [text.removesuffix("%").strip() for text in texts.values()]
        cells = RawColumn.of(self.file, self.header[position], bare)
        marks = NUMBERS.fitting(cells, decimal, "Correct it.")
        if doubtful := NUMBERS.ambiguity(cells, marks):
            percent = any(PERCENT.search(fold(t)) for t in [self.header[position], *texts.values()])
            sizes = [text for n, text in zip(texts, bare, strict=True) if not self._gives_mean(n)]
            if any("," in text for text in bare):
                marks = ["comma" if percent else "point"]  # Without %, 1,234 is a count.
            elif "." in "".join(sizes) and not (percent or _are_percentages(sizes)):
                cause = f"{doubtful}, whose point could mark decimals or thousands."
                raise InputError(cause, advice=DECIMAL_ADVICE)
        point = "." if marks[0] == "point" else ","
        values = cells.values(NUMBERS.spellings[marks[0]]).tolist()
        self._refuse_mixed_units(texts, values)
        return {
            n: int(value) if value.is_integer() and point not in text else value
            for n, text, value in zip(texts, bare, values, strict=True)
        }

    def _refuse_mixed_units(self, texts: dict[int, str], values: list[float]) -> None:
        """48% beside 0.52 would be read as 48 to 0.52."""
        variables = {n: self.body[n][0] if len(self.header) > 2 else "" for n in texts}
        in_percent = {variables[n] for n, text in texts.items() if text.endswith("%")}
        for (n, text), value in zip(texts.items(), values, strict=True):
            is_fraction = 0 < value < 1 and not text.endswith("%") and not self._gives_mean(n)
            if is_fraction and variables[n] in in_percent:
                raise InputError(
                    f"Line {n} of {self.file} has {text!r} among percentages. Write them alike."
                )

    def _gives_mean(self, n: int) -> bool:
        return len(self.header) > 2 and fold(self.body[n][1]) in (*MEAN_WORDS, *SUM_WORDS)

    def tell_of_skipped_lines(self) -> None:
        """Note the titles and footnotes."""
        if self.skipped:
            lines = counted(self.skipped, "line")
            note(f"Skipped {lines} above or below the table in {self.file}.", harmless=True)


def _with_figures(lines: Mapping[int, Sequence[str]]) -> list[int]:
    return [n for n, line in lines.items() if any(map(is_figure, line[1:]))]


def _header(lines: Mapping[int, Sequence[str]], first: int, width: int) -> int | None:
    """The number of the header's line, given that of the first line with a figure."""
    above = [n for n, line in lines.items() if n < first and _reach(line) >= min(width, 3)]
    if not above:  # The figures may be headed by their year.
        year = re.fullmatch(r"(19|20)\d\d", lines[first][_reach(lines[first]) - 1])
        is_variable = lines[first][0] == lines.get(first + 1, [None])[0]
        return first if year and not is_variable else None
    header = above[-1]
    while header - 1 in above and all(lines[header - 1][:width]):
        header -= 1  # The line below was an entry with a word in place of its figure.
    return header


def _is_entry(line: Sequence[str], width: int, adjoins: bool) -> bool:
    """Whether a line at the foot has a level. A footnote is a sentence, or starts like one.

    Args:
        adjoins: Whether the line above is filled. A short line below a gap is a footnote.
    """
    if re.match(r"[*†‡(\[`]|(notes?|sources?)\b|.*:", fold(line[0])):
        return False
    if not adjoins:
        return _reach(line) >= width
    is_sentence = len(line[0].split()) > 5 or line[0].endswith(".")
    return any(line[1:]) or (width == 2 and not is_sentence)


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
