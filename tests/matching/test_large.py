"""Large tables, whose passes over the rows differ from those of small ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching.oracles import Case, assert_optimal, planted, post_stratified
from tests.matching.problems import DISTANCES, emptied, shifted, uneven

ROWS = 200_000
LEVELS = (10, 4, 7, 2, 12, 5, 20, 3, 8, 6)
EVERYTHING = {"means": 2, "base_weights": uneven(ROWS), "bounds": (0, 1.8)}

pytestmark = pytest.mark.parametrize("distance", DISTANCES)


@pytest.mark.parametrize(
    ("options", "zero_target"),
    [
        pytest.param({}, False, id="plain"),
        pytest.param({"means": 2}, False, id="means"),
        pytest.param({"base_weights": uneven(ROWS), "total": 1e6}, False, id="base weights"),
        pytest.param({"bounds": (0.5, 1.7)}, False, id="bounds"),
        pytest.param({"shift": 0.7}, False, id="large shift"),
        pytest.param({"strength": 5, "total": "free", "means": 1}, False, id="soft"),
        pytest.param({}, True, id="zero target"),
        pytest.param(EVERYTHING, True, id="everything"),
        pytest.param(
            EVERYTHING | {"levels": LEVELS[:3], "means": 0, "bounds": (0, 1.6)},
            True,
            id="few columns",
        ),
    ],
)
def test_optimality_conditions(options, zero_target, distance):
    case = shifted(ROWS, **{"levels": LEVELS, "shift": 0.2} | options, distance=distance)
    if zero_target:
        case = emptied(case, "c0", 0)
    weights = case.problem().solve().weights
    assert_optimal(case, weights)
    if "bounds" in options:
        assert np.isclose(weights, case.limits[1]).mean() > 0.001


def test_sorted_rows_with_a_rare_level(distance):
    """A subsample of this table is unlike the whole."""
    case = shifted(ROWS, LEVELS, distance=distance)
    train = case.train.sort_values(["c0", "c1"]).assign(rare=np.arange(ROWS) == 100_003)
    margins = case.margins | {"rare": {False: 1, True: 1}}
    case, weights = planted(replace(case, train=train, margins=margins), spread=0.1)
    assert_allclose(case.problem().solve().weights, weights, atol=1e-6)


def test_thousands_of_levels_alone(distance):
    rng = np.random.default_rng(0)
    train = rng.permutation(np.r_[:3000, rng.integers(3000, size=20_000)])
    target = rng.integers(3000, size=10_000)
    tables = pd.DataFrame({"g": train}), pd.DataFrame({"g": target})
    solution = cm.match(*tables, [cm.Levels("g")], distance=distance)
    assert_allclose(solution.weights, post_stratified(train, target), atol=1e-6)


def test_thousands_of_levels_beside_other_terms(distance):
    small = shifted(30_000, levels=(5,), means=1)
    train = small.train.assign(g=np.arange(30_000) % 3000)
    margins = small.margins | {"g": dict.fromkeys(range(3000), 1)}
    case, weights = planted(Case(train, margins, distance), spread=0.15)
    assert_allclose(case.problem().solve().weights, weights, atol=1e-6)


def test_threads_change_no_digit(distance, monkeypatch):
    problem, found = shifted(600_000, LEVELS, shift=0.2, distance=distance).problem, []
    for threads in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(problem().solve().weights)
    assert np.array_equal(*found)
    assert_optimal(shifted(600_000, LEVELS, shift=0.2, distance=distance), found[1])
