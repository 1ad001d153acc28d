"""Certified weights, and what there is to know about them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.certificate import Certificate
from ..core.errors import InputError
from ..core.history import History
from ..tables.partitioned import PartitionedTable, open_table
from ..tables.readings import Reading, columns_of
from .certificate import Bound
from .estimate import Estimate, estimate
from .figures import MatchingFigures
from .prices import centred, price_table
from .summary import summarise
from .weigher import Spread, Weigher

if TYPE_CHECKING:
    import pandas as pd

    from .problem import Matching


@dataclass(frozen=True, repr=False, eq=False)
class MatchingSolution(MatchingFigures):
    """The answer to a `Matching`. It prints as a short summary.

    Attributes:
        problem: What was solved.
        weights: One for each training row, in the rows' order: an array, or a lazy Dask series.
        method: The method that found them.
        solver: The conic solver that it used, if any.
        certificate: The proof that they are feasible and optimal.
    """

    problem: Matching
    weights: Any
    method: str
    solver: str | None
    certificate: Certificate
    _statistics: Floats
    _values: Mapping[int, Any]
    _multipliers: Floats | None
    _bound: Bound
    _history: History

    @property
    def ess(self) -> float:
        """The effective sample size, (Σ w)² / Σ w²."""
        spread = self._spread
        return spread.total**2 / spread.squares if spread.squares else 0.0

    def balance(self) -> pd.DataFrame:
        """Each level's share, or each mean, in the training table, the target and the result.

        Statistics that only declarations use come last, with the target NaN if there is none.
        """
        import pandas as pd

        records = [
            (reading.name, str(level) if isinstance(level, str) else level, *values)
            for reading, weighted in self.problem._layout.split(self._statistics)
            for level, *values in zip(
                reading.levels,
                *(reading.in_units(m) for m in (reading.train, reading.known_target, weighted)),
                strict=True,
            )
        ]
        table = pd.DataFrame(records, columns=["term", "level", *_FIGURES], dtype=object)
        return table.astype({"term": str} | dict.fromkeys(_FIGURES, np.float64))

    @property
    def multipliers(self) -> Floats:
        """μ, for the lines of F in `problem.arrays()`: r = clip((φ′)⁻¹(intercept + Fᵀμ)).

        They are centred within each hard term, and are −∞ for a level that is held at zero.
        """
        return self._centred[1:]

    @property
    def intercept(self) -> float:
        """The multiplier of the total."""
        return float(self._centred[0])

    def prices(self) -> pd.DataFrame:
        """What each target and constraint costs: a table of `term`, `level` and `price`.

        A price is the objective's rate of rise as a target is raised, in the target's own units; as
        a declared inequality is tightened; or as a declared equality's right side is raised. Moving
        a share from one level to another costs the difference of their prices. A target that can
        move only one way, such as a share of zero, has the price NaN.
        """
        problem = self.problem
        return price_table(problem._layout, problem._program, self._bound, self._statistics)

    def value(self, expression: Any) -> Any:
        """A CVXPY expression's value here, with the parameters as they were when solved."""
        from ..core.declared import leaves_of, split_zeros, substitute
        from .variables import Statistic, Weights

        if not hasattr(expression, "is_convex"):
            raise InputError(f"value() takes a CVXPY expression, not {type(expression).__name__}.")
        values = dict(self._values)
        total = self.problem._weighting.total
        for leaf in leaves_of(expression):
            if isinstance(leaf, Weights):
                values[leaf.id] = checks.vector("The weights", self.weights, leaf.size)
                values[leaf.id] = values[leaf.id] / leaf.unit(total)
            elif isinstance(leaf, Statistic) and leaf.id not in values:
                values[leaf.id] = self._sum(leaf.reading) / total
            elif leaf.id not in values and (not leaf.is_constant() or leaf.value is None):
                raise InputError(f"{leaf.name()} is no part of this problem, so it has no value.")
        # Shares that are zero within the tolerance do not make a divergence infinite.
        finite, zeros = split_zeros(expression)
        if all(abs(substitute(zero, values).value).max() <= self.certificate.tol for zero in zeros):
            expression = finite
        value = substitute(expression, values).value
        return np.array(value) if np.ndim(value) else float(value)

    def weigh(self, new_rows: Any, base_weights: Any = None) -> Any:
        """The weights that these multipliers give to other rows, on the scale of `.weights`.

        Base weights come from the same column as before; if they were an array, pass theirs.
        """
        source, weigher = self.problem._source, Weigher(self.problem, self._scores())
        base_weights = source.train.weight_column if base_weights is None else base_weights
        if base_weights is None and source.train.weights is not None:
            raise InputError("The training rows have base weights, so pass base_weights for these.")
        table = open_table(new_rows, "the new rows", base_weights, "base_weights")
        source.check_like(self.problem._layout, table)
        return weigher.weigh(table)

    def estimate(self, column: Any, cluster: Any = None, confidence: float = 0.95) -> Estimate:
        """The weighted mean of a column or an array, with its standard error and an interval.

        Args:
            cluster: A column or an array that groups the rows which are not independent.

        >>> import cvxmatch as cm
        >>> train, december = cm.datasets.weather_split()
        >>> found = cm.match(train, december, on=["temp"]).estimate("dewp")
        >>> round(found.mean, 1), round(found.standard_error, 1)
        (23.9, 0.6)
        """
        return estimate(self, column, cluster, confidence)

    @cached_property
    def _spread(self) -> Spread:
        train, mean = self.problem._source.train, self.problem._weighting.mean
        if not isinstance(train, PartitionedTable):
            return Spread.of(self.weights, mean)
        weigher = Weigher(self.problem, self._scores())
        return train.parts(weigher.columns).reduce(
            lambda part: weigher.spread(weigher.weights(part))
        )

    def _sum(self, reading: Reading) -> Floats:
        """Any reading's statistics, summed under the weights."""
        train, bare = self.problem._source.train, reading.without_rows()
        if not isinstance(train, PartitionedTable):
            return bare.sums(train, train.keep(self.weights))
        weigher = Weigher(self.problem, self._scores())
        parts = train.parts(columns_of([*self.problem._layout.readings, bare]))
        return parts.reduce(lambda part: bare.sums(part, part.keep(weigher.weights(part))))

    @cached_property
    def _centred(self) -> Floats:
        program = self.problem._program
        declared = np.zeros(program.rows.size)
        for _, span in program.declarations.spans if program.declarations else ():
            declared[span] = 1
        return np.where(program.shut, -np.inf, centred(program, self._scores(), declared))

    def _scores(self) -> Floats:
        if self._multipliers is None:
            raise InputError("These weights were found row by row, so no multipliers give them.")
        return self._multipliers

    def __repr__(self) -> str:
        return summarise(self)


_FIGURES = ("train", "target", "weighted")
