"""Scorers, labelled rows, weights from classifiers, and how cautious `tune` is."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    RidgeClassifier,
)
from sklearn.metrics import get_scorer, mean_squared_error
from sklearn.tree import DecisionTreeClassifier

import cvxmatch as cm

RNG = np.random.default_rng(0)
X, X_TEST = RNG.normal(size=(1500, 2)), RNG.normal([0.9, 0], 1, size=(4000, 2))
RATIOS = np.exp(0.9 * X[:, 0] - 0.405)


def numbers(x, seed=0):
    return x[:, 0] ** 2 + x[:, 1] + np.random.default_rng(seed).normal(size=len(x))


def classes(x, seed=0):
    chances = expit(2 * x[:, 1] * (1 - x[:, 0]) + x[:, 0])
    return np.where(np.random.default_rng(seed).random(len(x)) < chances, "yes", "no")


def true_gain(model, y, y_test, scoring):
    scorer = get_scorer(scoring)
    scores = [scorer(model.fit(X, y, sample_weight=w), X_TEST, y_test) for w in (None, RATIOS)]
    return scores[1] - scores[0], scores[0]


@pytest.mark.parametrize(
    ("model", "label", "scoring"),
    [
        (LogisticRegression(), classes, "neg_log_loss"),
        (LogisticRegression(), classes, "roc_auc"),
        (RidgeClassifier(), classes, "roc_auc"),
        (LinearRegression(), numbers, "neg_mean_absolute_error"),
        (LinearRegression(), numbers, "r2"),
    ],
)
def test_a_scorers_gain_is_the_one_on_test_labels(model, label, scoring):
    y = label(X)
    verdict = cm.should_weight(model, X, y, X_TEST, RATIOS, "auto", 0, scoring=scoring)
    gain, before = true_gain(model, y, label(X_TEST, 1), scoring)
    assert verdict.interval[0] < gain < verdict.interval[1]
    assert verdict.standard_error < gain
    assert -verdict.error == pytest.approx(before, abs=0.12)
    assert f"raise {scoring}" in " ".join(repr(verdict).split())


@pytest.mark.parametrize(
    ("model", "label", "scoring"),
    [
        (LogisticRegression(), classes, "accuracy"),
        (LinearRegression(), numbers, "neg_mean_squared_error"),
    ],
)
def test_a_scorer_of_the_default_error_agrees_with_the_closed_form(model, label, scoring):
    question = model, X, label(X), X_TEST, RATIOS, "iwcv", 0
    exact, drawn = cm.should_weight(*question), cm.should_weight(*question, scoring=scoring)
    assert drawn.gain == pytest.approx(exact.gain, abs=0.1 * exact.standard_error)
    assert drawn.standard_error == pytest.approx(exact.standard_error, rel=0.35)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "roc_au"}, "roc_auc"),
        ({"scoring": mean_squared_error}, "make_scorer"),
        ({"scoring": "neg_log_loss"}, "predict_proba"),
        ({"scoring": "r2", "method": "artificial_targets"}, "no scoring"),
        ({"labelled": X}, "a pair"),
        ({"labelled": (X[:20], [1.0])}, "each of 20 rows"),
        ({"labelled": (X[:20], X[:20, 0]), "method": "iwcv"}, "corrects a surrogate"),
        ({"params": {"sample_weight": RATIOS}}, "cannot be given too"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cm.InputError, match=message):
        cm.should_weight(LinearRegression(), X[:99], numbers(X[:99]), X, RATIOS[:99], **options)


def test_other_arguments_reach_fit_with_their_own_rows():
    seen = []

    def fit(x, y, weights, first, mark):
        seen.append(np.array_equal(first, x[:, 0]) and mark == "here")
        return lambda at: np.full(len(at), np.average(y, weights=weights))

    params = {"first": X[:, 0], "mark": "here"}
    cm.should_weight(fit, X, numbers(X), X_TEST, RATIOS, "iwcv", params=params)
    assert seen == [True] * 11


def test_labelled_rows_narrow_a_verdict_whose_assumption_holds():
    few = X_TEST[:1500]
    question = LinearRegression(), X[:150], numbers(X[:150]), X_TEST, RATIOS[:150], "auto", 0
    alone = cm.should_weight(*question)
    helped = cm.should_weight(*question, labelled=(few, numbers(few, 2)))
    assert (alone.assumption_holds, helped.assumption_holds) == (None, True)
    assert helped.standard_error < 0.8 * alone.standard_error


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, pd.DataFrame])
def test_labelled_rows_overturn_a_verdict_when_the_relation_has_changed(form):
    y, y_test = numbers(X), numbers(X_TEST, 1) - 3 * X_TEST[:, 0]
    question = LinearRegression(), form(X), y, form(X_TEST), RATIOS, "auto", 0
    verdict = cm.should_weight(*question, labelled=(form(X_TEST[:50]), y_test[:50]))
    gain, _ = true_gain(LinearRegression(), y, y_test, "neg_mean_squared_error")
    assert cm.should_weight(*question).helps
    assert (verdict.helps, verdict.assumption_holds) == (False, False)
    assert verdict.interval[0] < gain < verdict.interval[1]
    predicted = LinearRegression().fit(X, y).predict(X_TEST[:50])
    assert verdict.error == pytest.approx(mean_squared_error(y_test[:50], predicted), rel=1e-4)
    assert "differently" in verdict.assumption


def test_the_interval_allows_for_a_surrogate_that_slights_rare_classes():
    images, digits = load_digits(return_X_y=True)
    rng = np.random.default_rng(1)
    train, test = np.split(rng.permutation(len(digits)), [900])
    train = train[(digits[train] > 4) | (rng.random(900) < 1 / 9)]
    x, y, x_test = images[train] / 64, digits[train], images[test] / 64
    weights = np.where(y < 5, 9.0, 1.0)
    model = LogisticRegression()
    low, high = cm.should_weight(model, x, y, x_test, weights, random_state=0).interval
    plain, weighted = (
        model.fit(x, y, sample_weight=w).score(x_test, digits[test])
        for w in (None, weights / weights.mean())
    )
    assert low < weighted - plain < high


def test_classifier_weights_are_the_density_ratio():
    x, x_test = np.random.default_rng(0).normal(size=(2, 20_000, 2))
    x_test = x_test * [1, 0.7] + [0.9, 0]
    ratios = np.exp(0.9 * x[:, 0] - 0.405 + x[:, 1] ** 2 * (1 - 0.7**-2) / 2) / 0.7
    weights = cm.classifier_weights(x, x_test)
    assert np.median(abs(np.log(weights / ratios))) < 0.03
    assert_allclose(cm.classifier_weights(x, x_test, strength=1), (1 + weights) / 2)


def test_classifier_weights_are_cross_fitted():
    """A tree that saw a training row would be sure of it, and give every row the same weight."""
    weights = cm.classifier_weights(X, X_TEST, DecisionTreeClassifier())
    assert np.average(X[:, 0], weights=weights) > 0.2


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()])
def test_label_shift_weights_find_the_new_shares(model):
    rng, shares = np.random.default_rng(0), np.array([[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]])
    y, y_test = (rng.choice(3, 6000, p=one) for one in shares)
    x, x_test = (rng.normal(1.5 * np.eye(3)[one]) for one in (y, y_test))
    weights = cm.label_shift_weights(model, x, np.array(["a", "b", "c"])[y], x_test)
    assert_allclose(np.bincount(y, weights) / 6000, shares[1], atol=0.03)
    assert len(np.unique(weights.round(9))) == 3


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("margins", {"strengths": [10]}),
        ("kernel", {"strengths": [1e-3], "kernel_strengths": [100]}),
        ("classifier", {"strengths": [1e-3], "classifier_strengths": [np.inf]}),
    ],
)
def test_the_recipe_gives_the_weights_again(kind, options):
    x, x_test = (pd.DataFrame(one[:400], columns=["a", "b"]) for one in (X, X_TEST))
    best = cm.tune(LinearRegression(), x, numbers(X[:400]), x_test, bins=[3], **options)
    assert best.kind == kind
    assert best.recipe in repr(best)
    assert_allclose(
        eval(best.recipe, {"cm": cm, "X": x, "X_test": x_test}), best.weights, atol=1e-5
    )


def test_weak_evidence_leads_to_weaker_weights_than_the_greatest_estimate():
    x, noise = X[:120], np.random.default_rng(3).normal(size=120)
    y, strengths = 0.5 * x[:, 0] ** 2 + 2 * noise, [0.1, 0.3, 1, 3, 10, 100]
    best = cm.tune(LinearRegression(), x, y, X_TEST, strengths=strengths, bins=[3], random_state=0)
    table = best.table.set_index("strength")
    assert table["chosen"].idxmax() < table["gain"].idxmax()


@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", lambda m, x, y: m.score(x, y)])
def test_a_scorer_follows_labels_beyond_their_training_range(scoring):
    rng = np.random.default_rng(0)
    x, x_test = rng.uniform(0, 2, (300, 1)), rng.uniform(1.7, 2.6, (500, 1))
    y, weights = x[:, 0] ** 2 + 0.1 * rng.normal(size=300), np.exp(3 * x[:, 0])
    verdict = cm.should_weight(
        LinearRegression(), x, y, x_test, weights, "auto", 0, scoring=scoring
    )
    assert verdict.interval[0] > 0


def test_a_scorer_that_needs_positive_labels_gets_them():
    counts = np.random.default_rng(0).poisson(np.exp(X[:300, 0] ** 2 / 4))
    question = PoissonRegressor(), X[:300], counts, X_TEST[:300], RATIOS[:300], "auto", 0
    assert cm.should_weight(*question, scoring="neg_mean_poisson_deviance").helps


def test_a_forest_that_is_sure_by_chance_does_not_take_all_the_weight():
    weights = cm.classifier_weights(X[:300], X[300:600], RandomForestClassifier(20))
    assert weights.sum() ** 2 / (weights @ weights) > 50
