"""What the d points are: plain points, or the cells of a grid over continuous inputs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Array, Floats, Integers
from ..core.errors import InputError
from ..tables.binning import Cuts
from ..tables.matrices import Columns
from ..tables.terms import Bins, Cross

MOST_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Points:
    """Points that are known by their numbers 0, 1, …, or by their coordinates."""

    points: Array

    def sample(self, drawn: Integers, rng: np.random.Generator) -> Array:
        """Inputs for some drawn points."""
        return self.points[drawn]

    def label(self, index: int, digits: int = 5) -> str:
        """A point's number or coordinates, as text."""
        return ", ".join(f"{x:.{digits}g}" for x in np.atleast_1d(self.points[index]))

    def describe(self) -> dict[str, Array]:
        """Columns that say which point is which."""
        if self.points.ndim == 1:
            return {"point": self.points}
        return {f"x{j}": column for j, column in enumerate(self.points.T)}

    def pdf(self, p: Floats, x: Any) -> Floats:
        """The density of p."""
        raise InputError("Only a problem made by from_samples has a density. Use .p.")

    def margins(self, p: Floats, columns: Sequence[Hashable] | None) -> dict[Hashable, Any]:
        """p as a target for matching."""
        rows = self.points.reshape(len(p), -1)
        key = tuple(columns or range(rows.shape[1]))
        shares: dict[Hashable, float] = {}
        for row, share in zip(rows.tolist(), p.tolist(), strict=True):
            level = tuple(row) if len(key) > 1 else row[0]
            shares[level] = shares.get(level, 0) + share
        return {key if len(key) > 1 else key[0]: shares}


@dataclass(frozen=True, eq=False)
class CellGrid(Points):
    """Cells of equal size over the range of a sample. The points are their centres."""

    edges: Floats
    columns: Columns

    @classmethod
    def over(cls, sample: Any, bins: int) -> tuple[CellGrid, Integers]:
        """The grid, and how much of the sample is in each cell."""
        columns, x = Columns.read(sample, "the test inputs")
        if checks.count("bins", bins) ** x.shape[1] > MOST_CELLS:
            raise InputError(
                f"{bins} bins in each of {x.shape[1]} columns make more cells than the limit of "
                f"{MOST_CELLS:,}. Use fewer bins or columns; or to select rows, linear()."
            )
        if not (spread := np.ptp(x, axis=0)).all():
            name = columns.names[spread.argmin()]
            raise InputError(f"Column {name!r} is constant, so it has no bins.")
        edges = np.linspace(x.min(axis=0), x.max(axis=0), bins + 1).T
        centres = np.array(list(itertools.product(*(edges[:, 1:] + edges[:, :-1]) / 2)))
        grid = cls(centres[:, 0] if columns.flat else centres, edges, columns)
        return grid, np.bincount(grid._cells(x), minlength=len(centres))

    def inputs(self, sample: Any) -> Floats:
        """A sample's rows, in the form that the points have."""
        x = self.columns.take(sample, "the test inputs")
        return x[:, 0] if self.columns.flat else x

    @property
    def widths(self) -> Floats:
        """A cell's size along each column."""
        return self.edges[:, 1] - self.edges[:, 0]

    def sample(self, drawn: Integers, rng: np.random.Generator) -> Array:
        centres = self.points[drawn]
        return centres + self.widths * rng.uniform(-0.5, 0.5, centres.shape)

    def describe(self) -> dict[str, Array]:
        codes = np.unravel_index(np.arange(len(self.points)), self.shape)
        return {
            f"{name}_{end}": edges[code + shift]
            for name, edges, code in zip(self.columns.names, self.edges, codes, strict=True)
            for shift, end in enumerate(["low", "high"])
        }

    def pdf(self, p: Floats, x: Any) -> Floats:
        x = self.columns.take(x, "the inputs")
        inside = ((x >= self.edges[:, 0]) & (x <= self.edges[:, -1])).all(axis=1)
        return np.where(inside, p[self._cells(x)] / math.prod(self.widths), 0.0)

    def margins(self, p: Floats, columns: Sequence[Hashable] | None) -> dict[Hashable, Any]:
        cuts = [tuple(edges[1:-1].tolist()) for edges in self.edges]
        names = columns or self.columns.names
        terms = [Bins(name, edges=edges) for name, edges in zip(names, cuts, strict=True)]
        if len(terms) == 1:
            return {terms[0]: p.tolist()}
        labels = (Cuts(None, "numbers", edges, (0, 0), False).fixed_levels() for edges in cuts)
        return {Cross(*terms): dict(zip(itertools.product(*labels), p.tolist(), strict=True))}

    def _cells(self, x: Floats) -> Integers:
        codes = [np.digitize(column, e[1:-1]) for column, e in zip(x.T, self.edges, strict=True)]
        return np.asarray(np.ravel_multi_index(codes, self.shape))

    @property
    def shape(self) -> list[int]:
        """The number of bins in each column."""
        return [len(edges) - 1 for edges in self.edges]
