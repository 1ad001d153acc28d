"""What all charts share: their colours, their frame, and how they reach axes or a page."""

from __future__ import annotations

import io
import textwrap
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.errors import InputError
from .labels import literal

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

type Legend = list[tuple[Artist, str]]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes differ too.
BEFORE, AFTER, GREY = "#E69F00", "#0072B2", "#808080"
COLOURS = (AFTER, "#D55E00", "#009E73", "#CC79A7", BEFORE, "#56B4E9")


@dataclass(frozen=True, kw_only=True, eq=False)
class Chart(ABC):
    """Plain data, and how to draw it."""

    title: str
    xlabel: str = ""
    ylabel: str = ""
    note: str = ""

    @property
    def size(self) -> tuple[float, float]:
        """The inches that it needs."""
        return 7.0, 4.0

    @abstractmethod
    def draw(self, ax: Axes) -> Legend:
        """Draw the data, and say what belongs in the legend."""

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw on these axes, or on a new figure of the right size."""
        from matplotlib.axes import Axes

        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=self.size, layout="constrained")[1]
        elif not isinstance(ax, Axes):
            raise InputError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(GREY)
        ax.tick_params(color=GREY, labelsize=9)
        ax.set_axisbelow(True)
        lines = _legend(ax, self.draw(ax))
        style = literal([self.title, self.xlabel, self.ylabel, self.note])
        ax.set_title(self.title, loc="left", pad=8 + 17 * lines, size=12, weight="bold", **style)
        below = filter(None, [self.xlabel, *textwrap.wrap(self.note, 64)])
        ax.set_xlabel("\n".join(below), size=9.5, linespacing=1.5, **style)
        ax.set_ylabel(self.ylabel, size=9.5, **style)
        return ax

    def svg(self) -> str:
        """An element for a web page, whose text stays text."""
        from matplotlib import style
        from matplotlib.figure import Figure

        drawn, unsigned = io.StringIO(), dict.fromkeys(["Creator", "Date", "Format", "Type"])
        settings = {"svg.fonttype": "none", "svg.hashsalt": "cvxmatch"}
        with style.context(["default", settings]), warnings.catch_warnings():
            # The reader's browser supplies the letters.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = Figure(self.size, layout="constrained")
            self.plot(figure.subplots())
            figure.savefig(drawn, format="svg", metadata=unsigned)
        return "<svg" + drawn.getvalue().partition("<svg")[2]


def _legend(ax: Axes, entries: Legend) -> int:
    """Set a legend between the title and the data, where it hides nothing. Count its lines."""
    if not entries:
        return 0
    handles, names = zip(*entries, strict=True)
    columns = len(names) if sum(len(name) + 6 for name in names) <= 72 else 2
    legend = ax.legend(
        handles,
        [""] * len(names),  # Matplotlib may drop a name that starts with an underscore.
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize=9,
        borderaxespad=0.2,
        borderpad=0.2,
        columnspacing=1.4,
        handletextpad=0.5,
    )
    for label, name in zip(legend.get_texts(), names, strict=True):
        label.set(text=name, **literal([name]))
    return -(-len(names) // columns)
