"""Groups, against a separate solve of each with the same edges and levels."""

import pickle

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxmatch as cm
from cvxmatch.matching.groups import posing, solving


def table(seed, groups=6, rows=120, shift=0.0):
    rng = np.random.default_rng(seed)
    n = groups * rows
    area = rng.permutation(np.arange(n) % groups)
    return pd.DataFrame(
        {
            "area": [f"a{k}" for k in area],
            "sex": np.where(rng.random(n) < 0.5 + shift / 3, "f", "m"),
            # Some areas lack a level.
            "kind": rng.integers(0, 3 + area % 2, n),
            "x": 1e3 * area + (1 + area) * rng.normal(shift, 1, n),
            "z": rng.normal(shift, 1, n),
            "base": rng.uniform(1, 3, n) * (1 + area),
        }
    )


TRAIN, TARGET = table(0), table(1, rows=300, shift=0.2)
BINS = cm.Bins("z", edges=[-0.5, 0.5])
ON = ["sex", cm.Levels("kind"), BINS, cm.Mean("x")]


def margins_of(target):
    return {
        area: {
            "sex": rows["sex"].value_counts().to_dict(),
            "kind": rows["kind"].value_counts(),
            "z": np.bincount(np.digitize(rows["z"], BINS.edges), minlength=3).tolist(),
            "x": rows["x"].mean(),
        }
        for area, rows in target.groupby("area")
    }


def separately(train, target, on, declare=lambda p, rows: p, **options):
    weights, solutions = np.zeros(len(train)), {}
    for area, rows in train.groupby("area").indices.items():
        own = target[area] if isinstance(target, dict) else target[target["area"] == area]
        problem = cm.Matching(train.iloc[rows], own, on, **options)
        solutions[area] = declare(problem, rows).solve()
        weights[rows] = solutions[area].weights
    return weights, solutions


def in_stacks(solution):
    return [solution.solved_alone(key) is None for key in solution.certificate.groups]


@pytest.mark.parametrize("target", [TARGET, margins_of(TARGET)], ids=["rows", "margins"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"distance": "entropy"},
        {"distance": "logit", "bounds": (0.1, 4)},
        {"bounds": (0.5, 1.8), "strength": 20},
        {"bounds": None, "total": "free", "strength": 3},
        {"total": 7},
        {"base_weights": "base", "total": "target", "bounds": (0.02, 3), "distance": "entropy"},
    ],
    ids=str,
)
def test_stacks_give_what_separate_solves_do(target, options):
    solution = cm.match(TRAIN, target, ON, by="area", **options)
    weights, each = separately(TRAIN, target, ON, **options)
    assert all(in_stacks(solution))
    assert_allclose(solution.weights, weights, atol=1e-7)
    expected = pd.concat({key: one.balance() for key, one in each.items()}, names=["group"])
    pd.testing.assert_frame_equal(
        solution.balance(), expected.reset_index(0).reset_index(drop=True), atol=1e-7
    )
    assert_allclose(solution.groups()["ess"], [one.ess for one in each.values()])
    for key, certificate in solution.certificate.groups.items():
        assert certificate.objective == pytest.approx(each[key].objective, abs=1e-8)
        assert certificate.lower_bound == pytest.approx(each[key].objective, abs=1e-8)
    assert cm.verify(solution.problem, solution)
    assert_allclose(solution.weigh(TRAIN), solution.weights, atol=1e-12)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    rows=st.integers(8, 60),
    distance=st.sampled_from(["quadratic", "entropy"]),
    ways=st.lists(st.sampled_from([{}, {"strength": 5}, {"within": 0.03}]), min_size=4, max_size=4),
    gaps=st.booleans(),
    weighted=st.booleans(),
)
def test_any_mix_of_terms_and_gaps(seed, rows, distance, ways, gaps, weighted):
    train, target = table(seed, 4, rows), table(seed + 1, 4, 2 * rows, 0.1)
    train.loc[: gaps - 1, ["sex", "x"]] = None
    kinds = cm.Levels, cm.Levels, lambda z, **way: cm.Bins(z, edges=[0], **way), cm.Mean
    on = [
        kind(name, **way)
        for kind, name, way in zip(kinds, ["sex", "kind", "z", "x"], ways, strict=True)
    ]
    options = {"distance": distance, "base_weights": "base" if weighted else None}
    try:
        expected = separately(train, target, on, **options)[0]
    except cm.InfeasibleError:
        with pytest.raises(cm.InfeasibleError):
            cm.match(train, target, on, by="area", **options)
    else:
        assert_allclose(
            cm.match(train, target, on, by="area", **options).weights, expected, atol=1e-5
        )


def test_bands_are_solved_in_stacks_of_any_size(monkeypatch):
    monkeypatch.setattr(posing, "_ROWS", 200)
    on = [cm.Levels("sex", within=0.02), cm.Levels("kind", within=0.01), cm.Mean("z", within=0.05)]
    solution = cm.match(TRAIN, TARGET, on, by="area")
    assert all(in_stacks(solution))
    assert_allclose(solution.weights, separately(TRAIN, TARGET, on)[0], atol=1e-7)


@pytest.mark.parametrize("method", ["auto", "cvxpy"])
def test_edges_are_fitted_once(method):
    edges = np.sort(TRAIN["z"])[[240, 480]]
    solution = cm.match(TRAIN, TARGET, ["z"], bins=3, by="area", method=method)
    assert_allclose(
        solution.weights, separately(TRAIN, TARGET, [cm.Bins("z", edges=edges)])[0], atol=1e-5
    )
    assert solution.method == ("newton" if method == "auto" else method)
    assert_allclose(
        solution.group("a1").weights, solution.weights[TRAIN["area"] == "a1"], atol=1e-7
    )


@pytest.mark.parametrize(
    "form", [pl.from_pandas, pa.table, lambda t: t.sample(frac=1, random_state=0).sort_index()]
)
@pytest.mark.parametrize("method", ["auto", "jacobi"])
def test_every_kind_of_table_with_arrays_of_weights_and_two_columns(form, method):
    train, target = (
        t.assign(odd=t["area"] > "a2", area=t["area"].str[1].astype(int) % 3)
        for t in (TRAIN, TARGET)
    )
    base = TRAIN["base"].to_numpy() * (TRAIN.index % 7 > 0)
    options = {"base_weights": base, "target_weights": TARGET["base"].to_numpy(), "method": method}
    solution = cm.match(form(train), form(target), ON, by=["odd", "area"], **options)
    expected = separately(
        TRAIN.assign(base=base), TARGET, ON, base_weights="base", target_weights="base"
    )[0]
    assert_allclose(solution.weights, expected, atol=1e-5)
    assert solution.groups()["group"][3] == (True, 0)
    assert not cm.verify(solution.problem, solution.weights + (base == 0))


def test_units_totals_and_kernels_within_groups():
    train = TRAIN.assign(home=TRAIN.index // 12)
    margins = {
        area: {"sex": {"f": 60, "m": 50}, cm.Total("z"): k}
        for k, area in enumerate(margins_of(TARGET))
    }
    options = {"same_within": "home", "total": "target"}
    assert_allclose(
        cm.match(train, margins, by="area", **options).weights,
        separately(train, margins, None, **options)[0],
    )
    before, after = cm.match(TRAIN, TARGET, [cm.Kernel(["z", "sex"])], by="area").group("a2").mmd()
    assert after < before / 5


DECLARATIONS = {
    "a mean": lambda p, t: [p.mean("z") >= p.target_mean("z") + 0.1],
    "an array": lambda p, t: [p.mean(t["z"].to_numpy() ** 2) <= 0.8],
    "a mean within": lambda p, t: [p.mean("z", where={"sex": "f"}) == 0.3],
    "shares": lambda p, t: [cp.norm1(p.share(KIND) - p.target_share(KIND)) <= 0.02],
    "a share": lambda p, t: [p.share("kind", 1) >= 0.45],
    "a floor": lambda p, t: [p.min_ess(100), p.mean("z") >= 0.1],
    "caps": lambda p, t: [p.weights <= 1 + t["base"].to_numpy() / 4, p.ratios >= 0.5],
    "means of rows": lambda p, t: [
        p.weights <= 1.4 * cp.mean(p.weights),
        cp.mean(cp.multiply(t["z"].to_numpy(), p.weights)) >= 0.1,
    ],
    "a ball": lambda p, t: [p.divergence("entropy") <= 0.2, p.mean("z") >= 0.3],
}
KIND = cm.Levels("kind")


@pytest.mark.parametrize("name", DECLARATIONS)
def test_declarations_hold_within_each_group(name):
    train, target, declare = table(0, 3), table(1, 3, 300, 0.2), DECLARATIONS[name]
    problem = cm.Matching(train, target, ["sex"], by="area")
    problem = pickle.loads(pickle.dumps(problem.subject_to(declare(problem, train))))
    expected = separately(
        train, target, ["sex"], lambda p, rows: p.subject_to(declare(p, train.iloc[rows]))
    )[0]
    assert_allclose(problem.solve().weights, expected, atol=1e-4)


def test_values_prices_and_penalties():
    p = cm.Matching(TRAIN, TARGET, ["sex"], by="area")
    solution = p.penalize(-0.1 * p.mean("z")).solve()
    weighted = (TRAIN["z"] * solution.weights).groupby(TRAIN["area"]).mean()
    assert solution.value(p.mean("z")) == pytest.approx(weighted.to_dict())
    assert p.levels("kind") == [0, 1, 2, 3]
    assert solution.value(p.share("kind"))["a0"][3] == 0
    assert solution.prices().columns.tolist() == ["group", "term", "level", "price"]


def test_every_infeasible_group_is_named_with_its_remedies():
    train = table(0, 30, 40)
    hopeless = [f"a{k}" for k in range(0, 30, 2)]
    margins = {
        a: {"sex": {"f": 0.99, "m": 0.01} if a in hopeless else {"f": 0.5, "m": 0.5}}
        for a in set(train["area"])
    }
    with pytest.raises(cm.InfeasibleError) as caught:
        cm.match(train, margins, by="area", bounds=(0.2, 4))
    error = caught.value
    assert set(error.groups) == set(hopeless)
    lines = {line.partition(":")[0]: line for line in str(error).splitlines()}
    for area, own in error.groups.items():
        assert repr(own.remedy) in lines[repr(area)]
    assert own.remedy.problem.solve().certificate
    assert [way.advice.option for way in error.remedies] == ["within", "bounds"]
    assert all(way.problem.solve().certificate for way in error.remedies)


def test_a_group_beyond_the_training_range_is_not_hidden():
    target = TARGET.assign(z=TARGET["z"] + 9 * (TARGET["area"] == "a3"))
    with pytest.raises(cm.OverlapError, match="'a3'"):
        cm.match(TRAIN, target, ["z"], bins=2, by="area")


def test_a_huge_value_does_not_hide_a_miss():
    train = TRAIN.assign(z=TRAIN["z"].mask(TRAIN.index == 0, 1e9))
    weights = cm.match(train, TARGET, [cm.Mean("z")], by="area").weights
    found = (train["z"] * weights).groupby(train["area"]).mean()
    assert_allclose(found, TARGET.groupby("area")["z"].mean(), atol=1e-5)


@pytest.mark.parametrize("fault", ["multipliers", "weights"])
def test_a_stack_that_is_wrong_is_not_certified(monkeypatch, fault):
    certify, newton = solving.certify, solving.newton
    if fault == "multipliers":
        monkeypatch.setattr(solving, "newton", lambda *args: newton(*args) * 1.001)
    else:

        def moved(program, weights, *others):  # They still meet the targets.
            rows = np.flatnonzero(program.stack.parts[0][:120] == 0)[:2]
            weights[rows] += 0.05, -0.05
            return certify(program, weights, *others)

        monkeypatch.setattr(solving, "certify", moved)
    solution = cm.match(TRAIN, TARGET, ["sex"], by="area")
    assert not in_stacks(solution)[0]
    assert_allclose(solution.weights, separately(TRAIN, TARGET, ["sex"])[0])


def test_the_summary_and_plots_stay_short_with_a_thousand_groups(tmp_path):
    solution = cm.match(table(0, 1000, 30), table(1, 1000, 30), ["sex"], by="area", strength=5)
    assert len(repr(solution).splitlines()) < 15
    assert "in each of 1,000 groups" in repr(solution)
    assert len(solution.chart().labels) == 40
    solution.report(tmp_path / "report.html")
    assert "960 more groups" in (tmp_path / "report.html").read_text(encoding="utf-8")


def changed(area, **own):
    margins = margins_of(TARGET)
    margins[area] |= own
    return lambda: cm.match(TRAIN, margins, ON, by="area")


GROUPED = cm.Matching(TRAIN, TARGET, ["sex"], by="area")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cm.match(TRAIN, TARGET[TARGET["area"] != "a2"], ON, by="area"), "area is 'a2'"),
        (
            lambda: cm.match(TRAIN[TRAIN["area"] != "a2"], TARGET, ON, by="area"),
            "no training rows: 'a2'",
        ),
        (lambda: cm.match(TRAIN, TARGET.drop(columns="area"), ON, by="area"), "no column 'area'"),
        (lambda: cm.match(TRAIN, {"sex": {"f": 1, "m": 1}}, by="area"), "each group to its own"),
        (lambda: cm.match(dd.from_pandas(TRAIN), TARGET, ON, by="area"), "Dask"),
        (changed("a3", sex={"f": 300}), "group 'a3'.*leaves out 'm'"),
        (changed("a3", sex={"f": 100, "m": 100}), "group 'a3'.*must sum"),
        (changed("a3", sex={"f": "150", "m": 150}), "group 'a3'.*finite numbers"),
        (changed("a3", sex={"f": -1, "m": 301}), "group 'a3'.*finite numbers"),
        (changed("a3", z=[150, 150]), "group 'a3'.*make 3 bins"),
        (lambda: GROUPED.penalize(GROUPED.weights @ np.ones(720) / 720), "divides by 720"),
        (lambda: cm.match(TRAIN, TARGET, ON, by=TRAIN["area"]), "not a value for each row"),
        (GROUPED.to_cvxpy, r"problem.group\(key\)"),
        (lambda: GROUPED.solve().multipliers, r"solution.group\(key\)"),
        (lambda: GROUPED.group("a9"), "no group 'a9'"),
        (lambda: GROUPED.subject_to(GROUPED.weights[3] <= 1), "by position"),
        (lambda: GROUPED.solve().weigh(TRAIN.assign(area="b")), "group 'b'"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(cm.InputError, match=words):
        call()


def test_the_time_limit_is_for_all_the_groups():
    with pytest.raises(cm.ConvergenceError, match="time limit"):
        GROUPED.solve(time_limit=1e-9)
