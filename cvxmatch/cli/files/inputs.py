"""The inputs of a model, for the commands that take one file of numbers."""

import pandas as pd

from ...core.errors import InputError
from ..options import names
from .columns import Reader
from .table import RawTable


def inputs_in(table: RawTable, on: list[str], decimal: str | None) -> pd.DataFrame:
    """The columns that `--on` names, each with a finite number in every row."""
    if not (titles := table.titles(names(on))):
        raise InputError("Name the input columns with --on.")
    [inputs] = Reader(decimal, amounts=titles).frames(titles, [table])
    return inputs
