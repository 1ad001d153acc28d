"""Declarations at the edge of a domain, in extreme units, under any label, in another process."""

import copy
import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import cvxmatch as cm
from tests.matching.problems import DISTANCES

TRAIN = pd.DataFrame({"g": list("aabbcc"), "x": [0.0, 1, 2, 3, 4, 5]})
FREE = cm.Matching(TRAIN, pd.DataFrame({"g": list("aaab")}), on=[])
# The nearest weights under which x has the mean 2: a line through its own mean, 2.5.
TILTED = 1 - 0.5 * (TRAIN["x"].to_numpy() - 2.5) / TRAIN["x"].var(ddof=0)

methods = pytest.mark.parametrize("method", ["reduced", "cvxpy"])


@methods
@pytest.mark.parametrize("atom", [cp.kl_div, cp.rel_entr])
@pytest.mark.parametrize("distance", DISTANCES)
def test_a_divergence_from_a_target_with_a_zero(distance, atom, method):
    p = FREE.replace(distance=distance)
    divergence = cp.sum(atom(p.share("g"), p.target_share("g")))
    p = p.subject_to(divergence <= 0.05)
    a = brentq(lambda a: a * np.log(a / 0.75) + (1 - a) * np.log(4 - 4 * a) - 0.05, 0.5, 0.75)
    expected = np.repeat([3 * a, 3 - 3 * a, 0], 2)
    solution = p.solve(method)
    assert_allclose(solution.weights, expected, atol=1e-6)
    assert solution.value(divergence) == pytest.approx(0.05, abs=1e-6)
    assert cm.verify(p, expected).ok
    assert not cm.verify(p, expected + np.repeat([-0.01, 0, 0.01], 2)).feasible
    assert FREE.solve().value(divergence) == np.inf


def test_a_divergence_with_a_zero_as_a_penalty():
    p = FREE.replace(distance="entropy")
    solution = p.penalize(cp.sum(cp.rel_entr(p.share("g"), p.target_share("g")))).solve()
    # Two divergences of equal weight are least at the geometric mean of their targets.
    roots = np.sqrt([0.75, 0.25, 0])
    assert_allclose(solution.weights, np.repeat(3 * roots / roots.sum(), 2), atol=1e-6)


def test_scs_rakes_to_targets_of_zero():
    problem = cm.Matching(*cm.datasets.weather_split(), ["temp", "dewp", "origin"])
    problem = problem.replace(distance="entropy")
    found, expected = problem.solve(solver="SCS").weights, problem.solve().weights
    assert_allclose(found, expected, atol=1e-5)
    assert np.array_equal(found == 0, expected == 0)


@pytest.mark.parametrize("total", [1e-6, 1, 1e9])
def test_an_ess_floor_is_the_same_at_any_total(total):
    # An effective size of 5 allows ratios of variance 1 / 5, all spent on lowering the mean.
    p = FREE.subject_to(FREE.min_ess(5)).penalize(10 * FREE.mean("x")).replace(total=total)
    standard = (TRAIN["x"] - 2.5) / TRAIN["x"].std(ddof=0)
    solution = p.solve()
    assert_allclose(solution.weights * 6 / total, 1 - standard / np.sqrt(5), atol=1e-6)
    assert solution.ess == pytest.approx(5)


@pytest.mark.parametrize("total", [1e-5, 1, 1e9])
def test_a_cap_on_weights_is_judged_at_any_total(total):
    p = FREE.replace(total=total)
    p = p.subject_to(p.weights[0] <= 0.9 * total / 6)
    assert not cm.verify(p, np.full(6, total / 6)).feasible
    assert_allclose(p.solve().weights * 6 / total, [0.9] + [1.02] * 5, atol=1e-6)


def test_a_label_cannot_hide_another_miss():
    p = FREE.subject_to((FREE.mean("x") <= 4).set_label("the total"))
    assert cm.verify(p, np.full(6, 1.1)).violation == pytest.approx(0.1)


def test_a_term_may_have_the_name_of_a_built_in_constraint():
    p = cm.Matching(TRAIN, {"g": {"a": 2, "b": 1, "c": 1}}, [cm.Levels("g", name="the total")])
    solution = p.subject_to(p.weights <= 9).solve()
    assert_allclose(solution.weights, np.repeat([1.5, 0.75, 0.75], 2), atol=1e-6)
    assert_allclose(solution.prices()["price"][:3], [0.5, -0.25, -0.25], atol=1e-6)


def test_a_label_does_not_blame_the_term_of_that_name():
    p = cm.Matching(TRAIN, TRAIN, ["g"])
    with pytest.raises(cm.InfeasibleError, match="looser constraint"):
        p.subject_to((p.mean("x") <= -1).set_label("g")).solve()


@methods
@pytest.mark.parametrize(("cone", "sign"), [(cp.NonNeg, -1), (cp.Zero, 1)])
def test_cones_have_prices(cone, sign, method):
    solution = FREE.subject_to(cone(sign * (FREE.mean("x") - 2))).solve(method)
    slope = (2 - 2.5) / TRAIN["x"].var(ddof=0)
    assert solution.prices()["price"].item() == pytest.approx(sign * slope)


@methods
def test_an_unbounded_penalty_is_named(method):
    with pytest.raises(cm.InputError, match="unbounded"):
        FREE.penalize(-cp.Variable()).solve(method)


@methods
def test_a_solver_that_lacks_the_cone_is_named(method):
    with pytest.raises(cm.InputError, match="OSQP"):
        FREE.subject_to(cp.norm2(FREE.share("g")) <= 0.9).solve(method, solver="OSQP")


def test_other_mistakes_are_named():
    with pytest.raises(cm.InputError, match="NaN"):
        FREE.subject_to(FREE.mean("x") <= np.nan)
    with pytest.raises(cm.InputError, match="only the ratios"):
        FREE.replace(distance=lambda ratios: cp.square(ratios - cp.Variable())).solve()
    with pytest.raises(cm.InputError, match="confidence"):
        FREE.solve().estimate("x", confidence="high")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_of_problems_solutions_and_errors(clone):
    p = clone(FREE.subject_to(FREE.mean("x") <= 2.2))
    solution = clone(p.subject_to(p.mean("x") <= 2, p.min_ess(2)).solve())
    assert_allclose(solution.weights, TILTED, atol=1e-6)
    assert solution.value(p.mean("x")) == pytest.approx(2)
    with pytest.raises(cm.InfeasibleError) as caught:
        FREE.replace(on="g", bounds=(0, 2)).solve()
    assert clone(caught.value).remedies[1].bounds == (0, 2.25)


def test_a_problem_solves_in_a_new_process():
    def run(code, given):
        head = "import pickle, sys; given = pickle.load(sys.stdin.buffer); "
        command = [sys.executable, "-c", f"{head}pickle.dump({code}, sys.stdout.buffer)"]
        return subprocess.run(command, input=given, capture_output=True, check=True).stdout

    plain = pickle.dumps(cm.Matching(TRAIN, {}))
    declared = run("given.subject_to(given.mean('x') <= 2)", plain)
    assert_allclose(pickle.loads(run("given.solve().weights", declared)), TILTED, atol=1e-6)


def test_the_remedy_for_a_zero_target_is_a_lower_bound_of_zero():
    with pytest.raises(cm.InfeasibleError) as caught:
        FREE.replace(on="g", bounds=(0.1, 9), distance="entropy").solve()
    assert caught.value.remedies[-1].bounds == (0, 9)


@pytest.mark.parametrize("distance", DISTANCES)
def test_a_difference_of_large_means_set_to_zero(distance):
    train = pd.DataFrame({"y": 1e6 * np.random.default_rng(0).exponential(size=100)})
    for mean in np.linspace(1.2e6, 2e6, 5):
        p = cm.Matching(train, {"y": mean}, on=[], distance=distance)
        found = p.subject_to(p.mean("y") - mean == 0).solve().weights
        assert_allclose(found, p.replace(on="y").solve().weights, atol=1e-6)


def test_a_share_below_zero_by_rounding_has_a_root():
    p = FREE.replace(bounds=None, on="g")
    p = p.subject_to(cp.sum(cp.sqrt(p.share("g"))) >= 1)
    assert cm.verify(p, [2.25, 2.25, 0.75, 0.75, -1e-15, 0]).feasible


def test_no_band_is_offered_where_a_group_mean_needs_the_share_fixed():
    p = FREE.replace(on="g", bounds=(0, 2))
    with pytest.raises(cm.InfeasibleError) as caught:
        p.subject_to(p.mean("x", where={"g": "a"}) <= 0.5).solve()
    assert [remedy.bounds for remedy in caught.value.remedies] == [(0, 2.25)]
