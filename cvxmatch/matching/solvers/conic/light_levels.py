"""Levels whose share is so tiny that a conic solver's tolerance hides their rows.

With the other statistics at the prices μ that the solver found, those rows have a problem of their
own, in which they are no longer light:

    minimise  Σ p (φ(r) − r Fᵀμ)   subject to the light levels' targets and the bounds.

Its multipliers are what μ lacks.
"""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from ....core.arrays import Flags, Floats
from ....core.control import Control
from ....core.convex.solvers import first_solved
from ...formulation import TermArrays, formulate
from ...program import Program
from ...term_arrays import binding_bounds

# Each round takes the levels whose share is under one of these.
_SHARES = (1e-3, 1e-6, 1e-9)


def refine_light_levels(program: Program, multipliers: Floats, control: Control) -> Floats | None:
    """Better multipliers, or None if no level is light or the solver fails."""
    control = control.inner(solver=control.solver, solver_options=control.solver_options)
    exact_levels = program.exact & program.is_share & program.active
    refined = None
    for share in _SHARES:
        light = exact_levels & (program.scale < share)
        if not light.any() or (step := _step(program, multipliers, light, control)) is None:
            break
        refined = multipliers = multipliers + step
    return refined


def _step(program: Program, multipliers: Floats, light: Flags, control: Control) -> Floats | None:
    """The multipliers of the problem above."""
    rows, distance = program.design.rows, program.distance
    assert distance is not None
    inside = (rows.scores(1.0 * light) > 0) & (rows.scores(1.0 * program.zeroed) == 0)
    if not inside.any():
        return None
    masses, scores = rows.masses[inside], rows.scores(multipliers)[inside]
    units = program.scale[light] / masses.sum()
    F = rows.matrix()[light][:, inside] / units[:, None]
    levels = TermArrays("the light levels", F, program.target[light] / program.scale[light])
    problem = formulate(
        cp.Variable(len(masses)),
        masses / masses.sum(),
        [levels],
        lambda ratios: distance.cvxpy(ratios) - cp.multiply(scores, ratios),
        binding_bounds(program),
    )
    if not first_solved(problem, control, rough=True).solved:
        return None
    step = np.zeros(len(multipliers))
    step[light] = -problem.constraints[0].dual_value / units
    return step
