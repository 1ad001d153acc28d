"""A density's plots, as plain data for `display`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..core.arrays import Floats
from ..display.chart import Chart
from ..display.columns import axis_name, one_or_two, summed_over
from ..display.convergence import convergence
from ..display.curves import Contours, Curves
from ..display.page import Block, Heading
from ..display.rows import MOST_ROWS, Bars, left_out
from ..display.showing import Reported
from .kernels import AitchisonAitken

if TYPE_CHECKING:
    from .solution import DensitySolution

_TITLE = "Targeted density"
_MOST_DOTS = 1000


def density(solution: DensitySolution, columns: Any = None) -> Chart:
    """The exact marginal density of one or two columns, with the sample."""
    problem = solution.problem
    names, sample = problem._columns.names, problem._x
    kept = one_or_two(columns, names)
    if isinstance(problem._kernel, AitchisonAitken):
        return _binary(solution, list(range(len(names))) if columns is None else kept)
    weights = solution._mixture()[1]
    xlabel, note = axis_name(names[kept[0]]), summed_over(len(names) - len(kept))
    if len(kept) == 1:
        x, kernels = _kernels(solution, kept[0], 500)
        bins = min(math.isqrt(len(sample)) + 1, 40)
        heights, edges = np.histogram(sample[:, kept[0]], bins, density=True)
        series = {"Sample": (edges, heights), "Density": (x, kernels @ weights)}
        return Curves(title=_TITLE, xlabel=xlabel, ylabel="Density", note=note, series=series)
    (x, across), (y, up) = (_kernels(solution, column, 150) for column in kept)
    dots = sample[np.random.default_rng(0).permutation(len(sample))[:_MOST_DOTS]]
    return Contours(
        title=_TITLE,
        xlabel=xlabel,
        ylabel=axis_name(names[kept[1]]),
        note=f"{note} {left_out(len(sample) - len(dots), 'row', 'random rows')}".strip(),
        x=x,
        y=y,
        z=(across * weights) @ up.T,
        unit="Density",
        points=dots[:, kept],
    )


class DensityFigures(Reported):
    """How a `DensitySolution` shows itself."""

    _TITLE = "Density report"
    _KINDS: ClassVar = {"density": density, "convergence": convergence}

    def summary_blocks(self) -> list[Block]:
        return self._sentences()

    def _details(self) -> list[Block]:
        return [Heading("Density"), self.chart()]


def _kernels(solution: DensitySolution, column: int, steps: int) -> tuple[Floats, Floats]:
    """Places along a column, and each kernel's marginal density at each."""
    values, width = solution.problem._x[:, column], solution.bandwidth[column]
    x = np.linspace(values.min() - 3 * width, values.max() + 3 * width, steps)
    distances = (x[:, None] - solution._mixture()[0][:, column]) / width
    return x, np.exp(-(distances**2) / 2) / (math.sqrt(2 * math.pi) * width)


def _binary(solution: DensitySolution, kept: list[int]) -> Bars:
    """Each variable's chance of being 1."""
    problem, (centres, weights) = solution.problem, solution._mixture()
    ones, stays = weights @ centres[:, kept], solution.bandwidth
    fitted, sample = stays * ones + (1 - stays) * (1 - ones), problem._x[:, kept].mean(axis=0)
    shown = np.sort(np.argsort(-abs(fitted - sample), kind="stable")[:MOST_ROWS])
    return Bars(
        title=_TITLE,
        note=left_out(len(kept) - len(shown), "variable", "the worst fitted"),
        labels=[axis_name(problem._columns.names[kept[i]]) for i in shown],
        series={"Sample": sample[shown], "Density": fitted[shown]},
        unit="Chance of being 1",
    )
