"""The ways in which numbers and dates are written.

A spelling is SQL that gives a cell's value, or NULL if the cell is not written that way. Each file
keeps to one spelling for a column, but two files may differ.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..core.errors import Advice, InputError
from .cells import TRIMMED, RawColumn

# Among labels these are labels: NA is Namibia.
MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "nat", "null")
MISSING = f"(cell IS NULL OR lower({TRIMMED}) IN {MISSING_WORDS})"


@dataclass(frozen=True)
class Kind:
    """Numbers or dates, with their spellings by name; the usual one is first."""

    noun: str  # with a place for a spelling's name
    spellings: Mapping[str, str]

    @property
    def foreign(self) -> str:
        """The condition that a cell is neither missing nor read by any spelling."""
        return " AND ".join(map(self._unread, self.spellings))

    def prevails(self, cells: RawColumn) -> bool:
        """Whether most of the cells that are not missing are of this kind."""
        usual = next(iter(self.spellings))
        if not cells.first(self._unread(usual)):  # Much quicker than counting.
            return cells.first(f"NOT {MISSING}") is not None
        stray, present = cells.count(self.foreign, f"NOT {MISSING}")
        return stray < present / 2

    def fitting(
        self, cells: RawColumn, only: str | None, way_out: str, advice: Sequence[Advice] = ()
    ) -> list[str]:
        """The names of the spellings that read every cell. It is an error if there is none."""
        names = [only] if only else list(self.spellings)
        if fitting := [name for name in names if not cells.first(self._unread(name))]:
            return fitting
        misses = cells.count(*map(self._unread, names))
        nearest = names[misses.index(min(misses))]
        stray = cells.first(self._unread(nearest))
        cause = f"{stray}, which is not {self.noun.format(nearest)}. {way_out}"
        raise InputError(cause, advice=advice)

    def ambiguity(self, cells: RawColumn, names: list[str]) -> str | None:
        """The first cell to which the named spellings give different values."""
        first, *others = (self.spellings[name] for name in names)
        return cells.first(" OR ".join(f"{first} <> {sql}" for sql in others)) if others else None

    def _unread(self, name: str) -> str:
        # CASE spares the cells that were read the slower test.
        return f"CASE WHEN {self.spellings[name]} IS NULL THEN NOT {MISSING} END"


def _number(decimal: str, thousands: str) -> str:
    # A bare cast is by far the quickest, but would read the label 1_2 as 12.
    bare = f"CASE WHEN NOT (contains(cell, '_') OR contains(cell, '{thousands}')) THEN cell END"
    separator = rf"[{thousands}''’\pZ]"
    pattern = rf"[-+−]?(\d*|[1-9]\d?\d?({separator}\d\d\d)+)([{decimal}]\d*)?([eE][-+]?\d+)?"
    digits = f"translate(regexp_replace({TRIMMED}, '{separator}', '', 'g'), '−{decimal}', '-.')"
    tidied = f"CASE WHEN regexp_full_match({TRIMMED}, '{pattern}') THEN {digits} END"
    return f"coalesce(try_cast({bare} AS DOUBLE), try_cast({tidied} AS DOUBLE))"


def _date(day_and_month: str) -> str:
    days = (day_and_month, "%d/%b", "%d/%B", "%b/%d", "%B/%d")
    times = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
    formats = [f"{day}/{year}{time}" for day in days for year in ("%y", "%Y") for time in times]
    slashed = rf"regexp_replace({TRIMMED}, '^(\w+)[-./ ]+(\w+)[-./, ]+', '\1/\2/')"
    dashed = rf"regexp_replace({TRIMMED}, '^(\d+)\.(\d+)\.', '\1-\2-')"
    # DuckDB reads an offset from UTC only after seconds.
    iso = rf"regexp_replace({dashed}, '([T ]\d\d:\d\d)([-+Z])', '\1:00\2')"
    # These keep out what DuckDB would take for dates, such as "epoch" and the version 1.2.10.
    year_first = r"^\s*\d{4}[-./]\d\d?[-./]\d"
    year_last = r"^\s*(\w+[-/ ]\w+[-/, ]+\d\d|\d+\.\d+\.\d{4}|\d\d\.\d\d\.\d\d)"
    usual = r"\d{4}-\d\d-\d\d([T ][\d:.]+)?"  # which needs none of the slow tidying
    return f"""CASE
        WHEN regexp_full_match(cell, '{usual}') THEN try_cast(cell AS TIMESTAMP)
        WHEN regexp_matches(cell, '{year_first}') THEN try_cast({iso} AS TIMESTAMPTZ)::TIMESTAMP
        WHEN regexp_matches(cell, '{year_last}') THEN try_strptime({slashed}, {formats})
        END"""


NUMBERS = Kind(
    "a number (with a decimal {})", {"point": _number(".", ","), "comma": _number(",", ".")}
)
DATES = Kind("a date (read {})", {"day-first": _date("%d/%m"), "month-first": _date("%m/%d")})
