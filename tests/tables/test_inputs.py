"""Tables and margins as people really have them."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching.oracles import assert_optimal, closed_form, post_stratified
from tests.matching.problems import DISTANCES, shifted
from tests.messages import saying

AAB = pd.DataFrame({"g": ["a", "a", "b"]})
HALVES = {"g": {"a": 0.5, "b": 0.5}}
DAYS = np.array(["2020-01-01", "2020-01-01", "2020-01-02"], dtype="datetime64[s]")
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}

distances = pytest.mark.parametrize("distance", DISTANCES)


def table(values):
    return pd.DataFrame({"g": values})


@pytest.mark.parametrize("target_library", LIBRARIES)
@pytest.mark.parametrize("train_library", LIBRARIES)
def test_every_library_gives_the_same_weights(train_library, target_library):
    def columns(seed):
        numbers = shifted(300, (3, 4, 2), means=2, seed=seed).train
        return {
            "text": [["b", "a", None][k] for k in numbers["c0"]],
            "integer": [[7, -2, 1000, None][k] for k in numbers["c1"]],
            "flag": numbers["c2"].to_numpy() == 1,
            "real": numbers["x0"].to_numpy(),
            "date": (1e6 * numbers["x1"].to_numpy()).astype(int).astype("datetime64[ms]"),
        }

    train, target = columns(0), columns(1)
    on = [*train, cm.Mean("real")]
    expected = cm.match(pd.DataFrame(train), pd.DataFrame(target), on)
    found = cm.match(LIBRARIES[train_library](train), LIBRARIES[target_library](target), on)
    assert_allclose(found.weights, expected.weights, atol=1e-8)
    assert list(found.balance()["level"][:7]) == ["a", "b", None, -2, 7, 1000, None]


def test_arrays_match_on_all_their_columns():
    train, target = (shifted(means=1, seed=seed).train for seed in (0, 1))
    expected = cm.match(train, target, list(train)).weights
    assert_allclose(cm.match(train.to_numpy(), target.to_numpy()).weights, expected, atol=1e-8)


@settings(derandomize=True, database=None, deadline=None, max_examples=20)
@given(
    names=st.permutations(["z", "10", "9", "é"]),
    columns=st.permutations(["c0", "c1", "c2"]),
    seed=st.integers(0, 1000),
    strength=st.sampled_from([None, 2]),
)
def test_names_order_and_index_do_not_matter(names, columns, seed, strength):
    case = shifted(strength=strength)
    order = np.random.default_rng(seed).permutation(len(case.train))
    train = case.train.map(names.__getitem__).iloc[order][columns].set_axis(order % 7)
    margins = {c: {names[k]: share for k, share in case.margins[c].items()} for c in columns}
    weights = cm.match(train, margins, strength=strength).weights
    assert_allclose(weights, closed_form(case)[order], atol=1e-6)


@pytest.mark.parametrize(
    ("train", "target"),
    [
        pytest.param([1, 1, 2], [1.0, 2.0], id="integers and floats"),
        pytest.param([0.0, -0.0, 1.0], [0.0, 1.0], id="signed zeros"),
        pytest.param(np.int8([-128, -128, 127]), [-128, 127], id="narrow integers"),
        pytest.param([2**60, 2**60, 2**60 + 1], [2**60, 2**60 + 1], id="huge integers"),
        pytest.param([True, True, False], [True, False], id="booleans"),
        pytest.param(
            pd.Categorical(list("aab"), ["b", "unused", "a"]),
            pd.Categorical(list("ab")),
            id="categories in another order",
        ),
        pytest.param(pd.Categorical(list("aab")), list("ab"), id="categorical and text"),
        pytest.param(DAYS, DAYS[1:].astype("datetime64[ns]"), id="date units"),
        pytest.param(["a", "a", None], ["a", np.nan], id="None and NaN"),
        pytest.param(np.array([None, np.nan, "a"], object), ["a", None], id="mixed missing"),
        pytest.param(pd.array([1, 1, None]), [1, np.nan], id="nullable integers"),
        pytest.param(pd.Categorical(["a", "a", None]), ["a", None], id="missing category"),
        pytest.param([DAYS[0], DAYS[0], pd.NaT], [DAYS[0], pd.NaT], id="NaT"),
    ],
)
def test_the_same_levels_in_other_types(train, target):
    assert_allclose(cm.match(table(train), table(target), ["g"]).weights, [0.75, 0.75, 1.5])


def test_nan_and_null_are_one_level():
    train = pl.DataFrame({"g": [None, np.nan, 1.0]})
    assert_allclose(cm.match(train, {"g": {1: 0.5, None: 0.5}}).weights, [0.75, 0.75, 1.5])


@distances
@pytest.mark.parametrize(
    ("base_weights", "expected"), [([1, 4, 5], [2, 8, 10]), ([0, 4, 1], [0, 10, 10])]
)
def test_base_weights_survive_within_a_cell(base_weights, expected, distance):
    solution = cm.match(AAB, HALVES, base_weights=base_weights, total=20, distance=distance)
    assert_allclose(solution.weights, expected)


@pytest.mark.parametrize("bad", [np.nan, -1, np.inf])
def test_a_bad_base_weight_names_its_row(bad):
    base_weights = np.where(np.arange(200) == 137, bad, 1.0)
    with pytest.raises(cm.InputError, match="137"):
        shifted(base_weights=base_weights).problem().solve()


def test_levels_are_never_pooled():
    train = np.repeat([f"level {k}" for k in range(40)], 2)
    target = np.repeat(train, np.arange(80) + 1)
    weights = cm.match(table(train), table(target), ["g"]).weights
    assert_allclose(weights, post_stratified(train, target), atol=1e-6)


@distances
def test_overlapping_margins_of_the_table_itself(distance):
    train = shifted().train
    on = [cm.Cross("c0", "c1"), cm.Cross("c1", "c2"), cm.Cross("c0", "c2")]
    assert_allclose(cm.match(train, train, on, distance=distance).weights, 1)


@distances
def test_repeated_and_nested_columns_change_nothing(distance):
    case = shifted(means=1, distance=distance)
    fine = case.margins["c1"]
    coarse = {0: fine[0] + fine[1], 1: fine[2] + fine[3]}
    train = case.train.assign(copy=case.train["c1"], half=case.train["c1"] // 2, y=case.train["x0"])
    margins = case.margins | {"copy": fine, "half": coarse, "y": case.margins["x0"]}
    assert_optimal(case, replace(case, train=train, margins=margins).problem().solve().weights)


@pytest.mark.parametrize(
    ("values", "mean", "expected"),
    [
        ([-2, 1, 3], 0, np.array([54, 36, 24]) / 38),
        ([-2e12, 1e12, 3e12], 0, np.array([54, 36, 24]) / 38),
        ([1e9 - 2, 1e9 + 1, 1e9 + 3], 1e9, np.array([54, 36, 24]) / 38),
        ([0.1, 0.1, 0.1], 0.1, 1),
    ],
)
def test_awkward_means(values, mean, expected):
    assert_allclose(cm.match(table(values), {"g": mean}).weights, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("first", "second"), [((0.33, 0.66), (0.5, 0.5)), ((50, 51), (40, 60)), ((20, 40), (30, 31))]
)
def test_margins_that_nearly_agree_are_normalised(first, second):
    train = pd.DataFrame({"g": [0, 0, 1, 1], "h": [0, 1, 0, 1]})
    margins = {"g": dict(enumerate(first)), "h": dict(enumerate(second))}
    weights = cm.match(train, margins, distance="entropy").weights
    assert_allclose(weights, 4 * np.outer(first, second).ravel() / sum(first) / sum(second), 1e-6)


@distances
@pytest.mark.parametrize("target", [{"g": {"a": 1, "b": 0}}, table(["a"])], ids=["dict", "table"])
def test_a_level_with_no_target_gets_no_weight(target, distance):
    train = table(["a"] * 100 + ["b"] * 37)
    solution = cm.match(train, target, ["g"], distance=distance)
    assert_allclose(solution.weights, [1.37] * 100 + [0] * 37)
    assert "37 rows" in str(solution)
    with pytest.raises(cm.InfeasibleError, match=r"\bb\b"):
        cm.match(train, target, ["g"], distance=distance, bounds=(0.1, None))


def test_a_level_with_no_rows_and_no_share_is_harmless():
    assert_allclose(cm.match(AAB, {"g": HALVES["g"] | {"c": 0}}).weights, [0.75, 0.75, 1.5])


def test_soft_matching_shows_the_miss_of_a_level_with_no_rows():
    solution = cm.match(table(list("ab")), {"g": {"a": 0.6, "b": 0.2, "c": 0.2}}, strength=1)
    assert_allclose(solution.weights, [1.2, 0.8])
    assert list(solution.balance().iloc[-1]) == ["g", "c", 0, pytest.approx(0.2), 0]


@pytest.mark.parametrize(
    ("train", "target", "on", "words"),
    [
        (AAB.assign(h=AAB["g"]), HALVES | {"h": {"a": 0.4, "b": 0.3}}, None, [r"\bg\b", r"\bh\b"]),
        (AAB, {"g": {"a": 0.4, "b": 0.3}}, None, [r"\bg\b", r"0\.7"]),
        (table(["a", "forgotten"]), {"g": {"a": 1}}, None, ["forgotten"]),
        (table(["north", "south"]), {"g": {"north": 0.5, "soth": 0.5}}, None, ["south", "soth"]),
        (AAB, {"g": {"a": 1.2, "b": -0.2}}, None, [r"\bg\b"]),
        (AAB, {"g": {"a": 1, "b": np.nan}}, None, [r"\bg\b"]),
        (AAB, {"g": 0.5}, None, [r"\bg\b"]),
        (table([17, 17]), table(["17", "17"]), ["g"], ["'17'", "[^']17[^']"]),
        (table(["north", "b"]), table(["North", "b"]), ["g"], ["'north'", "'North'"]),
        (table(["north", "b"]), table(["north ", "b"]), ["g"], ["'north'", "'north '"]),
        (table([1, np.inf]), {"g": 1}, None, [r"\bg\b", "infinite"]),
        (table([1, 2]), table([np.nan, np.nan]), [cm.Mean("g")], [r"\bg\b", "no values"]),
        (table([1, np.inf]), {"g": 1}, None, [r"\bg\b"]),
        (table([1, 2, 3]), {"g": [0.5, 0.5]}, None, ["edges"]),
        (table([1, 2, 3]), {"g": [0.5, 0.5]}, [cm.Bins("g", edges=[2, 3])], [r"\b3\b"]),
        (AAB, AAB, [cm.Bins("g")], [r"\bg\b"]),
        (AAB[:0], HALVES, None, ["empty|no rows"]),
        (AAB, AAB[:0], ["g"], ["empty|no rows"]),
        (AAB, AAB, None, [r"\bon\b"]),
        (pd.DataFrame({"region": ["a"]}), {"regoin": {"a": 1}}, None, ["regoin", "'region'"]),
        (AAB.assign(region=1), AAB.assign(Region=1), ["region"], ["target", "'Region'"]),
    ],
    ids=lambda value: " ".join(map(str, value)) if isinstance(value, list) else "",
)
def test_bad_input_is_named(train, target, on, words):
    with pytest.raises(cm.InputError, match=saying(*words)):
        cm.match(train, target, on)


def test_inputs_are_never_modified():
    train, target = (shifted(means=1, seed=seed).train.assign(w=2.0) for seed in (0, 1))
    margins, base_weights = {"c2": {0: 40, 1: 60}}, np.full(len(train), 3.0)
    before = copy.deepcopy((train, target, margins))
    cm.match(train, target, ["c0", "x0", cm.Mean("x0")], base_weights="w", target_weights="w")
    cm.match(train, margins, base_weights=base_weights, total=1)
    assert train.equals(before[0])
    assert target.equals(before[1])
    assert margins == before[2]
    assert np.all(base_weights == 3)


@pytest.mark.parametrize(
    "make",
    [
        lambda values: pl.DataFrame({"g": pl.Series(values, dtype=pl.Int128)}),
        lambda values: pa.table({"g": pa.array(map(str, values), pa.string_view())}),
        lambda values: pa.record_batch({"g": values}),
    ],
    ids=["128 bits", "string views", "record batch"],
)
def test_rarer_types(make):
    assert_allclose(cm.match(make([1, 1, 2]), make([1, 2]), ["g"]).weights, [0.75, 0.75, 1.5])


def test_a_column_of_missing_dates_goes_with_any_type():
    assert_allclose(cm.match(table(["a", None]), table([pd.NaT]), ["g"]).weights, [0, 2])


def test_nested_cells_are_refused():
    nested = pl.DataFrame({"g": [{"a": 1}, {"a": 2}]})
    with pytest.raises(cm.InputError, match="single values"):
        cm.match(nested, nested, ["g"])


@pytest.mark.parametrize("term", [cm.Bins("g", 4), cm.Bins("g", edges=[2**60 + 1, 2**60 + 2])])
def test_bins_tell_huge_integers_apart(term):
    train, target = (table(2**60 + np.array(k)) for k in ([0, 1, 2, 3], [0, 0, 0, 0, 1, 1, 2, 3]))
    assert_allclose(cm.match(train, target, [term]).weights, [2, 1, 0.5, 0.5])


@pytest.mark.parametrize(
    ("term", "arguments"),
    [(cm.Levels, "g"), (cm.Bins, "g"), (cm.Mean, "g"), (cm.Cross, "gh"), (cm.Components, [1])],
)
def test_a_misspelt_option_of_a_term(term, arguments):
    with pytest.raises(cm.InputError, match="Did you mean 'strength'"):
        term(*arguments, strenght=1)


def test_one_column_needs_no_list():
    assert cm.Components(1, "temp") == cm.Components(1, ["temp"])
    with pytest.raises(cm.InputError, match=r"no column 3\.5"):
        cm.match(AAB, AAB, on=3.5)


def test_terms_never_share_a_name():
    balance = cm.match(AAB, AAB, ["g", "g", cm.Levels("g", name="g (2)")]).balance()
    assert balance["term"].nunique() == 3


def test_the_target_of_a_mean_must_be_of_the_columns_kind():
    assert_allclose(
        cm.match(table(DAYS[1:]), {"g": DAYS[0] + np.timedelta64(6, "h")}).weights, [1.5, 0.5]
    )
    for values, mean in ((DAYS, 15), ([1, 2], DAYS[0])):
        with pytest.raises(cm.InputError, match=saying("dates", "numbers")):
            cm.match(table(values), {"g": mean})
