"""How the optimum answers a small change, by the implicit function theorem.

Suppose that something moves the statistics by δ while the multipliers stand still. The multipliers
then change by −R δ. With H = F diag(p dr/du) Fᵀ, R is the inverse of H + diag(softness) among the
statistics that are held: hard ones, soft ones, and those at the edge of their band. Declarations
add to R along whatever they hold. A sum over rows, Σ p ψ(r), is one more statistic.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.methods import SolverResult
from .certificate import Judgement
from .solvers.passes import MOST_DENSE

# Directions in which the statistics vary by less than this, relatively, are redundant.
_FLAT = 1e-11
# A ratio or a statistic that is so near its limit is at it.
_AT_LIMIT = 1e-5


class Sensitivity:
    """R, for a program in memory.

    Attributes:
        slopes: dr/du for each observation.
        row_values, row_slopes: For each sum over rows, each observation's ψ and ψ′.
        held: Which statistics are.
    """

    def __init__(
        self, judgement: Judgement, result: SolverResult, ratios: Floats, as_linear: bool = False
    ) -> None:
        """With `as_linear`, rows with no problem of their own all have the slope 1."""
        self._lagrangian = judgement.lagrangian
        self.program = program = judgement.lagrangian.program
        self._statistics, self._rows = judgement.statistics, program.design.rows
        at_edge = abs(self._statistics - program.target) >= program.band - _AT_LIMIT * program.scale
        self.held: Flags = program.active & ((program.band == 0) | at_edge)
        self.row_values: Sequence[Floats] = ()
        self.row_slopes: Sequence[Floats] = ()
        if program.rows is not None:
            self.slopes = self._by_rows(result, ratios)
        elif as_linear:
            self.slopes, self.held = np.ones(len(ratios)), self.held | program.zeroed
        else:
            room = _AT_LIMIT if result.solver else 0
            is_free = (ratios > program.lower + room) & (ratios < program.upper - room)
            slopes = program.distance.slope(ratios) if program.distance else np.ones(len(ratios))
            self.slopes = slopes * is_free

    def coefficients(self, values: Floats) -> Floats:
        """β = R F (p slopes values): a regression of some values on what is held.

        It is also the change in their weighted mean for each unit that a target is raised.
        """
        weighted = self.slopes * values
        of_rows = [self._rows.total(weighted * line) for line in self.row_slopes]
        return self.respond(np.concatenate([self._rows.sums(weighted), of_rows]))

    def respond(self, change: Floats) -> Floats:
        """R δ."""
        if self.root is not None:
            return np.asarray(self.root @ (change @ self.root))

        from scipy.sparse.linalg import LinearOperator, cg

        rows, held, size = self._rows, self.held, self._rows.size
        scale = held / np.sqrt(np.where(self.diagonal > 0, self.diagonal, np.inf))

        def times(x: Floats) -> Floats:
            product = rows.sums(self.slopes * rows.scores(scale * x))
            return np.asarray(scale * (product + self.program.softness * scale * x) + _FLAT * x)

        found = cg(LinearOperator((size, size), times), scale * change[:size], rtol=1e-10)[0]
        return np.concatenate([scale * found, np.zeros(len(change) - size)])

    @cached_property
    def diagonal(self) -> Floats:
        """That of H + diag(softness)."""
        return self._rows.squares(self.slopes) + self.program.softness

    @cached_property
    def root(self) -> Floats | None:
        """A matrix L with R = L Lᵀ; or None, if there are too many statistics to write it out."""
        program, size = self.program, self._rows.size
        if size > MOST_DENSE:
            return None
        gram, held = self._gram(), np.flatnonzero(self.held)
        root = np.zeros((len(gram), len(held)))
        root[held] = _inverse_root(gram[np.ix_(held, held)] + np.diag(program.softness[held]))
        root = root[:, root.any(axis=0)]
        spans = list(program.places.values())
        if not spans or None in spans:
            return root

        from .constraints.holding import stiffness

        # Once what is held has answered, a change δ leaves B δ in the declared statistics.
        declared = np.array(
            sorted({k for span in spans if span for k in range(span.start, span.stop)})
        )
        B = np.eye(len(gram))[declared] - gram[declared] @ root @ root.T
        response = B @ gram[:, declared]
        whitener = _inverse_root((response + response.T) / 2, gram.diagonal()[declared])
        if not (whitener := whitener[:, whitener.any(axis=0)]).size:
            return root
        moves = np.zeros((len(gram), whitener.shape[1]))
        moves[declared] = response @ whitener
        of_rows = [self._rows.total(values) for values in self.row_values]
        statistics = np.concatenate([self._statistics, of_rows])
        slopes = np.concatenate([self._lagrangian.slopes, self._lagrangian.penalties])
        shares, axes = np.linalg.eigh(stiffness(program, statistics, moves, slopes @ moves))
        return np.hstack([root, B.T @ whitener @ (axes * np.sqrt(shares.clip(0, 1)))])

    def _gram(self) -> Floats:
        rows, size = self._rows, self._rows.size
        gram = np.zeros((size + len(self.row_slopes),) * 2)
        gram[:size, :size] = rows.gram(self.slopes)
        for place, line in enumerate(self.row_slopes, size):
            weighted = self.slopes * line
            across = [rows.total(weighted * other) for other in self.row_slopes]
            gram[place] = gram[:, place] = np.concatenate([rows.sums(weighted), across])
        return gram

    @np.errstate(all="ignore")
    def _by_rows(self, result: SolverResult, ratios: Floats) -> Floats:
        """Where each row has a problem of its own, its slope is measured by moving its score."""
        from .rows.passes import responses

        assert self.program.rows is not None
        prices, block = result.prices, self.program.rows.whole  # type: ignore[attr-defined]
        assert block is not None
        jets = [one.jet(ratios.clip(*block.domain), prices.shared) for one in block.functions]
        slopes = responses(prices, block, ratios, is_smooth=self.program.distance is not None)
        self.row_values = [np.broadcast_to(jet.value, ratios.shape) for jet in jets]
        self.row_slopes = [
            np.where(abs(jet.slope) < 1e100, jet.slope, 0) + 0 * ratios for jet in jets
        ]
        return slopes


def _inverse_root(matrix: Floats, sizes: Floats | None = None) -> Floats:
    """L with L Lᵀ a pseudo-inverse. Its columns for the redundant directions are zero."""
    sizes = matrix.diagonal() if sizes is None else sizes
    scale = 1 / np.sqrt(np.where(sizes > 0, sizes, np.inf))
    values, vectors = np.linalg.eigh(matrix * np.outer(scale, scale))
    root: Floats = scale[:, None] * vectors / np.sqrt(np.where(values > _FLAT, values, np.inf))
    return root
