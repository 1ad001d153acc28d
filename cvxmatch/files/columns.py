"""Whether a column holds numbers, dates or labels, decided once for all the files that have it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.errors import Advice, InputError
from .cells import RawColumn, Values, all_labelled
from .labels import read_labels
from .notes import note
from .spellings import DATES, MISSING, NUMBERS

# Postcodes such as 01234, and identifiers with more digits than a float holds.
_CODE = r"regexp_matches(cell, '^\s*(0\d+|\d{16,})\s*$')"
_FRACTION = r"regexp_matches(cell, '[.,]\d*[1-9]')"
_OFFSET = r"regexp_matches(cell, ':\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d[\d:]*)\s*$')"
_NO_WORD = r"regexp_matches(cell, '\d|(?i)inf')"
# BST is the time of Britain and of Bangladesh, and CST of Chicago and of China.
_ZONE_LETTERS = r"""regexp_matches(cell, ':\d\d(\.\d+)? *[A-Za-z]{2,5}\s*$')
    AND NOT regexp_matches(cell, '(?i)(UTC|GMT|[AP]M)\s*$')"""
# Years that are as likely to be of a birth in the 1900s as of a plan for the 2000s.
_SHORT_YEAR = r"regexp_matches(cell, '^\s*(\d\d?|\pL+)[-./ ]+\w+[-./, ]+([345]\d|6[0-8])(\s|$)')"

DECIMAL_ADVICE = (
    Advice("If the decimal mark is a point", "decimal", "point"),
    Advice("If it is a comma", "decimal", "comma"),
)
_DATES_ADVICE = (
    Advice("If the day comes first", "dates", "day-first"),
    Advice("If the month does", "dates", "month-first"),
)


@dataclass(frozen=True)
class Reader:
    """Turns cells into values, given what the user has settled.

    Attributes:
        decimal: The decimal mark, "point" or "comma".
        dates: "day-first" or "month-first".
        labels: The columns that hold labels whatever they look like.
        amounts: The columns that need a number in every row.
        measures: The columns that need numbers, but may have blanks.
    """

    decimal: str | None = None
    dates: str | None = None
    labels: Collection[str] = ()
    amounts: Collection[str] = ()
    measures: Collection[str] = ()

    def read(self, name: str, sources: Sequence[RawColumn]) -> list[Values]:
        """The values of one column, from each of its sources."""
        if name in self.amounts:
            return [self.amounts_in(cells) for cells in sources]
        if name in self.measures:
            return [self._numbers(cells, "A mean needs numbers.") for cells in sources]
        if _compared_by_label(sources):
            return read_labels([one.labelled() if one.value_labels else one for one in sources])
        if name in self.labels:
            return read_labels(sources)
        if all(pa.types.is_duration(cells.stored.type) for cells in sources):
            return [cells.stored.to_pandas() for cells in sources]
        as_labels = [Advice("If the column holds labels", "labels", [name])]
        if all(self._plain(cells) is not None for cells in sources):
            return [self._numbers(cells, "Correct it.", as_labels) for cells in sources]
        if all(map(_are_words, sources)):
            return read_labels(sources)
        numeric = [cells for cells in sources if cells.stored_as_numbers or NUMBERS.prevails(cells)]
        if numeric and _are_codes(sources):
            return read_labels(sources)
        if numeric:
            _refuse_unlike(
                numeric[0], [cells for cells in sources if cells not in numeric], as_labels
            )
            return [self._numbers(cells, "Correct it.", as_labels) for cells in sources]
        for cells in sources:
            cells.condense()
        if any(map(DATES.prevails, sources)):
            return self._dates(sources, as_labels)
        return read_labels(sources)

    def amounts_in(self, cells: RawColumn) -> Values:
        """Numbers, none of which is missing or infinite."""
        rule = "Weights and coordinates need a finite number in every row."
        values = self._numbers(cells.without_percent_signs(), rule)
        if not np.isfinite(values).all():
            gap = cells.first(f"{MISSING} OR isinf(try_cast(cell AS DOUBLE))")
            raise InputError(f"{gap}. {rule}")
        return values

    def _plain(self, cells: RawColumn) -> Values | None:
        return None if self.decimal == "comma" else cells.plain_numbers

    def _numbers(self, cells: RawColumn, way_out: str, advice: Sequence[Advice] = ()) -> Values:
        if (plain := self._plain(cells)) is not None:
            return plain
        if cells.stored_as_numbers:
            # By way of its digits, a 32-bit 0.1 equals the 0.1 of another file.
            return cells.values("cell::DOUBLE")
        marks = NUMBERS.fitting(cells, self.decimal, way_out, advice)
        if doubtful := NUMBERS.ambiguity(cells, marks):
            commas_beside = any(re.fullmatch(r"-?\d+,\d\d?", cell) for cell in cells.beside)
            if commas_beside or cells.first("contains(cell, ',')"):
                cause = f"{doubtful}, whose separator could mark decimals or thousands."
                raise InputError(cause, advice=DECIMAL_ADVICE)
            # With no decimal comma in sight, three decimals are too common to refuse.
            thousands = Advice("If it marks thousands", "decimal", "comma")
            note(f"{doubtful}. Its point is read as decimal.", thousands)
        return cells.values(NUMBERS.spellings[marks[0]])

    def _dates(self, sources: Sequence[RawColumn], as_labels: Sequence[Advice]) -> list[Values]:
        for cells in sources:
            if zoned := cells.first(_ZONE_LETTERS):
                raise InputError(
                    f"{zoned}. Letters can stand for several time zones: write an offset from "
                    "UTC, such as +01:00.",
                    advice=as_labels,
                )
            if short := cells.first(_SHORT_YEAR):
                cause = f"{short}, whose century is unclear. Write years with four digits."
                raise InputError(cause, advice=as_labels)
        fitting = [DATES.fitting(cells, self.dates, "Correct it.", as_labels) for cells in sources]
        # One file's 31/12 settles the other's 01/12.
        shared = [order for order in fitting[0] if all(order in orders for orders in fitting)]
        values = []
        for cells, orders in zip(sources, fitting, strict=True):
            orders = shared or orders
            if doubtful := DATES.ambiguity(cells, orders):
                raise InputError(
                    f"{doubtful}, and all its dates read both day-first and month-first.",
                    advice=_DATES_ADVICE,
                )
            values.append(cells.values(DATES.spellings[orders[0]]))
        offsets = any(cells.first(_OFFSET) for cells in sources)
        for cells in sources:
            if offsets and (bare := cells.first(f"NOT ({_OFFSET} OR {MISSING})")):
                note(f"{bare}, which is read as UTC, since other times have a time zone.")
        return values


def _compared_by_label(sources: Sequence[RawColumn]) -> bool:
    """Whether value labels stand in for their codes. They do unless another file has the codes."""
    if not any(cells.value_labels for cells in sources):
        return False
    if plain := [cells for cells in sources if not cells.value_labels]:
        labels = {label for cells in sources for label in cells.value_labels.values()}
        texts = {text for cells in plain for text in cells.categories().cat.categories}
        return bool(labels & texts) or not all(map(NUMBERS.prevails, plain))
    return all(all_labelled(cells.stored, cells.value_labels) for cells in sources)


def _refuse_unlike(
    numeric: RawColumn, others: Sequence[RawColumn], advice: Sequence[Advice]
) -> None:
    """Show both files when only one has numbers, since either may be the one at fault."""
    for cells in others:
        if (text := cells.first(NUMBERS.foreign)) and (number := numeric.first(f"NOT {MISSING}")):
            if DATES.prevails(cells):
                raise InputError(
                    f"{number}, among numbers that may be a spreadsheet's serial numbers of "
                    f"dates. {text}, a date. Save that column of {numeric.file} as dates."
                )
            cause = f"{number}, among numbers. {text}, which is not one. Correct it."
            raise InputError(cause, advice=advice)


def _are_words(cells: RawColumn) -> bool:
    """Whether no cell could be a number or a date, which spares trying every spelling."""
    if cells.stored_as_numbers or cells.first(f"row = 0 AND {_NO_WORD}"):
        return False
    cells.condense()
    return not cells.first(_NO_WORD)


def _are_codes(sources: Sequence[RawColumn]) -> bool:
    """Whether digits are labels. One odd cell does not make labels of measurements."""
    fractional = any(cells.first(_FRACTION) for cells in sources)
    return not fractional and any(cells.first(_CODE) for cells in sources)
