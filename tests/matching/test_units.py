"""Households, against R's weights and against the problem written out with one weight a row."""

from pathlib import Path

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm

DATA = Path(__file__).parent.parent / "data"
SAMPLE, FROM_R = (pd.read_csv(DATA / f"design_{name}.csv") for name in ("sample", "weights"))
PEOPLE = {
    "sex": {"m": 24_500, "f": 25_500},
    "age": {"young": 17_000, "middle": 19_000, "old": 14_000},
}
TENURE = cm.Levels("tenure", per="household")
HOUSEHOLDS = {"same_within": "household", "distance": "entropy"}
SURVEY = {"base_weights": "base", "total": "target"}


@pytest.mark.parametrize("method", ["newton", "jacobi", "reduced", "cvxpy"])
@pytest.mark.parametrize(
    ("name", "margins", "options"),
    [
        ("total_income", {cm.Total("income"): 1.65e6}, {}),
        ("same_within", {}, HOUSEHOLDS),
        ("household_margins", {TENURE: {"own": 12_500, "rent": 7500}}, HOUSEHOLDS),
    ],
)
def test_the_weights_are_those_of_r(name, margins, options, method):
    solution = cm.match(SAMPLE, PEOPLE | margins, **SURVEY, **options, method=method)
    assert_allclose(solution.weights, FROM_R[name], rtol=1e-6)
    assert solution.certificate.proved


def test_a_margin_of_units_may_be_listed_under_its_column():
    margins = PEOPLE | {"tenure": {"own": 12_500, "rent": 7500}}
    solution = cm.match(SAMPLE, margins, ["sex", "age", TENURE], **SURVEY, **HOUSEHOLDS)
    assert_allclose(solution.weights, FROM_R["household_margins"], rtol=1e-6)
    assert "tenure counts each unit once" in repr(solution)


def people(seed=0, units=40):
    rng = np.random.default_rng(seed)
    home = rng.permutation(np.repeat(np.arange(units), rng.integers(1, 5, units)))
    n = len(home)
    return pd.DataFrame(
        {
            "home": home,
            "sex": rng.choice(["f", "m"], n),
            "tenure": rng.choice(["own", "rent"], units)[home],
            "rooms": rng.integers(1, 6, units)[home] + seed / 9,
            "x": rng.normal(seed / 9, 1, n),
            "base": rng.uniform(1, 3, n) * (np.arange(n) != 3),
        }
    )


def by_hand(train, constrain):
    """The least quadratic distance, with the ratios of a home tied by equations."""
    kept, b = train["base"].to_numpy() > 0, train["base"].to_numpy()
    r = cp.Variable(len(train))
    w, first = cp.multiply(b, r), train[kept].reset_index().groupby("home")["index"].first()
    tied = [r[kept] == r[first[train["home"][kept]].to_numpy()], r >= 0, cp.sum(w) == b.sum()]
    cp.Problem(cp.Minimize(b @ cp.square(r - 1)), tied + constrain(w)).solve(
        "CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12
    )
    return w.value


def once(table, kept=True):
    return (
        kept / table.assign(kept=kept).groupby("home")["kept"].transform("sum").clip(1).to_numpy()
    )


@pytest.mark.parametrize("method", ["newton", "cvxpy"])
def test_shares_and_means_among_units_leave_their_number_free(method):
    train, target = people(), people(1, 300)
    ours, theirs = once(train, train["base"].to_numpy() > 0), once(target)
    owns = np.average(target["tenure"] == "own", weights=theirs)
    rooms = np.average(target["rooms"], weights=theirs)
    expected = by_hand(
        train,
        lambda w: [
            (ours * ((train["tenure"] == "own") - owns)).to_numpy() @ w == 0,
            (ours * (train["rooms"] - rooms)).to_numpy() @ w == 0,
            ((train["sex"] == "f") - (target["sex"] == "f").mean()).to_numpy() @ w == 0,
        ],
    )
    on = ["sex", cm.Levels("tenure", per="home"), cm.Mean("rooms", per="home")]
    solution = cm.match(train, target, on, same_within="home", base_weights="base", method=method)
    assert_allclose(solution.weights, expected, atol=1e-5)
    balance = solution.balance().set_index("level")
    assert_allclose(balance.loc[["own", "mean"], "weighted"], [owns, rooms], rtol=1e-6)
    before = np.average(train["tenure"] == "own", weights=ours * train["base"])
    assert balance.loc["own", "train"] == pytest.approx(before, rel=0.05)


def test_a_level_that_differs_within_units_is_pointed_out():
    margins = {cm.Levels("sex", per="home"): {"f": 0.6, "m": 0.4}}
    assert "but differs within" in repr(cm.match(people(), margins, same_within="home"))


def test_a_total_of_units():
    train, term = people(), cm.Total("rooms", per="home")
    weights = cm.match(train, {term: 130}, same_within="home").weights
    assert weights @ (once(train) * train["rooms"]) == pytest.approx(130)


def test_declarations_on_means_and_on_single_rows():
    train = people()
    p = cm.Matching(train, {"sex": {"f": 0.6, "m": 0.4}}, same_within="home", base_weights="base")
    women, x, total = (train["sex"] == "f").to_numpy(), train["x"].to_numpy(), train["base"].sum()
    for declared, method, constrain in [
        (p.mean("x") >= 0.2, "reduced", lambda w: [x @ w >= 0.2 * total]),
        (p.weights <= 3.3, "cvxpy", lambda w: [w <= 3.3]),
    ]:
        expected = by_hand(train, lambda w, c=constrain: [women @ w == 0.6 * total, *c(w)])
        problem = p.subject_to(declared)
        solution = problem.solve()
        assert (solution.method, solution.certificate.proved) == (method, True)
        assert_allclose(solution.weights, expected, atol=1e-4)
        problem.to_cvxpy().solve("CLARABEL")
        assert_allclose(p.weights.value, expected, atol=1e-3)


def test_weights_that_differ_within_a_unit_are_not_feasible():
    train = people().assign(base=1.0)
    problem = cm.Matching(train, {"sex": {"f": 0.6, "m": 0.4}}, same_within="home")
    weights = problem.solve().weights
    assert cm.verify(problem, weights)
    one, other = next(
        rows for rows in train.groupby(["home", "sex"]).indices.values() if len(rows) > 1
    )[:2]
    weights[[one, other]] += 0.01, -0.01
    assert "not its unit's" in cm.verify(problem, weights).worst
    assert not cm.verify(problem, weights).feasible


@pytest.mark.parametrize("films", [30, 1500])
def test_many_levels_that_differ_within_a_unit(films):
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame(
        {"user": rng.integers(6000, size=30_000), "film": rng.integers(films, size=30_000)}
    )
    planted = rng.uniform(0.5, 1.5, 6000)[ratings["user"]]
    margins = {"film": pd.Series(planted).groupby(ratings["film"]).sum()}
    weights = pd.Series(cm.match(ratings, margins, same_within="user").weights)
    assert weights.groupby(ratings["user"]).nunique().max() == 1
    assert_allclose(
        weights.groupby(ratings["film"]).sum() / 30_000, margins["film"] / planted.sum()
    )


def test_a_kernel_missing_values_and_a_level_with_no_weight():
    train, target = people(0, 300), people(1, 300)
    train.loc[::9, "x"] = np.nan
    train["odd"], target["odd"] = train.index == 5, False
    solution = cm.match(
        train, target, ["odd", cm.Kernel(["x", "rooms"], strength=50)], same_within="home"
    )
    weights = pd.Series(solution.weights).groupby(train["home"])
    assert weights.nunique().max() == 1
    assert weights.sum()[train["home"][5]] == 0
    assert solution.certificate.exact_gap < 0.01 * solution.objective
    assert_allclose(solution.weigh(train), solution.weights)


def test_what_only_the_units_forbid_is_proved_infeasible():
    couples = pd.DataFrame({"home": [1, 1, 2, 2], "sex": list("fmfm")})
    with pytest.raises(cm.InfeasibleError) as caught:
        cm.match(couples, {"sex": {"f": 0.6, "m": 0.4}}, same_within="home")
    assert caught.value.remedy.within == pytest.approx(0.1, abs=0.002)


SHARES = {"own": 0.5, "rent": 0.5}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: cm.match(t, {cm.Levels("tenure", per="home"): SHARES}), 'same_within="home"'),
        (lambda t: cm.match(t.mask(t == 7), {}, same_within="home"), "belong with no others"),
        (lambda t: cm.match(dd.from_pandas(t), {}, same_within="home"), "Dask"),
        (lambda t: cm.Matching(t, {}, same_within="home").select(5), "same_within"),
        (lambda t: cm.Kernel(per="home"), "no per"),
        (
            lambda t: cm.match(
                t, {cm.Levels("tenure", per="home", within=0.1): SHARES}, same_within="home"
            ),
            "takes no band",
        ),
        (
            lambda t: cm.Matching(t, {}, same_within="home").share(cm.Levels("tenure", per="home")),
            "ratio of two",
        ),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(cm.InputError, match=words):
        call(people())
