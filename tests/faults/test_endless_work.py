"""Large problems that must end, with the answer or with an explanation that can be read."""

import numpy as np
import pandas as pd
import pytest

import cvxmatch as cm

LONGEST_MESSAGE = 1000


def failure(problem):
    with pytest.raises(cm.InfeasibleError) as caught:
        problem.solve()
    assert len(str(caught.value)) < LONGEST_MESSAGE
    return caught.value


def test_a_thousand_terms_are_matched():
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=(1000, 20_000), dtype=np.int8)
    # Weights that are linear in the indicators are optimal for the margins that they give.
    scores = sum(rng.normal(0, 0.004, 5)[column] for column in codes)
    best = 1 + scores - scores.mean()
    assert best.min() > 0
    margins = {
        j: dict(enumerate(np.bincount(column, best) / best.sum())) for j, column in enumerate(codes)
    }
    np.testing.assert_allclose(cm.match(codes.T, margins).weights, best, atol=1e-4)


def test_hundreds_of_means_that_are_out_of_reach_together():
    train = np.random.default_rng(0).standard_normal((2000, 768))
    # No row's own average is as high as that of the targets.
    assert train.mean(axis=1).max() < 0.3
    assert failure(cm.Matching(train, dict.fromkeys(range(768), 0.3))).conflict


def test_one_impossible_mean_among_hundreds_is_named_alone():
    values = np.random.default_rng(0).standard_normal((2000, 768))
    train = pd.DataFrame(values).add_prefix("x")
    margins = train.mean().to_dict() | {"x500": train["x500"].max() + 1}
    assert failure(cm.Matching(train, margins)).conflict == ("x500",)


def test_many_expectations_that_are_out_of_reach_together():
    train = np.random.default_rng(0).standard_normal((2000, 1500))
    assert train.mean(axis=1).max() < 0.3
    term = cm.Expectations(np.asarray, name="features")
    assert failure(cm.Matching(train, {term: [0.3] * 1500})).conflict


def test_one_impossible_constraint_among_a_thousand_is_named_alone():
    train = pd.DataFrame({"x": np.linspace(0, 1, 200), "g": np.arange(200) % 2})
    p = cm.Matching(train, {"g": {0: 0.5, 1: 0.5}})
    constraints = [(p.mean("x") <= 2 + k).set_label(f"harmless {k}") for k in range(1000)]
    constraints.insert(617, (p.mean("x") <= -1).set_label("impossible"))
    assert failure(p.subject_to(*constraints)).conflict == ("impossible",)


def test_an_effective_size_that_is_out_of_reach_on_many_rows():
    rng = np.random.default_rng(0)
    train = pd.DataFrame({"x": rng.standard_normal(100_000), "g": np.arange(100_000) % 4})
    # Moving a mean by one standard deviation leaves at most half the effective size.
    p = cm.Matching(train, {"x": 1.0, "g": dict.fromkeys(range(4), 0.25)})
    conflict = failure(p.subject_to(p.min_ess(90_000))).conflict
    assert "x" in conflict
    assert any("min_ess" in name for name in conflict)
