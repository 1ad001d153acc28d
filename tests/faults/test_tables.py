"""Tables and targets as people really have them."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.messages import saying

COUNTS = {"E": 4421, "H": 755, "M": 1018}
CENSUS = pd.DataFrame({"stype": list(COUNTS), "Freq": list(COUNTS.values())})


def schools(rows=200):
    rng = np.random.default_rng(0)
    stype = rng.choice(list(COUNTS), rows)
    return pd.DataFrame({"stype": stype, "score": rng.normal(600, 100, rows) + 80 * (stype == "E")})


@pytest.mark.parametrize("target", [{"g": {"a": 0.5, "b": 0.5}}, pd.DataFrame({"g": ["a", "b"]})])
def test_a_row_that_skipped_a_question_keeps_its_weight(target):
    solution = cm.match(pd.DataFrame({"g": ["a", "a", "a", "b", None]}), target, on="g")
    assert_allclose(solution.weights, [2 / 3, 2 / 3, 2 / 3, 2, 1])
    assert "g is missing in 20.0%" in str(solution)


def test_a_mean_is_matched_among_the_rows_that_have_a_value():
    train = pd.DataFrame({"x": [1, 2, 3, np.nan]})
    assert_allclose(cm.match(train, {"x": 2.25}).weights, [0.625, 1, 1.375, 1])
    with pytest.raises(cm.InfeasibleError, match=saying("is 5,", "only 1 to 3")):
        cm.match(train, {"x": 5})


@pytest.mark.parametrize(
    "census",
    [
        CENSUS,
        pl.from_pandas(CENSUS),
        dd.from_pandas(CENSUS, 2),
        CENSUS.assign(Freq=["4,421", "755", "1,018"]),
    ],
    ids=["pandas", "polars", "dask", "text"],
)
def test_a_table_of_counts_is_not_matched_as_three_rows(census):
    with pytest.raises(cm.InputError, match="'Freq'"):
        cm.match(schools(), census, on="stype")


@pytest.mark.parametrize(
    ("columns", "on"),
    [(["age", "sex", "area"], ["age", "sex"]), (["size"], ["size"]), (["day", "sex"], ["day"])],
)
@pytest.mark.parametrize("lacking", [[], ["area"]])
def test_any_grid_with_counts_is_refused_as_rows(columns, on, lacking):
    train = people().assign(
        size=np.arange(600) % 3 + 0.5, day=pd.to_datetime(np.arange(600) % 2, unit="D")
    )
    census = train.groupby(columns).size().rename("Freq").reset_index()
    census["Freq"] += 50 * census.index
    with pytest.raises(cm.InputError, match='target_weights="Freq"'):
        cm.match(train.drop(columns=lacking), census, on)


def test_a_sample_of_whole_numbers_with_an_id_is_a_sample():
    rng = np.random.default_rng(0)
    train, target = (
        pd.DataFrame({"age": rng.integers(18, 90, 300), "pay": rng.permutation(400)[:300]})
        for _ in range(2)
    )
    expected = cm.match(train, target, ["age", "pay"]).weights
    with_id = target.assign(id=rng.permutation(300))
    assert_allclose(cm.match(train, with_id, ["age", "pay"]).weights, expected)


def test_a_table_of_counts_for_each_age_is_not_binned_as_rows():
    train = pd.DataFrame({"age": np.arange(300) % 60})
    with pytest.raises(cm.InputError, match="'people'"):
        cm.match(train, pd.DataFrame({"age": range(60), "people": range(160, 100, -1)}), on="age")


@pytest.mark.parametrize(
    "sample",
    [CENSUS.assign(score=1.5), pd.concat([CENSUS, CENSUS]), CENSUS.assign(Freq=["x", "y", "z"])],
    ids=["shares another column", "repeats", "has no other numbers"],
)
def test_a_small_sample_is_not_taken_for_counts(sample):
    assert_allclose(cm.match(schools(), sample, on="stype").balance()["weighted"], 1 / 3)


def test_a_table_of_counts_has_no_sampling_error():
    train = schools(2000)
    solution = cm.match(train, CENSUS, on="stype", target_weights="Freq")
    error = solution.estimate("score").standard_error
    assert error == pytest.approx(
        cm.match(train, {"stype": COUNTS}).estimate("score").standard_error
    )
    assert "table of counts" in str(solution)
    sampled = cm.match(train, CENSUS.assign(score=0.0), on="stype", target_weights="Freq")
    assert sampled.estimate("score").standard_error > 5 * error
    assert "weighted sample of 3 rows" in str(sampled)


@pytest.mark.parametrize(
    ("target", "options"), [({"stype": COUNTS}, {}), (CENSUS, {"target_weights": "Freq"})]
)
def test_the_summary_gives_the_sum_and_how_to_have_the_targets(target, options):
    problem = cm.Matching(schools(), target, on="stype", **options)
    assert_saying(problem.solve(), "sum to 200", "6,194", 'total="target"')
    solution = problem.replace(total="target").solve()
    assert solution.weights.sum() == pytest.approx(6194)
    assert "total=" not in str(solution)


def assert_saying(solution, *phrases):
    assert [phrase for phrase in phrases if phrase not in str(solution)] == [], solution


@pytest.mark.parametrize("shares", [(0.5, 0.2, 0.3), (50.5, 19.5, 30)])
def test_shares_have_no_total(shares):
    with pytest.raises(cm.InputError, match="not counts"):
        cm.match(schools(), {"stype": dict(zip(COUNTS, shares, strict=True))}, total="target")


@pytest.mark.parametrize("method", ["newton", "cvxpy"])
def test_a_total_is_a_weighted_sum(method):
    train, margins = schools(), {"stype": COUNTS, cm.Total("score"): 4e6}
    problem = cm.Matching(train, margins, total="target")
    solution = problem.solve(method)
    assert solution.weights @ train["score"] == pytest.approx(4e6)
    assert solution.balance()["weighted"].iloc[-1] == pytest.approx(4e6)
    assert problem.replace(total=6000).solve().weights @ train["score"] == pytest.approx(4e6)
    table = schools(300)
    weights = cm.match(train, table, cm.Total("score"), total=290).weights
    assert weights @ train["score"] == pytest.approx(table["score"].sum())
    with pytest.raises(cm.InputError, match="fixed sum"):
        problem.replace(total="free")


def test_a_total_beside_whole_percentages():
    train, margins = schools(), {"stype": {"E": 50, "H": 20, "M": 30}, cm.Total("score"): 130_000}
    assert cm.match(train, margins).weights @ train["score"] == pytest.approx(130_000)


def people(rows=600):
    rng = np.random.default_rng(0)
    levels = {"age": ["young", "old"], "sex": ["f", "m"], "area": ["city", "town", "farm"]}
    return pd.DataFrame({name: rng.choice(some, rows) for name, some in levels.items()})


def crossed(by_sex, by_area):
    ages = ("young", "old")
    sexes = [(age, sex) for age in ages for sex in "fm"]
    areas = [(age, area) for age in ages for area in ("city", "town", "farm")]
    return {
        ("age", "sex"): dict(zip(sexes, by_sex, strict=True)),
        ("age", "area"): dict(zip(areas, by_area, strict=True)),
    }


def test_margins_that_overlap_and_differ_by_one_person():
    margins = crossed([101_000, 99_000, 160_000, 140_000], [90_001, 70_000, 40_000, 1e5, 1e5, 1e5])
    solution = cm.match(people(), margins)
    wanted = [size for margin in margins.values() for _, size in sorted(margin.items())]
    assert_allclose(solution.balance()["weighted"] * 500_000, wanted, atol=0.8)
    assert "were reconciled" in str(solution)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(100, 1), (100, 0), (1, 3), (6194, 0), (5e6, -2), (456_789, -3)]),
)
def test_rounded_views_of_one_population_are_solved(seed, printing):
    total, digits = printing
    cells = np.random.default_rng(seed).dirichlet(np.full(12, 20.0)).reshape(2, 2, 3) * total
    by_sex, by_area, by_age = (cells.sum(axis).round(digits).ravel() for axis in (2, 1, (1, 2)))
    margins = crossed(by_sex, by_area) | {"age": dict(zip(("young", "old"), by_age, strict=True))}
    weights = cm.match(train := people(), margins).weights
    young = weights[train["age"] == "young"].sum() / weights.sum()
    assert young == pytest.approx(cells[0].sum() / total, abs=1.5 * 10.0**-digits / total)


def test_margins_that_disagree_by_more_than_rounding_name_the_column():
    margins = crossed([20.1, 19.9, 31.2, 28.8], [18.2, 14.0, 8.8, 20.1, 19.9, 19.0])
    with pytest.raises(cm.InfeasibleError, match=saying("about 'age'", r"0\.[46]\b", "0.41|0.59")):
        cm.match(people(), margins)
    assert cm.match(people(), margins, strength=10).certificate.ok


def test_counts_that_sum_to_30_and_31():
    margins = {"age": {"young": 12, "old": 18}, "sex": {"f": 16, "m": 15}}
    assert_allclose(cm.match(people(), margins).balance()["weighted"], [0.6, 0.4, 16 / 31, 15 / 31])
    with pytest.raises(cm.InputError, match="probably missing"):
        cm.match(people(), margins | {"sex": {"f": 16, "m": 19}})


def test_the_summary_says_why_each_row_lost_its_weight():
    train = pd.DataFrame({"g": list("aaaaabbcc"), "x": [0, 1, 2, 3, 9, 1, 2, 1, 2]})
    target = pd.DataFrame({"g": ["a", "b"], "x": [0.6, 1.1]})
    solution = cm.match(train, target, ["g", cm.Mean("x")], base_weights=[1] * 8 + [0])
    others = np.count_nonzero(solution.weights == 0) - 2
    assert others > 0
    assert_saying(solution, "g = 'c'", "target has none", "1 row had a base weight of zero")
    assert f"{others} row" in str(solution).split("target has none")[1]


def test_the_miss_inside_the_bins_of_codes_is_shown():
    rng = np.random.default_rng(0)
    train = pd.DataFrame({"state": rng.integers(1, 57, 20_000)})
    target = pd.DataFrame({"state": 1 + rng.choice(56, 20_000, p=rng.dirichlet(np.full(56, 5.0)))})
    solution = cm.match(train, target, on="state")
    reached = pd.Series(solution.weights).groupby(train["state"]).sum() / 20_000
    ratios = reached / target["state"].value_counts(normalize=True)
    assert_saying(solution, f"{ratios.min():.2g} to {ratios.max():.2g} times", "cm.Levels('state')")
    assert "codes" not in str(cm.match(train, target, on=cm.Levels("state")))
    assert "codes" not in str(cm.match(train + rng.random((20_000, 1)), target + 0.5, on="state"))


FRAME = schools().assign(w=np.linspace(1, 3, 200))
SORTED = FRAME.sort_values("score")
PAIRINGS = {
    "base_weights": lambda s: cm.match(SORTED, {"stype": COUNTS}, base_weights=s).weights,
    "target_weights": lambda s: cm.match(FRAME, SORTED, "stype", target_weights=s).weights,
    "estimate": lambda s: cm.match(SORTED, {"stype": COUNTS}).estimate(s).mean,
    "cluster": lambda s: cm.match(SORTED, {"stype": COUNTS}).estimate("w", s // 0.1).standard_error,
    "verify": lambda s: cm.verify(cm.Matching(SORTED, {"stype": COUNTS}), s).violation,
    "mean": lambda s: (p := cm.Matching(SORTED, {"stype": COUNTS})).solve().value(p.mean(s)),
    "Expectations": lambda s: cm.match(SORTED, {cm.Expectations(lambda _: s): [2.1]}).weights,
    "a dual distribution": lambda s: (
        cm.DualDistribution.linear(SORTED[["w"]], s, 2).test_distribution
    ),
}


@pytest.mark.parametrize("use", PAIRINGS.values(), ids=PAIRINGS)
def test_a_series_in_another_order_is_refused_and_either_way_out_works(use):
    with pytest.raises(cm.InputError, match=saying("another order", r"\.loc\[", "to_numpy")):
        use(FRAME["w"])
    assert_allclose(use(FRAME["w"].loc[SORTED.index]), use(SORTED["w"].to_numpy()))


def test_a_series_with_an_unrelated_index_goes_by_position():
    use = PAIRINGS["base_weights"]
    for index in range(1000, 1200), np.arange(200) % 100:
        assert_allclose(use(SORTED["w"].set_axis(index)), use(SORTED["w"]))


def spoil(table):
    if isinstance(table, pd.DataFrame):
        with warnings.catch_warnings(action="ignore"):  # pandas is retiring `inplace`.
            table.sort_values("x", inplace=True)
        table.loc[:, "y"] = 0.0
    elif isinstance(table, pl.DataFrame):
        table[0, "y"] = 1e6
        table.replace_column(0, table["x"].sort())
    else:
        np.random.default_rng(0).shuffle(table)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, np.array])
def test_a_problem_never_changes(library):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, 300)
    frame = pd.DataFrame({"x": x, "y": x + rng.normal(0, 1, 300)})
    x, y = (0, 1) if library is np.array else ("x", "y")

    def story(change):
        train, target = library(frame.copy()), library(frame[frame["x"] > -1].copy())
        on, base, bounds, slopes = [x], np.linspace(1, 2, 300), [0, 9], np.ones(1)
        problem = cm.Matching(train, target, on, base_weights=base, bounds=bounds)
        solution = problem.solve()
        declared = problem.subject_to(slopes * problem.mean(x) <= 0.25)
        if change:
            spoil(train), spoil(target), on.clear(), base.fill(1), bounds.reverse(), slopes.fill(9)
        later = problem.subject_to(problem.mean(y) <= 0.1)
        solved = [one.solve().weights for one in (declared, later, problem.replace(bins=4))]
        return np.concatenate([[solution.estimate(y).mean], *solved])

    assert_allclose(story(change=True), story(change=False))


def test_margins_and_the_inputs_of_the_other_problems_are_copied():
    margins = {"stype": dict(COUNTS)}
    problem = cm.Matching(schools(), margins)
    expected = problem.solve().weights
    margins["stype"]["E"] = 1
    assert_allclose(problem.replace(bins=3).solve().weights, expected)

    features, sample = np.eye(2), np.arange(9.0)
    dual, density = cm.DualDistribution.linear(features, [0.9, 0.1], 4), cm.TargetedDensity(sample)
    features *= 5
    sample *= 5
    assert_allclose(dual.solve().p, cm.DualDistribution.linear(np.eye(2), [0.9, 0.1], 4).solve().p)
    fresh = cm.TargetedDensity(np.arange(9.0), bandwidth=2).solve()
    assert_allclose(density.replace(bandwidth=2).solve().pdf([3.0]), fresh.pdf([3.0]))


def test_masked_is_missing():
    masked = np.ma.masked_equal([1.0, 2, 3, -999], -999)
    with pytest.raises(cm.InputError, match="row 3"):
        cm.TargetedDensity(masked)
    assert_allclose(cm.match(masked[:, None], {0: 2.25}).weights, [0.625, 1, 1.375, 1])
    with pytest.raises(cm.InputError, match="3"):
        cm.match([[1], [2], [3], [4]], {0: 2.0}, base_weights=masked)
