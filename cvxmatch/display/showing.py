"""The methods by which results show themselves. Each package's `figures` supplies the data."""

from __future__ import annotations

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ..core import checks
from ..core.certificate import Certificate
from ..core.control import Control
from ..core.errors import InputError
from ..core.files import replacing
from .chart import Chart
from .page import Element, Grid, Heading, fragment, page

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

type Charts = Mapping[str, Callable[..., Chart]]


class Shown(ABC):
    """A result that can be drawn, and that shows as HTML in a notebook."""

    def plot(self, kind: str | None = None, *, ax: Axes | None = None, **options: object) -> Axes:
        """Draw on Matplotlib axes, or on a new figure.

        Args:
            kind: The first that is listed here is the default. Options are in brackets.

                - Matching: "balance" (`most`), "histogram" (`term`, `most`), "weights" and
                  "path" (`strengths`).
                - A dual distribution: "distribution" (`columns`).
                - A density: "density" (`columns`).
                - All three: "convergence" (`others`, `x`); see `plot_convergence`.
                - A verdict or a tuning: "gain".
            ax: The axes to draw on. By default, those of a new figure.
            options: That kind's options.

        Returns:
            The axes.

        Raises:
            InputError: The kind, or one of its options, cannot be used.
        """
        return self.chart(kind, **options).plot(ax)

    def chart(self, kind: str | None = None, **options: object) -> Chart:
        """What `plot` draws, as plain data.

        Args:
            kind: As for `plot`.
            options: As for `plot`.

        Returns:
            The chart.

        Raises:
            InputError: The kind, or one of its options, cannot be used.
        """
        charts = self._charts()
        kind = next(iter(charts)) if kind is None else checks.choice("kind", kind, charts)
        checks.no_other(options, inspect.signature(charts[kind]).parameters, f"The plot {kind!r}")
        return charts[kind](**options)

    @abstractmethod
    def _charts(self) -> Charts:
        """For each kind of plot, a function of its options. The first is the default."""

    @abstractmethod
    def summary_blocks(self) -> list[Element]:
        """A few lines and a table, with no chart.

        Returns:
            The blocks that a notebook shows, and that a report begins with.
        """

    def _repr_html_(self) -> str:
        return fragment(self.summary_blocks())


class Reported(Shown):
    """A solution: an answer with its certificate and the history of its run."""

    _TITLE: ClassVar[str]
    certificate: Certificate
    control: Control

    @property
    def objective(self) -> float:
        """The value of what was minimised, as the certificate works it out."""
        return self.certificate.objective

    @property
    def history(self) -> pd.DataFrame:
        """The iteration, objective, lower bound, violation and seconds at each step."""
        return self.control.history()

    def report(self, path: str | os.PathLike[str], verdict: Shown | None = None) -> None:
        """Write one self-contained HTML page, whole or not at all.

        Args:
            path: The file to write.
            verdict: What `should_weight` or `tune` gave, to show with the solution.

        Raises:
            InputError: The file cannot be written, or the verdict is not one.
        """
        blocks = self.summary_blocks()
        if verdict is not None:
            if not isinstance(verdict, Shown) or isinstance(verdict, Reported):
                kind = type(verdict).__name__
                raise InputError(f"verdict must come from should_weight or tune, not be a {kind}.")
            blocks += [Heading("Should you weight?"), *verdict.summary_blocks(), verdict.chart()]
        blocks += [*self._details(), Heading("Certificate"), *_proof(self.certificate)]
        if len(self.history) > 1:
            blocks.append(self.chart("convergence"))
        try:
            with replacing(Path(path)) as draft:
                draft.write_text(page(self._TITLE, blocks), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror or error}") from error

    def _details(self) -> list[Element]:
        """The body of the report. By default, the first kind of plot under its name."""
        kind = next(iter(self._charts()))
        return [Heading(kind.capitalize()), self.chart(kind)]

    def _sentences(self) -> list[Element]:
        """The printed summary without its table, which stands between blank lines."""
        parts = repr(self).split("\n\n")
        return [line for part in parts[:1] + parts[2:] for line in part.splitlines()]


def _proof(certificate: Certificate) -> list[Element]:
    optimal = "yes" if certificate.proved else "checked, but not proved"
    rows = [
        ("feasible", "yes" if certificate.feasible else "no"),
        ("optimal", optimal if certificate.optimal else "no"),
        ("objective", f"{certificate.objective:.10g}"),
        ("lower bound", f"{certificate.lower_bound:.10g}"),
        ("gap", f"{certificate.gap:.1e}"),
        ("violation", f"{certificate.violation:.1e}"),
        ("tolerance", f"{certificate.tol:g}"),
        ("basis", certificate.basis),
    ]
    if (is_global := getattr(certificate, "is_global", None)) is not None:
        rows.insert(2, ("proved global", "yes" if is_global else "no"))
    return [
        "Worked out again from the problem itself, not taken from a solver.",
        Grid(["check", "result"], rows, left=2),
    ]
