import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LinearRegression

import cvxmatch as cm
from tests.learning.problems import bend, least_squares, true_gain

X, y, X_test, y_test, _ = bend()


def test_the_choice_is_nearly_the_best_by_the_test_labels():
    best = cm.tune(least_squares, X, y, X_test, random_state=0)
    rows = best.table[1:]
    weights = {
        "margins": lambda r: cm.match(X, X_test, strength=r.strength, bins=r.bins).weights,
        "kernel": lambda r: cm.match(X, X_test, [cm.Kernel(rank=128)], strength=r.strength).weights,
        "classifier": lambda r: cm.classifier_weights(X, X_test, strength=r.strength),
    }
    assert set(rows["kind"]) == set(weights)
    each = [weights[row.kind](row) for row in rows.itertuples()]
    gains = [true_gain(least_squares, X, y, X_test, y_test, one) for one in each]
    np.testing.assert_allclose(rows["gain"], gains, rtol=0.1)
    np.testing.assert_allclose(rows["ess"], [w.sum() ** 2 / (w @ w) for w in each], rtol=1e-5)
    [chosen] = np.flatnonzero(rows["chosen"])
    assert gains[chosen] > 0.98 * max(gains)
    np.testing.assert_allclose(best.weights, each[chosen], atol=1e-5)


def test_strength_and_bins_are_given_only_where_they_give_the_weights_again():
    options = {"strengths": [0.01], "bins": [3], "random_state": 0}
    margins = cm.tune(least_squares, X, y, X_test, **options)
    assert (margins.kind, margins.strength, margins.bins, len(margins.table)) == (
        "margins",
        0.01,
        3,
        2,
    )
    kernel = cm.tune(least_squares, X, y, X_test, kernel_strengths=[100], **options)
    assert (kernel.kind, kernel.strength, kernel.bins) == ("kernel", None, None)
    assert "a kernel at strength 100" in repr(kernel)
    np.testing.assert_allclose(kernel.solution.problem.solve().weights, kernel.weights)


def test_not_weighting_is_a_candidate():
    def breaks_under_weights(X, y, weights):
        return least_squares(X, y + 100 * np.ptp(weights), weights)

    best = cm.tune(breaks_under_weights, X, y, X_test, strengths=[1, 10], random_state=0)
    assert not best.helps
    assert (best.strength, best.bins, best.solution) == (None, None, None)
    assert (best.weights == 1).all()
    assert best.table["chosen"].tolist() == [True] + [False] * 6


def test_a_problem_may_match_what_the_learner_does_not_see():
    train, test = (pd.DataFrame({"side": np.where(x[:, 0] > 0, "r", "l")}) for x in (X, X_test))
    problem = cm.Matching(train, test, ["side"], distance="entropy")
    inputs = sp.csr_array(X), y, sp.csr_array(X_test)
    best = cm.tune(LinearRegression(), *inputs, problem=problem, random_state=0)
    assert len(best.table) == 8  # Levels have no bins to vary.
    expected = problem.replace(strength=best.strength).solve().weights
    np.testing.assert_allclose(best.weights, expected, atol=1e-5)


def test_a_strength_that_cannot_be_met_is_left_out():
    train, test = pd.DataFrame({"k": ["a", "b"] * 150}), pd.DataFrame({"k": ["a", "a", "new"]})
    options = {"problem": cm.Matching(train, test, ["k"], strength=1), "method": "iwcv"}
    best = cm.tune(least_squares, X, y, X_test, strengths=[1, np.inf], **options)
    assert best.table["strength"].tolist() == [0, 1]
    with pytest.raises(cm.InfeasibleError):
        cm.tune(least_squares, X, y, X_test, strengths=[np.inf], **options)


@pytest.mark.parametrize("method", ["iwcv", "artificial_targets", "surrogate"])
def test_other_methods(method):
    assert cm.tune(
        LinearRegression(), X, y, X_test, [0], bins=[5], method=method, random_state=0
    ).helps


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"on": [0], "problem": cm.Matching(X, X_test)}, "not both"),
        ({"problem": cm.Matching(X[:50], X_test)}, "300 numbers"),
        ({"problem": [0]}, "must be a Matching"),
        ({"strengths": []}, "at least one"),
        ({"strengths": [1, "x"]}, "strength"),
        ({"X": sp.csr_array(X)}, "Sparse"),
        ({"X_test": X_test[:, :1]}, "same columns"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(cm.InputError, match=message):
        cm.tune(**{"estimator": least_squares, "X": X, "y": y, "X_test": X_test} | change)
