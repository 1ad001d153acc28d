"""What `tune` chose, and what it chose among."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..display.page import Element, Grid
from ..display.rows import MOST_ROWS, Gains, left_out
from ..display.showing import Charts, Shown
from ..display.text import printable
from ..matching.solution import MatchingSolution
from .candidates import Candidate
from .verdict import Verdict


@dataclass(frozen=True, repr=False, eq=False)
class Tuning(Shown):
    """The best of several ways to weight, one of which is not to.

    Attributes:
        weights: The chosen weights, of mean 1; all 1 if no candidate is expected to help.
        kind: What gave them: "margins", "kernel", "classifier" or "none".
        strength, bins: For margins, the options of `match` that give them again; otherwise None.
        solution: Their `MatchingSolution`, or None. A classifier's matches nothing.
        recipe: Python that gives them again, up to their scale, from the arguments of `tune`.
        verdict: The verdict on the best candidate that does weight.
        table: Each candidate's `strength`, `bins`, `ess`, `gain` and `standard_error`, whether it
            is `chosen`, and its `kind`. The first row, of strength 0, is not weighting.
        best: The solution of the best candidate that does weight, whatever the verdict.
    """

    weights: Floats
    strength: float | None
    bins: int | None
    solution: MatchingSolution | None
    verdict: Verdict
    table: pd.DataFrame
    kind: str
    best: MatchingSolution
    recipe: str = ""

    @classmethod
    def of(
        cls,
        tried: Sequence[Candidate],
        verdicts: Sequence[Verdict],
        best: int,
        weights: Floats | None,
        problem: str,
    ) -> Tuning:
        """Gather the result.

        Args:
            tried, verdicts: Each candidate, and the verdict on it.
            best: The position of the best.
            weights: Its weights, or None if it is better not to weight.
            problem: The Python that states the matching problem.

        Returns:
            The result.
        """
        winner, helps, size = tried[best], weights is not None, tried[best].solution.rows
        lines: list[tuple[Any, ...]] = [(0.0, None, float(size), 0.0, 0.0, not helps, "none")]
        for one, verdict in zip(tried, verdicts, strict=True):
            figures = one.solution.ess, verdict.gain, verdict.standard_error
            lines.append((one.strength, one.bins, *figures, helps and one is winner, one.kind))
        columns = ["strength", "bins", "ess", "gain", "standard_error", "chosen", "kind"]
        is_margins = helps and winner.kind == "margins"
        return cls(
            weights=np.ones(size) if weights is None else weights,
            strength=winner.strength if is_margins else None,
            bins=winner.bins if is_margins else None,
            solution=winner.solution if helps else None,
            verdict=replace(verdicts[best], helps=helps),
            table=pd.DataFrame(lines, columns=columns).astype({"bins": "Int64"}),
            kind=winner.kind if helps else "none",
            best=winner.solution,
            recipe=winner.recipe(problem) if helps else f"np.ones({size})",
        )

    @property
    def helps(self) -> bool:
        """Whether weighting was chosen."""
        return self.solution is not None

    def summary_blocks(self) -> list[Element]:
        table, labels, note = self._best()
        figures = table[["ess", "gain", "standard_error", "chosen"]].to_numpy()
        rows = [
            [label, f"{ess:,.0f}", f"{gain:.3g}", f"{error:.2g}", "chosen" if chosen else ""]
            for label, (ess, gain, error, chosen) in zip(labels, figures, strict=True)
        ]
        grid = Grid(["candidate", "effective size", "gain", "standard error", ""], rows, note=note)
        return [self.headline, *self.verdict.summary_blocks(), grid]

    def _charts(self) -> Charts:
        return {"gain": self._gain_chart}

    def _gain_chart(self) -> Gains:
        table, labels, note = self._best()
        return Gains(
            title="The gain from each way to weight",
            note=note,
            labels=labels,
            gains=table["gain"].to_numpy(),
            margins=2 * table["standard_error"].to_numpy(),
            chosen=int(table["chosen"].to_numpy().argmax()),
        )

    def _best(self) -> tuple[pd.DataFrame, list[str], str]:
        """As many of the best candidates as can be shown, their labels, and a note on the rest."""
        ranked = self.table.sort_values(["chosen", "gain"], ascending=False)
        table = ranked.head(MOST_ROWS).sort_index()
        labels = list(map(_label, table["kind"], table["bins"], table["strength"], strict=True))
        return table, labels, left_out(len(ranked) - len(table), "candidate", "the best")

    @property
    def headline(self) -> str:
        """The choice, in a sentence."""
        strength = self.table["strength"][self.table["chosen"]].item()
        best = {
            "margins": f"strength {strength:g} with {self.bins} bins",
            "kernel": f"a kernel at strength {strength:g}",
            "classifier": f"a classifier's weights at strength {strength:g}",
            "none": "no weighting",
        }[self.kind]
        return f"The best of {len(self.table)} candidates is {best}."

    def __repr__(self) -> str:
        again = f"\nTo have them again: {printable(self.recipe, width=2000)}" if self.helps else ""
        return f"{self.headline}\n{self.verdict!r}{again}"


def _label(kind: str, bins: int, strength: float) -> str:
    if kind == "none":
        return "no weighting"
    return f"{f'{bins} bins' if kind == 'margins' else kind}, strength {strength:g}"
