"""Terms that are matched among the rows that have a value, against plain CVXPY."""

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.messages import saying

SEX, AREA = {"f": 0.6, "m": 0.4}, {"city": 0.5, "town": 0.3, "farm": 0.2}


def survey(rows=300, seed=0):
    """Men skip the area more often, and farmers their income."""
    rng = np.random.default_rng(seed)
    sex, area = rng.choice(list(SEX), rows), rng.choice(list(AREA), rows)
    table = pd.DataFrame({"sex": sex, "area": area, "income": rng.normal(30, 8, rows)})
    table.loc[rng.random(rows) < np.where(area == "farm", 0.3, 0.1), "income"] = np.nan
    table.loc[rng.random(rows) < np.where(sex == "m", 0.3, 0.1), "area"] = None
    return table


TRAIN = survey()
MARGINS = {"sex": SEX, "area": AREA, "income": 31.0}


def share(train, weights, column, level):
    given = train[column].notna().to_numpy()
    return weights[(train[column] == level).to_numpy()].sum() / weights[given].sum()


def mean(train, weights, column):
    given = train[column].notna().to_numpy()
    return np.average(train[column][given], weights=weights[given])


def by_hand(train, strength=None, within=None):
    """The two steps: match sex alone, then hold the shares that have an area and an income."""
    n, w = len(train), cp.Variable(len(train), nonneg=True)
    first = (train["sex"].map(SEX) / train["sex"].map(train["sex"].value_counts(True))).to_numpy()
    constraints = [w @ (train["sex"] == level).to_numpy(float) / n == SEX[level] for level in SEX]
    has_area, has_income = (train[name].notna().to_numpy(float) for name in ("area", "income"))
    constraints += [w @ has == first @ has for has in (has_area, has_income)]
    areas = np.array([(train["area"] == level).to_numpy(float) for level in AREA])
    misses = [
        areas @ w / (first @ has_area) - np.array(list(AREA.values())),
        cp.hstack([train["income"].fillna(0).to_numpy() @ w / (first @ has_income) - 31])
        / train["income"].std(ddof=0),
    ]
    objective = cp.sum_squares(w - 1) / (2 * n)
    if strength:
        objective += sum(strength * miss.size / 2 * cp.sum_squares(miss) for miss in misses)
    else:
        constraints += [cp.abs(miss) <= within if within else miss == 0 for miss in misses]
    problem = cp.Problem(cp.Minimize(objective), constraints)
    problem.solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
    return w.value, problem.value


@pytest.mark.parametrize("method", ["newton", "jacobi", "reduced", "cvxpy"])
@pytest.mark.parametrize("options", [{}, {"strength": 3}, {"within": 0.03}], ids=str)
def test_hard_soft_and_banded_terms(options, method):
    on = ["sex", cm.Levels("area", **options), cm.Mean("income", **options)]
    solution = cm.match(TRAIN, MARGINS, on, method=method)
    weights, objective = by_hand(TRAIN, **options)
    assert_allclose(solution.weights, weights, atol=1e-5)
    assert solution.objective == pytest.approx(objective, rel=1e-6)
    assert cm.verify(solution.problem, weights).ok


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(["quadratic", "entropy"]))
def test_targets_hold_among_the_rows_that_have_a_value(seed, distance):
    train = survey(200, seed)
    weights = cm.match(train, MARGINS, distance=distance).weights
    assert [share(train, weights, "area", level) for level in AREA] == pytest.approx(
        [*AREA.values()]
    )
    assert mean(train, weights, "income") == pytest.approx(31)
    alone = cm.match(train, {"sex": SEX}).weights
    for name in "area", "income":
        assert weights[train[name].isna()].sum() == pytest.approx(alone[train[name].isna()].sum())


def test_everything_that_describes_the_answer_agrees():
    problem = cm.Matching(TRAIN, MARGINS)
    solution = problem.solve()
    balance = solution.balance().set_index(["term", "level"])
    assert_allclose(balance["weighted"], balance["target"], rtol=1e-7)
    assert balance.loc[("area", "city"), "target"] == 0.5
    assert balance.loc[("income", "mean"), "train"] == pytest.approx(TRAIN["income"].mean())
    F, nu, b = problem.arrays()
    assert_allclose(F @ solution.weights / b.sum(), nu, atol=1e-8)
    assert_allclose(solution.weigh(TRAIN), solution.weights)
    textbook = problem.to_cvxpy()
    textbook.solve("CLARABEL")
    assert_allclose(problem.weights.value, solution.weights, atol=1e-4)
    assert f"area is missing in {TRAIN['area'].isna().mean():.1%} of the training" in str(solution)

    step = 1e-3
    rise = problem.replace(target=MARGINS | {"income": 31 + step}).solve().objective
    fall = problem.replace(target=MARGINS | {"income": 31 - step}).solve().objective
    assert solution.prices()["price"].iloc[-1] == pytest.approx(
        (rise - fall) / (2 * step), rel=1e-4
    )


def test_dask_gives_the_same_weights_though_a_partition_has_no_values():
    train = TRAIN.sort_values("income", ignore_index=True)
    weights = cm.match(dd.from_pandas(train, 12), MARGINS).weights.compute()
    assert_allclose(weights, cm.match(train, MARGINS).weights, atol=1e-8)


@pytest.mark.parametrize("method", ["reduced", "cvxpy"])
def test_declarations_are_among_the_rows_that_have_a_value(method):
    p = cm.Matching(TRAIN, MARGINS, on=["sex"])
    assert p.levels("area") == sorted(AREA)
    declared = p.subject_to(p.share("area") == p.target_share("area"), p.mean("income") == 31)
    solution = declared.solve(method)
    assert_allclose(solution.weights, by_hand(TRAIN)[0], atol=1e-5)
    plain = p.solve()
    assert plain.value(p.mean("income")) == pytest.approx(mean(TRAIN, plain.weights, "income"))
    assert plain.value(p.share("area", "farm")) == pytest.approx(
        share(TRAIN, plain.weights, "area", "farm")
    )


def test_a_mean_within_a_level_of_a_term_that_has_gaps():
    train = TRAIN.assign(age=np.random.default_rng(1).normal(40, 10, len(TRAIN)))
    p = cm.Matching(train, MARGINS, on=["sex", "area"])
    weights = p.subject_to(p.mean("age", where={"area": "farm"}) == 43).solve().weights
    farm = (train["area"] == "farm").to_numpy()
    assert np.average(train["age"][farm], weights=weights[farm]) == pytest.approx(43)


def household(rows=400, adults_skip=0.0):
    """Children are not asked about work, and some people give no age."""
    rng = np.random.default_rng(2)
    age = rng.choice(["child", "adult"], rows, p=[0.15, 0.85]).astype(object)
    work = rng.choice(["yes", "no"], rows).astype(object)
    work[(age == "child") | (rng.random(rows) < adults_skip)] = None
    return pd.DataFrame({"age": age, "work": work})


AGE_AND_WORK = {"age": {"child": 0.3, "adult": 0.7}, "work": {"yes": 0.6, "no": 0.4}}


def test_a_group_with_its_own_target_may_skip_a_question():
    train = household()
    weights = cm.match(train, AGE_AND_WORK).weights
    assert weights[train["work"].isna()].sum() / weights.sum() == pytest.approx(0.3)
    assert share(train, weights, "work", "yes") == pytest.approx(0.6)


def test_joint_cells_may_be_of_a_group_that_another_term_sizes():
    margins = AGE_AND_WORK | {("age", "work"): {("adult", "yes"): 0.6, ("adult", "no"): 0.4}}
    weights = cm.match(train := household(), margins, ["age", ("age", "work")]).weights
    assert_allclose(weights, cm.match(train, AGE_AND_WORK).weights)


def test_a_declaration_may_move_the_group_that_skips():
    p = cm.Matching(train := household(), AGE_AND_WORK, on=["work"])
    weights = p.subject_to(p.share("age", "child") >= 0.25).solve().weights
    assert share(train, weights, "age", "child") == pytest.approx(0.25)
    assert share(train, weights, "work", "yes") == pytest.approx(0.6)


@pytest.mark.parametrize("distance", ["quadratic", "entropy"])
@pytest.mark.parametrize("adults_skip", [0.0, 0.05])
def test_shares_that_conflict_move_as_little_as_will_do(adults_skip, distance):
    train = household(adults_skip=adults_skip)
    train.loc[np.flatnonzero(train["work"].notna())[:30], "age"] = None
    weights = cm.match(train, AGE_AND_WORK, distance=distance).weights
    assert share(train, weights, "age", "child") == pytest.approx(0.3)
    assert share(train, weights, "work", "yes") == pytest.approx(0.6)

    # The shares a and k that have an age and work must meet 1 − k ≥ 0.3 a.
    before = train.notna().mean().to_numpy()
    after = weights @ train.notna().to_numpy() / weights.sum()
    nearest = cp.Variable(2)
    cost = cp.sum_squares((nearest - before) / np.sqrt(before * (1 - before)))
    cp.Problem(cp.Minimize(cost), [1 - nearest[1] >= 0.3 * nearest[0]]).solve("CLARABEL")
    assert_allclose(after, nearest.value, atol=1e-3)


def test_weight_does_not_escape_onto_the_rows_that_have_no_value():
    train = pd.DataFrame({"x": [1, 2, 3, np.nan], "y": [1, 2, 3, np.nan]})
    for margins, bounds in ({"x": 2.9}, (0, 2)), ({"x": 1.5, "y": 2.5}, (0, None)):
        with pytest.raises(cm.InfeasibleError) as raised:
            cm.match(train, margins, bounds=bounds)
        assert raised.value.remedy.problem.solve().weights[3] == pytest.approx(1)


def gaps(rate, rows=1000):
    return pd.DataFrame({"g": [None] * int(rate * rows) + ["a", "b"] * int((1 - rate) * rows / 2)})


@pytest.mark.parametrize(
    ("ours", "target", "options", "share_of_missing"),
    [
        (0.2, gaps(0), {}, 0.2),
        (0.2, gaps(0.1), {}, 0.1),
        (0.2, gaps(0.5), {}, 0.5),
        (0.04, gaps(0.002), {}, 0.002),
        (0.0, gaps(0.1), {}, 0),
        (0.2, {"g": {"a": 0.45, "b": 0.45, None: 0.1}}, {}, 0.1),
        (0.2, {"g": {"a": 0.5, "b": 0.5, None: 0}}, {}, 0),
        (0.2, {"g": {"a": 0.45, "b": 0.45, None: 0.1}}, {"missing": "ignore"}, 0.2),
        (0.2, gaps(0.1), {"missing": "ignore"}, 0.2),
        (0.2, gaps(0), {"missing": "level"}, 0),
        (0.2, gaps(0.1), {"missing": "level", "on": cm.Levels("g", missing="ignore")}, 0.2),
    ],
)
def test_the_choice_between_ignoring_and_a_level(ours, target, options, share_of_missing):
    train = gaps(ours)
    weights = cm.match(train, target, **{"on": "g"} | options).weights
    assert weights[train["g"].isna()].sum() / 1000 == pytest.approx(share_of_missing, abs=1e-9)


def test_far_fewer_gaps_in_the_target_are_for_the_user_to_settle():
    with pytest.raises(cm.InputError, match=saying("20.0%", '"ignore"', '"level"')):
        cm.match(gaps(0.2), gaps(0.01), "g")


@pytest.mark.parametrize(
    "term",
    [
        cm.Cross("sex", "area"),
        cm.Bins("income", 4),
        cm.Components(1, ["income", "twice"], 3),
        cm.Expectations(lambda table: table["income"] ** 2, missing="ignore"),
    ],
    ids=lambda term: type(term).__name__,
)
def test_every_kind_of_term_leaves_the_rows_with_gaps_alone(term):
    train, target = (t.assign(twice=2 * t["income"]) for t in (TRAIN, survey(seed=1).dropna()))
    skipped = train["area" if isinstance(term, cm.Cross) else "income"].isna()
    weights = cm.match(train, target, term).weights
    assert_allclose(weights[skipped], 1, atol=1e-7)
    if not isinstance(term, cm.Components):
        assert_allclose(
            weights[~skipped], cm.match(train[~skipped], target, term).weights, atol=1e-6
        )


@pytest.mark.parametrize(
    "blanks", [{"sex": [0]}, {"sex": [0], "area": [1]}, {"age": [0], "area": [1]}]
)
@pytest.mark.parametrize(
    "on",
    [
        ["age", ("age", "sex"), ("age", "area")],
        [("age", "sex"), ("age", "area")],
        ["age", "sex", ("age", "sex")],
    ],
    ids=str,
)
def test_a_few_gaps_in_joint_cells_that_overlap_change_little(on, blanks):
    rng = np.random.default_rng(0)
    levels = {"age": list("abcdef"), "sex": list(SEX), "area": list(AREA)}
    train, target = (
        pd.DataFrame({name: rng.choice(some, 1000) for name, some in levels.items()})
        for _ in range(2)
    )
    whole = cm.match(train, target, on).weights
    for name, rows in blanks.items():
        train.loc[rows, name] = None
    solution = cm.match(train, target, on)
    assert_allclose(solution.weights[2:], whole[2:], atol=0.06)
    assert 0.5 < solution.weights[:2].min() <= solution.weights[:2].max() < 2
    # Within each level of the column that has no gaps, the other is matched exactly.
    known, other = ("sex", "age") if "age" in blanks else ("age", "sex")
    level, wanted = levels[known][0], levels[other][0]
    given = train[other].notna() & (train[known] == level)
    reached = np.average(train[other][given] == wanted, weights=solution.weights[given])
    if "sex" in on or known == "age":
        assert reached == pytest.approx((target[other][target[known] == level] == wanted).mean())


def test_joint_cells_ignore_gaps_that_the_two_tables_have_in_different_columns():
    target = survey(seed=1).dropna()
    target.loc[target.index[:40], "sex"] = None
    weights = cm.match(TRAIN, target, [("sex", "area")]).weights
    assert_allclose(weights[TRAIN["area"].isna()], 1, atol=1e-7)


def test_an_explicit_option_holds_for_a_share_that_has_no_target():
    p = cm.Matching(TRAIN, {"sex": SEX}, missing="ignore")
    weights = p.subject_to(p.share("area", "city") == 0.5).solve().weights
    assert share(TRAIN, weights, "area", "city") == pytest.approx(0.5)


def test_new_rows_may_not_lack_what_every_training_row_has():
    solution = cm.match(TRAIN.dropna(), {"income": 31})
    with pytest.raises(cm.InputError, match=saying("'income'", "missing")):
        solution.weigh(TRAIN)


def test_standard_errors_allow_for_the_share_of_gaps_being_estimated():
    """The outcome depends mostly on who skips, so a share taken as known would hide its error."""

    def estimate(seed):
        train = survey(400, seed)
        noise = np.random.default_rng(seed + 10**6).normal(0, 0.3, 400)
        outcome = 2.0 * train["area"].isna() + train["income"].isna() + noise
        return cm.match(train, MARGINS).estimate(outcome)

    found = [estimate(seed) for seed in range(300)]
    spread = np.std([one.mean for one in found])
    assert np.mean([one.standard_error for one in found]) == pytest.approx(spread, rel=0.1)
