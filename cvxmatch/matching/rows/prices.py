"""What each entry of a constraint on single rows costs."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Floats
from ...tables.table import Table
from .blocks import RowBlock
from .passes import Prices, RowPass


@np.errstate(all="ignore")
def limit_prices(
    block: RowBlock, table: Table, prices: Prices, ratios: Floats
) -> dict[str, Floats]:
    """For each declared limit, the rise in the objective as each of its entries is tightened.

    A row that a limit holds back would gain u − f′(r) for each unit that its ratio could rise.
    """
    one, near = RowPass(prices, block, ratios), 1e-9 * np.maximum(abs(ratios), 1)
    left, right = (
        one.scores - one.objective.jet(ratios + side * near, prices.shared).slope
        for side in (-1, 1)
    )
    found = {}
    for limit in (limit for limit in block.limits if not limit.requirement.implied):
        slope = limit.function.jet(ratios, prices.shared).slope
        if limit.requirement.is_equality:
            rates = -left / slope
        else:
            is_held = (ratios >= limit.upper - 100 * near) | (ratios <= limit.lower + 100 * near)
            rates = is_held * np.maximum(np.where(slope > 0, left, right) / slope, 0)
        rates = table.spread(block.rows.masses * np.nan_to_num(rates, posinf=0, neginf=0))
        entries = rates if limit.picked is None else rates[limit.picked]
        found[limit.requirement.name] = entries.reshape(limit.requirement.expression.shape)
    return found
