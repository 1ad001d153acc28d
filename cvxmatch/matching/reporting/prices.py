"""Multipliers and prices, put in a form that does not depend on the method."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Flags, Floats
from ..certificate import Judgement
from ..program import Program
from ..solvers.curvature import MOST_DENSE

if TYPE_CHECKING:
    import pandas as pd


def centred(program: Program, multipliers: Floats, exact: Flags) -> Floats:
    """Among the multipliers that give the same weights, the least, centred within each term.

    Args:
        exact: The statistics whose multipliers are open to choice. A soft or banded one's is not.
    """
    design, multipliers = program.design, np.where(program.zeroed, 0, multipliers)
    exact = exact & (design.base_squares > 0) & ~program.zeroed
    if exact.any() and design.size <= MOST_DENSE:
        values, vectors = np.linalg.eigh(program.open_gram()[exact][:, exact])
        flat = vectors[:, values < 1e-12 * values[-1]]
        multipliers[exact] -= flat @ (multipliers[exact] @ flat)
    for span in design.spans if exact[0] else ():
        if program.is_share[span.start] and (levels := exact[span]).any():
            shift = multipliers[span][levels].mean()
            multipliers[span] -= shift * levels
            multipliers[0] += shift
    return multipliers


def price_table(judgement: Judgement, matched: int) -> pd.DataFrame:
    """See `MatchingSolution.prices`."""
    import pandas as pd

    program, plane = judgement.lagrangian.program, judgement.lagrangian.plane
    prices = centred(program, judgement.lagrangian.prices, program.exact)
    prices[program.hard & ~program.active] = np.nan
    records = [
        (term.name, str(level) if isinstance(level, str) else level, price)
        for term, part in program.split(prices)[:matched]
        for level, price in zip(
            term.levels, part * program.observed.get(term, 1) / term.scale, strict=True
        )
    ]
    requirements = program.form.declarations.requirements if program.form else ()
    for one, duals in zip(requirements, plane.prices if plane else (), strict=True):
        for index, price in () if one.implied else np.ndenumerate(duals):
            records.append((one.name, index if len(index) > 1 else next(iter(index), None), price))
    table = pd.DataFrame(records, columns=["term", "level", "price"], dtype=object)
    return table.astype({"term": str, "price": float})
