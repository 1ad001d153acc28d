"""The second opinion: the CVXPY form, by one conic solver after another."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.control import Control
from ...core.convex.simplex import normalised
from ...core.methods import SolverResult
from ..program import Program


def run(program: Program, control: Control) -> Iterator[SolverResult]:
    """Each solver's α, with its own multipliers for the functions."""
    import cvxpy as cp

    from ...core.convex.solvers import attempts
    from ..formulation import formulate

    # Only constraints can tell the copies of a row apart.
    whole = program.region.is_whole
    place = np.arange(len(program.kernel)) if whole else program.place
    alpha = cp.Variable(len(place))
    posed = formulate(alpha, place, program)
    # The optimum is near the first term at equal weights, which is too small for solvers' tests.
    unit = float(program.kernel.mean())
    constraints = posed.constraints + program.region.constraints(alpha)
    for attempt in attempts(cp.Problem(posed.objective * (1 / unit), constraints), control):
        if not attempt.solved:
            yield SolverResult(failure=f"{attempt.solver}: {attempt.status}.")
            continue
        found = program.split(normalised(alpha.value)) if whole else normalised(alpha.value)
        u = unit * constraints[0].dual_value if program.cost else np.zeros(len(program.misses))
        multipliers = np.concatenate([program.merge(found), u])
        yield SolverResult(primal=found, multipliers=multipliers, solver=attempt.solver)
        # Some solvers' multipliers have half the digits of their answers. Clarabel's do not.
        if attempt.solver != "CLARABEL":
            better = next(
                run(program, control.inner(solver="CLARABEL")), SolverResult()
            ).multipliers
            if better is not None:
                yield SolverResult(primal=found, multipliers=better, solver=attempt.solver)
