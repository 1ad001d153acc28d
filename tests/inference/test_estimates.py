"""Standard errors, against R's, against solving again, and by how often intervals cover."""

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import cvxmatch as cm
from benchmarks.coverage import coverage
from cvxmatch.inference import leverage
from cvxmatch.matching import sensitivity
from tests.matching.test_units import DATA, PEOPLE, SAMPLE, SURVEY

DESIGN = {"strata": "stratum", "cluster": "cluster"}
FROM_R = pd.read_csv(DATA / "design_estimates.csv").groupby("case")


@pytest.mark.parametrize("case", FROM_R.groups)
def test_every_figure_is_that_of_r(case):
    distance = "entropy" if "entropy" in case else "quadratic"
    solution = cm.match(SAMPLE, PEOPLE, **SURVEY, distance=distance)
    source, options = solution, DESIGN | {"correction": None}
    if "finite" in case:
        options["population"] = "clusters_in_stratum"
    if "jackknife" in case:
        source, options = solution.replicates("jackknife", **DESIGN), {}
    found = pd.concat(
        [
            source.estimates("score", **options),
            source.estimates("income", statistic="total", **options),
            source.estimates(["vote", "partial"], **options)[1:],
            source.estimates("score", by="tenure", **options),
        ]
    )
    expected, figures = FROM_R.get_group(case), ["estimate", "standard_error"]
    assert_allclose(found[figures], expected[figures], rtol=1e-6)
    assert found["design_effect"].iloc[0] == pytest.approx(
        expected["design_effect"].iloc[0], rel=1e-6
    )
    assert found["level"].tolist() == [None, None, "yes", None, None, None]
    assert found["group"].tolist()[-2:] == ["own", "rent"]
    freedom = len(SAMPLE.groupby(["stratum", "cluster"])) - SAMPLE["stratum"].nunique()
    margin = stats.t.ppf(0.975, freedom) * found["standard_error"]
    assert_allclose((found["high"] - found["estimate"])[:4], margin[:4])


def table(seed=0, n=240, shift=0.0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(shift, 1, (2, n))
    home = np.arange(n) // 2
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "gappy": np.where(rng.random(n) < 0.2 * (not shift), np.nan, z + x),
            "sex": rng.choice(["f", "m"], n),
            "area": home % 2,
            "home": home,
            "town": np.arange(n) // 12,
            "tenure": rng.choice(["own", "rent"], n)[home],
            "base": rng.uniform(1, 3, n),
            "y": 3 + 2 * x + z + x * z + rng.normal(size=n),
        }
    )


TRAIN, TARGET = table(), table(1, 100, 0.3)
MARGINS = {"sex": {"f": 0.6, "m": 0.4}, "x": 0.4}


def stated(margins=MARGINS, on=None, declare=None, **options):
    problem = cm.Matching(TRAIN, margins, on, base_weights="base", **options)
    return declare(problem) if declare else problem


PROBLEMS = {
    "entropy": lambda: stated(distance="entropy"),
    "bounds": lambda: stated(bounds=(0.3, 2.1)),
    "bounds and a total": lambda: stated(bounds=(0.6, 4.2), total=960),
    "soft, with no total": lambda: stated(strength=3, total="free"),
    "bands": lambda: stated(on=[cm.Levels("sex", within=0.02), cm.Mean("x", within=2)]),
    "a total": lambda: stated({cm.Total("x"): 200}),
    "gaps": lambda: stated(MARGINS | {"gappy": 0.9}),
    "households": lambda: stated(
        MARGINS | {cm.Levels("tenure", per="home"): {"own": 0.6, "rent": 0.4}}, same_within="home"
    ),
    "groups": lambda: stated({0: MARGINS, 1: MARGINS | {"x": 0.1}}, by="area"),
    "a floor": lambda: stated(declare=lambda p: p.subject_to(p.mean("z") >= 0.3, p.mean("z") <= 9)),
    "a ball": lambda: stated(
        {}, declare=lambda p: p.subject_to(cp.norm2(p.mean(cm.Mean(["x", "z"])) - 0.6) <= 0.4)
    ),
    "a penalty": lambda: stated({}, declare=lambda p: p.penalize(cp.square(p.mean("x") - 1))),
    "a divergence": lambda: stated(
        strength=50, declare=lambda p: p.subject_to(p.divergence("entropy") <= 0.05)
    ),
    "a distance": lambda: stated(distance=lambda r: cp.huber(r - 1, 0.5)),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_each_cluster_moves_an_estimate_as_its_error_says(name, monkeypatch):
    """The derivative in each town's base weights, by solving again."""
    problem, step = PROBLEMS[name](), 1e-3
    solution = problem.solve()

    def figures(town, change):
        base = TRAIN["base"] * (1 + change * (TRAIN["town"] == town))
        weights = problem.replace(base_weights=base).solve().weights
        return np.array([weights @ TRAIN["y"] / weights.sum(), weights @ TRAIN["y"]])

    totals = np.array([figures(town, step) - figures(town, -step) for town in range(20)]) / (
        2 * step
    )
    monkeypatch.setattr(
        "cvxmatch.inference.influence.corrected_shares", lambda _, shares, __: shares * 20 / 19
    )
    found = [
        solution.estimates("y", statistic=s, cluster="town")["standard_error"][0]
        for s in ("mean", "total")
    ]
    # A soft mean's deviation, and a function's kinks, are taken as fixed.
    rough = name in ("soft, with no total", "a divergence", "a distance")
    assert_allclose(found, np.sqrt(20 * totals.var(axis=0, ddof=1)), rtol=0.05 if rough else 2e-3)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    cluster=st.sampled_from([None, "home", "town"]),
    by=st.sampled_from([None, "tenure"]),
)
def test_the_correction_is_the_jackknife_of_linear_calibration(seed, cluster, by):
    solution = cm.match(table(seed, 120), MARGINS | {"z": 0.2}, bounds=None, base_weights="base")
    replicates = solution.replicates("jackknife", cluster=cluster)
    rows = table(seed, 120).groupby(by or np.zeros(120)).indices.values()
    y, W, count = table(seed, 120)["y"].to_numpy(), replicates.weights, len(replicates)
    expected = [np.sqrt((count - 1) * (y[some] @ W[some] / W[some].sum(0)).var()) for some in rows]
    assert_allclose(
        solution.estimates("y", by, cluster=cluster)["standard_error"],
        expected,
        rtol=0.02 if by else 1e-4,
    )


@pytest.mark.parametrize(
    "on", [["sex", cm.Mean("x")], [cm.Kernel(["x", "z"], strength=30)], [cm.Total("x")]]
)
@pytest.mark.parametrize("kind", ["bootstrap", "jackknife"])
def test_a_target_sample_adds_its_error_by_every_route(on, kind):
    solution = cm.match(TRAIN, TARGET, on, total="target")
    design = {"cluster": "home"}
    found = solution.replicates(
        kind, {"bootstrap": 200}.get(kind), **design, random_state=0
    ).estimates("y")["standard_error"][0]
    assert found == pytest.approx(solution.estimate("y", **design).standard_error, rel=0.15)


@pytest.mark.parametrize("name", PROBLEMS)
def test_any_problem_has_certified_replicates(name):
    problem = PROBLEMS[name]()
    replicates = problem.solve().replicates("jackknife", cluster="town")
    assert all(replicates.certificates)
    base = TRAIN["base"] * (TRAIN["town"] != 3) * 20 / 19
    total = {"total": base.sum()} if name == "a total" else {}
    expected = problem.replace(base_weights=base, **total).solve().weights
    assert_allclose(replicates.weights[:, 3], expected, atol=1e-4)


def test_replicates_keep_the_edges_and_are_reproducible():
    solution = cm.match(TRAIN, TARGET, ["x"], bins=3)
    one, other = (solution.replicates(n=3, random_state=1).weights for _ in range(2))
    assert_allclose(one, other)
    bins = np.digitize(TRAIN["x"], np.sort(TRAIN["x"])[[80, 160]])
    for weights in one.T:  # A weight is a whole number of draws, times the ratio of its bin.
        draws = weights / pd.Series(weights).where(weights > 0).groupby(bins).transform("min")
        assert_allclose(draws, draws.round(), atol=1e-6)


def test_the_bootstrap_draws_one_cluster_fewer_in_each_stratum():
    solution = cm.match(SAMPLE, {}, base_weights="base")
    factors = (
        solution.replicates(n=20, **DESIGN, random_state=0).weights / SAMPLE[["base"]].to_numpy()
    )
    clusters = (
        pd.DataFrame(factors)
        .groupby([SAMPLE["stratum"], SAMPLE["cluster"]])
        .first()
        .groupby("stratum")
    )
    assert_allclose(clusters.mean(), 1)
    design = DESIGN | {"population": "clusters_in_stratum"}
    found = solution.replicates(n=1500, **design, random_state=0).estimates(
        "income", statistic="total"
    )
    expected = solution.estimates("income", statistic="total", **design, correction=None)
    assert_allclose(found["standard_error"], expected["standard_error"], rtol=0.05)


def test_any_statistic():
    replicates = stated().solve().replicates(n=60, random_state=0)
    found = replicates.apply(lambda w: np.average(TRAIN[["y", "x"]], axis=0, weights=w))
    assert_allclose(
        found.standard_error, [replicates.estimates("y")["standard_error"][0], 0], atol=1e-5
    )
    assert "standard error" in repr(found) + repr(replicates.apply(np.max))
    assert "60 bootstrap replicates of 240 rows, each certified" in repr(replicates)


def test_a_replicate_with_no_weights_is_named():
    train = TRAIN.assign(rare=TRAIN["town"] == 6)
    solution = cm.match(train, {"rare": {True: 0.1, False: 0.9}})
    with pytest.raises(cm.InfeasibleError, match=r"replicate 7 of 20.*rare = True"):
        solution.replicates("jackknife", cluster="town")


@pytest.mark.parametrize(
    "name", ["200 rows, raked on 30 levels", "15 clusters of 30", "Bands", "ATT, 300 rows"]
)
def test_intervals_cover(name):
    assert 0.93 <= coverage(name, 1000)[0].item() <= 0.97


def test_what_is_too_large_to_write_out_is_approximated(monkeypatch):
    solution = cm.match(table(0, 3000), TARGET, ["sex", "tenure", "x", cm.Mean("z")], strength=30)
    exact = [solution.estimate("y", correction=c).standard_error for c in ("leverage", None)]
    monkeypatch.setattr(leverage, "_MOST_WORK", (0, 0))
    assert solution.estimate("y").standard_error == pytest.approx(exact[0], rel=0.002)
    monkeypatch.setattr(sensitivity, "MOST_DENSE", 0)
    assert solution.estimate("y", correction=None).standard_error == pytest.approx(exact[1])


@pytest.mark.parametrize("declare", [lambda p: p, lambda p: p.subject_to(p.mean("z") >= 0.3)])
def test_the_conic_route_gives_the_same_errors(declare):
    problem = stated(declare=declare, bounds=(0.3, 2))
    fast, conic = (
        problem.solve(method).estimate("y").standard_error for method in ("auto", "cvxpy")
    )
    assert conic == pytest.approx(fast, rel=0.01)


def test_the_worst_case_of_a_mean_and_rows_that_are_tied():
    p = stated(distance=None, bounds=(0.3, 3))
    for problem in (
        p.penalize(-p.mean("y")),
        stated(declare=lambda p: p.penalize(cp.tv(p.ratios) / 1e4)),
    ):
        solution = problem.solve()
        found = solution.replicates("jackknife", cluster="town").estimates("y")["standard_error"][0]
        assert solution.estimate("y", "town").standard_error == pytest.approx(found, rel=0.2)


def test_the_forms_of_a_question():
    solution = cm.match(pl.from_pandas(TRAIN), MARGINS, strength=3, total=1000)
    found = solution.estimates(
        {"square": TRAIN["y"] ** 2, "sex": "sex"}, by=["area", "tenure"], statistic="total"
    )
    assert found["group"].tolist()[:2] == [(0, "own"), (0, "rent")]
    assert found["estimate"][4:].sum() == pytest.approx(1000)
    assert found["imbalance"][0] == pytest.approx(abs(solution.chart().after).max())
    assert "leave a difference" in repr(solution.estimate("y"))
    shares = solution.estimates("area", TRAIN["x"].to_numpy() > 0, "share")
    assert shares[["level", "group"]].to_numpy().tolist() == [
        [0, False],
        [0, True],
        [1, False],
        [1, True],
    ]
    empty = cm.match(TRAIN, {"sex": {"f": 1, "m": 0}}).estimates("y", by="sex")
    assert empty["estimate"].isna().tolist() == [False, True]
    assert "imbalance" not in empty


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            lambda s: s.estimates(
                "y", strata="town", cluster=TRAIN["town"].where(TRAIN["town"] == 4, TRAIN["home"])
            ),
            "stratum 4 of",
        ),
        (lambda s: s.estimates("y", statistic="total"), "neither base_weights nor a total"),
        (lambda s: s.estimates("y", cluster="gappy"), "missing for some rows"),
        (lambda s: s.estimates("y", population=100), "100 where 240 were drawn"),
        (lambda s: s.estimates("y", population="base"), "one number within"),
        (lambda s: s.estimates(["y", "why"]), "no column 'why'"),
        (lambda s: s.estimates("y", correction="hc3"), "Unknown correction"),
        (lambda s: s.estimate("sex"), "holds text"),
        (lambda s: s.replicates("brr"), "Unknown kind"),
        (lambda s: s.replicates(n=10**7), "past the limit"),
        (lambda s: cm.match(dd.from_pandas(TRAIN), MARGINS).estimates("y"), "Dask"),
        (
            lambda s: cm.match(TRAIN, {}, same_within="town").estimate("y", "home"),
            "within one cluster",
        ),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(cm.InputError, match=words):
        call(cm.match(TRAIN, MARGINS))


def test_diagnostics_are_those_of_the_rows_repeated(tmp_path):
    train = TRAIN.assign(base=TRAIN["area"] + 1, x=TRAIN["x"].round(1), id=TRAIN.index.astype(str))
    solution = cm.match(train, TARGET.assign(id="a"), ["sex", cm.Mean("z")], base_weights="base")
    found = solution.diagnostics().set_index("column")
    repeated, theirs = train["x"].repeat(train["base"]), TARGET["x"]
    expected = (
        (repeated.mean() - theirs.mean()) / theirs.std(ddof=0),
        repeated.var(ddof=0) / theirs.var(ddof=0),
        stats.ks_2samp(repeated, theirs).statistic,
    )
    assert_allclose(
        found.loc["x", ["difference_before", "variance_ratio_before", "ks_before"]].astype(float),
        expected,
    )
    assert_allclose(found.loc[found["matched"], "difference_after"], [0, 0, 0], atol=1e-8)
    assert not {"id", "base"} & set(found.index)
    solution.report(tmp_path / "report.html")
    assert "variance ratio" in (tmp_path / "report.html").read_text(encoding="utf-8")
    margins = cm.match(TRAIN, dict.fromkeys([0, 1], MARGINS), ["sex"], by="area").diagnostics()
    assert margins["matched"].tolist() == [False, True, True] * 2


def _rows(n=240, seed=0):
    x, noise, chance = np.random.default_rng(seed).normal(size=(3, n))
    rare = np.where(chance > 2.05, "yes", "no")
    return pd.DataFrame({"x": x, "y": 2 * x + noise, "rare": rare, "cluster": np.arange(n) // 6})


@pytest.mark.parametrize(
    "declare",
    [lambda p: p.min_ess(100), lambda p: p.min_ess(170), lambda p: p.weights <= 2],
    ids=["a slack floor", "a floor that binds", "a cap"],
)
def test_a_replicate_counts_a_row_that_is_drawn_twice_as_two(declare):
    problem = cm.Matching(_rows(), {"x": 1.0}, strength=20)
    solution = problem.subject_to(declare(problem)).solve()
    resampled = solution.replicates(n=60, random_state=0).estimates("y")["standard_error"][0]
    assert resampled == pytest.approx(solution.estimate("y").standard_error, rel=0.25)


def test_replicates_refuse_a_sum_that_would_count_such_a_row_once():
    problem = cm.Matching(_rows(), {"x": 0.2})
    solution = problem.subject_to(cp.sum_largest(problem.weights, 9) <= 13).solve()
    with pytest.raises(cm.InputError, match="drawn twice"):
        solution.replicates(n=2)


def test_one_cluster_shows_no_variance():
    rows = _rows()
    found = cm.match(rows, {"x": 0.2}).estimates("y", by=rows["cluster"] == 0, cluster="cluster")
    assert found["standard_error"].isna().tolist() == [False, True]
    study = cm.match_groups(rows.assign(arm=rows["cluster"] == 4), "arm", ["x"])
    with pytest.raises(cm.InputError, match="only one cluster"):
        study.effect("y", cluster="cluster")


def test_a_share_gets_wilsons_interval():
    rows = _rows()
    line = cm.match(rows, {}).estimates("rare").iloc[1]
    confidence = 2 * stats.norm.cdf(stats.t.ppf(0.975, 239) * (240 / 239) ** 0.5) - 1
    count = stats.binomtest(int((rows["rare"] == "yes").sum()), 240)
    assert_allclose(list(line[["low", "high"]]), count.proportion_ci(confidence, "wilson"))


def test_diagnostics_list_the_bins_of_margins():
    bins = cm.Bins("x", edges=[0])
    found = cm.match(_rows(), {bins: [20, 80]}).diagnostics()
    assert_allclose(found["ks_before"], abs((_rows()["x"] < 0).mean() - 0.2))
    assert_allclose(found["difference_after"], [0, 0], atol=1e-9)


@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.estimates(pd.Series([None] * 240, dtype="category")),
        lambda s: s.estimates(pd.Series(pd.date_range("2020", periods=240))),
        lambda s: s.replicates("jackknife", n=10),
        lambda s: s.replicates(n=2).apply("y"),
    ],
)
def test_what_cannot_be_estimated_is_refused(call):
    with pytest.raises(cm.InputError):
        call(cm.match(_rows(), {"x": 0.2}))
