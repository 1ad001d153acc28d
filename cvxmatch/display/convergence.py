"""How solvers' runs came to an end, or did not."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.errors import ConvergenceError, InputError
from .chart import COLOURS, GREY, Chart, Legend
from .labels import short
from .showing import Reported

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

type Recorded = Reported | ConvergenceError | pd.DataFrame

# A log scale has no place for an exact answer, nor for a run that overflows.
_RANGE = 1e-16, 1e32


@dataclass(frozen=True, kw_only=True, eq=False)
class Convergence(Chart):
    """Each run's name, steps and errors."""

    runs: Sequence[tuple[str, Floats, Floats]]

    def draw(self, ax: Axes) -> Legend:
        from matplotlib.ticker import MaxNLocator

        legend: Legend = []
        styles = zip(itertools.cycle(COLOURS), itertools.cycle("osD^v"))
        for (name, x, y), (colour, marker) in zip(self.runs, styles, strict=False):
            marked = slice(None, None, -max(len(x) // 20, 1))
            (line,) = ax.plot(x, y, color=colour, marker=marker, ms=4.5, markevery=marked)
            legend.append((line, name))
        ax.set_yscale("log")
        ax.grid(color=GREY, alpha=0.2)
        ends = [x[-1] for _, x, _ in self.runs]
        if self.xlabel == "Iteration" and max(ends) > 20 * max(min(ends), 2):
            ax.set_xscale("symlog", linthresh=1, linscale=0.3)
            ax.set_xlim(-0.2, 1.3 * max(ends))
            ax.xaxis.set_major_formatter("{x:,.0f}")
        elif self.xlabel == "Iteration":
            ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return legend


def plot_convergence(
    runs: Recorded | Sequence[Recorded] | Mapping[str, Recorded],
    x: Literal["iteration", "seconds"] = "iteration",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the larger of the violation and the gap at each step of some runs.

    Args:
        runs: A solution, a `ConvergenceError` or a `.history`; or a list of them, or a dict that
            names them. A run that has no lower bounds is measured from its own last objective.
        x: "iteration" or "seconds".
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        InputError: There are no runs, or one has no iterations.
    """
    return convergence(runs, x=x).plot(ax)


def convergence(first: Any, others: Any = (), x: str = "iteration") -> Convergence:
    """The chart of some runs beside others. See `plot_convergence`."""
    named = [*_named(first), *_named(others)]
    checks.choice("x", x, ["iteration", "seconds"])
    if not named:
        raise InputError("There are no runs to plot.")
    runs = []
    for name, run in named:
        history = getattr(run, "history", run)
        if "lower_bound" not in getattr(history, "columns", ()) or not len(history):
            raise InputError(f"This {type(run).__name__} has no history of iterations to plot.")
        steps, objective, bound, violation = (
            np.asarray(history[column], dtype=float)
            for column in (x, "objective", "lower_bound", "violation")
        )
        # The last row may hold a bound that the certificate found, and the run did not.
        before_last = max(len(steps) - 1, 1)
        if not np.isfinite(bound[:before_last]).any():
            name, bound, steps = f"{name}, from its last", objective[-1], steps[:before_last]
        with np.errstate(all="ignore"):
            errors = np.fmax(abs(objective - bound), violation).clip(*_RANGE)
        runs.append((name, steps, np.where(np.isinf(bound), np.nan, errors)[: len(steps)]))
    return Convergence(
        title="Convergence", xlabel=x.capitalize(), ylabel="Larger of violation and gap", runs=runs
    )


def _named(runs: Any) -> list[tuple[str, Any]]:
    if isinstance(runs, Mapping):
        return [(short(name), run) for name, run in runs.items()]
    return [(_name(run), run) for run in (runs if isinstance(runs, list | tuple) else [runs])]


def _name(run: Any) -> str:
    if isinstance(run, Exception):
        return "did not converge"
    return " with ".join(filter(None, [getattr(run, "method", "run"), getattr(run, "solver", "")]))
