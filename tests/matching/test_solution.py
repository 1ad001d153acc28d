"""What a solution reports, and how a problem takes its options."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching.oracles import closed_form
from tests.matching.problems import shifted

TRAIN = pd.DataFrame({"colour": ["red", "blue", "red", "red"], "size": [1.0, 2, 3, 6]})
MARGINS = {"colour": {"red": 0.5, "blue": 0.5}}


def test_balance():
    base = np.array([1.0, 2, 3, 4])
    solution = cm.match(TRAIN, MARGINS | {"size": 3.0}, base_weights=base, strength=1)
    balance, shares = solution.balance(), solution.weights / 10
    assert list(balance.columns) == ["term", "level", "train", "target", "weighted"]
    assert list(balance["term"][:2]) == ["colour", "colour"]
    assert list(balance["level"][:2]) == ["blue", "red"]
    assert_allclose(balance["train"], [0.2, 0.8, 3.8])
    assert_allclose(balance["target"], [0.5, 0.5, 3])
    assert_allclose(balance["weighted"], [shares[1], 1 - shares[1], shares @ TRAIN["size"]])


def test_a_term_can_be_named():
    solution = cm.match(TRAIN, TRAIN, [cm.Levels("colour", name="paint")])
    assert set(solution.balance()["term"]) == {"paint"}


def test_effective_sample_size():
    assert cm.match(TRAIN, MARGINS).ess == pytest.approx(4**2 / (2**2 + 3 * (2 / 3) ** 2))


def test_summary_says_how_columns_were_read_and_how_much_was_closed():
    train = pd.DataFrame({"colour": ["red", "blue"] * 50, "size": np.arange(100) // 2})
    target = train.loc[[*range(100), *range(0, 40, 2)]]
    summary = str(cm.match(train, target, ["colour", "size"], strength=3))
    for words in ("colour", "2 levels", "size", "10 bins", "75"):
        assert words in summary


@pytest.mark.parametrize("method", ["newton", "jacobi", "cvxpy"])
def test_history_ends_at_the_answer(method):
    solution = shifted(distance="entropy").problem().solve(method=method)
    history, last = solution.history, solution.history.iloc[-1]
    assert list(history.columns) == [
        "iteration",
        "objective",
        "lower_bound",
        "violation",
        "seconds",
    ]
    assert history["iteration"].is_monotonic_increasing
    assert history["seconds"].is_monotonic_increasing
    assert history["lower_bound"].max() <= solution.objective * (1 + 1e-6)
    assert last["objective"] == pytest.approx(solution.objective, rel=1e-5)
    assert last["violation"] <= 1e-6


def test_the_fast_path_is_the_default_and_does_not_load_cvxpy():
    script = (
        "import sys, numpy as np, cvxmatch as cm\n"
        "solution = cm.match(np.eye(3), {0: 0.5})\n"
        "str(solution), solution.balance()\n"
        "print(solution.method, 'cvxpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "newton False\n"


def test_replace_returns_a_new_problem():
    hard, soft = shifted(), shifted(strength=2)
    problem = hard.problem()
    assert_allclose(problem.replace(strength=2).solve().weights, closed_form(soft), atol=1e-6)
    assert_allclose(problem.solve().weights, closed_form(hard), atol=1e-6)


def test_matching_nothing_keeps_the_base_weights():
    assert_allclose(cm.match(TRAIN, TRAIN, [], base_weights="size").weights, TRAIN["size"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distance": "entrpy"}, "'entropy'"),
        ({"strength": -1}, "strength"),
        ({"strength": np.nan}, "strength"),
        ({"strength": "strong"}, "strength"),
        ({"bounds": (2, 1)}, "bound"),
        ({"bounds": 3}, "bound"),
        ({"bounds": (np.nan, 2)}, "bound"),
        ({"total": 0}, "total"),
        ({"total": np.inf}, "total"),
        ({"total": "fre"}, "free"),
        ({"bins": 0}, "bins"),
        ({"base_weights": [1, 2]}, "base.weights"),
        ({"base_weights": np.zeros(4)}, "base.weights"),
        ({"base_weights": "sise"}, "'size'"),
        ({"target_weights": [1, 2]}, "target.weights"),
    ],
    ids=str,
)
def test_bad_problem_options(options, message):
    with pytest.raises(cm.InputError, match=message):
        cm.match(TRAIN, MARGINS, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "newtn"}, "'newton'"),
        ({"method": "cvxpy", "solver": "CLARABELL"}, "CLARABEL"),
        ({"method": "newton", "solver": "SCS"}, "solver"),
        ({"method": "newton", "damping": 0.1}, "damping"),
        ({"method": "jacobi", "damping": -1}, "damping"),
        ({"tol": -1}, "tol"),
        ({"max_iter": -1}, "max_iter"),
    ],
    ids=str,
)
def test_bad_solve_options(options, message):
    with pytest.raises(cm.InputError, match=message):
        cm.Matching(TRAIN, MARGINS).solve(**options)
