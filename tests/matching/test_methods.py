"""Every method against answers that are known by other means."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching.oracles import assert_optimal, closed_form, planted
from tests.matching.problems import (
    CASES,
    CONIC_SOLVERS,
    DISTANCES,
    ROUTES,
    emptied,
    shifted,
    uneven,
)

DATA = Path(__file__).parents[1] / "data"

routes = pytest.mark.parametrize(("route", "tol"), ROUTES)
distances = pytest.mark.parametrize("distance", DISTANCES)


def assert_solves(case, expected, route, tol):
    solution = case.problem().solve(**route)
    lower, upper = case.limits
    assert solution.method == route["method"]
    assert solution.certificate.ok
    assert np.all((lower <= solution.weights) & (solution.weights <= upper))
    assert_allclose(solution.weights / case.base, expected / case.base, rtol=0, atol=tol)
    assert solution.objective == pytest.approx(case.objective(expected), rel=1e-5)


@routes
@pytest.mark.parametrize("name", CASES)
def test_closed_form(name, route, tol):
    case = replace(CASES[name], bounds=None)
    assert_solves(case, closed_form(case), route, tol)


@routes
def test_weights_are_negative_only_without_bounds(route, tol):
    case = shifted(shift=1.0, bounds=None)
    assert closed_form(case).min() < 0
    assert_solves(case, closed_form(case), route, tol)
    assert cm.Matching(case.train, case.margins).solve(**route).weights.min() >= 0


@routes
@distances
@pytest.mark.parametrize("bounds", [(0, None), (0.7, 1.4)], ids=str)
@pytest.mark.parametrize("name", [name for name in CASES if "free" not in name])
def test_planted_optimum(name, bounds, distance, route, tol):
    case, weights = planted(replace(CASES[name], bounds=bounds, distance=distance))
    assert_solves(case, weights, route, tol)


@distances
@pytest.mark.parametrize("solver", CONIC_SOLVERS)
@pytest.mark.parametrize("name", ["means", "soft means"])
def test_conic_solvers(name, solver, distance):
    case, weights = planted(replace(CASES[name], bounds=(0.5, 1.6), distance=distance))
    assert_solves(case, weights, {"method": "cvxpy", "solver": solver}, 1e-4)


@distances
@pytest.mark.parametrize(
    "case",
    [
        pytest.param(shifted(strength=2, total="free", bounds=(0.8, 1.2)), id="free total"),
        pytest.param(shifted(means=1, shift=0.8, seed=3), id="large shift"),
        pytest.param(emptied(shifted(), "c1", 0), id="zero target"),
        pytest.param(emptied(shifted(strength=5), "c1", 0), id="soft zero target"),
    ],
)
def test_methods_agree(case, distance):
    case = replace(case, distance=distance)
    weights = case.problem().solve().weights
    assert_optimal(case, weights)
    for route in ROUTES:
        assert_solves(case, weights, *route.values)


@routes
@pytest.mark.parametrize("name", ["quadratic", "quadratic_means", "quadratic_bounded", "entropy"])
def test_weights_of_the_r_survey_package(name, route, tol):
    case = json.loads((DATA / "survey_cases.json").read_text())["cases"][name]
    sample = pd.read_csv(DATA / "survey_sample.csv")
    options = {key: case[key] for key in ("total", "distance", "bounds")}
    solution = cm.Matching(sample, case["target"], base_weights="base", **options).solve(**route)
    scale = 1 if route["method"] == "newton" else sample["base"].to_numpy()
    assert_allclose(solution.weights / scale, np.divide(case["weights"], scale), rtol=0, atol=tol)


@routes
@distances
def test_target_on_the_edge_of_the_bounds(distance, route, tol):
    train, base = pd.DataFrame({"g": list("aaaab")}), np.array([0.1, 0.2, 0.3, 0.2, 0.2])
    options = {"distance": distance, "bounds": (0.75, 2), "base_weights": base}
    solution = cm.Matching(train, {"g": {"a": 0.6, "b": 0.4}}, **options).solve(**route)
    assert solution.certificate.ok
    assert np.all((0.75 * base <= solution.weights) & (solution.weights <= 2 * base))
    assert_allclose(solution.weights / base, [0.75, 0.75, 0.75, 0.75, 2], atol=tol)


@pytest.mark.parametrize("strength", [0.01, 1, 10, 1000])
@pytest.mark.parametrize(("levels", "repeats"), [(2, 5), (10, 300)])
def test_strength_closes_its_share_of_the_mismatch(levels, repeats, strength):
    train = pd.DataFrame({"g": np.repeat(range(levels), repeats)})
    ratios = np.linspace(0.5, 1.5, levels)
    solution = cm.match(train, {"g": dict(enumerate(ratios / levels))}, strength=strength)
    assert_allclose(
        solution.weights - 1, (ratios[train["g"]] - 1) * strength / (1 + strength), 1e-6
    )


@distances
def test_target_weights_count_like_repeated_rows(distance):
    train, target = shifted(means=1).train, shifted(rows=90, means=1, seed=1).train
    counts = np.random.default_rng(0).integers(0, 4, len(target))
    on = [cm.Cross("c0", "c2"), "c1", cm.Mean("x0"), cm.Bins("x0", 3)]
    expected = cm.match(train, target.loc[target.index.repeat(counts)], on, distance=distance)
    for given in (counts, "n"):
        found = cm.match(
            train, target.assign(n=counts), on, distance=distance, target_weights=given
        )
        assert_allclose(found.weights, expected.weights, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"strength": 10}, {"base_weights": uneven(600)}])
def test_jacobi_converges_with_thirty_coordinates(options):
    case = shifted(600, levels=(3,) * 30, shift=0.1, bounds=None, total="free", **options)
    assert_solves(case, closed_form(case), {"method": "jacobi"}, 1e-5)


def test_the_papers_damping_diverges_with_thirty_coordinates():
    case = shifted(600, levels=(3,) * 30, shift=0.1, bounds=None, total="free")
    with pytest.raises(cm.ConvergenceError) as caught:
        case.problem().solve(method="jacobi", damping=0.1)
    violations = caught.value.history["violation"]
    assert violations.iloc[-1] > violations.iloc[0]
    assert caught.value.last is not None


@pytest.mark.parametrize("method", ["newton", "jacobi"])
def test_an_unfinished_run_raises(method):
    with pytest.raises(cm.ConvergenceError):
        shifted(shift=0.8, distance="entropy").problem().solve(method=method, max_iter=1)


@distances
@pytest.mark.parametrize("name", ["hard", "total", "mixed strengths", "soft cross"])
def test_the_cvxpy_problem_can_be_solved_directly(name, distance):
    case, weights = planted(replace(CASES[name], bounds=(0.7, 1.4), distance=distance))
    problem = case.problem()
    value = problem.to_cvxpy().solve(solver="CLARABEL")
    assert_allclose(problem.weights.value / case.base, weights / case.base, atol=2e-3)
    assert value == pytest.approx(case.objective(weights), rel=1e-4)
    assert value == pytest.approx(problem.solve().objective, rel=1e-4)
