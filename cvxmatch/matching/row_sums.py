"""The certificate's pass over the rows: what the very weights that the user has come to."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Floats, stretches
from .design.blocks import Block
from .design.design import Weighted
from .distances import Distance
from .normalisation import Normalisation


@dataclass
class RowSums:
    """What weights come to over some rows.

    Attributes:
        distance: Σ p φ(r).
        conjugate: Σ p φ*(u).
        size: Σ p |r|.
        stray: The furthest that a ratio is from the one that the multipliers imply, with its row.
        misses: The worst miss of each requirement on single rows, with its name.
    """

    statistics: Any = 0.0
    distance: float = 0.0
    conjugate: float = 0.0
    size: float = 0.0
    stray: tuple[float, str] = (0.0, "")
    misses: list[tuple[str, float]] = field(default_factory=list)

    def __add__(self, other: RowSums) -> RowSums:
        return RowSums(
            self.statistics + other.statistics,
            self.distance + other.distance,
            self.conjugate + other.conjugate,
            self.size + other.size,
            max(self.stray, other.stray),
            self.misses + other.misses,
        )


@dataclass(frozen=True, kw_only=True)
class RowCheck:
    """All that the pass needs. It holds no rows, so it can travel to them.

    Attributes:
        multipliers, row_scores: A row's score u is Fᵀ multipliers, plus its own score if any. With
            no multipliers, the pass is of the weights alone.
        resolution: A row is not called stray if its error costs no more than this.
    """

    distance: Distance | None
    bounds: tuple[float, float]
    normalisation: Normalisation
    multipliers: Floats | None
    row_scores: Floats | None
    resolution: float

    @np.errstate(all="ignore")
    def sums(self, weighted: Weighted) -> RowSums:
        """Sum over one block."""
        block, weights, kept, sums = weighted.block, weighted.weights, weighted.kept, RowSums()
        if kept is not None:
            others = np.nan_to_num(abs(weights), nan=math.inf) / self.normalisation.mean
            others[kept], weights = 0, weights[kept]
            sums.misses.append((f"row {others.argmax()}, whose base weight is 0", others.max()))
        if block is None:
            return sums
        unit, cells, units = self.normalisation.total * block.unit, block.cells, weighted.units
        if units is not None:
            each, weights = weights / (unit * units.fractions), units.sums(weights)
            common, masses = weights[units.code] / unit, units.masses[units.code]
            apart = np.nan_to_num(abs(each - common) / np.maximum(abs(common), masses))
            row = apart.argmax() if kept is None else kept[apart.argmax()]
            sums.misses.append((f"row {row}, whose ratio is not its unit's", apart.max()))
        # Weights that are alike throughout each cell are summed on the cells.
        ratios = None
        if cells and self.row_scores is None:
            ratios = cells.common(weights, block.base, slack=1e-12 * unit)
        if ratios is None:
            ratios, cells = weights if block.base is None else weights / block.base, None

        def name(index: int) -> str:
            row = cells.first_row(index) if cells else index
            row = row if units is None else int(np.argmax(units.code == row))
            return f"row {row if kept is None else kept[row]}"

        self._add(
            sums, cells.block if cells else block, ratios if unit == 1 else ratios / unit, name
        )
        return sums

    def _add(self, sums: RowSums, block: Block, ratios: Floats, name: Callable[[int], str]) -> None:
        sums.statistics = block.sums(ratios)
        (lower, upper), low, high = self.bounds, int(ratios.argmin()), int(ratios.argmax())
        if not math.isfinite(ratios[high] - ratios[low]):
            row = int(np.isfinite(ratios).argmin())
            sums.misses.append((f"{name(row)}, whose weight is missing or infinite", math.inf))
        for side, bound, row, sign in ("lower", lower, low, -1), ("upper", upper, high, 1):
            if (over := sign * (ratios[row] - bound)) > 0:
                sums.misses.append((f"the {side} bound at {name(row)}", over / max(abs(bound), 1)))
                ratios = ratios.clip(*self.distance.domain) if self.distance else ratios
        if self.distance is None:
            sums.size = block.total(abs(ratios))
            return

        if self.multipliers is None:
            sums.distance = block.total(self.distance.value(ratios))
            return

        scores = block.scores(self.multipliers)
        if self.row_scores is not None:
            scores += self.row_scores
        for some in stretches(block.n):
            conjugates, implied = self.distance.conjugate(scores[some], lower, upper)
            sums.conjugate += block.total(conjugates, some)
            sums.distance += block.total(self.distance.value(ratios[some]), some)
            errors = implied - ratios[some]
            if not errors @ errors <= 1e-18:
                sizes = abs(ratios[some]).clip(1)
                strays = np.nan_to_num(abs(errors) / sizes, nan=math.inf)
                masses = block.unit * (1 if block.base is None else block.base[some])
                strays[masses * strays**2 <= self.resolution] = 0
                if strays.max() > sums.stray[0]:
                    sums.stray = float(strays.max()), name(some.start + int(strays.argmax()))
