"""Multipliers, prices, weights for new rows, standard errors, and the remedies for a failure."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching.edge import least_violation, near_edge
from tests.matching.mixes import mix
from tests.matching.oracles import RATIO
from tests.matching.problems import DISTANCES, emptied, shifted, uneven

CASE = shifted(300, levels=(3, 4, 5), means=2)
ON = ["c0", cm.Levels("c1", strength=2), cm.Levels("c2", within=0.01), "x0"]
STEP = 1e-4


def price_of(solution, term, level=None):
    table = solution.prices()
    rows = table[table["term"] == term]
    return rows["price"].iloc[0 if level is None else rows["level"].tolist().index(level)]


def routes(problem):
    """Every method; the last takes its prices from the conic solver's own duals."""
    methods = ["reduced", "cvxpy"] + ["newton", "jacobi"] * (problem.solve().method == "newton")
    return [*map(problem.solve, methods), problem.subject_to(problem.weights <= 100).solve()]


@pytest.mark.parametrize("distance", DISTANCES)
def test_prices_of_targets_match_finite_differences(distance):
    problem = cm.Matching(CASE.train, CASE.margins, ON, distance=distance, bounds=(0.4, 1.9))

    def slope(move):
        up, down = (problem.replace(target=CASE.margins | move(s)).solve() for s in (STEP, -STEP))
        return (up.objective - down.objective) / (2 * STEP)

    def shift(term):
        shares = CASE.margins[term]
        return lambda s: {term: shares | {0: shares[0] - s, 2: shares[2] + s}}

    slopes = {term: slope(shift(term)) for term in ("c0", "c1", "c2")}
    of_mean = slope(lambda s: {"x0": CASE.margins["x0"] + s})
    for solution in routes(problem):
        for term, expected in slopes.items():
            found = price_of(solution, term, 2) - price_of(solution, term, 0)
            assert found == pytest.approx(expected, rel=1e-3)
        assert price_of(solution, "x0") == pytest.approx(of_mean, rel=1e-3)


def test_prices_of_declarations_match_finite_differences():
    p, sides = CASE.problem().replace(on=["c0"]), cp.Parameter(3, value=[49, 0.35, 53])
    labelled = {
        "cap": p.mean("x0") <= sides[0],
        "floor": p.share("c1", 3) >= sides[1],
        "exact": p.mean("x1") == sides[2],
    }
    problem = p.subject_to(c.set_label(name) for name, c in labelled.items())
    solutions, middle = routes(problem), sides.value
    for name, move in zip(labelled, np.diag([-STEP, STEP, STEP]), strict=True):
        ends = [problem.solve().objective for sides.value in (middle + move, middle - move)]
        for solution in solutions:
            assert price_of(solution, name) == pytest.approx(
                (ends[0] - ends[1]) / (2 * STEP), rel=1e-3
            )


def test_prices_are_the_same_by_every_method_with_nested_columns():
    train = CASE.train.assign(high=CASE.train["c1"] >= 2)
    problem = cm.Matching(train, train[train["x0"] > 45], ["c0", "c1", "high"])
    first, *others = (solution.prices()["price"][:9] for solution in routes(problem))
    for prices in others:
        assert_allclose(prices, first, atol=1e-5)


@pytest.mark.parametrize("distance", DISTANCES)
def test_multipliers_and_arrays_give_the_weights(distance):
    base = uneven(300) * (np.arange(300) > 2)
    case = emptied(replace(CASE, distance=distance, base_weights=base, total=10), "c0", 0)
    solution = case.problem().solve()
    F, nu, b = solution.problem.arrays()
    ratios = RATIO[distance](solution.intercept + F.T @ solution.multipliers)
    assert_allclose(b * np.maximum(ratios, 0), solution.weights, atol=1e-9)
    assert_allclose(F @ solution.weights / b.sum(), nu, atol=1e-8)
    assert solution.multipliers[0] == -np.inf
    assert solution.multipliers[1:3].sum() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("method", ["reduced", "cvxpy"])
def test_new_rows_get_the_weights_of_their_twins(method):
    train = CASE.train.assign(base=uneven(300))
    p = cm.Matching(
        train, train[100:], ["c0", "x0"], base_weights="base", total=9, bounds=(0, 0.02)
    )
    solution = p.subject_to(p.mean("x1") >= 51).solve(method)
    assert_allclose(solution.weigh(train[::-7]), solution.weights[::-7], atol=1e-7)
    with pytest.raises(cm.InputError, match="'c0' has 9"):
        solution.weigh(train.assign(c0=9))


def test_a_warm_start_saves_steps():
    problem = replace(CASE, distance="entropy").problem()
    cold = problem.solve()
    warm = problem.solve(start=cold)
    assert len(warm.history) == 1 < len(cold.history)


def failure(problem):
    with pytest.raises(cm.InfeasibleError) as caught:
        problem.solve()
    return caught.value


def test_the_remedies_are_the_least():
    error = failure(
        cm.Matching(pd.DataFrame({"g": list("aaaaaaaaab")}), {"g": {"a": 1, "b": 1}}, bounds=(0, 2))
    )
    band, bounds = error.remedies
    assert (band.within, bounds.bounds) == (0.3, (0, 5))
    assert "within=0.3 on 'g'" in str(error)


@pytest.mark.parametrize("seed", [0, 3, 4, 6, 8, 9, 11, 14])
def test_a_remedy_solves_and_a_little_less_does_not(seed):
    case = near_edge(seed)
    error = failure(case.problem())
    assert error.remedy.within
    for remedy in error.remedies:
        assert remedy.problem.solve().certificate.ok
        if remedy.bounds:
            ends = zip(remedy.bounds, case.bounds, (1.02, 0.98), strict=True)
            less = tuple(new if new == old else new * factor for new, old, factor in ends)
            assert least_violation(replace(case, bounds=less)) > 0


@pytest.mark.parametrize("single_rows", [False, True])
def test_conflicting_declarations_are_named(single_rows):
    p = CASE.problem().replace(on=["c0", "c1"])
    share = (
        (CASE.train["c0"] == 0).to_numpy(float) @ p.weights / 300
        if single_rows
        else p.share("c0", 0)
    )
    error = failure(
        p.subject_to((p.mean("x0") <= 52).set_label("innocent"), (share >= 0.3).set_label("quota"))
    )
    assert error.conflict == ("c0", "quota")
    assert error.remedy.within == pytest.approx(0.3 - CASE.margins["c0"][0], rel=0.01)
    assert error.remedy.problem.solve().certificate.ok


@pytest.mark.parametrize(("seed", "distance"), [(5, "quadratic"), (9, "entropy")])
def test_an_infeasible_mix(seed, distance):
    problem = mix(seed, distance, bounds=(0.7, 1.3))
    declared = problem.replace(distance="quadratic").to_cvxpy()
    declared.solve(solver="CLARABEL")
    assert declared.status == "infeasible"
    assert failure(problem).remedy.problem.solve().certificate.ok
