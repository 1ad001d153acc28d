"""Declared constraints and penalties, against the row-level problem and plain CVXPY."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching.mixes import mix
from tests.matching.problems import DISTANCES, shifted, uneven
from tests.messages import saying

CASE = shifted(300, levels=(3, 4, 5), means=2)
TRAIN = CASE.train


def matching(on=("c0",), **options):
    return cm.Matching(TRAIN, CASE.margins, on, **options)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("seed", range(12))
def test_reduced_agrees_with_the_row_level_problem(seed, distance):
    problem = mix(seed, distance)
    fast, rows = problem.solve(), problem.solve("cvxpy")
    assert (fast.method, rows.method) == ("reduced", "cvxpy")
    assert_allclose(fast.weights, rows.weights, atol=1e-4)
    assert fast.objective == pytest.approx(rows.objective, abs=1e-8)
    assert fast.weights.min() >= 0.45
    assert fast.weights.max() <= 1.7


@pytest.mark.parametrize("distance", DISTANCES)
def test_many_rows(distance):
    problem = mix(1, distance, rows=60_000, bounds=(0.66, 1.38))
    weights = problem.solve().weights
    assert np.isin(weights, (0.66, 1.38)).mean() > 0.02
    assert cm.verify(problem, weights).ok


@pytest.mark.parametrize("method", ["reduced", "cvxpy"])
@pytest.mark.parametrize(
    "options", [{}, {"base_weights": uneven(300) * (np.arange(300) > 4), "total": 7}]
)
def test_against_cvxpy_written_by_hand(method, options):
    base = options.get("base_weights", np.ones(300))
    base, ratios = base / base.sum(), cp.Variable(300, nonneg=True)
    w = cp.multiply(base, ratios)
    share = lambda column, level: (TRAIN[column] == level).to_numpy(float) @ w  # noqa: E731
    x0, x1 = TRAIN["x0"].to_numpy() @ w, TRAIN["x1"].to_numpy() @ w
    matched = [share("c0", level) == wanted for level, wanted in CASE.margins["c0"].items()]
    by_hand = cp.Problem(
        cp.Minimize(base @ cp.square(ratios - 1) / 2 + 0.01 * cp.abs(x1 - 60)),
        [*matched, x0 <= 49, share("c1", 3) >= 2 * share("c1", 0)],
    )
    by_hand.solve(solver="CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)

    p = matching(**options)
    p = p.subject_to(p.mean("x0") <= 49, p.share("c1", 3) >= 2 * p.share("c1", 0))
    solution = p.penalize(0.01 * cp.abs(p.mean(TRAIN["x1"].to_numpy()) - 60)).solve(method)
    assert solution.objective == pytest.approx(by_hand.value, abs=1e-8)
    assert_allclose(solution.weights / solution.weights.sum(), w.value, atol=1e-7)


@pytest.mark.parametrize("distance", [*DISTANCES, "logit"])
@pytest.mark.parametrize("term", [cm.Levels("c1", within=0.02), cm.Levels("c1", strength=2)])
def test_reduced_solves_a_problem_with_no_declarations(term, distance):
    problem = matching(["c0", term, "x0"], distance=distance, bounds=(0.3, 2.5))
    assert_allclose(problem.solve("reduced").weights, problem.solve().weights, atol=1e-6)


@pytest.mark.parametrize("distance", DISTANCES)
def test_a_zero_target_beside_declarations(distance):
    p = cm.Matching(TRAIN, {"c0": {0: 0, 1: 0.5, 2: 0.5}}, distance=distance)
    p = p.subject_to(p.mean("x0") <= 50)
    weights = p.solve().weights
    assert not weights[TRAIN["c0"] == 0].any()
    assert_allclose(weights, p.solve("cvxpy").weights, atol=1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1e6, 1e12])
def test_a_declared_mean_in_any_units(unit):
    p = matching()
    expected = p.subject_to(p.mean("x0") <= 49).solve().weights
    scaled = p.subject_to(p.mean(TRAIN["x0"] * unit) <= 49 * unit)
    assert_allclose(scaled.solve().weights, expected, atol=1e-5)


@pytest.mark.parametrize("method", ["rows", "cvxpy"])
def test_a_floor_on_the_effective_sample(method):
    p = matching(["c0", "x0", "x1"], distance="entropy")
    floor = (p.solve().ess + p.replace(distance="quadratic").solve().ess) / 2
    solution = p.subject_to(p.min_ess(floor)).solve(method)
    assert ("conic" in solution.certificate.basis) == (method == "cvxpy")
    assert solution.ess == pytest.approx(floor, rel=1e-6)
    assert not cm.verify(solution.problem, p.solve().weights).feasible
    suboptimal = cm.verify(solution.problem, p.replace(distance="quadratic").solve().weights)
    assert suboptimal.feasible
    assert not suboptimal.optimal


def test_a_cap_on_weights_is_a_bound():
    base = uneven(300)
    p = matching(["c0", "x0"], base_weights=base)
    capped = p.subject_to(p.weights <= 1.5 * base).solve()
    assert_allclose(capped.weights, p.replace(bounds=(0, 1.5)).solve().weights, atol=1e-5)


def test_own_variables_parameters_and_a_sweep():
    p, radius = matching(), cp.Parameter(nonneg=True)
    plan = cp.Variable((5, 5), nonneg=True)
    cost = cp.sum(cp.multiply(abs(p.centres("c2")[:, None] - p.centres("c2")), plan))
    ball = p.subject_to(
        plan.sum(1) == p.share("c2"), plan.sum(0) == p.target_share("c2"), cost <= radius
    )
    distance = cp.norm1(cp.cumsum(p.share("c2") - p.target_share("c2")))
    solutions = []
    for radius.value in (0.15, 0.05):
        solutions.append(ball.solve(start=solutions[-1] if solutions else None))
        by_formula = p.subject_to(distance <= radius.value).solve()
        assert_allclose(solutions[-1].weights, by_formula.weights, atol=1e-5)
        assert cm.verify(ball, by_formula.weights).ok
    assert [s.value(radius) for s in solutions] == [0.15, 0.05]
    assert_allclose([s.value(cost) for s in solutions], [0.15, 0.05], atol=1e-7)
    assert not cm.verify(ball, solutions[0].weights).feasible


def test_the_certificate_rejects_feasible_weights_that_are_not_optimal():
    p = matching()
    tighter = p.subject_to(p.mean("x0") <= 48.99).solve().weights
    certificate = cm.verify(p.subject_to(p.mean("x0") <= 49), tighter)
    assert certificate.feasible
    assert not certificate.optimal


@pytest.mark.parametrize(
    "declare",
    [
        lambda share: share[0] <= share.value[0] - 0.01,
        lambda share: share[0] >= share.value[0] + 0.01,
        lambda share: share[0] == share.value[0] + 0.01,
        lambda share: share[0] == share.value[0] - 0.01,
        lambda share: cp.NonNeg(share[0] - share.value[0] - 0.01),
        lambda share: cp.SOC(cp.Constant(np.linalg.norm(share.value) - 0.01), share),
    ],
)
def test_the_certificate_sees_a_broken_constraint_of_each_kind(declare):
    p = matching()
    solution, share = p.solve(), p.share("c1")
    share.value = solution.value(share)
    certificate = cm.verify(p.subject_to(declare(share).set_label("broken")), solution.weights)
    assert (certificate.feasible, certificate.worst) == (False, "broken")
    # To remove a miss of 0.01, shares of about a quarter must move by a few hundredths of that.
    assert 0.015 < certificate.violation < 0.04


def test_values_of_what_was_never_declared():
    p = matching()
    solution = p.solve()
    w = solution.weights
    assert solution.value(p.mean("x1")) == pytest.approx(np.average(TRAIN["x1"], weights=w))
    assert_allclose(solution.value(p.share("c2")), np.bincount(TRAIN["c2"], w) / 300)
    assert solution.value(cp.max(p.weights)) == w.max()
    with pytest.raises(cm.InputError, match="stranger"):
        solution.value(cp.Variable(name="stranger"))


def test_expressions_work_in_derived_problems():
    p = matching()
    limit = p.mean("x0") <= 49
    for changes in (
        {"distance": "entropy"},
        {"on": ["c1"]},
        {"train": TRAIN[:200]},
        {"base_weights": uneven(300)},
    ):
        weights = p.subject_to(limit).replace(**changes).solve().weights
        assert np.average(TRAIN["x0"][: len(weights)], weights=weights) == pytest.approx(49)
    assert p.solve().method == "newton"


def test_the_cvxpy_problem_has_labels_and_fills_expressions():
    p = matching(total=30)
    mean = p.mean("x0")
    p = p.subject_to((mean <= 49).set_label("cool"))
    declared = p.to_cvxpy()
    declared.solve(solver="CLARABEL")
    assert {"c0", "cool", "the total"} <= {c.label for c in declared.constraints}
    assert mean.value == pytest.approx(49, abs=1e-4)
    assert_allclose(p.weights.value, p.solve().weights, atol=1e-4)


def test_the_mean_within_a_group():
    p = matching()
    low, others = p.mean("x0", where={"c0": 0}), p.mean("x0", where={"c0": [1, 2]})
    fair = p.subject_to(low == others)
    w, group = fair.solve().weights, TRAIN["c0"] == 0
    means = [np.average(TRAIN["x0"][rows], weights=w[rows]) for rows in (group, ~group)]
    assert means[0] == pytest.approx(means[1])
    with pytest.raises(cm.InputError, match=saying("ratio", r"p.mean\(g \* y\)")):
        p.mean("x0", where={"c1": 0})
    with pytest.raises(cm.InputError, match="hard term"):
        fair.replace(strength=1)


def test_levels_targets_and_centres():
    train = pd.DataFrame({"x": [0.0, 1, 2, 3, 4, 8], "g": list("bbbaac"), "own": range(6)})
    p = cm.Matching(train, pd.DataFrame({"x": [1.0, 5], "g": ["d", "a"]}), on=[])
    bins = cm.Bins("x", edges=[2, 4])
    assert p.levels("g") == ["a", "b", "c", "d"]
    assert p.target_share("g").tolist() == [0.5, 0, 0, 0.5]
    assert p.target_share(bins, "[4, inf)") == 0.5
    assert p.centres(bins).tolist() == [1, 3, 6]
    assert p.target_mean("x") == pytest.approx(3)
    assert p.share("own").shape == (6,)
    with pytest.raises(cm.InputError, match="no column 'own' in the target"):
        p.target_share("own")


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda p: p.subject_to((cp.abs(p.mean("x0")) >= 1).set_label("far")), "far.*not convex"),
        (lambda p: p.penalize(-cp.square(p.mean("x0"))), "not convex"),
        (lambda p: p.penalize(p.share("c1")), "scalar"),
        (lambda p: p.subject_to(True), "not a CVXPY constraint"),
        (lambda p: p.subject_to(p.mean("x0") <= cp.Variable(integer=True)), "whole"),
        (lambda p: p.subject_to(p.mean("x0") <= cp.Parameter(name="cap")).solve(), "cap"),
        (lambda p: p.subject_to(p.mean("x0") <= 49).solve("newton"), "'newton'.*method=.reduced"),
        (lambda p: p.subject_to(p.weights <= 2).solve("reduced"), "single rows"),
        (lambda p: p.replace(distance=None).solve("jacobi"), "'jacobi'.*method=.rows"),
        (lambda p: p.share("c1", 17), "no level 17"),
        (lambda p: p.mean("x00"), "Did you mean 'x0'"),
        (lambda p: p.mean([1, 2]), "300 values"),
        (lambda p: p.replace(on=[], total="free").subject_to(p.mean("x0") <= 1), "free"),
    ],
)
def test_mistakes_are_named(act, words):
    with pytest.raises(cm.InputError, match=words):
        act(matching())
