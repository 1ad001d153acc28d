"""A design whose observations are units, such as households, whose rows share one ratio.

Rows with one ratio count only through their base-weighted mean of F. So a unit is one observation,
with that mean as its column of F and with the sum of their masses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.blocks import Blocks
from ...tables.fitted import FittedTerm
from ...tables.partition import Units
from ...tables.wide import WideValues
from .blocks import Block
from .design import Design, Weighted, form_for

# Past so many levels, a term's shares within each unit are kept as a sparse matrix.
_MOST_DENSE_LEVELS = 24


class UnitDesign(Design):
    """A table in memory, with its units."""

    units: Units

    def __init__(self, units: Units, terms: Sequence[FittedTerm], parts: Sequence[Any]) -> None:
        super().__init__(units.table, terms, unit_block(units, terms, parts))
        self.units = units

    def expand(self, values: Floats) -> Floats:
        return values[self.units.code]

    def gather(self, values: Floats) -> Floats:
        return self.units.means(values)

    def placement(self) -> Any:
        return super().placement() @ (_averaging(self.units).T != 0)

    def beside(self, weights: Any) -> Blocks[Weighted]:
        return super().beside(weights).map(lambda some: some._replace(units=self.units))

    def weigh(self, rule: Callable[..., Floats]) -> tuple[Any, Blocks[Weighted]]:
        weights = rule(self.table, self.rows, self.units)
        return weights, self.beside(weights)


def unit_block(units: Units, terms: Sequence[FittedTerm], parts: Sequence[Any]) -> Block:
    """The block of some units, from each term's codes or values for their rows."""
    merged = [_merged(units, term, part) for term, part in zip(terms, parts, strict=True)]
    sizes = [len(term.levels) for term in terms]
    return form_for(merged)(merged, sizes, len(units), units.masses, 1 / units.table.mass)


def _merged(units: Units, term: FittedTerm, part: Any) -> Any:
    if part.ndim == 1:
        part = _shares(units, part, len(term.levels), as_codes=term.per_unit is None)
    elif isinstance(part, WideValues):
        part = _wide_means(units, part)
    else:
        part = np.array([units.means(values) for values in part])
    if term.per_unit is None:
        return part
    origin, factor = term.per_unit.origin[:, None], term.per_unit.factor
    return origin + factor * (np.asarray(part) - origin) / units.sizes


def _shares(units: Units, codes: Any, size: int, as_codes: bool) -> Any:
    """Each level's share of each unit. Where no unit has two levels, the codes will do."""
    import scipy.sparse as sp

    if as_codes and not len(units.mixed(codes)):
        return units.common(codes)
    if size <= _MOST_DENSE_LEVELS:
        cells = codes.astype(np.intp) * len(units) + units.code
        return np.bincount(cells, units.fractions, size * len(units)).reshape(size, -1)
    shares = sp.csr_array((units.fractions, (units.code, codes)), shape=(len(units), size))
    return WideValues(shares, size).compact()


def _wide_means(units: Units, values: WideValues) -> Any:
    averaging = _averaging(units)
    if values.is_sparse:
        return replace(values, source=(averaging @ values.source).tocsr()).compact()
    means = np.zeros((len(units), values.count))
    for some, stretch in values.stretches():
        met = np.unique(units.code[some])
        means[met] += averaging[:, some][met] @ stretch
    return WideValues(means, values.count).compact()


def _averaging(units: Units) -> Any:
    """The sparse matrix that takes a value for each row to the mean in each unit."""
    import scipy.sparse as sp

    columns = np.arange(len(units.code) + 1)
    return sp.csc_array((units.fractions, units.code, columns), (len(units), len(units.code)))
