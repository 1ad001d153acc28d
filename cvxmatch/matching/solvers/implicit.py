"""Newton steps for very many levels, without forming the Hessian.

The widest term's block of the Hessian is diagonal, so it is eliminated exactly. Conjugate gradients
solve for the rest, each step of which multiplies by the blocks between terms.
"""

from __future__ import annotations

import itertools
from functools import partial

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.control import Control
from ..design.blocks import PackedBlock
from .dual_function import DualPoint
from .passes import Pass

_MOST_STEPS = 2000
# With more packs than this, a matrix for each pair costs more than two sweeps over each.
_MOST_PAIRED = 3


class Products:
    """Multiplies by F diag(p dr/du) Fᵀ for one block of rows.

    Between two packs that is a sparse matrix with an entry for each row, and SciPy multiplies by
    it in one sweep, where a `take` and a `bincount` need two.
    """

    def __init__(self, one_pass: Pass) -> None:
        import scipy.sparse as sp

        self._rows = rows = one_pass.rows
        self._slopes = slopes = one_pass.slopes
        self.diagonal = rows.base_squares if slopes is None else rows.squares(slopes)
        self._between: dict[tuple[int, int], sp.coo_array] | None = None
        if not isinstance(rows, PackedBlock) or len(rows.packs) > _MOST_PAIRED:
            return
        weights = rows.weighted(slopes)
        entries = np.ones(rows.n) if weights is None else weights
        self._between = {}
        codes = [one.code.astype(np.int32) for one in rows.packs]  # Memory traffic is the limit.
        for (i, one), (j, other) in itertools.combinations(enumerate(rows.packs), 2):
            matrix = sp.coo_array((entries, (codes[i], codes[j])), (one.size, other.size))
            self._between |= {(i, j): matrix, (j, i): matrix.T}
        self._own = [
            np.bincount(one.code, weights, one.size)
            if one.spans[1:]
            else self.diagonal[one.spans[0]] / rows.unit
            for one in rows.packs
        ]
        values_of = [
            (k, z) for span, values in rows.means for k, z in enumerate(values, span.start)
        ]
        self._means = {k: rows.sums(z if slopes is None else z * slopes) for k, z in values_of}

    def times(self, vector: Floats, wanted: Flags) -> Floats:
        """The product, which is right at least in the wanted places."""
        rows = self._rows
        if not isinstance(rows, PackedBlock) or self._between is None:
            scores = rows.scores(vector)
            return rows.sums(scores if self._slopes is None else scores * self._slopes)
        # The total rides with the last pack, so that the first, the widest, can often be skipped.
        tables, product = [one.fold(vector, np.add) for one in rows.packs], np.zeros(len(vector))
        tables[-1] = tables[-1] + vector[0]
        for i, one in enumerate(rows.packs):
            if any(wanted[span].any() for span in one.spans) or (
                one is rows.packs[-1] and wanted[0]
            ):
                others = (
                    self._between[i, j] @ t for j, t in enumerate(tables) if j != i and t.any()
                )
                table = rows.unit * sum(others, self._own[i] * tables[i])
                product[one.statistics], product[0] = one.unfold(table), table.sum()
        for row, column in self._means.items():
            product += vector[row] * column
        for row, column in self._means.items():
            product[row] = column @ vector
        return product


class ImplicitCurvature:
    """H = F diag(p dr/du) Fᵀ + diag(softness), known by its products."""

    def __init__(self, point: DualPoint, control: Control, accuracy: float | None = None) -> None:
        """`accuracy` is the relative residual to solve to. By default it follows the progress."""
        self._program = program = point.program
        self._control = control
        self._products = point.passes.map(Products, keep=True)
        self._diagonal = (
            self._products.reduce(lambda products: products.diagonal) + program.softness
        )
        exact = point.is_closed_form and not program.link.clips
        self._accuracy = accuracy or (5e-10 if exact else min(0.01, max(point.error, 1e-5)))
        self._wide = np.zeros(program.design.size, bool)
        terms = program.design.coded_spans
        self._wide[max(terms, key=lambda span: span.stop - span.start, default=slice(0))] = True

    def times(self, vector: Floats, wanted: Flags | None = None) -> Floats:
        """H v."""
        wanted = np.ones(len(vector), bool) if wanted is None else wanted
        product = self._products.reduce(partial(Products.times, vector=vector, wanted=wanted))
        return product + self._program.softness * vector

    def solve(self, among: Flags, right: Floats, ridge: Floats) -> Floats:
        """Solve (H + diag(ridge)) x = right for the chosen entries; the others are zero."""
        wide, rest = among & self._wide, among & ~self._wide
        inverse, scale = among / np.where(among, self._diagonal + ridge, 1), self._program.scale
        enough = max(self._accuracy * abs(right * among / scale).max(), 1e-12)

        solution = right * inverse * wide
        residual = (right - self.times(solution, rest)) * rest
        direction, size = np.zeros(len(right)), 1.0
        for _ in self._control.inner().steps(_MOST_STEPS):
            if abs(residual / scale).max() <= enough:
                break
            previous, size = size, float(residual @ (inverse * residual))
            direction = inverse * residual + size / previous * direction
            # The widest term's multipliers follow, so as to keep its own equations met.
            move = direction - inverse * wide * self.times(direction, wide)
            change = (self.times(move, rest) + ridge * move) * rest
            if not (curvature := float(direction @ change)) > 0:
                break
            solution += size / curvature * move
            residual -= size / curvature * change
        return solution

    def learn(self, before: DualPoint, after: DualPoint) -> None:
        """Products cost no more to make afresh than to correct."""
        ImplicitCurvature.__init__(self, after, self._control)
