"""Multipliers and prices, put in a form that does not depend on the method."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from .certificate import Bound
from .layout import Layout
from .program import Program
from .solvers.curvature import MOST_DENSE

if TYPE_CHECKING:
    import pandas as pd


def centred(program: Program, multipliers: Floats, free: Floats | None = None) -> Floats:
    """Among the multipliers that give the same weights, the least, centred within each term.

    Only those of exact targets are open to choice: a soft or banded term's are unique.
    """
    rows, multipliers = program.rows, np.where(program.shut, 0, multipliers)
    exact = program.hard & (program.band == 0) & program.movable
    if free is not None:
        exact |= (free > 0) & (rows.base_squares > 0) & ~program.shut
    if exact.sum() > 0 and rows.size <= MOST_DENSE:
        values, vectors = np.linalg.eigh(program.open_gram()[exact][:, exact])
        flat = vectors[:, values < 1e-12 * values[-1]]
        multipliers[exact] -= flat @ (multipliers[exact] @ flat)
    for span in rows.spans if exact[0] else ():
        if program.is_share[span.start] and (levels := exact[span]).any():
            shift = multipliers[span][levels].mean()
            multipliers[span] -= shift * levels
            multipliers[0] += shift
    return multipliers


def price_table(layout: Layout, program: Program, bound: Bound, statistics: Floats) -> pd.DataFrame:
    """See `MatchingSolution.prices`."""
    import pandas as pd

    prices = centred(program, bound.prices)
    soft = program.softness > 0
    prices[soft] = program.precision[soft] * (program.target - statistics)[soft]
    prices[program.hard & ~program.movable] = np.nan
    records = [
        (reading.name, str(level) if isinstance(level, str) else level, price)
        for reading, part in layout.split(prices)[: len(layout.matched)]
        for level, price in zip(reading.levels, part / reading.scale, strict=True)
    ]
    for name, duals in bound.declared_prices.items():
        for index, price in np.ndenumerate(duals):
            records.append((name, None if not index else index if index[1:] else index[0], price))
    table = pd.DataFrame(records, columns=["term", "level", "price"], dtype=object)
    return table.astype({"term": str, "price": float})
