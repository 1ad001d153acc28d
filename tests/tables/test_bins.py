"""Where bins are cut, judged by the weights that matching on them alone must give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching.oracles import post_stratified

RNG = np.random.default_rng(0)
TRAIN, TARGET = RNG.permutation(1003) ** 1.5, RNG.uniform(0, 1000**1.5, 400)


def quantiles(values, bins):
    return np.sort(values)[np.arange(1, bins) * len(values) // bins]


def match(train, target, term="x", **options):
    return cm.match(pd.DataFrame({"x": train}), pd.DataFrame({"x": target}), [term], **options)


def assert_cut_at(edges, solution, train=TRAIN, target=TARGET):
    expected = post_stratified(np.digitize(train, edges), np.digitize(target, edges))
    assert_allclose(solution.weights, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("term", "options", "edges"),
    [
        ("x", {}, quantiles(TRAIN, 10)),
        ("x", {"bins": 4}, quantiles(TRAIN, 4)),
        (cm.Bins("x", 7), {}, quantiles(TRAIN, 7)),
        (cm.Bins("x", 300), {}, quantiles(TRAIN, 300)),
        (cm.Bins("x", 5, spacing="equal"), {}, np.linspace(0, TRAIN.max(), 6)[1:-1]),
        (cm.Bins("x", edges=[1000, 8000]), {}, [1000, 8000]),
    ],
)
def test_edges(term, options, edges):
    assert_cut_at(edges, match(TRAIN, TARGET, term, **options))


def test_quantiles_of_a_large_table_are_exact():
    train, target = np.random.default_rng(0).normal([[0], [0.3]], 1, (2, 200_001))
    assert_cut_at(quantiles(train, 10), match(train, target), train, target)


def test_bins_are_left_closed_and_take_a_list_of_shares():
    train = pd.DataFrame({"x": [-np.inf, 0.9, 1, 1.9, 2, np.inf]})
    solution = cm.match(train, {"x": [1, 2, 3]}, [cm.Bins("x", edges=[1, 2])])
    assert_allclose(solution.weights, [0.5, 0.5, 1, 1, 1.5, 1.5])


@pytest.mark.parametrize(
    ("spacing", "edges"), [("quantile", [5.0]), ("equal", [4.5])], ids=["quantile", "equal"]
)
def test_infinite_values_go_to_the_outer_bins(spacing, edges):
    train, target = np.r_[-np.inf, 0:10, np.inf], np.r_[-np.inf, 1, 2, 3, 4, 6, 7, 8, 9, 9, np.inf]
    assert_cut_at(edges, match(train, target, cm.Bins("x", 2, spacing=spacing)), train, target)


@pytest.mark.parametrize("units", [("s", "s"), ("ns", "ms")], ids=str)
@pytest.mark.parametrize("kind", ["datetime64", "timedelta64"])
def test_dates_and_durations_in_any_unit(kind, units):
    seconds = TRAIN.astype(int), TARGET.astype(int)
    times = [
        s.astype(f"{kind}[s]").astype(f"{kind}[{u}]") for s, u in zip(seconds, units, strict=True)
    ]
    assert_cut_at(quantiles(seconds[0], 10), match(*times), *seconds)


def test_dates_as_edges():
    days = pd.date_range("2020-01-01", periods=4)
    solution = match(days, days[[0, 1, 2, 3, 3, 3]], cm.Bins("x", edges=[days[3]]))
    assert_allclose(solution.weights, [2 / 3, 2 / 3, 2 / 3, 2])


def test_missing_values_are_a_last_bin():
    solution = match([1, 2, 3, 4, np.nan], [1, 3, 4, np.nan, np.nan], cm.Bins("x", 2))
    assert_allclose(solution.weights, [0.5, 0.5, 1, 1, 2])
    assert solution.balance()["level"].iloc[-1] is None


def test_a_target_of_ten_rows_is_still_binned():
    assert_cut_at(quantiles(TRAIN, 10), match(TRAIN, TARGET[:10]), target=TARGET[:10])


def test_few_distinct_numbers_are_levels():
    train, target = np.r_[[0] * 90, 1:10], np.r_[0:10, 5]
    assert_allclose(match(train, target).weights, post_stratified(train, target))


@pytest.mark.parametrize("others", [np.r_[1:101], -np.r_[1:101], np.r_[-50:0, 1:51]])
@pytest.mark.parametrize("ties", [900, 1900])
def test_a_heavily_tied_value_gets_a_bin_of_its_own(ties, others):
    train = np.r_[np.zeros(ties), others]
    solution = match(train, train[ties - 100 :])
    assert solution.balance()["train"].min() > 0
    assert_allclose(solution.weights, post_stratified(train == 0, train[ties - 100 :] == 0))


def test_bins_in_a_cross():
    train = pd.DataFrame({"x": TRAIN, "g": np.arange(len(TRAIN)) % 2})
    target = pd.DataFrame({"x": TARGET, "g": np.arange(len(TARGET)) % 3 // 2})
    cells = [2 * np.digitize(t["x"], quantiles(TRAIN, 3)) + t["g"] for t in (train, target)]
    solution = cm.match(train, target, [cm.Cross("g", cm.Bins("x", 3))])
    assert_allclose(solution.weights, post_stratified(*cells), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 0}, "bins"),
        ({"bins": 2.5}, "bins"),
        ({"bins": 10**10}, "bins"),
        ({"spacing": "equl"}, "'equal'"),
        ({"edges": [2, 1]}, "edges"),
        ({"edges": [1, np.nan]}, "edges"),
        ({"strength": -1}, "strength"),
    ],
    ids=str,
)
def test_bad_options(options, message):
    with pytest.raises(cm.InputError, match=message):
        match(TRAIN, TARGET, cm.Bins("x", **options))
