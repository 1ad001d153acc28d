"""Good weights that are certainly feasible, against which answers and bounds are judged.

A conic solver only proposes them. They are then put back on the equalities, and drawn toward the
planted point until NumPy finds that every inequality holds. So a poor solve makes a weak witness,
and never a false one.
"""

import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from tests.fuzz.model import Equality, Limit, Penalty

_ACCURACY = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


@dataclass(frozen=True)
class Witness:
    """Feasible portions. The optimum is at most `ceiling`, however the targets were rounded."""

    portions: np.ndarray
    ceiling: float


def find_witness(model):
    plane = _Plane(model)
    candidates, prices = [model.planted], np.zeros(len(plane.normals))
    for step in (0.99, 0.7):
        if proposal := _propose(model, plane, step):
            ratios, prices, accurate = proposal
            ratios = plane.project(ratios.clip(model.lower, model.upper))
            candidates.append(_drawn_inside(model, plane.spread @ ratios))
            if accurate:
                break
    best = min(candidates, key=model.objective)
    return Witness(best, model.objective(best) + model.leeway(best) + plane.allowance(prices))


class _Plane:
    """The equalities, as orthonormal constraints on the ratios of the rows that can move.

    Nearly collinear equalities would otherwise let a tiny miss buy a large gain.
    """

    def __init__(self, model):
        movable = (model.masses > 0) & ((model.planted != 0) | (model.lower < 0))
        self.masses = model.masses[movable]
        self.spread = np.diag(model.masses)[:, movable]
        self.origin = model.planted[movable] / self.masses
        lines, rounding = [np.zeros(movable.sum())], [0.0]
        for part in model.every(Equality):
            lines += list((part.matrix @ self.spread) / np.reshape(part.size, (-1, 1)))
            rounding += [part.rounding] * len(part.matrix)
        left, values, right = np.linalg.svd(np.array(lines), full_matrices=False)
        real = values > 1e-14
        self.normals = right[real]
        self.uncertainty = (rounding @ abs(left[:, real])) / values[real]

    def project(self, ratios):
        return ratios - self.normals.T @ (self.normals @ (ratios - self.origin))

    def allowance(self, prices):
        """What the rounding of the targets can add to the optimum, to second order."""
        curvature = self.normals**2 @ self.masses
        return abs(prices) @ self.uncertainty + curvature @ self.uncertainty**2


def _propose(model, plane, step):
    """Clarabel's ratios, its prices for the plane and whether it converged; or None."""
    ratios = cp.Variable(len(plane.origin))

    def atom(part):
        return part.atom.cvxpy((part.matrix @ plane.spread) @ ratios - part.centre, 1.0)

    distance = model.distance.cvxpy(ratios)
    objective = plane.masses @ distance if distance.shape else distance
    objective += sum(part.weight * atom(part) for part in model.every(Penalty))
    constraints = [atom(part) <= part.most for part in model.every(Limit)]
    if model.lower > -np.inf:
        constraints.append(ratios >= model.lower)
    if model.upper < np.inf:
        constraints.append(ratios <= model.upper)
    if len(plane.normals):
        constraints.append(plane.normals @ ratios == plane.normals @ plane.origin)
    problem = cp.Problem(cp.Minimize(objective / model.scale), constraints)
    with warnings.catch_warnings(action="ignore"):
        try:
            problem.solve("CLARABEL", max_step_fraction=step, **_ACCURACY)
        except cp.SolverError:
            return None
    if ratios.value is None or not np.isfinite(ratios.value).all():
        return None
    prices = constraints[-1].dual_value * model.scale if len(plane.normals) else np.zeros(0)
    return ratios.value, prices, problem.status == cp.OPTIMAL


def _drawn_inside(model, portions):
    for pull in [0, *np.logspace(-10, -0.5, 20)]:
        mixed = portions + pull * (model.planted - portions)
        if is_feasible(model, mixed):
            return mixed
    return model.planted


def is_feasible(model, portions):
    """Whether the equalities hold to rounding, and the inequalities in spite of it."""
    return model.bounds_miss(portions) <= 0 and all(
        part.miss(portions)
        <= (part.rounding + 1e-12 if isinstance(part, Equality) else -part.rounding)
        for part in model.parts
    )
