"""The dual of the support vector problem in which each point has its own margin."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize

from ..core.arrays import Floats
from ..core.certificate import TOL, Certificate
from ..core.convex.simplex import is_optimal
from ..core.errors import ConvergenceError
from ..core.interior import cholesky_solver, interior_step

# Fewer points than this are solved together at once.
_FEW = 800


class MarginDual:
    """Minimise ½ βᵀQβ − ρᵀβ with 0 ≤ β ≤ C, where Q_ij = y_i y_j κ_ij."""

    def __init__(self, signed: Floats, margins: Floats, cap: float) -> None:
        self.signed, self.margins, self.cap = signed, margins, cap
        self.offsets: Floats = np.repeat([0.0, cap], len(margins))

    def gradient(self, x: Floats) -> Floats:
        return np.asarray(self.signed @ x - self.margins)

    def apply(self, x: Floats) -> Floats:
        return np.concatenate([x, -x])

    def transpose(self, z: Floats) -> Floats:
        return z[: len(z) // 2] - z[len(z) // 2 :]

    def factor(self, ratios: Floats) -> Callable[[Floats], Floats]:
        return cholesky_solver(self.signed + np.diag(ratios.reshape(2, -1).sum(axis=0) + 1e-12))

    def solve(self) -> tuple[Floats, Certificate]:
        """β, and the primal value of the w that it gives against its own dual value.

        Most β end at a bound, and a rough solve shows which. Only the points near their margins
        need the interior-point method; if that does not certify, more of them are let in.
        """
        many = len(self.margins) > _FEW
        beta = self._rough() if many else np.zeros(len(self.margins))
        for doubt in (0.05, 0.1, 0.3, np.inf) if many else (np.inf,):
            slopes = self.gradient(beta)
            settled = ((beta == 0) & (slopes > doubt)) | ((beta == self.cap) & (slopes < -doubt))
            if len(among := np.flatnonzero(~settled)):
                signed = self.signed[among].take(among, axis=1)
                rest = MarginDual(signed, signed @ beta[among] - slopes[among], self.cap)
                beta[among] = rest.interior()
            if (certificate := self._certify(beta)).ok:
                return beta, certificate
        advice = "Try a smaller C."
        raise ConvergenceError(f"The classifier did not converge. {certificate!r}. {advice}")

    def _rough(self) -> Floats:
        def value(beta: Floats) -> tuple[float, Floats]:
            slopes = self.gradient(beta)
            return float(beta @ (slopes - self.margins)) / 2, slopes

        start, box = np.zeros(len(self.margins)), Bounds(0, self.cap)
        return np.asarray(minimize(value, start, jac=True, bounds=box, options={"maxiter": 150}).x)

    def interior(self) -> Floats:
        """The best β that the interior-point method reaches."""
        beta: Floats = np.full(len(self.margins), min(self.cap / 2, 1.0))
        slacks: Floats = self.apply(beta) + self.offsets
        duals: Floats = beta[0] / slacks
        best = beta, self._certify(beta)
        for _ in range(100):
            if not (stepped := interior_step(self, beta, slacks, duals)):
                break
            slacks, duals = stepped[1:]
            beta = stepped[0].clip(0, self.cap)
            best = min(best, (beta, self._certify(beta)), key=lambda found: found[1].gap)
            if best[1].gap <= 1e-3 * TOL * best[1].objective:
                break
        return best[0]

    def _certify(self, beta: Floats) -> Certificate:
        shortfalls = -self.gradient(beta)
        half_norm = float(beta @ (self.margins - shortfalls)) / 2
        primal = half_norm + self.cap * float(shortfalls.clip(0).sum())
        dual = float(self.margins @ beta) - half_norm
        optimal = is_optimal((primal - dual) / (primal or 1), 0.0, TOL)
        return Certificate(True, optimal, 0.0, primal, dual, "the objective", TOL)
