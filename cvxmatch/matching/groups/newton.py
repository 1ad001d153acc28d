"""Newton's method on the duals of many groups at once, each with its own step and its own pace."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Flags, Floats
from ...core.control import Control
from ..distances import Quadratic
from ..program import MINUS_INFINITY
from ..solvers.ascent import AIM
from .stack import StackedProgram

# A group that needs more steps is left to the solver for one problem, which can also prove that
# there is no answer.
_MOST_STEPS = 60


class _Points:
    """Each group's dual function, as in `DualPoint`."""

    def __init__(self, program: StackedProgram, multipliers: Floats) -> None:
        self.program, self.multipliers, stack = program, multipliers, program.stack
        self.ratios: Floats | None = None
        if not multipliers.any() and ((program.lower < 1) & (program.upper > 1)).all():
            self.statistics, self.dual = stack.base_sums, np.zeros(len(stack))
        else:
            scores = stack.scores(multipliers)
            conjugates, self.ratios = program.distance.conjugate(scores, *program.limits)
            self.statistics = stack.sums(self.ratios)
            self.dual = program.constant(multipliers) - stack.totals(conjugates)
        self.residual = program.target - self.statistics - program.softness * multipliers
        if (band := program.band).any():
            at_rest = self.residual.clip(-band, band)
            self.residual -= np.where(multipliers, band * np.sign(multipliers), at_rest)
        self.residual *= program.active
        worst = (abs(self.residual) / program.scale).max(axis=1)
        self.error = np.maximum(worst, abs(np.vecdot(multipliers, self.residual)))

    def steps(self, wanted: Flags) -> Floats:
        """The Newton steps of some groups. A banded multiplier rests at zero if it can."""
        program, residual = self.program, self.residual[wanted]
        is_resting = (program.band > 0) & (self.multipliers[wanted] == 0) & (residual == 0)
        free, hessians = program.active[wanted] & ~is_resting, self._gram()[wanted]
        # The ridge shrinks with the residual, as in the solver for one problem.
        caution = np.where(program.band.any(), 1e-2, 1e-4)
        ridge = np.maximum(caution * abs(residual).max(axis=1, keepdims=True).clip(max=1), 1e-9)
        if self.ratios is None and type(program.distance) is Quadratic and not program.band.any():
            ridge[:] = 1e-11
        added = (ridge * program.stack.base_squares[wanted]) + program.softness[wanted]
        if not free.all():
            hessians *= free[:, :, None] & free[:, None, :]
        hessians.reshape(len(free), -1)[:, :: free.shape[1] + 1] += np.where(free, added, 1)
        return np.asarray(np.linalg.solve(hessians, residual[:, :, None])[:, :, 0])

    def _gram(self) -> Floats:
        program, stack, ratios = self.program, self.program.stack, self.ratios
        if ratios is None:
            return stack.gram(None, self.statistics) * program.distance.slope(np.ones(1))
        (lower, upper), slopes = program.limits, program.distance.slope(ratios)
        if (held := (ratios <= lower) | (ratios >= upper)).any():
            slopes = slopes * ~held
        return stack.gram(slopes, self.statistics if slopes is ratios else stack.sums(slopes))


@np.errstate(all="ignore")
def newton(program: StackedProgram, control: Control) -> Floats:
    """The best multipliers that are found for each group."""
    found = np.where(program.zeroed, MINUS_INFINITY, 0.0)
    places = np.arange(len(found))
    lengths: Floats = np.ones(len(found))
    duals, steps = np.full(len(found), -np.inf), np.zeros(found.shape)
    trial = found.copy()
    for _ in control.steps(_MOST_STEPS):
        points = _Points(program, trial)
        # A group whose dual function fell goes back, and tries half the step.
        rounding = 1e-14 * (1 + np.vecdot(abs(trial * program.active), program.scale))
        rose = np.isfinite(points.dual) & (points.dual >= duals - rounding)
        found[places[rose]], duals[rose] = trial[rose], points.dual[rose]
        going = ~(rose & (points.error <= AIM * control.tol)) & (lengths > 1e-12)
        if not going.any():
            break
        if (fresh := rose & going).any():
            steps[fresh] = points.steps(fresh)
        lengths = np.where(rose, 1, lengths / 2) * going
        trial, lengths = _moved(program, found[places], steps, lengths, points.residual, fresh)
        if going.mean() < 0.7:
            program = program.subset(going)
            state = places, lengths, duals, steps, trial
            places, lengths, duals, steps, trial = (one[going] for one in state)
    return found


def _moved(
    program: StackedProgram,
    start: Floats,
    steps: Floats,
    lengths: Floats,
    residual: Floats,
    fresh: Flags,
) -> tuple[Floats, Floats]:
    """Where the steps lead, and how far that is. None takes a banded multiplier past zero."""
    banded = program.band > 0
    if not banded.any():
        return start + lengths[:, None] * steps, lengths
    steps[banded & fresh[:, None] & (start == 0) & (steps * residual < 0)] = 0
    room = np.where(banded & (start * steps < 0), -start / steps, np.inf)
    lengths = np.minimum(lengths, room.min(axis=1))
    return np.where(room <= lengths[:, None], 0, start + lengths[:, None] * steps), lengths
