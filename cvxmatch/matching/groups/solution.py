"""The weights of every group, as one solution."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core import checks
from ...core.errors import Advice, InputError, counted, listing
from ...display import text
from ...display.curves import Spread
from ...display.labels import short
from ...display.page import Element, Grid, Heading
from ...display.rows import MOST_ROWS, Love, left_out
from ...display.showing import Charts
from ...tables.levels import Level, spelt
from ...tables.partition import Partition
from ..design.tables import TablePair
from ..fit import Part
from ..reporting import figures
from ..reporting.balance import HEADER, TermBalance, balance_table
from ..reporting.summary import WeightSummary
from ..reuse import Rule
from ..solution import MatchingSolution
from .solving import Answer
from .split import Groups

if TYPE_CHECKING:
    import cvxpy as cp
    import pandas as pd

_MOST_NAMED = 5


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GroupedSolution(MatchingSolution):
    """The answer to a `Matching` with `by`. Its `certificate.groups` has each group's own.

    What belongs to one problem, such as `multipliers`, is in each `group`.
    """

    _groups: Groups
    _answers: Sequence[Answer]

    @property
    def tables(self) -> TablePair:
        return self._groups.tables

    @cached_property
    def weight_summary(self) -> WeightSummary:
        return WeightSummary.of(self.weights, float(abs(self.weights).max()) or 1.0)

    @cached_property
    def rule(self) -> Rule:
        groups, rules = self._groups, (answer.weight_rule for answer in self._answers)
        return Rule.of(dict(zip(groups.keys, rules, strict=True)), groups.by, groups.tables.train)

    def group(self, key: Hashable) -> MatchingSolution:
        """One group's solution, with all that any solution has.

        Args:
            key: Its value of `by`, or its tuple of values.

        Returns:
            The solution of `problem.group(key)`.

        Raises:
            InputError: There is no such group.
        """
        answer = self._answers[self._groups.index(key)]
        if isinstance(answer, MatchingSolution):
            return answer
        solution: MatchingSolution = self.problem.group(key).solve(tol=self.control.tol)
        return solution

    def solved_alone(self, key: Hashable) -> MatchingSolution | None:
        """A group's solution if it is at hand, to start a similar problem from.

        Args:
            key: The group.

        Returns:
            None if the group was solved in a stack, or is not one of these.
        """
        return self._alone.get(key)

    def groups(self) -> pd.DataFrame:
        """How each group fared.

        Returns:
            A table of `group`, `rows`, `total`, `ess`, `objective`, `violation`, `gap` and
            `method`.
        """
        import pandas as pd

        rows, certificates = self._groups.rows, [answer.certificate for answer in self._answers]
        proof = ("objective", "violation", "gap")
        return pd.DataFrame(
            {
                "group": pd.Series(self._groups.keys),
                "rows": rows.sizes,
                "total": rows.sums(rows.table.keep(self.weights)),
                "ess": self._ess,
                **{name: [getattr(one, name) for one in certificates] for name in proof},
                "method": [answer.method for answer in self._answers],
            }
        )

    def balance(self) -> pd.DataFrame:
        """Each level's share, or each mean, within each group.

        Returns:
            A table of `group`, `term`, `level`, `train`, `target` and `weighted`.
        """
        sizes = [sum(len(term.train) for term in terms) for terms in self._terms]
        return self._by_group(balance_table([t for terms in self._terms for t in terms]), sizes)

    def prices(self) -> pd.DataFrame:
        """What each target and constraint costs within each group.

        Returns:
            A table of `group`, `term`, `level` and `price`.
        """
        import pandas as pd

        tables = [one.prices() for one in self._each]
        return self._by_group(pd.concat(tables, ignore_index=True), list(map(len, tables)))

    def diagnostics(
        self,
        columns: Sequence[Hashable] | Hashable | None = None,
        *,
        among: Sequence[Hashable] | None = None,
    ) -> pd.DataFrame:
        """How any columns compare with the target within each group.

        Args:
            columns, among: As for `MatchingSolution.diagnostics`.

        Returns:
            The same table, with `group` first.
        """
        import pandas as pd

        tables = [one.diagnostics(columns, among=among) for one in self._each]
        return self._by_group(pd.concat(tables, ignore_index=True), list(map(len, tables)))

    def parts(self) -> list[Part]:
        rows, targets = self._groups.rows, self._groups.targets
        return [
            Part(
                one.fit,
                one.weights,
                rows.members(index),
                targets.members(index) if isinstance(targets, Partition) else slice(None),
            )
            for index, one in enumerate(self._each)
        ]

    def value(self, expression: cp.Expression) -> dict[Level, Any]:
        """Evaluate an expression within each group.

        Args:
            expression: Any CVXPY expression that could be declared.

        Returns:
            A dict from each group to a number or an array.

        Raises:
            InputError: It has a variable that is no part of this problem.
        """
        solutions = zip(self._groups.keys, self._each, strict=True)
        return {key: one.value(self.problem.within(key, expression)) for key, one in solutions}

    def summary(self, spell: Callable[[Advice], str] = Advice.in_python) -> str:
        groups, spread = self._groups, self.weight_summary
        methods = listing(dict.fromkeys(answer.method for answer in self._answers))
        head = f"Matched {self.rows:,} rows in {counted(len(groups), 'group')} of "
        lines = [text.printable(f"{head}{listing(groups.by)} by {methods}", width=400)]
        if self._summary_rows:
            lines += ["", text.table(HEADER, self._summary_rows, left=3), ""]
            lines.append("Each term is shown in the group where most of its mismatch is left")
        shares = self._ess / groups.rows.sizes
        least = (
            f"{spelt(groups.keys[k])} ({self._ess[k]:,.0f} of {groups.rows.sizes[k]:,})"
            for k in np.argsort(shares, kind="stable")[:_MOST_NAMED]
        )
        notes = [
            *self._on_gaps(),
            f"Weights sum to {spread.total:,.9g}",
            spread.extent(self.rows),
            f"The effective sample is {shares.min():.0%} to {shares.max():.0%} of a group's rows, "
            f"with a median of {np.median(shares):.0%}",
            f"It is least in {listing(least)}",
        ]
        notes = [text.printable(note, width=400) for note in notes]
        return "\n".join([*lines, *notes, repr(self.certificate)])

    def summary_blocks(self) -> list[Element]:
        return [*self._sentences(), Grid(HEADER, self._summary_rows[:MOST_ROWS], 3)]

    @cached_property
    def _each(self) -> list[MatchingSolution]:
        return list(map(self.group, self._groups.keys))

    @cached_property
    def _alone(self) -> dict[Level, MatchingSolution]:
        pairs = zip(self._groups.keys, self._answers, strict=True)
        return {key: answer for key, answer in pairs if isinstance(answer, MatchingSolution)}

    @cached_property
    def _terms(self) -> list[list[TermBalance]]:
        return [answer.terms for answer in self._answers]

    @cached_property
    def _ess(self) -> Any:
        rows = self._groups.rows
        weights = rows.table.keep(self.weights) / self.weight_summary.unit
        return rows.sums(weights) ** 2 / np.maximum(rows.sums(weights**2), 1e-300)

    @cached_property
    def _summary_rows(self) -> list[list[str]]:
        worst: dict[str, tuple[Any, TermBalance]] = {}
        for term in (term for terms in self._terms for term in terms if term.is_matched):
            left, before = (abs(one - term.target).max() for one in (term.weighted, term.train))
            if (key := (round(left, 6), before)) > worst.get(term.fitted.name, ((-1.0, 0.0),))[0]:
                worst[term.fitted.name] = key, term
        return [term.summary_row() for _, term in worst.values()]

    def _on_gaps(self) -> list[str]:
        counts: dict[tuple[str, bool], int] = {}
        for term in (term.fitted for terms in self._terms for term in terms):
            if term.gaps.train or term.gaps.target:
                key = term.name, term.gaps.ignored
                counts[key] = counts.get(key, 0) + 1
        ways = "missing is matched as a level", "it is matched among the rows that have a value"
        return [
            f"{name} has missing values in {counted(count, 'group')}, where {ways[ignored]}"
            for (name, ignored), count in list(counts.items())[:_MOST_NAMED]
        ]

    def _by_group(self, table: pd.DataFrame, sizes: list[int]) -> pd.DataFrame:
        import pandas as pd

        table.insert(0, "group", pd.Series(self._groups.keys).repeat(sizes).array)
        return table

    def _charts(self) -> Charts:
        return {
            "balance": self._balance_chart,
            "groups": self._groups_chart,
            "weights": lambda: figures.weights(self.weights, self.ess),
        }

    def _balance_chart(self, most: int = MOST_ROWS) -> Love:
        """Each group's largest difference from its target, for the groups that were furthest."""
        targeted = [[term for term in terms if term.is_matched] for terms in self._terms]
        if not all(targeted):
            raise InputError(
                "This problem has no targets, so it has no balance. Plot its 'weights'."
            )
        before, after = (
            np.array([max(abs(getattr(term, when)).max() for term in own) for own in targeted])
            for when in ("before", "after")
        )
        shown = np.lexsort((-before, -after.round(4)))[: checks.count("most", most)]
        return Love(
            title="Balance in each group",
            xlabel="Largest difference from the target, in standard deviations",
            note=left_out(len(before) - len(shown), "group", "the worst matched"),
            labels=[short(figures.words(self._groups.keys[k])) for k in shown],
            groups=[0] * len(shown),
            before=before[shown],
            after=after[shown],
        )

    def _groups_chart(self) -> Spread:
        return Spread(
            title="What weighting costs each group",
            xlabel="Effective sample size ÷ rows",
            ylabel="Groups",
            weights=self._ess / self._groups.rows.sizes,
        )

    def _details(self) -> list[Element]:
        blocks: list[Element] = [Heading("Groups"), self.chart("groups")]
        with contextlib.suppress(InputError):  # There may be no targets.
            blocks.append(self.chart("balance"))
        return [*blocks, Heading("Weights"), self.chart("weights")]
