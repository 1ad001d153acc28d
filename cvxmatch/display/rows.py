"""Charts with a labelled row for each thing compared."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import counted
from .chart import AFTER, BEFORE, GREY, Chart, Legend
from .labels import literal, width

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 40
# The usual rule of thumb for a standardised difference that is small enough.
BALANCED = 0.1


@dataclass(frozen=True, kw_only=True, eq=False)
class RowChart(Chart):
    """A chart that grows with the number and the length of its labels."""

    labels: Sequence[str]

    @property
    def size(self) -> tuple[float, float]:
        longest = max(map(width, self.labels))
        return max(7.0, 5.2 + 0.08 * longest), 1.8 + 0.21 * len(self.labels)

    def rows(self, ax: Axes) -> Floats:
        """Label the rows from the top down, in type that fits the axes. Return their places."""
        places = np.arange(len(self.labels), dtype=float)
        room = ax.bbox.height * 72 / ax.figure.dpi / len(places)
        ax.set_yticks(places, self.labels, size=min(9, 0.8 * room), **literal(self.labels))
        ax.set_ylim(len(places) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.locator_params(axis="x", nbins=6)
        return places


@dataclass(frozen=True, kw_only=True, eq=False)
class Love(RowChart):
    """Each row's difference from its target, before and after. Groups are shaded in turn."""

    groups: Sequence[int]
    before: Floats
    after: Floats

    def draw(self, ax: Axes) -> Legend:
        y, start = self.rows(ax), -0.5
        for index, (_, members) in enumerate(itertools.groupby(self.groups)):
            end = start + len(list(members))
            if index % 2:
                ax.axhspan(start, end, color=GREY, alpha=0.08, linewidth=0)
            start = end
        band = ax.axvspan(-BALANCED, BALANCED, color=AFTER, alpha=0.1, linewidth=0)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.hlines(y, self.before, self.after, color=GREY, alpha=0.5, linewidth=1.2)
        (before,) = ax.plot(self.before, y, "o", color=BEFORE, mfc="white", mew=1.8, ms=7)
        (after,) = ax.plot(self.after, y, "o", color=AFTER, ms=5.5)
        reach = 1.08 * abs(np.r_[self.before, self.after, BALANCED / 10]).max()
        ax.set_xlim(-reach, reach)
        return [(before, "Unweighted"), (after, "Weighted"), (band, f"Within ±{BALANCED}")]


@dataclass(frozen=True, kw_only=True, eq=False)
class Bars(RowChart):
    """Two bars for each label, and perhaps a mark at the target. Few, short labels stand upright.

    Attributes:
        unit: What the bars measure.
        shares: Whether they are shown as percentages.
    """

    series: Mapping[str, Floats]
    target: Floats | None = None
    unit: str = "Share"
    shares: bool = True

    @property
    def size(self) -> tuple[float, float]:
        return (7.0, 3.6) if self._upright else super().size

    def draw(self, ax: Axes) -> Legend:
        if self._upright:
            places = np.arange(len(self.labels), dtype=float)
            ax.set_xticks(places, self._folded, **literal(self.labels))
            bar, mark, axis = ax.bar, ax.hlines, ax.yaxis
        else:
            places = self.rows(ax)
            bar, mark, axis = ax.barh, ax.vlines, ax.xaxis  # type: ignore[assignment]
        legend: Legend = [
            (bar(places + shift, values, 0.38, color=colour)[0], name)
            for (name, values), shift, colour in zip(
                self.series.items(), (-0.19, 0.19), (BEFORE, AFTER), strict=True
            )
        ]
        if self.target is not None:
            ink = axis.label.get_color()
            legend.append((mark(self.target, places - 0.44, places + 0.44, ink, lw=1.8), "Target"))
        axis.grid(color=GREY, alpha=0.2)
        if self.shares:
            axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
        return legend

    def __post_init__(self) -> None:
        object.__setattr__(self, "ylabel" if self._upright else "xlabel", self.unit)

    @property
    def _folded(self) -> list[str]:
        if _fit(self.labels):
            return list(self.labels)
        return [label.replace(", ", ",\n", 1) for label in self.labels]

    @property
    def _upright(self) -> bool:
        return _fit(self._folded)


@dataclass(frozen=True, kw_only=True, eq=False)
class Gains(RowChart):
    """Estimates with their intervals, either side of zero. One may be marked as chosen."""

    gains: Floats
    margins: Floats
    chosen: int | None = None
    xlabel: str = "Estimated drop in test error (right of zero, weighting helps)"

    def draw(self, ax: Axes) -> Legend:
        y = self.rows(ax)
        colours = [AFTER if gain > 0 else BEFORE for gain in self.gains]
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.hlines(y, self.gains - self.margins, self.gains + self.margins, colours, linewidth=2.5)
        ink = ax.xaxis.label.get_color()
        (dots,) = ax.plot(self.gains, y, "o", color=ink, ms=5)
        legend: Legend = [(dots, "Estimate ± 2 standard errors")]
        if self.chosen is not None:
            (ring,) = ax.plot(self.gains[self.chosen], self.chosen, "o", c=ink, mfc="none", ms=12)
            legend.append((ring, "Chosen"))
        ax.margins(x=0.12)
        return legend


def _fit(labels: Sequence[str]) -> bool:
    """Whether labels can stand side by side under a plot."""
    longest = max(width(line) for label in labels for line in label.split("\n"))
    return (longest + 1) * len(labels) <= 76


def largest(sizes: Floats, most: int) -> Integers:
    """The positions of at most so many of the largest, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def left_out(count: int, noun: str, kept: str) -> str:
    """A note on what a chart or a table does not show, if anything."""
    return f"Showing {kept}; {counted(count, 'more ' + noun)} left out." if count else ""
