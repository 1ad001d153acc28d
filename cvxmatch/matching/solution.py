"""Certified weights, and what there is to know about them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ..core.arrays import Floats
from ..core.certificate import Certificate
from ..core.control import Control
from ..core.errors import Advice, CvxmatchError, InputError, counted
from ..display import text
from ..display.convergence import convergence
from ..display.page import Element, Heading
from ..display.showing import Charts, Reported
from ..tables.table import ColumnLike, TableLike
from .design.tables import TablePair
from .discrepancy import Mmd
from .findings import Findings
from .fit import Fit, Part
from .program import Program
from .reporting import diagnostics, figures, notes
from .reporting.balance import HEADER, TermBalance, balance_table
from .reporting.notes import Note
from .reporting.prices import price_table
from .reporting.summary import WeightSummary
from .reuse import LIMIT, Rule
from .rule import WeightRule

if TYPE_CHECKING:
    import cvxpy as cp
    import pandas as pd

# A report compares so many of the training table's columns with the target.
_MOST_DIAGNOSED = 200


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MatchingSolution(Findings, Reported):
    """The answer to a `Matching`. It prints as a short summary.

    Attributes:
        problem: The `Matching` that was solved.
        weights: One for each training row, in the rows' order: an array, or a lazy Dask series.
        method: The method that found them.
        solver: The conic solver that it used, if any.
        certificate: The proof that they are feasible and optimal.
        control: The options and the record of the run.
    """

    problem: Any
    weights: Any
    method: str
    solver: str | None
    certificate: Certificate
    control: Control
    _own_fit: Fit | None

    _TITLE = "Matching report"

    @property
    def fit(self) -> Fit:
        """The tables, the program and the judgement from which all else is worked out."""
        if self._own_fit is None:
            raise InputError("Each group has its own of that. Ask solution.group(key) for it.")
        return self._own_fit

    @property
    def tables(self) -> TablePair:
        """The training table and the target."""
        return self.fit.tables

    @property
    def rows(self) -> int:
        """The number of training rows."""
        return self.tables.train.length

    @property
    def ess(self) -> float:
        """The effective sample size, (Σ w)² / Σ w²."""
        return self.weight_summary.ess

    @cached_property
    def weight_summary(self) -> WeightSummary:
        """The weights' `least`, `most` and `total`, and how many are `positive` and `negative`."""
        design, unit = self._program.design, self._program.normalisation.mean
        weighted = (
            design.beside(self.weights) if design.blocks.only else design.weigh(self.fit.rule)[1]
        )
        return weighted.reduce(lambda some: WeightSummary.of(some.weights, unit))

    @property
    def terms(self) -> list[TermBalance]:
        """Each term's statistics under the base weights and the weights, as plots show them."""
        return self.fit.terms

    @cached_property
    def rule(self) -> Rule:
        """What turns any row into a weight, with `weigh` and `save`. It holds no table."""
        return Rule.of({(): self.weight_rule}, (), self.fit.tables.train)

    @property
    def weight_rule(self) -> WeightRule:
        """The fitted terms and the multipliers in that rule."""
        return self.fit.rule_for_new_rows

    @property
    def multipliers(self) -> Floats:
        """μ, for the rows of F in `problem.arrays()`: r = clip((φ′)⁻¹(intercept + Fᵀμ)).

        They are centred within each hard term, and are −∞ for a level that is held at zero.
        """
        return self.fit.centred_multipliers[1:]

    @property
    def intercept(self) -> float:
        """The multiplier of the total."""
        return float(self.fit.centred_multipliers[0])

    def balance(self) -> pd.DataFrame:
        """Each level's share, or each mean, in the training table, the target and the result.

        Returns:
            A table of `term`, `level`, `train`, `target` and `weighted`. Statistics that only
            declarations use come last, with the target NaN if there is none. Where missing values
            are ignored, figures are among the rows that have a value, and the level None gives
            the share of those that do not.
        """
        return balance_table(self.terms)

    def mmd(self, name: str | None = None) -> Mmd:
        """The maximum mean discrepancy from the target, under a `Kernel` that was matched.

        It is exact for two tables of up to 25,000 rows together. For larger ones it is estimated
        from fresh landmarks.

        Args:
            name: The term's name. The default is the first kernel.

        Returns:
            Its value `before` weighting, and `after`.

        Raises:
            InputError: There is no such kernel.
        """
        for kernel in self.fit.kernels.values():
            if name in (None, kernel.term.name):
                return kernel.mmd
        raise InputError(
            f"This problem matches no Kernel{'' if name is None else f' named {name!r}'}."
        )

    def prices(self) -> pd.DataFrame:
        """What each target and constraint costs.

        A price is the objective's rate of rise as a target is raised, in the target's own units; as
        a declared inequality is tightened; or as a declared equality's right side is raised. Moving
        a share from one level to another costs the difference of their prices. A target that can
        move only one way, such as a share of zero, has the price NaN.

        Returns:
            A table of `term`, `level` and `price`.
        """
        return price_table(
            self.fit.judgement, self.fit.result, self.weights, len(self.fit.strengths)
        )

    def value(self, expression: cp.Expression) -> Any:
        """Evaluate an expression here, with the parameters as they were when solved.

        Args:
            expression: Any CVXPY expression in shares, means, weights, and the variables and
                parameters of the declarations.

        Returns:
            A number, or an array.

        Raises:
            InputError: It has a variable that is no part of this problem.
        """
        from .constraints.placing import value_at

        return value_at(expression, self.fit.judgement, self.fit.tables, self.weights)

    def weigh(
        self, new_rows: TableLike, base_weights: ColumnLike | None = None, *, limit: float = LIMIT
    ) -> Any:
        """Give other rows the weights that these multipliers imply, on the scale of `.weights`.

        Args:
            new_rows: A table with the matched columns.
            base_weights: Theirs, if the training rows' were an array. A column is read again.
            limit: A row is refused if its ratio of weight to base weight is over so many times the
                largest that was fitted, which a miscoded value can cause.

        Returns:
            A weight for each row: an array, or a lazy series for a Dask table.

        Raises:
            InputError: A row has a level that no training row has, or is past the limit; or the
                weights were found row by row.
        """
        return self.rule.weigh(new_rows, base_weights, limit=limit)

    def start_for(self, program: Program) -> Floats | None:
        """Where the solve of a similar problem can begin.

        Args:
            program: That problem's program.

        Returns:
            Multipliers; or None, if "auto" left this problem to the conic route, which has none.
        """
        if self._own_fit is None:
            raise InputError("start is a solution with groups, but this problem has none.")
        if self.method == "cvxpy" and program.rows is not None:
            return None
        return self.fit.rule.start_for(program)

    def diagnostics(
        self,
        columns: Sequence[Hashable] | Hashable | None = None,
        *,
        among: Sequence[Hashable] | None = None,
    ) -> pd.DataFrame:
        """How any columns compare with the target before and after weighting, matched or not.

        Args:
            columns: The default is all that can be compared, less labels with over 50 values.
            among: The columns from which that default is taken.

        Returns:
            A table of `column`, `level`, `matched`, and `difference`, `variance_ratio` and `ks`,
            each `_before` and `_after`. A difference is in the target's standard deviations, or the
            training table's if margins give none. What cannot be known is NaN.

        Raises:
            InputError: The target lacks a column, or a table is in Dask.
        """
        matched = [one for one in self.terms if one.is_matched]
        return diagnostics.diagnostics(self.tables, self.weights, matched, columns, among)

    def parts(self) -> list[Part]:
        """The problems that were solved: this one, or each group's.

        Returns:
            Each one's fit and weights, with the places of its rows in the whole tables.
        """
        return [Part(self.fit, self.weights, slice(None), slice(None))]

    def summary_blocks(self) -> list[Element]:
        return [*self._sentences(), *figures.summary_table(self.terms)]

    def summary(self, spell: Callable[[Advice], str] = Advice.in_python) -> str:
        """What the solution prints.

        Args:
            spell: How to write an option that the summary advises.

        Returns:
            The mismatch before and after, what was assumed, the weights, and the certificate.
        """
        distance = self._program.distance
        route = self.method + (f" with {self.solver}" if self.solver else "")
        name = distance.name if distance else "the user's" if self.fit.has_own_distance else "no"
        lines = [f"Matched {self.rows:,} rows by {route}, {name} distance"]
        if table := [term.summary_row() for term in self.terms if term.is_matched]:
            lines += ["", text.table(HEADER, table, left=3), ""]
        if declared := self.fit.declarations:
            constraints = counted(len(declared.requirements), "constraint")
            lines.append(
                f"Declared: {constraints}, {counted(len(declared.penalties), 'penalty term')}"
            )
        if reason := self._program.inseparable:
            lines.append(text.printable(f"Only the conic route can take {reason}", width=400))
        for words, advice in self._notes:
            line = f"{words}. {advice.sentence(spell)}" if advice else words
            lines.append(text.printable(line, width=400))
        return "\n".join([*lines, repr(self.certificate)])

    def __repr__(self) -> str:
        return self.summary()

    @cached_property
    def _notes(self) -> list[Note]:
        terms, tables, spread = self.terms, self.fit.tables, self.weight_summary
        matched = [term.fitted for term in terms if term.is_matched]
        zeros = self.rows - spread.positive - spread.negative
        return [
            *notes.on_reading(terms, tables),
            notes.on_total(
                spread.total, None if self.fit.total_is_chosen else tables.count(matched)
            ),
            Note(spread.extent(self.rows)),
            *notes.on_zeros(terms, self._program, self.weights, zeros),
            Note(f"Effective sample size {self.ess:,.0f} ({self.ess / self.rows:.0%})"),
            *notes.on_overlap(terms),
            *notes.on_codes(terms, tables, self.weights),
        ]

    @property
    def _program(self) -> Program:
        return self.fit.program

    def _charts(self) -> Charts:
        return {
            "balance": partial(figures.balance, self.terms),
            "histogram": partial(figures.histogram, self.terms),
            "weights": lambda: figures.weights(self.weights, self.ess),
            "path": partial(figures.path, self),
            "convergence": partial(convergence, self),
        }

    def _details(self) -> list[Element]:
        blocks = figures.balance_section(self.terms)
        with contextlib.suppress(InputError):  # There are none for a Dask table.
            if len(table := self.diagnostics(among=self.tables.train.names[:_MOST_DIAGNOSED])):
                blocks += [Heading("Every column, before and after"), diagnostics.grid(table)]
        blocks += [Heading("Weights"), self.chart("weights")]
        is_quick = self.rows <= 200_000 and self._program.design.size <= 1000
        if self.method == "newton" and is_quick:
            with contextlib.suppress(CvxmatchError):  # The report stands without a path.
                blocks.append(self.chart("path"))
        return blocks
