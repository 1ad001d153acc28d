"""Charts over a line or a plane."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Floats
from .chart import AFTER, BEFORE, GREY, Chart, Legend

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, eq=False)
class Spread(Chart):
    """A histogram of weights, with their mean."""

    weights: Floats

    def draw(self, ax: Axes) -> Legend:
        low, high = self.weights.min(), self.weights.max()
        pad = 0.05 * (abs(high) or 1) if high - low <= 1e-6 * abs(high) else 0
        counts, edges = np.histogram(self.weights, 41, (low - pad, high + pad))
        ax.stairs(counts, edges, fill=True, color=AFTER)
        # The few largest weights matter most, and would not show beside the many small ones.
        if counts.max() > 100 * counts[counts > 0].min():
            ax.set(yscale="log", ylim=(0.5, None))
            ax.yaxis.set_major_formatter("{x:,.0f}")
        mean = self.weights.mean()
        return [(ax.axvline(mean, color=BEFORE, linestyle="--"), f"Mean {mean:.3g}")]


@dataclass(frozen=True, kw_only=True, eq=False)
class Path(Chart):
    """Mismatch against effective sample size: a named point for each strength, and the answer."""

    names: Sequence[str]
    points: Floats
    answer: tuple[float, float]

    def draw(self, ax: Axes) -> Legend:
        (path,) = ax.plot(*self.points.T, "o-", color=AFTER, ms=4)
        (answer,) = ax.plot(*self.answer, "D", color=BEFORE, mfc="none", mew=2, ms=9)
        ax.margins(0.1)
        ax.grid(color=GREY, alpha=0.2)
        ax.xaxis.set_major_formatter("{x:,.7g}")
        spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
        named: list[Floats] = []
        for name, point in zip(self.names, self.points, strict=True):
            if all((abs(point - other) / spans > (0.08, 0.06)).any() for other in named):
                ax.annotate(name, point, (6, -12), textcoords="offset points", size=9)
                named.append(point)
        return [(path, "Soft matching, by strength"), (answer, "This solution")]


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves(Chart):
    """A filled distribution and a line over it, each as x and y; one more x makes steps."""

    series: Mapping[str, tuple[Floats, Floats]]

    def draw(self, ax: Axes) -> Legend:
        (under, (x, y)), (over, (u, v)) = self.series.items()
        filled: Artist
        if len(x) > len(y):
            filled = ax.stairs(y, x, fill=True, color=BEFORE, alpha=0.55)
        else:
            filled = ax.fill_between(x, y, color=BEFORE, alpha=0.55, linewidth=0)
        style: dict[str, Any] = {"color": AFTER, "linewidth": 2}
        line = ax.stairs(v, u, **style) if len(u) > len(v) else ax.plot(u, v, **style)[0]
        ax.set_ylim(bottom=0)
        return [(filled, under), (line, over)]


@dataclass(frozen=True, kw_only=True, eq=False)
class Surface(Chart):
    """Values z[i, j] over x[i] and y[j], in a unit that a colour bar names."""

    x: Floats
    y: Floats
    z: Floats
    unit: str

    @property
    def size(self) -> tuple[float, float]:
        return 7.0, 5.2


@dataclass(frozen=True, kw_only=True, eq=False)
class Contours(Surface):
    """A density, under the points that it was fitted to."""

    points: Floats

    def draw(self, ax: Axes) -> Legend:
        filled = ax.contourf(self.x, self.y, self.z.T, 10, cmap="Blues")
        ax.figure.colorbar(filled, ax=ax, label=self.unit)
        (dots,) = ax.plot(*self.points.T, "o", color=BEFORE, ms=3, mec="black", mew=0.3)
        return [(dots, "Sample")]


@dataclass(frozen=True, kw_only=True, eq=False)
class Differences(Surface):
    """Cells between the edges x and y: blue above zero and orange below."""

    def draw(self, ax: Axes) -> Legend:
        from matplotlib.colors import LinearSegmentedColormap
        from matplotlib.ticker import PercentFormatter

        colours = LinearSegmentedColormap.from_list("difference", [BEFORE, "white", AFTER])
        reach = max(abs(self.z).max(), 1e-6)
        cells = ax.pcolormesh(self.x, self.y, self.z.T, cmap=colours, vmin=-reach, vmax=reach)
        cells.set_rasterized(self.z.size > 2500)
        ax.figure.colorbar(cells, ax=ax, label=self.unit, format=PercentFormatter(1))
        return []
