"""Plots and tables of the gain from weighting, as plain data for `display`."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from ..display.labels import short
from ..display.page import Block, Grid
from ..display.rows import MOST_ROWS, Gains, left_out
from ..display.showing import Shown

if TYPE_CHECKING:
    import pandas as pd

    from .tuning import Tuning
    from .verdict import Verdict

_AXIS = "Estimated drop in test error (right of zero, weighting helps)"


def gain(verdict: Verdict) -> Gains:
    """The gain and its interval."""
    return Gains(
        title=verdict.headline,
        xlabel=_AXIS,
        note=f"Without weights the error is about {verdict.error:.3g}.",
        labels=[short(verdict.method)],
        gains=np.array([verdict.gain]),
        margins=np.array([verdict.interval[1] - verdict.gain]),
    )


def gains(tuning: Tuning) -> Gains:
    """Each candidate's gain and its interval."""
    table, labels, note = _best(tuning)
    return Gains(
        title="The gain from each way to weight",
        xlabel=_AXIS,
        note=note,
        labels=labels,
        gains=table["gain"].to_numpy(),
        margins=2 * table["standard_error"].to_numpy(),
        chosen=int(table["chosen"].to_numpy().argmax()),
    )


class VerdictFigures(Shown):
    """How a `Verdict` shows itself."""

    _KINDS: ClassVar = {"gain": gain}

    def summary_blocks(self) -> list[Block]:
        headline, *reasons = repr(self).splitlines()
        return [headline, " ".join(reasons)]


class TuningFigures(Shown):
    """How a `Tuning` shows itself."""

    _KINDS: ClassVar = {"gain": gains}

    def summary_blocks(self) -> list[Block]:
        tuning = cast("Tuning", self)
        table, labels, note = _best(tuning)
        figures = table[["ess", "gain", "standard_error", "chosen"]].to_numpy()
        rows = [
            [label, f"{ess:,.0f}", f"{estimate:.3g}", f"{error:.2g}", "chosen" * chosen]
            for label, (ess, estimate, error, chosen) in zip(labels, figures, strict=True)
        ]
        header = ["candidate", "effective size", "gain", "standard error", ""]
        choice = repr(self).splitlines()[0]
        return [choice, *tuning.verdict.summary_blocks(), Grid(header, rows, note=note)]


def _best(tuning: Tuning) -> tuple[pd.DataFrame, list[str], str]:
    ranked = tuning.table.sort_values(["chosen", "gain"], ascending=False)
    table = ranked.head(MOST_ROWS).sort_index()
    labels = [
        f"{bins} bins, strength {strength:g}" if index else "no weighting"
        for index, strength, bins in zip(table.index, table["strength"], table["bins"], strict=True)
    ]
    return table, labels, left_out(len(ranked) - len(table), "candidate", "the best")
