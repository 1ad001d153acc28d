"""The scaled conic form of declarations, against the same problem in plain CVXPY at unit scale."""

import cvxpy as cp
import numpy as np
import pytest

from cvxmatch.core.control import Control
from cvxmatch.core.convex.declarations import Declarations
from cvxmatch.core.convex.form import ConeForm, ConePoint
from cvxmatch.core.convex.posed import Posed
from cvxmatch.core.convex.scaling import Scale
from cvxmatch.core.convex.solvers import first_solved
from cvxmatch.core.convex.violations import violations

N = 6
PULL = 0.3 * np.random.default_rng(0).normal(size=N)
T, EACH, MATRIX = cp.Variable(), cp.Variable(N, nonneg=True), cp.Variable((2, 2), PSD=True)


def symmetric(w):
    return cp.bmat([[w[0], w[1], w[3]], [w[1], w[2], w[4]], [w[3], w[4], w[5]]])


# Constraints and penalties on six numbers w that sum to 6 u, whatever the unit u.
DECLARED = {
    "sum_squares": lambda w, u: [cp.sum_squares(w - u) <= 0.01 * u**2],
    "tiny ball": lambda w, u: [cp.sum(cp.square(w - u)) <= 1e-4 * u**2],
    "cube": lambda w, u: [cp.sum(cp.power(w, 3)) <= 6.1 * u**3],
    "power cone": lambda w, u: [cp.sum(cp.power(w, 1.5, approx=False)) <= 6.1 * u**1.5],
    "norm1": lambda w, u: [cp.norm1(w - u) <= 0.3 * u],
    "pnorm": lambda w, u: [cp.pnorm(w - u, 3, approx=False) <= 0.3 * u],
    "max": lambda w, u: [cp.max(w) <= 1.1 * u],
    "sum_largest": lambda w, u: [cp.sum_largest(w, 2) <= 2.2 * u],
    "entr": lambda w, u: [cp.sum(cp.entr(w)) >= -6 * u * np.log(u) - 0.05 * u],
    "log": lambda w, u: [cp.sum(cp.log(w)) >= 6 * np.log(u) - 0.05],
    "kl_div": lambda w, u: [cp.sum(cp.kl_div(w, np.full(N, u))) <= 0.05 * u],
    "exp": lambda w, u: [cp.sum(cp.exp(w / u)) <= 6.1 * np.e],
    "geo_mean": lambda w, u: [cp.geo_mean(w, approx=False) >= 0.99 * u],
    "inv_pos": lambda w, u: [cp.sum(cp.inv_pos(w)) <= 6.1 / u],
    "lambda_max": lambda w, u: [cp.lambda_max(symmetric(w)) <= 2.5 * u],
    "equality": lambda w, u: [w[0] == 1.1 * u, cp.sum(w) <= 6 * u],
    "idle": lambda w, u: [cp.norm1(w - u) <= 30 * u, cp.sum(cp.sqrt(w)) >= u**0.5, w <= np.inf],
    "SOC": lambda w, u: [cp.SOC(cp.Constant(0.1 * u), w - u)],
    "ExpCone": lambda w, u: [cp.ExpCone(w[0], w[1], 2 * w[2])],
    "PowCone3D": lambda w, u: [cp.PowCone3D(w[0], w[1], 1.2 * u, 0.3)],
    "PowConeND": lambda w, u: [
        cp.PowConeND(w[:3], cp.Constant(1.2 * u), np.array([0.2, 0.3, 0.5]))
    ],
    "huber": lambda w, u: [10 * cp.sum(cp.huber(w - u, 0.1 * u)) / u**2],
    "pos": lambda w, u: [cp.sum(cp.pos(w - u)) / u],
    "quad_form": lambda w, u: [cp.quad_form(w, np.eye(N) + 1) / u**2],
    "own scalar": lambda w, u: [w <= T, T / u],
    "own vector": lambda w, u: [cp.abs(w - u) <= EACH, cp.sum(EACH) <= 0.3 * u],
    "own matrix": lambda w, u: [MATRIX[0, 1] == w[0] - w[1], cp.trace(MATRIX) <= 0.1 * u],
    "own square": lambda w, u: [cp.square(T - w[0]) / u**2 + cp.square(T / u - 3)],
}


def apart(declared):
    constraints = [one for one in declared if isinstance(one, cp.Constraint)]
    return constraints, [one for one in declared if isinstance(one, cp.Expression)]


def nearest(ratios, constraints, penalty):
    total = cp.sum(ratios) == N
    objective = cp.sum_squares(ratios - 1) / 2 + PULL @ ratios + penalty
    return cp.Problem(cp.Minimize(objective), [total, *constraints]), total


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("name", DECLARED)
def test_the_optimum_and_its_bound_in_any_unit(name, unit):
    ratios, weights = cp.Variable(N), cp.Variable(N)
    constraints, penalties = apart(DECLARED[name](ratios, 1.0))
    optimum = nearest(ratios, constraints, sum(penalties))[0].solve("CLARABEL")

    constraints, penalties = apart(DECLARED[name](weights, unit))
    declarations = Declarations().subject_to(constraints).penalize(penalties).frozen()
    form = ConeForm(declarations, {weights: Scale(np.full(N, unit), np.full(N, unit), N * unit)})
    posed = Posed(form, {weights: unit * ratios})
    problem, total = nearest(ratios, posed.constraints, posed.penalty)
    assert first_solved(problem, Control()).solved
    assert problem.value == pytest.approx(optimum, abs=1e-7)
    point = posed.point()
    found = violations(form, {weights: unit * ratios.value} | form.users_values(point))
    assert all(miss < 1e-8 for _, miss in found.worst)

    def bound(point):
        plane = form.plane(point, unit=1)
        slope = plane.slopes[weights] * unit + PULL + total.dual_value
        return plane.constant + PULL.sum() - slope @ slope / 2 if plane.proved else -np.inf

    assert bound(point) == pytest.approx(optimum, abs=1e-7)
    # Multipliers that are wrong, even outside their cones, still give no bound above the optimum.
    rng = np.random.default_rng(0)
    for noise in (1e-6, 1e-2, 1):
        spoilt = ConePoint(*(part + noise * rng.normal(size=len(part)) for part in point))
        assert bound(spoilt) <= problem.value + 1e-9
