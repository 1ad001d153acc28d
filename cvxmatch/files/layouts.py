"""Margins from a table, in either of two layouts.

"levels"                      "cells"
variable  level  share        age    sex  count
sex       F      48%          young  F    1,200
sex       M      52%          young  M    1,150
income           52000        old    F    1,900
"""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..core import checks
from ..core.errors import Advice, InputError, counted, suggestion
from .cells import fold
from .margins import Margin
from .notes import note
from .printed import (
    MEAN_WORDS,
    PERCENT,
    ROUNDING,
    SUM_WORDS,
    Cell,
    PrintedTable,
    agree,
    is_total,
    is_whole,
    totals_among,
)

LAYOUTS = ("levels", "cells")
_JOINT = re.compile(r",| [x×] |[×*]")  # What joins the columns of a joint variable.
_VARIABLE = ("variable", "var", "margin", "column", "characteristic", "dimension", "question")
# Titles of counts or shares; and of figures that are printed beside them, but are neither.
_VALUES = re.compile(r"n|count|freq(uency|\.)?|estimate|share|prop(ortion)?|(19|20)\d\d")
_ASIDE = re.compile(r"cum(ulative)?\b.*|moe|margin of error.*|se|(std\.?|standard) error|year")


@dataclass(frozen=True)
class MarginTable:
    """A printed table, with what is known of how to read it.

    Attributes:
        values: The name of the column of figures.
        is_column: Whether the training table has a column of some name, if that table is known.
    """

    printed: PrintedTable
    decimal: str | None = None
    values: str | None = None
    is_column: Callable[[str], bool] | None = None

    def variable_column(self) -> int | None:
        """The position of the first column whose cells name training columns, or so headed."""
        header = self.printed.header
        if (is_column := self.is_column) is None:
            return next((j for j, title in enumerate(header[:2]) if fold(title) in _VARIABLE), None)
        # In what may be a table of rows, one chance cell is not enough.
        least = 0.5 if any(map(is_column, header)) or not any(header) else 0
        for j in range(len(self.printed.header) - 1):
            names = set(self.printed.column(j)) - {""}
            known = [name for name in names if all(map(is_column, self._columns_of(name)))]
            if len(known) > least * len(names):
                return j
        return None

    def margins(self, layout: str | None) -> list[Margin]:
        """The margins in a layout, or in the one that the figures show."""
        self.printed.tell_of_skipped_lines()
        if layout != "cells" and (widened := _with_headings_as_a_column(self.printed)):
            return replace(self, printed=widened).margins("levels")
        if checks.choice("layout", layout or self._layout(), LAYOUTS) == "cells":
            return [self._cells()]
        return self._levels()

    def _layout(self) -> str:
        printed = self.printed
        if self.variable_column() is not None or not any(printed.header):
            return "levels"
        keys, candidates = self._cell_columns()
        if len(keys) != 2:
            return "cells"
        figures = printed.figures(candidates[0], self.decimal)
        groups = self._groups(0, [1], figures)
        groups = {name: _less_totals(cells, figures) for name, cells in groups.items()}
        shares = [
            cells for name, cells in groups.items() if not (_is_mean(cells) or is_total(name))
        ]
        sums = [sum(figures[n] for n in cells) for cells in shares]
        levels = [cell for cells in shares for cell in cells.values()]
        if not sums or all(map(is_whole, sums)):
            return "levels"
        alike = agree(min(sums), max(sums))
        grid = len(sums) > 1 and len(levels) >= 0.75 * len(sums) * len(set(levels))
        if alike and not grid:
            return "levels"
        if is_whole(sum(sums)) or (not alike and len(set(levels)) < len(levels)):
            return "cells"
        first, second = printed.header[:2]
        raise InputError(
            f"The figures in {printed.file} do not show how it is laid out.",
            advice=[
                Advice(f"If a line is a cell of {first!r} and {second!r}", "layout", "cells"),
                Advice(f"If {first!r} names variables", "layout", "levels"),
            ],
        )

    def _cells(self) -> Margin:
        printed = self.printed
        keys, candidates = self._cell_columns()
        if not all(printed.header[j] for j in keys):
            raise InputError(f"{printed.file} needs a header that names each column of levels.")
        columns = [printed.column(j) for j in keys]
        for k, cells in enumerate(columns[:-1]):
            if _printed_once(cells):
                note(f"Read blanks under {printed.header[keys[k]]!r} as the level above them.")
                columns[k] = _filled_down(cells)
        lines = dict(zip(printed.body, zip(*columns, strict=True), strict=True))
        names = tuple(printed.header[j] for j in keys)
        figures = {j: printed.figures(j, self.decimal) for j in candidates}
        return self._margin(names, lines, self._choose(",".join(names), lines, figures))

    def _levels(self) -> list[Margin]:
        printed, variable = self.printed, self.variable_column() or 0
        candidates = [j for j in printed.figure_columns() if j > variable + 1]
        if candidates or len(printed.header) > variable + 2:
            level = [variable + 1]
        else:  # The levels come first; or there are none, in a table of means.
            level = [variable - 1] if variable and printed.header[variable - 1] else []
        candidates = self._usable(candidates or [len(printed.header) - 1])
        columns = [printed.figures(j, self.decimal) for j in candidates]
        anywhere = {n: figure for column in columns for n, figure in column.items()}
        margins = []
        for name, cells in self._groups(variable, level, anywhere).items():
            if is_total(name) and not (self.is_column and self.is_column(name)) and _is_mean(cells):
                note(f"Skipped the line {name!r} of {printed.file}.", harmless=True)
            elif _is_mean(cells):
                [n] = cells
                mean = next(column[n] for column in columns if n in column)
                is_sum = fold(cells[n][0]) in SUM_WORDS
                margins.append(Margin(printed.file, (name,), {}, mean=mean, is_total=is_sum))
            else:
                figures = self._choose(name, cells, dict(zip(candidates, columns, strict=True)))
                names = self._columns_of(name, cells.values())
                split = {n: self._split(n, level, len(names)) for n, (level,) in cells.items()}
                margins.append(self._margin(names, split, figures))
        return margins

    def _groups(
        self, variable: int, level: Sequence[int], figures: Mapping[int, float]
    ) -> dict[str, dict[int, Cell]]:
        """The level on each line, by variable. A variable may be named on its first line only."""
        printed = self.printed
        groups: dict[str, dict[int, Cell]] = defaultdict(dict)
        spellings: dict[str, str] = {}
        for n, name in zip(printed.body, _filled_down(printed.column(variable)), strict=True):
            cell = (printed.body[n][level[0]] if level else "",)
            if not name:
                raise InputError(f"Line {n} of {printed.file} names no variable.")
            if n in figures or any(cell):  # Otherwise it is a heading.
                _require_figures(printed, [n], figures)
                groups[spellings.setdefault(fold(name), name)][n] = cell
        for cells in groups.values():
            # A heading may carry the variable's total.
            first, *rest = cells
            heading = cells[first] == ("",) and len(rest) > 1
            if heading and agree(figures[first], sum(figures[n] for n in rest)):
                cells[first] = ("Total",)
        return groups

    def _choose(
        self, name: str, cells: Mapping[int, Cell], columns: Mapping[int, Mapping[int, float]]
    ) -> Mapping[int, float]:
        """Of several columns of figures that say the same, the counts, which are least rounded."""
        full = {j: column for j, column in columns.items() if cells.keys() <= column.keys()}
        if not full:
            _require_figures(self.printed, cells, next(iter(columns.values())))
        lists = {j: [column[n] for n in cells] for j, column in full.items()}
        best = min(
            full, key=lambda j: is_whole(sum(full[j][n] for n in _less_totals(cells, full[j])))
        )
        if not all(_proportional(lists[best], other) for other in lists.values()):
            titles = [self.printed.header[j] for j in full]
            raise InputError(
                f"{self.printed.file} has columns of figures that disagree about {name!r}.",
                advice=[Advice(f"To use {title!r}", "values", title) for title in titles],
            )
        return full[best]

    def _cell_columns(self) -> tuple[list[int], list[int]]:
        """In a table of cells, the positions of the levels, and of the figures to their right."""
        printed = self.printed
        numeric = printed.figure_columns() or [len(printed.header) - 1]
        first = next(filter(self._holds_values, numeric), numeric[-1])
        if self.values is not None:
            first = min(first, self._named_column(self.values))
        if first - 1 in numeric and self._is_share_of(first, first - 1):
            first -= 1
        # R and pandas write row numbers first, under no title.
        numbered = first > 1 and not printed.header[0] and all(map(str.isdigit, printed.column(0)))
        keys = list(range(1 if numbered else 0, first))
        return keys, self._usable([j for j in numeric if j >= first])

    def _holds_values(self, position: int) -> bool:
        """Whether a column's title shows that its numbers are not levels."""
        title = fold(self.printed.header[position])
        if self.is_column:
            return not self.is_column(title)
        return bool(_VALUES.fullmatch(title) or PERCENT.search(title))

    def _is_share_of(self, right: int, left: int) -> bool:
        """Whether two columns give the same figures, as counts and as shares."""
        printed = self.printed
        if self.is_column and self.is_column(printed.header[left]):
            return False
        titles = fold(" ".join(printed.header[j] + printed.column(j)[0] for j in (left, right)))
        if not (PERCENT.search(titles) or re.search("share|prop|frac", titles)):
            return False
        first, second = (list(printed.figures(j, self.decimal).values()) for j in (left, right))
        return len(first) == len(second) and _proportional(first, second)

    def _usable(self, positions: list[int]) -> list[int]:
        """The column that `values` names; or else these, less the likes of running totals."""
        if self.values is not None:
            return [self._named_column(self.values)]
        usable = [j for j in positions if not _ASIDE.fullmatch(fold(self.printed.header[j]))]
        return usable or positions

    def _named_column(self, name: str) -> int:
        titles = list(map(fold, self.printed.header))
        if fold(name) not in titles[1:]:
            hint = suggestion(name, self.printed.header[1:])
            raise InputError(f"{self.printed.file} has no column of figures {name!r}. {hint}")
        return titles.index(fold(name), 1)

    def _columns_of(self, name: str, cells: Iterable[Cell] = ()) -> tuple[str, ...]:
        """The columns in a variable's name. "Age, years" is one if its levels are not pairs."""
        parts = tuple(part.strip() for part in _JOINT.split(name))
        if self.is_column:
            joint = not self.is_column(name) and any(map(self.is_column, parts))
        else:
            joint = all(_JOINT.search(level) or is_total(level) for (level,) in cells)
        return parts if joint else (name,)

    def _split(self, n: int, level: str, count: int) -> Cell:
        """A joint variable's level, as one for each of its columns."""
        if count == 1:
            return (level,)
        for parts in next(csv.reader([level], skipinitialspace=True), []), _JOINT.split(level):
            if len(parts) == count:
                return tuple(part.strip() for part in parts)
        if is_total(level):
            return (level,) * count
        raise InputError(
            f"Line {n} of {self.printed.file} has the level {level!r}, where {count} levels "
            "joined by commas are needed."
        )

    def _margin(
        self, columns: tuple[str, ...], cells: Mapping[int, Cell], figures: Mapping[int, float]
    ) -> Margin:
        file, kept = self.printed.file, _less_totals(cells, figures)
        name = ",".join(columns)
        if totals := len(cells) - len(kept):
            note(f"Skipped {counted(totals, 'total')} of {name!r} in {file}.", harmless=True)
        shares: dict[Cell, float] = {}
        for n, cell in kept.items():
            if cell in shares:
                raise InputError(f"Line {n} of {file} repeats {','.join(cell)!r} of {name!r}.")
            if "total" in map(fold, cell):
                note(f"Line {n} of {file} is read as a level, since it is not the others' sum.")
            shares[cell] = figures[n]
        return Margin(file, columns, shares)


def _with_headings_as_a_column(printed: PrintedTable) -> PrintedTable | None:
    """Make two columns of one in which each variable's name stands alone above its levels."""
    headings = [n for n, line in printed.body.items() if not any(line[1:])]
    if min(printed.body) not in headings or printed.figure_columns()[:1] != [1]:
        return None
    if len(printed.header) > 2 and not PERCENT.search(fold(" ".join(printed.header))):
        return None  # The second column holds levels that are numbers.
    body = {n: [*line, ""] if n in headings else ["", *line] for n, line in printed.body.items()}
    return replace(printed, header=["", *printed.header], body=body, skipped=0, whole=None)


def _require_figures(
    printed: PrintedTable, lines: Iterable[int], figures: Mapping[int, float]
) -> None:
    if lacking := [n for n in lines if n not in figures]:
        raise InputError(f"Line {lacking[0]} of {printed.file} has no number. Give it one, or 0.")


def _is_mean(cells: Mapping[int, Cell]) -> bool:
    return len(cells) == 1 and all(
        fold(level) in (*MEAN_WORDS, *SUM_WORDS) for (level,) in cells.values()
    )


def _less_totals(cells: Mapping[int, Cell], figures: Mapping[int, float]) -> dict[int, Cell]:
    totals = totals_among(cells, figures)
    return {n: cell for n, cell in cells.items() if n not in totals}


def _proportional(first: Sequence[float], second: Sequence[float]) -> bool:
    ours, theirs = sum(first) or 1, sum(second) or 1
    return all(
        abs(a / ours - b / theirs) <= ROUNDING / 2 for a, b in zip(first, second, strict=True)
    )


def _printed_once(cells: Sequence[str]) -> bool:
    """Whether each level is printed only on its first line. If not, a blank is a missing value."""
    starts = [i for i, cell in enumerate(cells) if cell and not is_total(cell)]
    return starts[:1] == [0] and all(list(cells[i + 1 : i + 2]) == [""] for i in starts)


def _filled_down(cells: Sequence[str]) -> list[str]:
    filled = [""]
    for cell in cells:
        filled.append(cell or filled[-1])
    return filled[1:]
