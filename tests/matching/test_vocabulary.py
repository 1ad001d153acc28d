"""Bands, other distances, components and expectations."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import cvxmatch as cm
from cvxmatch.matching.distances import Entropy, Logit, Quadratic
from tests.matching.oracles import post_stratified
from tests.matching.problems import DISTANCES, ROUTES, shifted

DATA = Path(__file__).parent.parent / "data"
CASE = shifted(300, levels=(3, 4, 5), means=2)


class Likelihood(cm.Distance):
    domain = (0, np.inf)

    def cvxpy(self, ratios):
        return ratios - 1 - cp.log(ratios)

    def value(self, ratios):
        return ratios - 1 - np.log(ratios)

    def ratio(self, scores):
        return 1 / np.maximum(1 - scores, 0)

    def slope(self, ratios):
        return ratios**2


@pytest.mark.parametrize(("route", "tol"), ROUTES)
@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("within", [0.002, 0.03, 0.5])
def test_a_band_is_a_declared_limit(within, distance, route, tol):
    on = [
        "c0",
        cm.Levels("c1", within=within),
        cm.Levels("c2", within=within),
        cm.Mean("x0", within=within),
    ]
    banded = cm.Matching(CASE.train, CASE.margins, on, distance=distance, bounds=(0.3, 2))
    p = banded.replace(on=["c0"])
    limits = [cp.abs(p.share(c) - p.target_share(c)) <= within for c in ("c1", "c2")]
    limits.append(cp.abs(p.mean("x0") - p.target_mean("x0")) <= within * CASE.moments("x0")[1])
    assert_allclose(
        banded.solve(**route).weights, p.subject_to(limits).solve().weights, atol=10 * tol
    )


def test_bands_on_many_levels_and_many_rows():
    case = shifted(50_000, levels=(1500, 4))
    on = [cm.Levels("c0", within=1e-4), cm.Levels("c1", within=0.01)]
    balance = cm.match(case.train, case.margins, on).balance()
    misses = (balance["weighted"] - balance["target"]).abs().groupby(balance["term"]).max()
    assert_allclose(misses, [1e-4, 0.01], rtol=1e-5)


@pytest.mark.parametrize(("route", "tol"), ROUTES)
def test_logit_weights_of_the_r_survey_package(route, tol):
    case = json.loads((DATA / "survey_cases.json").read_text())["cases"]["logit"]
    options = {key: case[key] for key in ("total", "distance", "bounds")}
    train = pd.read_csv(DATA / "survey_sample.csv")
    solution = cm.Matching(train, case["target"], base_weights="base", **options).solve(**route)
    assert_allclose(solution.weights, case["weights"], rtol=tol)


@pytest.mark.parametrize("distance", [Quadratic(), Entropy(), Logit(0.2, 3), Likelihood()])
def test_the_two_forms_of_a_distance_agree(distance):
    ratios = np.linspace(0.25, 2.9, 9)
    assert_allclose(distance.cvxpy(cp.Constant(ratios)).value, distance.value(ratios), atol=1e-12)
    problem = cm.Matching(CASE.train, CASE.margins, distance=distance, bounds=(0.2, 3))
    written = problem if distance == Logit(0.2, 3) else problem.replace(distance=distance.cvxpy)
    assert_allclose(problem.solve().weights, written.solve("cvxpy").weights, atol=1e-4)
    assert_allclose(problem.solve().weights, written.solve().weights, atol=1e-4)


def test_a_distance_whose_forms_disagree_is_refused():
    class Careless(Likelihood):
        def ratio(self, scores):
            return np.exp(scores)

    with pytest.raises(cm.InputError, match=r"'careless'.*inverts"):
        cm.Matching(CASE.train, CASE.margins, distance=Careless())


def test_no_distance_leaves_a_linear_program():
    p = cm.Matching(CASE.train, CASE.margins, ["c0", "c1"], distance=None, bounds=(0, 3))
    F, nu, _ = p.arrays()
    lowest = linprog(CASE.train["x0"] / 300, A_eq=F / 300, b_eq=nu, bounds=(0, 3)).fun
    assert p.penalize(p.mean("x0")).solve().objective == pytest.approx(lowest, abs=1e-7)


def test_logit_needs_both_bounds():
    with pytest.raises(cm.InputError, match="both bounds"):
        cm.Matching(CASE.train, CASE.margins, distance="logit")


def test_components_are_bins_of_the_leading_singular_vector():
    rng = np.random.default_rng(0)
    train, target = (
        rng.normal(shift, 1, (400, 1)) + rng.normal(size=(400, 4)) for shift in (0, 0.3)
    )
    standard = lambda x: (x - train.mean(0)) / train.std(0)  # noqa: E731
    axis = np.linalg.svd(standard(train), full_matrices=False)[2][0]
    ours, theirs = (standard(x) @ axis * np.sign(axis[0]) for x in (train, target))
    edges = np.sort(ours)[80::80]
    expected = post_stratified(np.digitize(ours, edges), np.digitize(theirs, edges))
    units = np.array([1, 1e6, 1e-3, 5])
    assert_allclose(
        cm.match(train * units, target * units, [cm.Components(1, bins=5)]).weights, expected
    )


def test_expectations_are_means_of_new_columns():
    train = CASE.train.assign(
        square=CASE.train["x0"] ** 2, product=CASE.train["x0"] * CASE.train["x1"]
    )
    target = train[train["c0"] > 0]
    expected = cm.match(train, target, [cm.Mean("square"), cm.Mean("product")]).weights
    listed = cm.Expectations([lambda t: t["x0"] ** 2, lambda t: t["x0"] * t["x1"]])
    together = cm.Expectations(lambda t: t[["x0", "x1"]].to_numpy() * t[["x0"]].to_numpy())
    for term in (listed, together):
        assert_allclose(cm.match(train, target, [term]).weights, expected, atol=1e-8)
    margins = {listed: target[["square", "product"]].mean().tolist()}
    assert_allclose(cm.match(train, margins).weights, expected, atol=1e-8)
