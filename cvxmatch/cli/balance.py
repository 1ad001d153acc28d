"""A solution's balance, drawn for the terminal."""

import pandas as pd
from rich import box
from rich.table import Column, Table
from rich.text import Text

from .console import out, plain

_BAR_WIDTH = 10
_SHARES = {"train": "yellow", "target": "cyan", "weighted": "green"}


def balance_table(balance: pd.DataFrame) -> Table:
    """Each level's share before weighting, in the target and after, as figures and bars."""
    largest = balance[list(_SHARES)].to_numpy().max()
    block = "#" if out.options.ascii_only else "▇"
    titles = ("train, before", "target", "train, weighted")
    table = Table("", "", *map(Column, titles), box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for row, first in zip(balance.to_dict("records"), ~balance["term"].duplicated(), strict=True):
        bars = (
            Text.assemble(
                f"{row[name]:6.1%} ",
                ((block * round(_BAR_WIDTH * row[name] / largest)).ljust(_BAR_WIDTH), colour),
            )
            for name, colour in _SHARES.items()
        )
        table.add_row(plain(row["term"] if first else "", "bold"), plain(str(row["level"])), *bars)
    return table
