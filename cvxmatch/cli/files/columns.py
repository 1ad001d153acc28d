"""Whether a column holds numbers, dates or labels, decided once for all the files that have it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ..console import note
from ..options import names
from .cells import RawColumn, Values
from .labels import read_labels
from .spellings import DATES, MISSING, NUMBERS
from .table import RawTable

# Postcodes such as 01234, and identifiers with more digits than a float holds.
_CODE = r"regexp_matches(cell, '^\s*(0\d+|\d{16,})\s*$')"
_FRACTION = r"regexp_matches(cell, '[.,]\d*[1-9]')"
_OFFSET = r"regexp_matches(cell, ':\d\d(\.\d+)? ?(Z|UTC|[-+]\d[\d:]*)\s*$')"
_NO_WORD = r"regexp_matches(cell, '\d|(?i)inf')"
_ADVICE = "Correct it, or give --labels if the column holds labels."


@dataclass(frozen=True)
class Reader:
    """Turns cells into values, given what the user has settled.

    Attributes:
        decimal: The decimal mark, "point" or "comma".
        dates: "day-first" or "month-first".
        labels: The columns that hold labels whatever they look like.
        amounts: The columns that need a number in every row.
    """

    decimal: str | None = None
    dates: str | None = None
    labels: Collection[str] = ()
    amounts: Collection[str] = ()

    def frames(self, titles: Sequence[str], tables: Sequence[RawTable]) -> list[pd.DataFrame]:
        """The named columns of each table."""
        sources = {name: [table.column(name) for table in tables] for name in titles}
        read = {name: self.read(name, cells) for name, cells in sources.items()}
        for name, columns in read.items():
            for table, values in zip(tables, columns, strict=True):
                if values.isna().all():
                    note(f"Column {name!r} of {table.name} has no values.")
        return [
            pd.DataFrame({name: values[k] for name, values in read.items()}, copy=False)
            for k in range(len(tables))
        ]

    def read(self, name: str, sources: Sequence[RawColumn]) -> list[Values]:
        """The values of one column, from each of its sources."""
        if name in self.amounts:
            return [self.amounts_in(cells) for cells in sources]
        if name in self.labels:
            return read_labels(sources)
        if all(self._plain(cells) is not None for cells in sources):
            return [self._numbers(cells, _ADVICE) for cells in sources]
        if all(map(_are_words, sources)):
            return read_labels(sources)
        numeric = [cells for cells in sources if cells.stored_as_numbers or NUMBERS.prevails(cells)]
        if numeric and _are_codes(sources):
            return read_labels(sources)
        if numeric:
            _refuse_unlike(numeric[0], [cells for cells in sources if cells not in numeric])
            return [self._numbers(cells, _ADVICE) for cells in sources]
        for cells in sources:
            cells.condense()
        if any(map(DATES.prevails, sources)):
            return self._dates(sources)
        return read_labels(sources)

    def amounts_in(self, cells: RawColumn) -> Values:
        """Numbers, none of which is missing or infinite."""
        advice = "Means, weights and coordinates need a finite number in every row."
        values = self._numbers(cells, advice)
        if not np.isfinite(values).all():
            gap = cells.first(f"{MISSING} OR isinf(try_cast(cell AS DOUBLE))")
            raise InputError(f"{gap}. {advice}")
        return values

    def _plain(self, cells: RawColumn) -> "Values | None":
        return None if self.decimal == "comma" else cells.plain_numbers

    def _numbers(self, cells: RawColumn, advice: str) -> Values:
        if (plain := self._plain(cells)) is not None:
            return plain
        if cells.stored_as_numbers:
            # By way of its digits, a 32-bit 0.1 equals the 0.1 of another file.
            return cells.values("cell::DOUBLE")
        marks = NUMBERS.fitting(cells, self.decimal, advice)
        if doubtful := NUMBERS.ambiguity(cells, marks):
            if cells.first("contains(cell, ',')") or cells.file_shows(r"-?\d+,\d\d?"):
                raise InputError(
                    f"{doubtful}, whose separator could mark decimals or thousands. "
                    "Give --decimal comma or --decimal point."
                )
            # With no decimal comma in sight, three decimals are too common to refuse.
            note(f"{doubtful}. Its point is read as decimal; for thousands, give --decimal comma.")
        return cells.values(NUMBERS.spellings[marks[0]])

    def _dates(self, sources: Sequence[RawColumn]) -> list[Values]:
        fitting = [DATES.fitting(cells, self.dates, _ADVICE) for cells in sources]
        # One file's 31/12 settles the other's 01/12.
        shared = [order for order in fitting[0] if all(order in orders for orders in fitting)]
        values = []
        for cells, orders in zip(sources, fitting, strict=True):
            orders = shared or orders
            if doubtful := DATES.ambiguity(cells, orders):
                raise InputError(
                    f"{doubtful}, and all its dates read both day-first and month-first. "
                    "Give --dates day-first or --dates month-first."
                )
            values.append(cells.values(DATES.spellings[orders[0]]))
        zoned = any(cells.first(_OFFSET) for cells in sources)
        for cells in sources:
            if zoned and (bare := cells.first(f"NOT ({_OFFSET} OR {MISSING})")):
                note(f"{bare}, which is read as UTC, since other times have a time zone.")
        return values


def inputs_in(table: RawTable, on: list[str], decimal: str | None) -> pd.DataFrame:
    """The columns that `--on` names, each with a finite number in every row."""
    if not (titles := table.titles(names(on))):
        raise InputError("Name the input columns with --on.")
    [inputs] = Reader(decimal, amounts=titles).frames(titles, [table])
    return inputs


def _refuse_unlike(numeric: RawColumn, others: Sequence[RawColumn]) -> None:
    """Show both files when only one has numbers, since either may be the one at fault."""
    for cells in others:
        if (text := cells.first(NUMBERS.foreign)) and (number := numeric.first(f"NOT {MISSING}")):
            raise InputError(f"{number}, among numbers. {text}, which is not one. {_ADVICE}")


def _are_words(cells: RawColumn) -> bool:
    """Whether no cell could be a number or a date, which spares trying every spelling."""
    if cells.stored_as_numbers or cells.first(f"row <= 1 AND {_NO_WORD}"):
        return False
    cells.condense()
    return not cells.first(_NO_WORD)


def _are_codes(sources: Sequence[RawColumn]) -> bool:
    """Whether digits are labels. One odd cell does not make labels of measurements."""
    fractional = any(cells.first(_FRACTION) for cells in sources)
    return not fractional and any(cells.first(_CODE) for cells in sources)
