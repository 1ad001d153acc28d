"""A density's plots, as plain data for `display`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np

from ..core.arrays import Floats
from ..display.chart import Chart
from ..display.columns import axis_name, one_or_two, summed_over
from ..display.curves import Contours, Curves
from ..display.rows import MOST_ROWS, Bars, largest, left_out
from .basis import KernelBasis
from .kernels import AitchisonAitken

_TITLE = "Targeted density"
_MOST_DOTS = 1000


def density(
    basis: KernelBasis, weights: Floats, columns: Hashable | Sequence[Hashable] | None = None
) -> Chart:
    """The exact marginal density of one or two columns, given each centre's weight."""
    names, sample, kernel = basis.columns.names, basis.x, basis.kernel
    kept = one_or_two(columns, names)
    if isinstance(kernel, AitchisonAitken):
        return _binary(basis, weights, list(range(len(names))) if columns is None else kept)
    xlabel, note = axis_name(names[kept[0]]), summed_over(len(names) - len(kept))
    if len(kept) == 1:
        x, kernels = _kernels(basis.centres[:, kept[0]], kernel.bandwidth[kept[0]], 500)
        bins = min(math.isqrt(len(sample)) + 1, 40)
        heights, edges = np.histogram(sample[:, kept[0]], bins, density=True)
        series = {"Sample": (edges, heights), "Density": (x, kernels @ weights)}
        return Curves(title=_TITLE, xlabel=xlabel, ylabel="Density", note=note, series=series)
    (x, across), (y, up) = (_kernels(basis.centres[:, j], kernel.bandwidth[j], 150) for j in kept)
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


def _kernels(centres: Floats, width: float, steps: int) -> tuple[Floats, Floats]:
    """Places along a column, and each kernel's marginal density at each."""
    x = np.linspace(centres.min() - 3 * width, centres.max() + 3 * width, steps)
    distances = (x[:, None] - centres) / width
    return x, np.exp(-(distances**2) / 2) / (math.sqrt(2 * math.pi) * width)


def _binary(basis: KernelBasis, weights: Floats, kept: list[int]) -> Bars:
    """Each variable's chance of being 1."""
    ones, stays = weights @ basis.centres[:, kept], basis.kernel.bandwidth
    fitted, sample = stays * ones + (1 - stays) * (1 - ones), basis.x[:, kept].mean(axis=0)
    shown = largest(abs(fitted - sample), MOST_ROWS)
    return Bars(
        title=_TITLE,
        note=left_out(len(kept) - len(shown), "variable", "the worst fitted"),
        labels=[axis_name(basis.columns.names[kept[i]]) for i in shown],
        series={"Sample": sample[shown], "Density": fitted[shown]},
        unit="Chance of being 1",
    )
