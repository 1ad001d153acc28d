"""Typical sizes of row statistics and shared numbers, which scale the small problem."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Floats
from .atoms import PerRow
from .blocks import RowBlock
from .functions import RowFunction


def at_base(bounds: tuple[float, float], block: RowBlock) -> tuple[RowBlock, Floats]:
    """A block with the ratios nearest 1 that its bounds allow."""
    return block, np.full(block.rows.n, _allowed(1.0, bounds, block))


@np.errstate(all="ignore")
def value_and_change(
    function: RowFunction, block: RowBlock, bounds: tuple[float, float], shared: Floats
) -> tuple[PerRow, PerRow]:
    """Each row's value near the ratio 1, and about how far it changes if the ratio moves by 1."""
    middle = _allowed(1.0, bounds, block)
    value, *others = (function.jet(middle * x, shared, dr=0.0).value for x in (1.0, 0.75, 1.25))
    changes = [np.nan_to_num(abs(other - value), posinf=0) for other in others]
    return np.nan_to_num(value, posinf=0, neginf=0), 4 * np.minimum(sum(changes), 3 * changes[1])


def mean(values: PerRow, block: RowBlock) -> float:
    """Σ p x."""
    if isinstance(values, np.ndarray) and values.ndim:
        return block.rows.total(values)
    return float(values) * block.rows.total(np.ones(block.rows.n))


def linked_sums(k: int, shared: Floats, block: RowBlock) -> Floats:
    """For each x + c τ_k inside an atom: the sums of c x and |c x′| at the ratio 1, and of c²."""
    sums = np.zeros(3)
    for term in (term for function in block.functions for term in function.applications):
        for arg in (arg for arg in term.args if k in arg.shared):
            (value, slope, _), factor = arg.jet(1.0, shared), arg.shared[k]
            sums += [mean(x, block) for x in (factor * value, abs(factor * slope), factor**2)]
    return sums


def _allowed(ratio: float, bounds: tuple[float, float], block: RowBlock) -> PerRow:
    allowed: PerRow = np.clip(min(max(ratio, bounds[0]), bounds[1]), *block.bounds)
    return allowed
