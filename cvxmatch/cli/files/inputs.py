"""The inputs of a model, for the commands that take one file of numbers."""

from pathlib import Path

import pandas as pd

from ...core.errors import InputError
from .columns import Reader
from .reading import read_table


def read_inputs(
    path: Path, names: list[str], decimal: str | None, encoding: str | None
) -> pd.DataFrame:
    """The named columns, each with a finite number in every row."""
    if not names:
        raise InputError("Name the input columns with --on.")
    table = read_table(path, encoding)
    titles = table.titles(names)
    [inputs] = Reader(decimal, amounts=titles).frames(titles, [table])
    return inputs
