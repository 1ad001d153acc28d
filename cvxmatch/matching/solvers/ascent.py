"""What the iterative solvers share: a line search, and knowing when to stop."""

from __future__ import annotations

import math

from ...core.arrays import Floats
from ...core.history import History
from ..feasibility import plain_proof, proof_from
from ..passes import Pass
from ..program import Program

# Solvers aim this far inside the certificate's tolerance.
AIM = 1e-3


class Run:
    """A climb up the dual function.

    Attributes:
        best: The iterate nearest to optimal.
        last: The latest iterate.
        proof: A direction that proves the problem infeasible, once one is found.
    """

    def __init__(self, start: Pass, tol: float, history: History, patience: int) -> None:
        """`patience` is the number of iterations in which the error ought to halve."""
        self.best = self.last = start
        self.tol, self.history = tol, history
        # A statistic that no row has is no part of the climb, so its target is checked here.
        self.proof = None if start.program.movable.all() else plain_proof(start.program)
        self._patience, self._waited, self._mark = patience, 0, start.error
        self._record()

    @property
    def finished(self) -> bool:
        """Whether to stop: optimal, infeasible, or certifiable and no longer improving."""
        stalled = self._waited >= 5 * self._patience and self.best.error <= self.tol / 2
        return self.proof is not None or self.best.error <= AIM * self.tol or stalled

    def advance(self, point: Pass) -> None:
        """Take the next iterate, and look for a proof of infeasibility if progress is slow."""
        step = point.multipliers - self.last.multipliers
        self.last = point
        self._record()
        if point.error < self.best.error:
            self.best = point
        self._waited += 1
        if point.error < self._mark / 2:
            self._waited, self._mark = 0, point.error
        elif self._waited % self._patience == 0:
            self.seek_proof(step)

    def seek_proof(self, step: Floats) -> None:
        """Try the multipliers and the latest step as proofs of infeasibility."""
        self.proof = plain_proof(self.last.program)
        for guess in (self.last.multipliers, step):
            if self.proof is None:
                self.proof = proof_from(self.last.program, guess)

    def _record(self) -> None:
        point, program = self.last, self.last.program
        violation = (program.miss(point.statistics) / program.scale).max()
        self.history.add(point.objective, point.dual, float(violation))


def line_search(point: Pass, step: Floats) -> tuple[Pass, float] | None:
    """Shorten a step until the dual function rises. Returns the new point and the length."""
    program, multipliers = point.program, point.multipliers
    promised = point.gradient @ step
    if program.has_bands:
        promised -= program.band @ (abs(multipliers + step) - abs(multipliers))
    # Near the optimum the gain is below rounding, and the step is right all the same.
    rounding = 1e-14 * (1 + abs(point.dual) + abs(multipliers * program.movable) @ program.scale)
    length = 1.0
    for _ in range(60):
        trial = Pass(program, multipliers + length * step)
        if trial.dual >= point.dual + 1e-4 * length * promised - rounding:
            return trial, length
        length *= 0.5 if math.isfinite(trial.dual) else 0.1
    return None


def first_pass(program: Program, start: Floats | None) -> Pass:
    """Start from the given multipliers, unless they are worse than none."""
    if start is not None:
        warm = Pass(program, program.start(start))
        if warm.dual > 0:
            return warm
    return Pass(program, program.start())
