"""A dual distribution's plot, as plain data for `display`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..display.chart import Chart
from ..display.columns import axis_name, one_or_two, summed_over
from ..display.curves import Curves, Differences
from ..display.labels import short
from ..display.rows import MOST_ROWS, Bars, largest, left_out
from .spaces import CellGrid, Points

_TITLE = "Where to draw training data"


def distribution(
    space: Points, test: Floats, p: Floats, columns: Hashable | Sequence[Hashable] | None = None
) -> Chart:
    """The dual distribution against the test distribution."""
    if isinstance(space, CellGrid):
        return _on_grid(space, test, p, one_or_two(columns, space.columns.names))
    if columns is not None:
        raise InputError("Only a problem made by from_samples has columns to choose from.")
    if len(p) > MOST_ROWS and space.points.size == len(p):
        x = space.points.ravel()
        order = np.argsort(x)
        series = {"Test": (x[order], test[order]), "Dual": (x[order], p[order])}
        return Curves(title=_TITLE, xlabel="Point", ylabel="Probability", series=series)
    shown = largest(abs(p - test), MOST_ROWS)
    return Bars(
        title=_TITLE,
        note=left_out(len(p) - len(shown), "point", "the largest changes"),
        labels=[short(space.label(i), 44) for i in shown],
        series={"Test": test[shown], "Dual": p[shown]},
        unit="Probability",
    )


def _on_grid(grid: CellGrid, test: Floats, p: Floats, kept: list[int]) -> Chart:
    names = grid.columns.names
    first, others = range(len(kept)), tuple(range(len(kept), len(names)))
    test, p = (np.moveaxis(q.reshape(grid.shape), kept, first).sum(others) for q in (test, p))
    xlabel, note = axis_name(names[kept[0]]), summed_over(len(others))
    x, width = grid.edges[kept[0]], grid.widths[kept[0]]
    if len(kept) == 1:
        series = {"Test": (x, test / width), "Dual": (x, p / width)}
        return Curves(title=_TITLE, xlabel=xlabel, ylabel="Density", note=note, series=series)
    return Differences(
        title=_TITLE,
        xlabel=xlabel,
        ylabel=axis_name(names[kept[1]]),
        note=note,
        x=x,
        y=grid.edges[kept[1]],
        z=p - test,
        unit="Dual share − test share (blue: draw more)",
    )
