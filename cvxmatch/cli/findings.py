"""The options that ask for estimates and replicate weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cvxmatch as cm

from ..core.errors import InputError
from ..display import text
from ..files.table import RawTable
from ..inference.estimate import on_imbalance
from ..matching.reporting.figures import words
from .console import say
from .options import names


@dataclass(frozen=True)
class Questions:
    """What is asked, with columns spelt as the training table has them.

    Attributes:
        design: The columns of `strata`, `cluster` and `population` that are given.
        replicates: Their kind and number, if any are wanted.
    """

    columns: Sequence[str]
    by: Sequence[str]
    statistic: Any
    design: dict[str, Any]
    replicates: tuple[str, int | None] | None

    @classmethod
    def of(
        cls,
        train: RawTable,
        columns: list[str] | None,
        by: list[str] | None,
        statistic: str,
        replicates: str | None,
        **design: str | None,
    ) -> Questions:
        """Read the options."""
        given: dict[str, Any] = {}
        for option, name in design.items():
            if name:
                is_number = option == "population" and name.isdecimal()
                given[option] = float(name) if is_number else train.title(name)
        if (given and not (columns or replicates)) or ((by or statistic != "mean") and not columns):
            raise InputError("Name the columns to estimate with --estimate.")
        titles = (train.titles(names(one)) for one in (columns, by))
        return cls(next(titles), next(titles), statistic, given, _scheme(replicates))

    @property
    def design_columns(self) -> dict[str, str]:
        """The parts of the design that are columns, and not a number."""
        return {option: name for option, name in self.design.items() if isinstance(name, str)}

    def needed(self) -> list[str]:
        """The training columns that they read."""
        return [*self.columns, *self.by, *self.design_columns.values()]

    def answer(self, solution: cm.MatchingSolution, seed: int) -> tuple[Any, Any]:
        """Show and return the table of estimates and the replicates; None for what is not asked."""
        table = replicates = None
        if self.replicates:
            replicates = solution.replicates(*self.replicates, **self.design, random_state=seed)
            say(f"\n{replicates!r}")
        asked = self.columns, self.by or None, self.statistic
        if self.columns:
            table = (
                replicates.estimates(*asked)
                if replicates
                else solution.estimates(*asked, **self.design)
            )
            say(f"\n{_printed(table)}")
        return table, replicates


def _scheme(given: str | None) -> tuple[str, int | None] | None:
    if given is None:
        return None
    kind, _, count = given.partition(":") if not given.isdecimal() else ("bootstrap", "", given)
    if (kind, count.isdecimal() or count) not in [
        ("jackknife", ""),
        ("bootstrap", ""),
        ("bootstrap", True),
    ]:
        raise InputError(f"--replicates takes a number, bootstrap or jackknife, not {given!r}.")
    return kind, int(count) if count else None


def _digits(line: Any) -> int:
    """Enough to tell an interval's ends apart."""
    size, error = abs(line["estimate"]), line["standard_error"]
    return max(5, 3 + int(math.log10(size / error))) if size > error > 1e-11 * size else 7


def _printed(table: Any) -> str:
    labels = [name for name in ("column", "level", "group") if table[name].notna().any()]
    lines = [
        [
            *("" if line[name] is None else words(line[name]) for name in labels),
            f"{line['estimate']:,.{max(_digits(line), 7)}g}",
            f"{line['standard_error']:,.4g}",
            f"{line['low']:,.{_digits(line)}g} to {line['high']:,.{_digits(line)}g}",
            f"{line['design_effect']:.2f}",
        ]
        for line in table.to_dict("records")
    ]
    header = [*labels, "estimate", "standard error", "95% interval", "design effect"]
    shown = text.table(header, lines, left=len(labels), most=len(lines))
    return f"{shown}\n{on_imbalance(table['imbalance'][0])}" if "imbalance" in table else shown
