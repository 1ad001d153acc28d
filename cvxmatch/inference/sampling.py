"""How the rows were drawn: strata, clusters within them, and the clusters that there were to draw.

With n of a stratum's N clusters drawn, and t a cluster's total of the rows' errors,

    variance = Σ_strata (1 − n / N) · n / (n − 1) · Σ_clusters (t − mean t)².
"""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError, listing
from ..tables.levels import Level, pick, spelt
from ..tables.table import Table


class ClusterTotals(NamedTuple):
    """The totals of some distinct clusters, in ascending order. Those of the others are zero."""

    clusters: Integers
    totals: Floats

    @classmethod
    def sum(cls, parts: Sequence[ClusterTotals]) -> ClusterTotals:
        """Add up totals, of which a cluster may have several."""
        if len(parts) == 1:
            return parts[0]
        clusters, totals = (np.concatenate(one) for one in zip(*parts, strict=True))
        distinct, places = renumbered(clusters)
        return cls(distinct, np.bincount(places, totals).astype(float))


class Sampling:
    """The design of a table's rows of positive weight.

    Attributes:
        cluster: Each row's. Clusters are numbered within strata, so their labels may repeat.
        stratum: Each cluster's.
        sizes: n for each stratum.
        fractions: n / N for each, or zero.
        is_clustered: Whether some cluster has several rows.
    """

    def __init__(
        self,
        table: Table,
        strata: Any = None,
        cluster: Any = None,
        population: Any = None,
        units: Integers | None = None,
    ) -> None:
        """`units` are codes for rows that were drawn together, if no cluster is given."""
        self.table, n = table, len(table)
        stratum: Integers = np.zeros(n, int)
        self._strata: list[Level] = [None]
        if strata is not None:
            stratum, self._strata = _codes(table, strata, "strata")
        codes = units if cluster is None else _codes(table, cluster, "cluster")[0]
        if codes is None:
            self.cluster: Integers = np.arange(n)
            self.stratum: Integers = stratum
        else:
            span = int(codes.max()) + 1
            joint, self.cluster = renumbered(stratum * span + codes)
            self.stratum = joint // span
        self.is_clustered = len(self.stratum) < n
        self.sizes = np.bincount(self.stratum)
        self.fractions = self.sizes / self._populations(population, stratum)
        if len(lonely := np.flatnonzero((self.sizes == 1) & (self.fractions < 1))):
            if strata is None:
                raise InputError(
                    f"A standard error needs two or more rows or clusters in {table.role}."
                )
            raise InputError(
                f"The stratum {self._names(lonely)} of {table.role} has only one cluster, so its "
                "variance cannot be estimated. Join it to a similar stratum."
            )

    def __len__(self) -> int:
        return len(self.stratum)

    def variance(self, errors: ClusterTotals) -> float:
        """The formula above."""
        stratum, sizes = self.stratum[errors.clusters], self.sizes
        means = np.bincount(stratum, errors.totals, len(sizes)) / sizes
        squares = np.bincount(stratum, np.square(errors.totals - means[stratum]), len(sizes))
        squares = squares + (sizes - np.bincount(stratum, minlength=len(sizes))) * means**2
        return float((1 - self.fractions) * sizes / np.maximum(sizes - 1, 1) @ squares)

    def degrees_of_freedom(self, rows: Integers | None = None) -> int:
        """Clusters less strata, among those that have any of some rows."""
        if rows is None or len(rows) == len(self.cluster):
            return max(len(self) - len(self.sizes), 1)
        clusters = renumbered(self.cluster[rows])[0]
        return max(len(clusters) - len(renumbered(self.stratum[clusters])[0]), 1)

    def is_one_cluster(self, rows: Integers) -> bool:
        """Whether some rows were all drawn together, so that their mean shows no variance."""
        clusters = self.cluster[rows]
        stratum = int(self.stratum[int(clusters[0])])
        is_drawn = self.fractions[stratum] < 1
        return bool(is_drawn and (clusters == clusters[0]).all())

    def _populations(self, population: Any, stratum: Integers) -> Floats:
        if population is None:
            return np.full(len(self.sizes), np.inf)
        if isinstance(population, Real) and population not in self.table.names:
            each = np.full(len(stratum), float(population))
        else:
            each = self.table.finite(self.table.column(population, "population"))
        found = np.empty(len(self.sizes))
        found[stratum] = each
        if len(uneven := np.unique(stratum[found[stratum] != each])):
            raise InputError(
                f"population must be one number within the stratum {self._names(uneven)}."
            )
        if len(short := np.flatnonzero(~(found >= self.sizes))):
            raise InputError(
                f"population is the number of clusters that there were to draw, but is "
                f"{found[short[0]]:g} where {self.sizes[short[0]]:,} were drawn."
            )
        return found

    def _names(self, strata: Integers) -> str:
        return listing(map(spelt, pick(self._strata, strata)))


def renumbered(codes: Integers) -> tuple[Integers, Integers]:
    """The distinct codes, ascending, and each one's position among them."""
    if codes.max(initial=0) > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    is_present = np.bincount(codes) > 0
    return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[codes]


def _codes(table: Table, column: Any, option: str) -> tuple[Integers, list[Level]]:
    coded = table.column(column, option).coded
    present, codes = renumbered(coded.codes)
    if None in (levels := pick(coded.levels, present)):
        raise InputError(f"The {option} column is missing for some rows of {table.role}.")
    return codes, levels
