"""A solution's methods for estimates and their errors.

The work is done in `cvxmatch.inference`, which is built on this package. So these methods do not
import it, but look each function up by name when they are called, as the public names are.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..tables.table import ColumnLike

if TYPE_CHECKING:
    import pandas as pd


def _inference(name: str) -> Any:
    return pkgutil.resolve_name(f"cvxmatch.inference.{name}")


class Findings:
    """What the weights say of the population, and how surely."""

    def estimates(
        self,
        columns: ColumnLike | Sequence[str] | Mapping[str, ColumnLike],
        by: ColumnLike | Sequence[str] | None = None,
        statistic: str = "mean",
        *,
        strata: ColumnLike | None = None,
        cluster: ColumnLike | None = None,
        population: ColumnLike | float | None = None,
        confidence: float = 0.95,
        correction: str | None = "leverage",
    ) -> pd.DataFrame:
        """Means, shares or totals, with standard errors that allow for the matching.

        A row's error is its weight times its residual from a regression on what was matched.

        Args:
            columns: A name or a list of them, a value for each row, or a dict that names those.
                Rows that lack a value are left out of that column's estimates.
            by: The column or columns whose groups each get an estimate.
            statistic: "mean", which for labels is each one's share; "share", which is that for
                numbers too; or "total".
            strata: Each row's stratum, as a column's name or a value for each row.
            cluster: The same for the rows that were drawn together. The default is the units of
                `same_within`, or else single rows.
            population: The number of clusters in each row's stratum of the population.
            confidence: The chance that the interval covers the truth.
            correction: "leverage"; or None for the textbook formula, which R's `survey` uses.

        Returns:
            A table of `column`, `level`, `group`, `estimate`, `standard_error`, `low`, `high`,
            `design_effect` and `degrees_of_freedom`. If the weights miss their targets, `imbalance`
            is the largest standardised difference, and intervals are for the weighted population.

        Raises:
            InputError: A stratum has one cluster, a total has no scale, or the table is in Dask.

        >>> import cvxmatch as cm
        >>> train, december = cm.datasets.weather_split()
        >>> table = cm.match(train, december, on=["temp"]).estimates(["dewp"], by="origin")
        >>> table[["group", "estimate", "standard_error"]].round(1).values.tolist()
        [['EWR', 23.8, 0.7], ['JFK', 24.3, 0.7], ['LGA', 23.5, 0.7]]

        References:
            Deville and Särndal (1992), Calibration Estimators in Survey Sampling. MacKinnon,
            Nielsen and Webb (2023), Fast and Reliable Jackknife and Bootstrap Methods for
            Cluster-Robust Inference.
        """
        design, work = (strata, cluster, population), _inference("linearised:estimates")
        table: pd.DataFrame = work(self, columns, by, statistic, design, confidence, correction)
        return table

    def estimate(
        self,
        column: ColumnLike,
        cluster: ColumnLike | None = None,
        confidence: float = 0.95,
        *,
        strata: ColumnLike | None = None,
        population: ColumnLike | float | None = None,
        correction: str | None = "leverage",
    ) -> Any:
        """The mean of one column, as `estimates` has it.

        Args:
            column: A column's name, or a value for each row.
            cluster, confidence, strata, population, correction: As for `estimates`.

        Returns:
            An `Estimate`: the weighted `mean`, its `standard_error` and an `interval`.

        Raises:
            InputError: The column holds no numbers, or a stratum has one cluster.

        >>> import cvxmatch as cm
        >>> train, december = cm.datasets.weather_split()
        >>> found = cm.match(train, december, on=["temp"]).estimate("dewp")
        >>> round(found.mean, 1), round(found.standard_error, 1)
        (23.9, 0.6)
        """
        design = strata, cluster, population
        return _inference("linearised:estimate")(self, column, design, confidence, correction)

    def replicates(
        self,
        kind: str = "bootstrap",
        n: int | None = None,
        *,
        strata: ColumnLike | None = None,
        cluster: ColumnLike | None = None,
        population: ColumnLike | float | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> Any:
        """Resample the rows, and solve the same problem again for each resample.

        Args:
            kind: "bootstrap" or "jackknife".
            n: How many bootstrap replicates; by default 500. A jackknife has one for each cluster.
            strata, cluster, population: As for `estimates`.
            random_state: A seed or a generator.

        Returns:
            `Replicates`: their certified `weights`, with `estimates` and `apply`.

        Raises:
            InputError: A stratum has one cluster, or there would be too many weights.
            InfeasibleError: Some replicate has no weights. It is never left out.

        >>> import cvxmatch as cm
        >>> train, _ = cm.datasets.weather_split()
        >>> replicates = cm.match(train, {"temp": 45}).replicates(n=50, random_state=0)
        >>> replicates.weights.shape
        (4794, 50)
        """
        design = strata, cluster, population
        return _inference("replicates:replicates")(self, kind, n, design, random_state)
