"""How firmly the declarations hold the statistics in place, at the optimum."""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.posed import Posed
from ...core.convex.solvers import first_solved
from ...core.errors import ConvergenceError
from ..program import Program

_STEP = 1e-3
# Each direction takes two small solves. Past so many, only that of the declarations' slope is held.
_MOST_DIRECTIONS = 100
_FINE = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}


def stiffness(program: Program, statistics: Floats, moves: Floats, slopes: Floats) -> Floats:
    """The share of a push in each direction that the declarations take back.

    It is 1 along a constraint that binds, 0 where they are slack, and between for a penalty. Near
    the optimum, with m = statistics + moves · y, a push d leads to the y that minimises

        ½ ‖y − d‖² − slopesᵀy + the declared penalty,  where the declared constraints hold.
    """
    assert program.form is not None
    count = moves.shape[1]
    if count > _MOST_DIRECTIONS:
        return np.outer(slopes, slopes) / (slopes @ slopes or 1)
    y, push = cp.Variable(count), cp.Parameter(count)
    posed = Posed(program.form, program.values(statistics + moves @ y, None))
    objective = cp.sum_squares(y) / 2 - (slopes + push) @ y + posed.penalty
    problem = cp.Problem(cp.Minimize(objective), posed.constraints)

    def moved(direction: Floats) -> Floats:
        push.value = _STEP * direction
        for control in Control(solver="CLARABEL", solver_options=_FINE), Control():
            if first_solved(problem, control, rough=True).solved:
                return np.array(y.value)
        raise ConvergenceError("No solver found how the declarations answer a small change.")

    follows = np.array([moved(one) - moved(-one) for one in np.eye(count)]) / (2 * _STEP)
    return np.asarray(np.eye(count) - (follows + follows.T) / 2)
