"""Declarations on single rows, on the fast path."""

import pickle
from dataclasses import replace

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import cvxmatch as cm
from cvxmatch.core.convex.form import ConePoint
from cvxmatch.matching.normalisation import Normalisation
from cvxmatch.matching.rows import passes
from cvxmatch.matching.solvers.registry import METHODS
from tests.fuzz import rows as fuzzer
from tests.matching.problems import shifted


def table(rows):
    case, rng = shifted(rows, shift=0.15), np.random.default_rng(5)
    extra = {
        "loss": (case.train["c0"] / 2 + rng.normal(size=rows)) ** 2,
        "cap": rng.uniform(1.2, 2.5, rows),
        "base": rng.uniform(0.5, 1.5, rows),
    }
    return case.train.assign(**extra), case.margins


TRAIN, MARGINS = table(400)
F = np.vstack([pd.get_dummies(TRAIN[name]).to_numpy(float).T for name in MARGINS]) / 400
NU = np.concatenate([list(shares.values()) for shares in MARGINS.values()])


def matching(**options):
    return cm.Matching(TRAIN, MARGINS, **options)


# From a problem and its number of rows, one with a sum over rows that binds.
PROBLEMS = {
    "floor": lambda p, n: p.replace(distance="entropy", strength=30).subject_to(
        p.min_ess(0.97 * n)
    ),
    "top k": lambda p, n: p.subject_to(cp.sum_largest(p.weights, n // 20) <= 0.07 * n),
    "L1": lambda p, n: p.replace(distance=lambda r: cp.abs(r - 1), bounds=(0.2, 3)),
    "KL ball": lambda p, n: (
        p.replace(distance=None).subject_to(p.divergence() <= 0.2).penalize(-p.mean("loss"))
    ),
    "linear": lambda p, n: p.replace(distance=None, bounds=(1 / 3, 3)).penalize(-p.mean("loss")),
    "caps": lambda p, n: p.replace(distance="entropy", bounds=(0.2, "cap")),
    "largest": lambda p, n: p.penalize(0.1 * cp.max(p.ratios)),
    "no bounds": lambda p, n: p.replace(bounds=None).penalize(cp.mean(cp.abs(p.weights - 1))),
}
each_problem = pytest.mark.parametrize("name", PROBLEMS)


@each_problem
@pytest.mark.parametrize("base", [None, "base"])
def test_the_two_routes_agree(name, base):
    problem = PROBLEMS[name](matching(base_weights=base), 400)
    fast, conic = problem.solve(), problem.solve("cvxpy")
    assert (problem.route.method, fast.method) == ("rows", "rows")
    assert fast.certificate.proved
    assert fast.objective == pytest.approx(conic.objective, rel=2e-6)
    assert fast.certificate.lower_bound <= conic.objective + 1e-7
    assert cm.verify(problem, fast.weights).ok
    assert not cm.verify(problem, fast.weights[::-1]).ok


@pytest.mark.parametrize("first", [0, 20])
def test_random_compositions_agree_with_plain_cvxpy(first):
    verdicts = {seed: fuzzer.judge(seed) for seed in range(first, first + 20)}
    assert not {seed: v for seed, v in verdicts.items() if v[0] in (*fuzzer.FAULTS, "undecided")}
    assert sum(kind == "proved" for kind, _ in verdicts.values()) >= 15


@pytest.mark.parametrize("name", ["floor", "KL ball", "linear", "caps"])
def test_a_start_from_a_sample_changes_nothing(name, monkeypatch):
    train, margins = table(140_000)
    problem = PROBLEMS[name](cm.Matching(train, margins, base_weights="base"), len(train))
    sampled = problem.solve("rows")
    monkeypatch.setattr("cvxmatch.matching.solvers.by_rows.method.sample_of", lambda rows: None)
    whole = problem.solve("rows")
    assert sampled.objective == pytest.approx(whole.objective, rel=2e-6)
    assert len(sampled.history) < len(whole.history)


@each_problem
def test_dask_and_weigh_give_the_same_weights(name):
    here = PROBLEMS[name](matching(base_weights="base"), 400).solve()
    parted = cm.Matching(dd.from_pandas(TRAIN, npartitions=2), MARGINS, base_weights="base")
    there = PROBLEMS[name](parted, 400).solve()
    assert there.certificate.proved
    assert_allclose(there.weights.compute(), here.weights, atol=1e-4)
    assert_allclose(here.weigh(TRAIN[10:30]), here.weights[10:30], atol=1e-6)


def test_an_array_for_each_row_suits_no_other_table():
    p = matching()
    with pytest.raises(cm.InputError, match="known only for the training rows"):
        p.subject_to(p.weights <= TRAIN["cap"].to_numpy()).solve().weigh(TRAIN)
    p = cm.Matching(dd.from_pandas(TRAIN, npartitions=2), MARGINS)
    with pytest.raises(cm.InputError, match=r"an array with a value for each row.*Dask"):
        p.subject_to(p.weights <= TRAIN["cap"].to_numpy()).solve()


def test_of_many_optima_the_nearest_is_returned():
    solution = matching(distance=lambda r: cp.abs(r - 1)).solve()
    w = cp.Variable(400, nonneg=True)
    optimal = [F @ w == NU, cp.mean(cp.abs(w - 1)) <= solution.objective + 1e-9]
    cp.Problem(cp.Minimize(cp.sum_squares(w - 1)), optimal).solve("CLARABEL")
    assert_allclose(solution.weights, w.value, atol=1e-3)


@pytest.mark.parametrize("bounds", [(0, None), (0.3, 3), (0.2, "cap")])
def test_a_range_is_that_of_a_linear_program(bounds):
    upper = TRAIN["cap"] if bounds[1] == "cap" else [bounds[1]] * 400
    limits = [(bounds[0], one) for one in upper]
    ends = [
        s * linprog(s * TRAIN["loss"] / 400, A_eq=F, b_eq=NU, bounds=limits).fun for s in (1, -1)
    ]
    p = matching(bounds=bounds)
    assert_allclose(p.range("loss"), ends, rtol=1e-5, atol=1e-6)
    assert_allclose(
        p.penalize(p.mean("cap")).range(2 * p.mean("loss") + 1), 2 * np.array(ends) + 1, rtol=1e-5
    )


def test_ranges_of_vectors_and_without_limits():
    p = matching(on=["c0"], bounds=(0.5, 2))
    assert_allclose(p.range(p.share("c0")), [p.target_share("c0")] * 2, atol=1e-6)
    assert matching(bounds=None).range("loss") == (-np.inf, np.inf)
    assert matching(strength=1).range("loss").high == pytest.approx(TRAIN["loss"].max(), rel=1e-5)
    with pytest.raises(cm.InputError, match="affine"):
        p.range(cp.max(p.weights))
    with pytest.raises(cm.InfeasibleError):
        matching(bounds=(0.99, 1.01)).range("loss")


def test_ratios_and_divergences_have_their_values():
    p = matching(base_weights="base", total=1000)
    solution, base = p.solve(), TRAIN["base"].to_numpy()
    assert_allclose(solution.value(p.ratios), solution.weights / base)
    shares = solution.weights / 1000
    assert solution.value(p.divergence()) == pytest.approx(
        shares @ np.log(shares * base.sum() / base)
    )
    assert solution.value(p.divergence("quadratic")) == pytest.approx(solution.objective)


def test_bounds_for_each_row_hold_exactly():
    by_name, by_value = (matching(bounds=(0.2, cap)).solve() for cap in ("cap", TRAIN["cap"]))
    assert_allclose(by_name.weights, by_value.weights)
    assert (by_name.weights <= TRAIN["cap"]).all()
    assert np.isclose(by_name.weights, TRAIN["cap"]).any()
    with pytest.raises(cm.InputError, match="above the upper in rows"):
        matching(bounds=(1.5, "cap"))
    with pytest.raises(cm.InputError, match="missing in rows 3"):
        matching(bounds=(0, TRAIN["cap"].mask(TRAIN.index == 3)))


@pytest.mark.parametrize(
    "constraint",
    [
        lambda p: p.weights <= TRAIN["cap"].to_numpy(),
        lambda p: 2 * p.ratios[50:90] >= 1.5,
        lambda p: cp.square(p.ratios - 1) <= 0.3,
        lambda p: p.weights[:30] == 1.2,
        lambda p: cp.max(p.ratios) <= 1.55,
        lambda p: cp.norm1(p.weights - 1) <= 95,
        lambda p: cp.sum_largest(p.weights, 20) <= 36,
    ],
)
def test_prices_are_those_of_the_conic_route(constraint):
    p = matching(base_weights="base", distance="entropy")
    p = p.subject_to(constraint(p).set_label("ours"))
    fast, conic = p.solve("rows").prices(), p.solve("cvxpy").prices()
    assert abs(conic.query("term == 'ours'")["price"]).max() > 1e-5
    pd.testing.assert_frame_equal(fast, conic, rtol=1e-2, atol=3e-6)


def test_a_sweep_with_warm_starts():
    p, size = matching(distance="entropy", strength=30), cp.Parameter(value=385.0, nonneg=True)
    p = p.subject_to(cp.sum_squares(p.weights) * size <= 400**2)
    first, size.value = p.solve(), 386.0
    cold, warm = p.solve(), p.solve(start=first)
    assert (first.ess, warm.ess) == pytest.approx((385, 386))
    assert len(warm.history) < len(cold.history)
    assert_allclose(pickle.loads(pickle.dumps(warm)).weigh(TRAIN), cold.weights, atol=1e-6)


def test_a_floor_that_is_too_high_gets_the_largest():
    w = cp.Variable(400, nonneg=True)
    largest = 400**2 / cp.Problem(cp.Minimize(cp.sum_squares(w)), [F @ w == NU]).solve("CLARABEL")
    p = matching(distance="entropy", base_weights="base")
    with pytest.raises(cm.InfeasibleError, match=f"can be met is {largest:.2f}"[:-1]) as caught:
        p.subject_to(p.min_ess(399)).solve()
    remedy = caught.value.remedies[-1]
    floor = remedy.advice.value
    assert 0.999 * largest < floor < largest
    assert p.subject_to(p.min_ess(floor)).solve().ess == pytest.approx(floor)
    assert remedy.problem.solve().ess == pytest.approx(floor)


@pytest.mark.parametrize(
    "excess",
    [
        lambda p: p.divergence() - 0.001,
        lambda p: cp.sum_largest(p.weights, 20) - 21,
        lambda p: p.weights - TRAIN["cap"].to_numpy() / 2,
        lambda p: p.mean("loss") + 1,
    ],
)
def test_a_constraint_is_given_the_least_room(excess):
    p = matching()
    with pytest.raises(cm.InfeasibleError, match="more room") as caught:
        p.subject_to(excess(p) <= 0).solve()
    [room] = [advice.value for advice in caught.value.advice if advice.option == "room"]
    assert p.subject_to(excess(p) <= room).solve().certificate.ok
    assert all(remedy.problem.solve().certificate.ok for remedy in caught.value.remedies)
    with pytest.raises(cm.InfeasibleError):
        p.subject_to(excess(p) <= 0.97 * room).solve()


def test_a_problem_names_what_sends_it_to_the_conic_route():
    p = matching()
    assert (p.route, p.subject_to(p.mean("loss") <= 2).route) == (("newton", ""), ("reduced", ""))
    smooth = p.subject_to(p.min_ess(100), (cp.tv(p.weights) <= 90).set_label("smooth"))
    for words in (repr(smooth), smooth.route.reason, repr(smooth.solve())):
        assert "smooth, which ties different rows together" in words
    assert "penalty 2" in p.penalize(cp.max(p.weights), cp.tv(p.weights)).route.reason
    assert "the distance" in matching(distance=cp.tv).route.reason
    assert "400 rows" in repr(p.subject_to(p.weights <= cp.Parameter()))
    with pytest.raises(cm.InputError, match="'rows' cannot handle smooth"):
        smooth.solve("rows")


def spoil(monkeypatch, change):
    original = METHODS["rows"]

    def run(*given, **options):
        for result, _ in zip(original.run(*given, **options), range(3), strict=False):
            yield change(result)

    monkeypatch.setitem(METHODS, "rows", replace(original, run=run))


@each_problem
@pytest.mark.parametrize("fault", ["order", "ratios", "status", "multipliers", "cone"])
def test_sabotage_is_refused(name, fault, monkeypatch):
    problem = PROBLEMS[name](matching(base_weights="base"), 400)
    right = problem.solve()
    # These are feasible in most of the problems, and optimal in none.
    other = matching(base_weights="base", distance=lambda r: (r - 1) ** 4, bounds=(0.34, 2)).solve()
    other = other.weights / TRAIN["base"].to_numpy()
    if fault == "order":
        weights = Normalisation.weights
        monkeypatch.setattr(Normalisation, "weights", lambda *given: weights(*given)[::-1])
    elif fault == "ratios":
        best = passes.best_ratios
        monkeypatch.setattr(
            passes,
            "best_ratios",
            lambda f, tau, u, *rest: best(f, tau, u + 0.3 * np.sin(np.arange(len(u))), *rest),
        )
    elif fault == "status":
        spoil(monkeypatch, lambda result: replace(result, infeasible=True))
    elif fault == "multipliers":
        spoil(monkeypatch, lambda r: replace(r, primal=other, multipliers=3 * r.multipliers))
    else:
        spoil(
            monkeypatch,
            lambda r: replace(
                r, primal=other, cone_point=ConePoint(r.cone_point.x, 30 * r.cone_point.y)
            ),
        )
    with pytest.raises(cm.ConvergenceError):
        problem.solve("rows", passes=100)
    if fault == "ratios":
        assert cm.verify(problem.replace(), right.weights).lower_bound <= right.objective + 1e-7


def hellinger(r):
    return 2 - 2 * cp.sqrt(r)


@pytest.mark.parametrize("least", [0, 1e-20])
def test_a_weight_at_a_steep_edge_excuses_nothing(least):
    p = cm.Matching([["x"]] * 3 + [["y"]] * 3, {0: {"x": 0.5, "y": 0.5}}, distance=hellinger)
    weights = [least, 0.5, 2.5, 1, 1, 1]
    assert not p.certify(weights).optimal
    assert not p.replace(distance=lambda r: -cp.log(r)).certify(weights).optimal
    assert not p.subject_to(p.divergence(hellinger) <= 0.01).certify(weights).feasible


def test_an_infinite_value_is_not_certified():
    p = cm.Matching([["x"]] * 3 + [["y"]] * 3, {0: {"x": 1, "y": 0}})
    q = p.replace(target={0: {"x": 1, "y": 1}}, base_weights=[0, 1, 1, 1, 1, 1])
    logs = cp.mean(cp.log(q.weights))
    for problem in (
        p.replace(distance=lambda r: -cp.log(r)),
        q.penalize(-logs),
        q.subject_to(logs >= -200),
    ):
        with pytest.raises(cm.CvxmatchError):
            problem.solve("rows")


@pytest.mark.parametrize("method", ["rows", "cvxpy"])
@pytest.mark.parametrize("total", [None, "free"])
def test_a_cap_that_is_a_multiple_of_the_mean(method, total):
    train, margins = table(1500)
    p = cm.Matching(train, margins, base_weights=100 * train["base"], total=total)
    if (method, total) == ("rows", "free"):
        method = "auto"
    capped = p.subject_to(p.weights <= 1.7 * cp.mean(p.weights)).solve(method)
    plain = p.subject_to(p.weights <= 170 * train["base"].mean()).solve()
    assert capped.objective == pytest.approx(plain.objective, rel=1e-5)


def test_the_largest_change_as_a_penalty():
    p = matching()
    p = p.penalize(cp.norm_inf(p.ratios - 1))
    assert p.solve("rows").objective == pytest.approx(p.solve("cvxpy").objective, rel=1e-6)


def test_bounds_are_copied_and_new_rows_have_their_own():
    caps = TRAIN["cap"].to_numpy().copy()
    p = matching(bounds=(0, caps))
    caps /= 2
    assert_allclose(p.solve().weights, matching(bounds=(0, "cap")).solve().weights)
    p = matching(bounds=(0, "cap"), distance="entropy")
    solution = p.penalize(-p.mean("loss")).solve()
    assert solution.weigh(TRAIN[:1].assign(loss=50.0, cap=40.0), limit=20) == pytest.approx(40)


def test_a_divergence_follows_the_base_weights():
    p = matching(base_weights=TRAIN["base"] * (TRAIN.index % 3 > 0))
    q, spread = p.replace(base_weights="base"), p.divergence(lambda r: cp.square(r - 1) / 2)
    assert q.solve().value(spread) == pytest.approx(q.solve().objective)
    gapped = TRAIN.assign(base=TRAIN["base"] * (TRAIN.index % 3 > 0))
    solution = cm.match(gapped, MARGINS, base_weights="base", distance=hellinger)
    assert_allclose(solution.weigh(gapped), solution.weights, atol=1e-7)


def test_a_start_from_the_conic_route_is_a_cold_one():
    p = PROBLEMS["top k"](matching(), 400)
    assert_allclose(p.solve(start=p.solve("cvxpy")).weights, p.solve().weights)


@pytest.mark.parametrize(
    "constraint",
    [
        lambda w: np.ones(200) @ cp.reshape(w, (200, 2), order="C") <= [190, 220],
        lambda w: cp.reshape(w, (400, 1), order="C") @ np.array([2.0]) <= 3,
        lambda w: cp.sum(w[np.zeros(400, bool)]) + cp.sum_squares(w[5:5]) + w[0] <= 0.2,
        lambda w: w[:] - w / 2 <= 0.75,
    ],
)
def test_odd_shapes(constraint):
    p, w = matching(), cp.Variable(400, nonneg=True)
    plain = cp.Problem(cp.Minimize(cp.sum_squares(w - 1) / 800), [F @ w == NU, constraint(w)])
    assert p.subject_to(constraint(p.weights)).solve().objective == pytest.approx(
        plain.solve("CLARABEL"), rel=1e-5
    )


def test_the_textbook_form_knows_the_ratios():
    p = matching(base_weights="base")
    cap, textbook = p.ratios <= 1.5, p.to_cvxpy()
    cp.Problem(textbook.objective, [*textbook.constraints, cap]).solve("CLARABEL")
    assert_allclose(p.weights.value, p.subject_to(cap).solve().weights, atol=1e-4)
