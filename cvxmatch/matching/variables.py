"""The CVXPY variables that stand for weights and their statistics in users' declarations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from ..core.arrays import Floats
from ..core.declared import Declared
from ..tables.readings import Reading
from ..tables.table import Table


class Weights(cp.Variable):  # type: ignore[misc]
    """A weight for each training row."""

    def __init__(self, length: int) -> None:
        super().__init__(length, name="weights")


class Statistic(cp.Variable):  # type: ignore[misc]
    """A term's weighted shares or standardised means.

    It carries its own definition, so any problem that meets it can tie it to the weights.

    Attributes:
        train: The table that `reading` was read from.
        group_share: For a mean within a group, the share that a hard term gave the group.
    """

    def __init__(self, reading: Reading, train: Table, group_share: float | None = None) -> None:
        kind = "standardised_mean" if reading.is_mean else "share"
        super().__init__(len(reading.levels), name=f"{kind}({reading.name})")
        self.reading, self.train, self.group_share = reading, train, group_share

    def reading_in(self, train: Table) -> Reading:
        """Its definition applied to a table, which may be another than its own."""
        return self.reading if train is self.train else self.reading.applied(train)

    def of(self, train: Table, shares: Floats) -> Floats:
        """Its value when the kept rows have these shares of the total."""
        return self.reading_in(train).statistics(shares)


@dataclass(frozen=True, eq=False)
class Declarations:
    """What a user declared, and where each statistic in it stands among the program's."""

    declared: Declared
    spans: tuple[tuple[Statistic, slice], ...]

    @property
    def weights(self) -> list[Weights]:
        """The variables for single rows that appear."""
        return [leaf for leaf in self.declared.leaves if isinstance(leaf, Weights)]

    def known(self, statistics: Floats, weights: Floats | None = None) -> dict[int, Any]:
        """The values that some weights give to our variables."""
        values = {variable.id: statistics[span] for variable, span in self.spans}
        return values | {variable.id: weights for variable in self.weights}
