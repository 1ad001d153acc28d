"""The methods by which results show themselves. Each package's `figures` supplies the data."""

from __future__ import annotations

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ..core import checks
from ..core.certificate import Certificate
from ..core.errors import InputError
from ..core.files import replacing
from ..core.solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .chart import Chart
    from .page import Block


class Shown(ABC):
    """A result that can be drawn, and that shows as HTML in a notebook."""

    # For each kind of plot, a function from the result and some options. The first is the default.
    _KINDS: ClassVar[Mapping[str, Callable[..., Chart]]]

    def plot(self, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw on Matplotlib axes, or on a new figure, and return the axes.

        Args:
            kind: The first that is listed here is the default. Options are in brackets.

                - Matching: "balance" (`most`), "histogram" (`term`, `most`), "weights" and
                  "path" (`strengths`).
                - A dual distribution: "distribution" (`columns`).
                - A density: "density" (`columns`).
                - All three: "convergence" (`others`, `x`); see `plot_convergence`.
                - A verdict or a tuning: "gain".
        """
        return self.chart(kind, **options).plot(ax)

    def chart(self, kind: str | None = None, **options: Any) -> Chart:
        """What `plot` draws, as plain data. It takes the same `kind` and `options`."""
        charts = self._charts()
        kind = next(iter(charts)) if kind is None else checks.choice("kind", kind, charts)
        checks.no_other(options, inspect.signature(charts[kind]).parameters, f"The plot {kind!r}")
        return charts[kind](**options)

    def _charts(self) -> Mapping[str, Callable[..., Chart]]:
        """For each kind of plot, a function of its options. The first is the default."""
        return {kind: partial(draw, self) for kind, draw in self._KINDS.items()}

    @abstractmethod
    def summary_blocks(self) -> list[Block]:
        """A few lines and a table, with no chart."""

    def _repr_html_(self) -> str:
        from .page import fragment

        return fragment(self.summary_blocks())


class Reported(Solution, Shown):
    """A solution, which can also write a report."""

    _TITLE: ClassVar[str]

    def report(self, path: str | os.PathLike[str], verdict: Shown | None = None) -> None:
        """Write one self-contained HTML page, whole or not at all.

        Args:
            verdict: What `should_weight` or `tune` gave, to show with the solution.
        """
        from .page import Heading, page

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

    def _details(self) -> list[Block]:
        """The body of the report."""
        return [self.chart()]

    def _sentences(self) -> list[Block]:
        """The printed summary without its table, which stands between blank lines."""
        parts = repr(self).split("\n\n")
        return [line for part in parts[:1] + parts[2:] for line in part.splitlines()]


def _proof(certificate: Certificate) -> list[Block]:
    from .page import Grid

    rows = [
        ("feasible", "yes" if certificate.feasible else "no"),
        ("optimal", "yes" if certificate.optimal else "no"),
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
