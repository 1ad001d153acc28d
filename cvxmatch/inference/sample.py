"""A solution's weighted rows as one sample, whether or not it has groups."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import Advice, InputError
from ..matching.fit import Part
from ..matching.solution import MatchingSolution
from ..tables.partition import Units
from ..tables.partitioned import PartitionedTable
from ..tables.table import Table
from .sampling import Sampling


class Sample:
    """The rows of positive base weight, and how they were drawn.

    Attributes:
        parts: Each group's problem, or the one problem.
        weights: One for each of those rows.
    """

    def __init__(
        self, solution: MatchingSolution, strata: Any, cluster: Any, population: Any
    ) -> None:
        self._tables, self._strata, self._cluster = solution.tables, strata, cluster
        self.table = self._tables.train
        if isinstance(self.table, PartitionedTable):
            raise self.table.refusal("A standard error")
        self.parts: list[Part] = solution.parts()
        self.weights: Floats = self.table.keep(solution.weights)
        self.sampling = Sampling(self.table, strata, cluster, population, self._units(self.table))
        self.imbalance = max(part.fit.imbalance for part in self.parts)

    @cached_property
    def target_sampling(self) -> Sampling | None:
        """How the target's rows were drawn, or None if the targets are known exactly.

        It has the same strata and clusters if those are columns that it has too.
        """
        target = self._tables.target
        if not isinstance(target, Table) or not any(p.fit.has_sampled_targets for p in self.parts):
            return None
        if isinstance(target, PartitionedTable):
            raise target.refusal("The standard error that a target adds")
        strata, cluster = (
            column if isinstance(column, str | int) and column in target.names else None
            for column in (self._strata, self._cluster)
        )
        return Sampling(target, strata, cluster, units=self._units(target))

    def check_totals(self) -> None:
        """Refuse to estimate a total from weights that have no scale."""
        if not (self.table.is_weighted or self.parts[0].fit.total_is_known):
            raise InputError(
                "A total needs weights that sum to the population, but this problem has neither "
                "base_weights nor a total.",
                advice=[Advice("If the target is counts", "total", "target")],
            )

    def _units(self, table: Table) -> Integers | None:
        """Households are drawn whole, so they are the clusters unless others are given."""
        if self._tables.units is None or not set(self._tables.units.columns) <= set(table.names):
            return None
        return np.asarray(Units(table, [*self._tables.fitter.by, *self._tables.units.columns]).code)
