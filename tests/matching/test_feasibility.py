"""Problems with no answer, and those that only just have one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching.edge import verdicts
from tests.matching.problems import DISTANCES, shifted
from tests.messages import saying

HALVES = {"a": 0.5, "b": 0.5}


def test_verdicts_near_the_edge_agree_with_a_linear_program():
    seeds = verdicts(1000)
    assert seeds["wrong"] == []
    assert len(seeds["undecided"]) < 5
    assert min(len(seeds["solved"]), len(seeds["infeasible"])) > 300


@pytest.mark.parametrize("method", ["newton", "jacobi", "cvxpy"])
@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize(
    ("columns", "margins", "bounds", "words"),
    [
        pytest.param(
            {"g": list("aaaaaaaaab")}, {"g": HALVES}, (0, 2), [r"\bb\b", r"\b5\b"], id="cap"
        ),
        pytest.param({"x": [1, 2, 3]}, {"x": 5}, (0, None), [r"\b1\b", r"\b3\b"], id="range"),
        pytest.param(
            {"g": list("ab")},
            {"g": {"a": 0.5, "b": 0.25, "unseen": 0.25}},
            (0, None),
            ["unseen", r"0\.25|25(\.0+)?%", "strength"],
            id="no rows",
        ),
        pytest.param(
            {"left": list("ab"), "right": list("uv")},
            {"left": {"a": 0.7, "b": 0.3}, "right": {"u": 0.4, "v": 0.6}},
            None,
            ["left", "right"],
            id="tied columns",
        ),
        pytest.param(
            {"x": [0, 1, 2], "y": [0, 1, 4], "z": [0, 1, 8], "t": [0, 1, 16]},
            {"x": 1, "y": 2, "z": 3, "t": 4},
            (0, None),
            ["strength"],
            id="more statistics than rows",
        ),
    ],
)
def test_an_infeasible_problem_says_why(columns, margins, bounds, words, distance, method):
    options = {"bounds": bounds, "distance": distance}
    with pytest.raises(cm.InfeasibleError, match=saying(*words)):
        cm.Matching(pd.DataFrame(columns), margins, **options).solve(method=method)


def test_the_conflict_leaves_innocent_terms_out():
    train = pd.DataFrame({"left": list("aabb"), "right": list("aabb"), "innocent": list("abab")})
    margins = {"innocent": {"a": 0.6, "b": 0.4}, "left": {"a": 0.7, "b": 0.3}, "right": HALVES}
    with pytest.raises(cm.InfeasibleError) as caught:
        cm.match(train, margins)
    assert "innocent" not in str(caught.value)


def test_bounds_that_cannot_reach_the_total():
    with pytest.raises(cm.InfeasibleError, match="total"):
        shifted(bounds=(0, 2), total=1000, base_weights=np.ones(200)).problem().solve()


def test_a_large_table_can_be_infeasible():
    with pytest.raises(cm.InfeasibleError):
        shifted(100_000, (10, 4, 7, 12, 5, 20), bounds=(0.9, 1.1)).problem().solve()


def test_more_statistics_than_rows_can_be_feasible():
    powers = np.arange(3.0)[:, None] ** np.arange(1, 6)
    weights = np.array([0.5, 1, 1.5])
    solution = cm.match(powers, dict(enumerate(weights @ powers / 3)))
    assert_allclose(solution.weights, weights, atol=1e-6)


def seasons(beyond):
    """Two tables, with this many of the second's 100 rows warmer than any of the first's."""
    summer = np.r_[np.linspace(1, 49, 100 - beyond), np.linspace(60, 90, beyond)]
    return pd.DataFrame({"temp": np.linspace(0, 50, 500)}), pd.DataFrame({"temp": summer})


@pytest.mark.parametrize("term", ["temp", cm.Bins("temp", 4)])
def test_a_target_beyond_the_training_range_is_refused(term):
    with pytest.raises(cm.OverlapError, match=saying("temp", r"30(\.0)?%")):
        cm.match(*seasons(30), [term])


@pytest.mark.parametrize(
    ("beyond", "options"),
    [
        (15, {"on": ["temp"]}),
        (30, {"on": ["temp"], "strength": 10}),
        (30, {"on": [cm.Bins("temp", edges=[20, 40])]}),
    ],
)
def test_a_lack_of_overlap_that_is_let_through_is_reported(beyond, options):
    summary = str(cm.match(*seasons(beyond), **options))
    assert f"{beyond}%" in summary or f"{beyond}.0%" in summary


def test_chance_explains_a_lack_of_overlap_in_a_tiny_table():
    train, target = pd.DataFrame({"x": [1, 2, 3, 4]}), pd.DataFrame({"x": [0, 1.5, 2.5, 3.5]})
    assert_allclose(cm.match(train, target, [cm.Bins("x", 2)]).weights, [1.5, 1.5, 0.5, 0.5])
