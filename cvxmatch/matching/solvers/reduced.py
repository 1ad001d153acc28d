"""The reduced method: any convex declaration on statistics, at any number of rows.

This is proximal Newton on the dual. A pass over the rows gives the statistics m₀ and how they
respond to the multipliers, dm/dμ = L Lᵀ. CVXPY then finds the best m = m₀ + L z under the
declarations, without seeing a row, and μ moves toward the weights that have that m.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.history import History
from ..certificate import Bound
from ..feasibility import direction_of, plain_proof, reach
from ..passes import Pass
from ..program import Program
from .ascent import AIM, line_search
from .small import SmallProblem

# A proof rests on a conic solve here, so it must hold by more than that solve's error.
_MARGIN = 1e-8


@dataclass
class Reduction:
    """Where the method stopped.

    Attributes:
        values: What CVXPY gave to users' own variables there.
        proof: A direction that proves infeasibility; zero if the declarations alone conflict.
        trouble: Why the small problem could not be solved, if it could not.
    """

    point: Pass
    bound: Bound | None = None
    values: dict[int, Any] = field(default_factory=dict)
    solver: str | None = None
    proof: Floats | None = None
    trouble: str = ""


def reduced(
    program: Program,
    tol: float,
    history: History,
    max_iter: int = 60,
    start: Floats | None = None,
    solver: str | None = None,
) -> Reduction:
    """Repeat until a pass reproduces the statistics that CVXPY asked for."""
    declarations = program.declarations
    assert declarations is not None
    exact = replace(
        program, precision=np.full(program.rows.size, np.inf), band=np.zeros(program.rows.size)
    )
    point = Pass(program, program.start() if start is None else _warm(program, start))
    best, least, caution, error, waited = Reduction(point), math.inf, 1e-4, 1.0, 0
    if (proof := plain_proof(program)) is not None:
        return Reduction(point, proof=proof)
    small = SmallProblem(program, solver)
    for _ in range(max_iter):
        curvature = small.whitener @ point.gram() @ small.whitener.T
        ridge = max(caution * min(error, 1), 1e-10)
        factor = np.linalg.cholesky(curvature + ridge * np.eye(len(curvature)))
        solved = small.step(point, small.basis @ factor)
        attempt, z = solved.attempt, solved.z
        if not attempt.solved:
            if small.least(np.zeros(program.rows.size)) == math.inf:
                return Reduction(point, proof=np.zeros(program.rows.size))
            if caution >= 1 or attempt.outcome == "unbounded":
                return replace(best, trouble=f"{attempt.solver} says: {attempt.outcome}")
            caution, error = min(caution * 1000, 1), 1.0
            continue

        # A rise in the dual of "match m exactly" is a rise in the true dual, by concavity.
        wanted = point.statistics + small.basis @ (factor @ z)
        aim = replace(exact, target=np.where(program.shut, 0, wanted))
        aim.shut, aim.movable = program.shut, (program.rows.base_squares > 0) & ~program.shut
        step = small.whitener.T @ np.linalg.solve(factor.T, z)
        found = line_search(point.aimed(aim), step)
        if found is None:
            break
        before, (point, length) = point, found
        stalled, error = point.error > error / 2, point.error
        caution = caution / 10 if length == 1 else min(caution * 10, 1)
        rest = (
            attempt.value
            - z @ z / 2
            - (before.multipliers * aim.movable) @ (wanted - before.statistics)
        )
        dual = point.dual + rest if length == 1 else math.nan
        history.add(float(point.distance + rest), float(dual), error)
        waited += 1
        values, score = declarations.declared.values(), error
        if error <= tol:
            # In large units, a declared constraint can need more digits than the statistics do.
            known = declarations.known(point.statistics, None, 1.0)
            miss = max(declarations.declared.judge(values | known)[1].values(), default=0)
            score = max(error, min(2 * AIM * miss, tol / 10))
        if score < least:
            bound = Bound(
                -math.inf, "weak duality", solved.prices, point.ratios, solved.declared_prices
            )
            best = Reduction(point, bound, values, attempt.solver)
            least, waited = score, waited * (score > least / 2)
        if least <= AIM * tol or (waited >= 3 and least <= tol / 10):
            break
        if (
            stalled
            and (proof := _proof(small, wanted, point.multipliers * aim.movable, step)) is not None
        ):
            return Reduction(point, proof=proof)
    if best.bound is not None:
        best.bound = replace(best.bound, value=small.lower_bound(best.point))
    return best


def _warm(program: Program, start: Floats) -> Floats:
    return np.where(program.shut | (abs(start) > 1e3), program.start(), start)


def _proof(small: SmallProblem, allowed: Floats, *guesses: Floats) -> Floats | None:
    for guess in guesses:
        if (direction := direction_of(small.program, guess)) is not None:
            needed = reach(small.program, direction) + _MARGIN * abs(direction).sum()
            # The first test is free, and spares most of the conic solves.
            if direction @ allowed > needed and small.least(direction) > needed:
                return direction
    return None
