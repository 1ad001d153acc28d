"""The reduced method's step for hundreds or thousands of statistics.

It maximises the dual function with the rows' part replaced by a quadratic. With the declarations as
b − A x ∈ K and the objective ½ xᵀP x + cᵀx, the unknowns are the move Δ of the multipliers, the
targets' prices λ, and y in the dual cone:

    minimise    ½ ΔᵀH Δ + m₀ᵀΔ − νᵀλ + Σ_soft λ² / (2 precision) + band·|λ| + ½ xᵀP x + bᵀy + …
    subject to  μ₀ + Δ = λ − the slopes of the plane that x and y give.

H appears once and is not factorised, so the problem is sparse whenever H is. It goes to Clarabel as
matrices.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...core.arrays import spans
from ...core.control import Control
from ...core.convex.cones import Cone, dual_cones
from ...core.convex.direct import solve_directly
from ...core.convex.form import ConePoint
from ...core.methods import SolverResult
from ..program import MINUS_INFINITY, Program
from .dual_function import DualPoint
from .placement import Placement
from .small import Step


class SparseStep:
    """All of the problem above but H, m₀ and μ₀."""

    def __init__(self, program: Program, control: Control) -> None:
        assert program.form is not None
        self._control = control
        self._program, self._form, self._own = program, program.form, Placement.of(program)
        form, own, size = self._form, self._own, program.design.size
        priced = np.flatnonzero(program.active | program.zeroed)
        banded, curved = np.flatnonzero(program.band[priced]), np.flatnonzero(form.P.diagonal())
        # After Δ come λ, a bound on each banded |λ|, y, and the part of x that P has.
        counts = size, len(priced), len(banded), len(form.b), len(curved)
        self._spans, identity = spans(counts), sp.eye_array(sum(counts), format="csr")
        move, prices, sizes, y, x = (identity[span] for span in self._spans)

        plane = (form.A.T @ y + form.P[:, curved] @ x).tocsr()
        entries = own.factors, (own.statistics, np.arange(form.width))
        self._slopes = sp.csr_array(entries, shape=(size, form.width))
        link = move - move[priced][:, :size].T @ prices + self._slopes @ plane[: form.width]
        limits = [prices[banded] - sizes, -prices[banded] - sizes]
        into_cones, cones = dual_cones(
            form.cones, len(form.b), start=size + len(form.c) - form.width + 2 * len(banded)
        )
        self._A = sp.vstack([link, plane[form.width :], *limits, -into_cones @ y])
        equalities = np.arange(size + len(form.c) - form.width)
        self._cones = [
            Cone("zero", equalities),
            Cone("nonneg", len(equalities) + np.arange(2 * len(banded))),
            *cones,
        ]
        self._P = (
            prices.T @ sp.diags_array(program.softness[priced]) @ prices
            + x.T @ form.P[curved][:, curved] @ x
        )
        self._c = form.b @ y + own.offsets @ plane[: form.width] - program.target[priced] @ prices
        self._c += program.band[priced][banded] @ sizes

    def step(self, point: DualPoint, ridge: float, rough: bool) -> Step:
        """The same as `SmallProblem.step`."""
        program, form, size = self._program, self._form, self._program.design.size
        squares = program.design.base_squares
        H = point.gram() + np.diag(ridge * np.where(squares, squares, 1))
        curvature: Any = sp.csc_array(np.triu(H))
        curvature.resize(self._P.shape)
        start, c, b = (
            np.where(program.zeroed, 0, point.multipliers),
            self._c.copy(),
            np.zeros(self._A.shape[0]),
        )
        c[:size] += point.statistics
        b[:size] = -start - self._slopes @ form.c[: form.width]
        b[size : size + len(form.c) - form.width] = -form.c[form.width :]
        found = solve_directly(
            curvature + self._P, c, self._A, b, self._cones, self._control.seconds_left
        )

        move, y = found.x[:size], found.x[self._spans[3]]
        if found.status == "unbounded":  # The declarations and the targets contradict each other.
            proof = ConePoint(np.zeros(len(form.c)), y)
            return Step(SolverResult(multipliers=np.zeros(size), cone_point=proof, infeasible=True))
        if found.status != "solved":
            return Step(SolverResult(solver="CLARABEL", failure=found.status))
        statistics = point.statistics + H @ move
        x = np.concatenate(
            [self._own.of_statistics(statistics), -found.y[size : size + len(form.c) - form.width]]
        )
        multipliers = np.where(program.zeroed, MINUS_INFINITY, start + move)
        result = SolverResult(
            multipliers=multipliers, cone_point=ConePoint(x, y), solver="CLARABEL"
        )
        return Step(result, statistics, program.penalty(statistics) + form.penalty_at(x))

    def inconsistency(self) -> Iterator[SolverResult]:
        """Proofs come from diverging multipliers alone."""
        yield from ()
