"""The CVXPY leaves that stand for sums over rows, and for the numbers that rows share."""

from __future__ import annotations

import cvxpy as cp

from ..constraints.variables import new_id


class RowStatistic(cp.Variable):  # type: ignore[misc]
    """h, which takes the place of a sum over rows."""

    among = None

    def __init__(self) -> None:
        super().__init__(1, name="row_statistic", var_id=new_id())


class SharedNumber(cp.Variable):  # type: ignore[misc]
    """τ, a number that appears in every row's problem, such as the threshold of a top k.

    Attributes:
        place: Its position among them.
    """

    def __init__(self, place: int) -> None:
        super().__init__(name="shared_number", var_id=new_id())
        self.place = place
