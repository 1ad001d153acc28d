"""A dual distribution's plots and table, as plain data for `display`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from ..core.arrays import Integers
from ..core.errors import InputError
from ..display.chart import Chart
from ..display.columns import axis_name, one_or_two, summed_over
from ..display.convergence import convergence
from ..display.curves import Curves, Differences
from ..display.labels import short
from ..display.page import Block, Grid, Heading
from ..display.rows import MOST_ROWS, Bars, left_out
from ..display.showing import Reported
from ..display.text import MOST_LINES
from . import spaces

if TYPE_CHECKING:
    from .solution import DualSolution

_TITLE = "Where to draw training data"


def distribution(solution: DualSolution, columns: Any = None) -> Chart:
    """The dual distribution against the test distribution."""
    space = solution.problem._space
    if isinstance(space, spaces.Grid):
        return _on_grid(solution, space, columns)
    if columns is not None:
        raise InputError("Only a problem made by from_samples has columns to choose from.")
    shares = {"Test": solution.problem.test_distribution, "Dual": solution.p}
    if len(solution.p) > MOST_ROWS and space.points.size == len(solution.p):
        x = space.points.ravel()
        order = np.argsort(x)
        series = {name: (x[order], p[order]) for name, p in shares.items()}
        return Curves(title=_TITLE, xlabel="Point", ylabel="Probability", series=series)
    shown, labels, note = _most_changed(solution, MOST_ROWS)
    return Bars(
        title=_TITLE,
        note=note,
        labels=[short(label, 44) for label in labels],
        series={name: p[shown] for name, p in shares.items()},
        unit="Probability",
    )


class DualFigures(Reported):
    """How a `DualSolution` shows itself."""

    _TITLE = "Dual distribution report"
    _KINDS: ClassVar = {"distribution": distribution, "convergence": convergence}

    def summary_blocks(self) -> list[Block]:
        solution = cast("DualSolution", self)
        shown, labels, note = _most_changed(solution, MOST_LINES)
        rows = [
            [label, f"{solution.problem.test_distribution[i]:.2%}", f"{solution.p[i]:.2%}"]
            for i, label in zip(shown, labels, strict=True)
        ]
        return [*self._sentences(), Grid(["point", "test", "dual"], rows, note=note)]

    def _details(self) -> list[Block]:
        return [Heading("Distribution"), self.chart()]


def _on_grid(solution: DualSolution, grid: spaces.Grid, columns: Any) -> Chart:
    names = grid.columns.names
    kept = one_or_two(columns, names)
    others = tuple(range(len(kept), len(names)))
    test, dual = (
        np.moveaxis(p.reshape(grid._shape), kept, range(len(kept))).sum(axis=others)
        for p in (solution.problem.test_distribution, solution.p)
    )
    xlabel, note = axis_name(names[kept[0]]), summed_over(len(others))
    x, width = grid.edges[kept[0]], grid.widths[kept[0]]
    if len(kept) == 1:
        series = {"Test": (x, test / width), "Dual": (x, dual / width)}
        return Curves(title=_TITLE, xlabel=xlabel, ylabel="Density", note=note, series=series)
    return Differences(
        title=_TITLE,
        xlabel=xlabel,
        ylabel=axis_name(names[kept[1]]),
        note=note,
        x=x,
        y=grid.edges[kept[1]],
        z=dual - test,
        unit="Dual share − test share (blue: draw more)",
    )


def _most_changed(solution: DualSolution, most: int) -> tuple[Integers, list[str], str]:
    problem = solution.problem
    change = abs(solution.p - problem.test_distribution)
    shown = np.sort(np.argsort(-change, kind="stable")[:most])
    points = problem._space.points.reshape(problem.d, -1)[shown]
    labels = [", ".join(f"{x:.5g}" for x in point) for point in points]
    return shown, labels, left_out(problem.d - len(shown), "point", "the largest changes")
