"""Multipliers and prices, put in a form that does not depend on the method."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.methods import SolverResult
from ..certificate import Judgement
from ..program import Program
from ..solvers.passes import MOST_DENSE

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


def price_table(
    judgement: Judgement, result: SolverResult, weights: Any, matched: int
) -> pd.DataFrame:
    """See `MatchingSolution.prices`."""
    import pandas as pd

    program = judgement.lagrangian.program
    prices = centred(program, judgement.lagrangian.prices, program.exact)
    prices[program.hard & ~program.active] = np.nan
    records = [
        (term.name, str(level) if isinstance(level, str) else level, price)
        for term, part in program.split(prices)[:matched]
        for level, price in zip(
            term.levels, part * program.observed.get(term, 1) / term.scale, strict=True
        )
    ]
    tables = [pd.DataFrame(records, columns=["term", "level", "price"], dtype=object)]
    declared = _declared_prices(judgement, result, weights)
    for one in (one for one in program.requirements if one.name in declared and not one.implied):
        duals = declared[one.name]
        if duals.size > one.expression.size:  # A limit on the largest entry is one on each.
            duals = np.full(one.expression.shape, duals.sum())
        levels = (
            [None]
            if not duals.ndim
            else range(duals.size)
            if duals.ndim == 1
            else list(np.ndindex(duals.shape))
        )
        lines = {"term": one.name, "level": pd.Series(levels, dtype=object), "price": duals.ravel()}
        tables.append(pd.DataFrame(lines, dtype=object))
    return pd.concat(tables, ignore_index=True).astype({"term": str, "price": float})


def _declared_prices(judgement: Judgement, result: SolverResult, weights: Any) -> dict[str, Floats]:
    """By name. A Dask table has too many rows to list the price of a limit on each."""
    lagrangian, found = judgement.lagrangian, {}
    program, plane = lagrangian.program, lagrangian.plane
    if program.form is not None and plane is not None:
        names = (one.name for one in program.form.declarations.requirements)
        found = dict(zip(names, plane.prices, strict=True))
    if program.rows is not None and (block := program.rows.whole) is not None:
        from ..rows.prices import limit_prices

        table = program.design.table
        ratios = table.keep(weights) / (program.normalisation.total * block.rows.masses)
        found |= limit_prices(block, table, lagrangian.row_prices(result), ratios)
    return found
