"""Arrow arrays of any type, as the simpler types that other programs hold without loss."""

import json
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

type Cells = Any  # An Arrow array, which may be chunked. PyArrow has no type hints.
type Rows = Any  # An Arrow table.

# No leading zero, and no whole number with more digits than a float holds.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?$"


def holds_numbers(cells: Cells) -> bool:
    """Whether the type is one of numbers."""
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(test(cells.type) for test in tests)


def holds_dates(cells: Cells) -> bool:
    """Whether the type is one of dates, with or without a time."""
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))


def decoded(cells: Cells) -> Cells:
    """A categorical's values. Any other array is returned as it is."""
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def simplified(cells: Cells) -> Cells:
    """Numbers, dates, truth values and text as they are, and everything else as text."""
    cells = decoded(cells)
    kind = cells.type
    if pa.types.is_float16(kind):
        return cells.cast(pa.float32())
    if pa.types.is_decimal(kind) or pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return cells.cast(pa.string())
    usual = pa.string(), pa.large_string(), pa.bool_()
    if kind in usual or holds_numbers(cells) or holds_dates(cells):
        return cells
    if pa.types.is_nested(kind):
        values = [json.dumps(one, ensure_ascii=False, default=str) for one in cells.to_pylist()]
    else:
        values = [_spelt(one) for one in cells.to_pandas()]
    return pc.if_else(cells.is_valid(), pa.array(values, pa.string()), None)


def _spelt(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def as_text(cells: Cells) -> Cells:
    """Each cell as text. A missing one stays missing."""
    return simplified(cells).cast(pa.string())


def as_floats_or_text(cells: Cells, untyped: bool) -> Cells:
    """For formats that have one type of number: floats if they hold every cell, and else text.

    Args:
        untyped: Whether the cells are from a text file, so that text may stand for numbers.
    """
    numeric, cells = holds_numbers(decoded(cells)), simplified(cells)
    if holds_dates(cells):
        zoned = getattr(cells.type, "tz", None)
        return as_text(cells) if zoned else cells
    if pa.types.is_boolean(cells.type) or pa.types.is_float64(cells.type):
        return cells
    texts = as_text(cells)
    plain = (numeric or untyped) and pc.all(pc.match_substring_regex(texts, _PLAIN_NUMBER)).as_py()
    return texts.cast(pa.float64()) if plain or pa.types.is_floating(cells.type) else texts


def narrowed(cells: Cells) -> Cells:
    """From formats that lack these types: whole numbers as integers, and midnights as days."""
    if pa.types.is_float64(cells.type):
        whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 1e15))
        return cells.cast(pa.int64()) if pc.all(whole).as_py() else cells
    if pa.types.is_timestamp(cells.type):
        midnight = pc.equal(cells, pc.floor_temporal(cells, unit="day"))
        return cells.cast(pa.date32()) if pc.all(midnight).as_py() else cells
    return cells


def with_sure_point(number: str) -> str:
    """A stored number as text that cannot be taken for thousands.

    >>> with_sure_point("12.345"), with_sure_point("12.3")
    ('12.3450', '12.3')
    """
    return re.sub(r"^-?[1-9]\d*\.\d{3}$", r"\g<0>0", number)


def lines_of(columns: Sequence[Cells]) -> list[list[str]]:
    """The text of each row, in which a missing cell is blank."""
    texts = [as_text(cells).fill_null("").to_pylist() for cells in columns]
    return [list(line) for line in zip(*texts, strict=True)]
