"""Arms of a study that have been made alike, and the effect of being in one and not another."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError, listing, suggestion
from ..display import text
from ..matching.solution import MatchingSolution
from ..tables.levels import Level, canonical, spelt
from ..tables.partition import Units
from ..tables.table import ColumnLike, Table
from .estimate import Estimate, check_confidence
from .influence import Influence
from .linearised import is_corrected, pooled_freedom, totals_of
from .quantities import numbers
from .sampling import ClusterTotals, Sampling

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """The answer of `match_groups`. It prints as a short summary.

    Args:
        estimand: "ATT", "ATC" or "ATE".
        weights: One for each row of the table. Each arm's sum to its size, or to its base weights.
        solutions: For each arm, its `MatchingSolution`. That of the arm which is the target matches
            nothing.
        treated, control: Those arms, if it is known which they are.
        table: The table that was given.
        rows, target_rows: The positions of each arm's rows and of the target's, among those of
            positive base weight.
        columns: Those that `diagnostics` shows by default.
    """

    estimand: str
    weights: Floats
    solutions: Mapping[Level, MatchingSolution]
    treated: Level
    control: Level
    table: Table
    rows: Mapping[Level, Integers]
    target_rows: Integers
    columns: Sequence[Hashable]

    def effect(
        self,
        outcome: ColumnLike,
        arm: Hashable = None,
        versus: Hashable = None,
        *,
        strata: ColumnLike | None = None,
        cluster: ColumnLike | None = None,
        confidence: float = 0.95,
        correction: str | None = "leverage",
    ) -> Estimate:
        """The difference between two arms' weighted means, with an error that allows for matching.

        Args:
            outcome: A column's name, or a value for each row. Rows that lack it are left out.
            arm, versus: The two arms. The default is the treated one, less the control.
            strata, cluster: As for `MatchingSolution.estimates`.
            confidence: The chance that the interval covers the truth.
            correction: "leverage"; or None, for the plain sandwich of the stacked equations.

        Returns:
            The `estimate`, its `standard_error` and an `interval`.

        Raises:
            InputError: It is not clear which arms are meant, or an arm has no outcomes.
        """
        check_confidence(confidence)
        sampling, quantity = self._sampling(strata, cluster), numbers(self.table, outcome)
        values = np.full(len(self.table), np.nan)
        values[quantity.rows] = quantity.values
        arms, corrected = self._pair(arm, versus), is_corrected(correction)
        (first, ours), (second, theirs) = (self._mean(a, values, sampling, corrected) for a in arms)
        errors = ClusterTotals.sum([ours, theirs._replace(totals=-theirs.totals)])
        freedom: float = sampling.degrees_of_freedom()
        if corrected:  # A small arm says little of its own variance, however large the other is.
            parts = [
                (sampling.variance(own), sampling.degrees_of_freedom(self.rows[one]))
                for one, own in zip(arms, (ours, theirs), strict=True)
            ]
            freedom = min(freedom, pooled_freedom(*parts))
        imbalance = max(self.solutions[one].fit.imbalance for one in arms)
        error = math.sqrt(sampling.variance(errors))
        return Estimate(first - second, error, freedom, confidence, imbalance)

    def effects(self, outcome: ColumnLike, **options: object) -> pd.DataFrame:
        """The effect of each arm against each earlier one. The control comes first.

        Args:
            outcome: As for `effect`.
            options: Its other options.

        Returns:
            A table of `arm`, `versus`, `estimate`, `standard_error`, `low` and `high`.
        """
        import pandas as pd

        arms = sorted(self.solutions, key=lambda arm: (arm != self.control, arm == self.treated))
        pairs = [(arm, versus) for versus, arm in itertools.combinations(arms, 2)]
        found = (self.effect(outcome, *pair, **options) for pair in pairs)  # type: ignore[arg-type]
        lines = [
            (*pair, one.estimate, one.standard_error, *one.interval)
            for pair, one in zip(pairs, found, strict=True)
        ]
        return pd.DataFrame(
            lines, columns=["arm", "versus", "estimate", "standard_error", "low", "high"]
        )

    def diagnostics(self, columns: Sequence[Hashable] | Hashable | None = None) -> pd.DataFrame:
        """Each weighted arm's balance with the target.

        Args:
            columns: The default is every column but that of the arms and the weights.

        Returns:
            The table of `MatchingSolution.diagnostics`, with `arm` first.
        """
        import pandas as pd

        tables = {
            arm: one.diagnostics(columns, among=self.columns) for arm, one in self._matched.items()
        }
        joined: pd.DataFrame = pd.concat(tables, names=["arm"])
        return joined.reset_index(0).reset_index(drop=True)

    def __repr__(self) -> str:
        target = "the whole table" if self.estimand == "ATE" else f"the arm {spelt(self._focal)}"
        lines = [text.printable(f"{self.estimand}: matched to {target}", width=400)]
        for arm, solution in self._matched.items():
            lines += ["", text.printable(f"The arm {spelt(arm)}", width=400), repr(solution)]
        return "\n".join(lines)

    @property
    def _focal(self) -> Level:
        return self.treated if self.estimand == "ATT" else self.control

    @property
    def _matched(self) -> dict[Level, MatchingSolution]:
        arms = self.solutions.items()
        return {arm: one for arm, one in arms if self.estimand == "ATE" or arm != self._focal}

    def _pair(self, arm: Level, versus: Level) -> list[Level]:
        named = [canonical(one) for one in (arm, versus) if one is not None]
        for one in (one for one in named if one not in self.solutions):
            raise InputError(f"There is no arm {spelt(one)}. {suggestion(one, self.solutions)}")
        pair = [self.treated if arm is None else arm, self.control if versus is None else versus]
        if len(named) == 1 and len(self.solutions) == 2:
            [other] = self.solutions.keys() - set(named)
            pair = [other, versus] if arm is None else [arm, other]
        if None in pair or pair[0] == pair[1]:
            raise InputError(
                f"Say which two of {listing(map(spelt, self.solutions))} to compare, as in "
                "effect(outcome, arm, versus); or use effects(outcome)."
            )
        return list(map(canonical, pair))

    def _sampling(self, strata: Any, cluster: Any) -> Sampling:
        units = next(iter(self._matched.values())).fit.tables.units
        together = None if units is None else Units(self.table, units.columns).code
        return Sampling(self.table, strata, cluster, units=together)

    def _mean(
        self, arm: Level, values: Floats, sampling: Sampling, corrected: bool
    ) -> tuple[float, ClusterTotals]:
        """An arm's weighted mean, and each cluster's part of its error."""
        solution, rows = self.solutions[arm], self.rows[arm]
        own = values[rows]
        weights = np.where(np.isnan(own), 0, solution.weights)
        if not (size := weights.sum()):
            raise InputError(f"No row of the arm {spelt(arm)} has both an outcome and any weight.")
        if sampling.is_one_cluster(rows[weights != 0]):
            raise InputError(
                f"The arm {spelt(arm)} has outcomes in only one cluster or row, so the variance of "
                "its mean cannot be estimated."
            )
        mean = float(weights @ np.nan_to_num(own) / size)
        influence = Influence(
            solution.fit, solution.weights, sampling, rows, is_corrected=corrected
        )
        errors, coefficients = influence.errors(np.nan_to_num(own - mean) / size)
        if arm not in self._matched:
            return mean, errors
        # The target's rows are in the same table, so their errors join those of their clusters.
        of_targets = totals_of(sampling, self.target_rows, influence.target_errors(coefficients))
        return mean, ClusterTotals.sum([errors, of_targets])
