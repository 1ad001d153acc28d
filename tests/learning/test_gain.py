import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from joblib import parallel_config
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import cvxmatch as cm
from tests.learning.problems import NAMES, as_function, bend, least_squares, true_gain

VOTE = cm.ArtificialTargets(targets=5)
ESTIMATES = ["auto", "surrogate", "iwcv"]


@pytest.mark.parametrize("method", ESTIMATES)
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("helpful", [True, False])
def test_the_gain_is_the_one_that_test_labels_show(method, classes, helpful):
    X, y, X_test, y_test, weights = bend(classes, rows=800)
    if not helpful:  # Weight the far side. Cross-validation takes weights on trust, and is fooled.
        weights = np.where(X[:, 0] < -0.5, 1.0, 0.01)
    model = LogisticRegression() if classes else LinearRegression()
    verdict = cm.should_weight(model, X, y, X_test, weights, method, 0)
    truth = true_gain(as_function(model), X, y, X_test, y_test, weights)
    assert (truth > 0) == helpful
    assert verdict.method == method
    if helpful or method != "iwcv":
        assert verdict.helps == helpful
        assert verdict.gain == pytest.approx(truth, rel=0.3)


@pytest.mark.parametrize("method", [*ESTIMATES, VOTE])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_function_and_named_labels_change_nothing(method, classes):
    X, y, X_test, _, weights = bend(classes, rows=80)
    model = LogisticRegression() if classes else LinearRegression()
    expected = cm.should_weight(model, X, y, X_test, weights, method, 0)
    others = [(model, NAMES[y].tolist())] if classes else [(least_squares, y)]
    if classes and method is not VOTE:  # The vote's targets come from probabilities, if any.
        others += [(as_function(model), y), (as_function(model), pd.Series(NAMES[y]))]
    for learner, labels in others:
        verdict = cm.should_weight(learner, X, labels, X_test, 7 * weights, method, 0)
        assert verdict.gain == pytest.approx(expected.gain, rel=1e-8)


def with_text(x):
    gappy = np.where(np.arange(len(x)) % 9, x[:, 1], np.nan)
    side = [None if abs(v) < 0.2 else "left" if v < 0 else "right" for v in x[:, 0]]
    day = np.datetime64("2020-01-01", "ms") + (x[:, 0] * 1e9).astype("m8[ms]")
    note = [f"row {k}" for k in range(len(x))]
    return {"a": x[:, 0], "b": gappy, "side": side, "day": day, "note": note}


def two_columns(X):
    return np.nan_to_num(np.column_stack([X["a"], X["b"]]))


FORMS = {
    "pandas": (lambda x: pd.DataFrame(with_text(x), index=np.arange(len(x))[::-1]), two_columns),
    "polars": (lambda x: pl.DataFrame(with_text(x)), two_columns),
    "sparse": (sp.csr_array, lambda X: X.toarray()),
    "lists": (np.ndarray.tolist, np.array),
    "images": (lambda x: x[:, :, None], lambda X: X[:, :, 0]),
}


@pytest.mark.parametrize("method", ["auto", "iwcv", VOTE])
@pytest.mark.parametrize("form", FORMS)
def test_any_inputs_reach_the_learner_untouched(method, form):
    X, y, X_test, y_test, weights = bend(rows=150)
    (wrap, unwrap), seen = FORMS[form], []
    X, X_test = wrap(X), wrap(X_test)

    def fit(X, y, weights):
        seen.append(X)
        assert weights.mean() == pytest.approx(1)
        predict = least_squares(unwrap(X), y, weights)
        return lambda X: seen.append(X) or predict(unwrap(X))

    verdict = cm.should_weight(fit, X, y, X_test, weights, method, 0)
    assert seen[0] is X
    assert seen[1] is X_test
    assert {type(table) for table in seen} == {type(X)}
    if method is not VOTE:
        truth = true_gain(fit, X, y, X_test, y_test, weights)
        assert verdict.gain == pytest.approx(truth, rel=0.4)


@pytest.mark.parametrize("method", ["auto", "iwcv", VOTE])
def test_a_list_of_texts(method):
    rng = np.random.default_rng(0)

    def reviews(rows, share):
        ironic, kind = rng.random(rows) < share, rng.random(rows) < 0.5
        texts = [
            f"{'sure' if i else 'truly'} {'great' if k else 'awful'} w{rng.integers(50)}"
            for i, k in zip(ironic, kind, strict=True)
        ]
        return texts, np.where(ironic ^ kind, "good", "bad"), np.where(ironic, 9.0, 0.2)

    (X, y, weights), X_test = reviews(200, 0.2), reviews(100, 0.95)[0]
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    verdict = cm.should_weight(model, X, y, X_test, weights, method, 0)
    # Unweighted, every ironic review is wrong; weighted, every sincere one.
    assert method is VOTE or verdict.gain == pytest.approx(0.9, abs=0.25)


def test_cross_validation_is_its_definition():
    X, y, X_test, _, weights = bend(rows=20)
    drops = [
        true_gain(least_squares, X[rest], y[rest], X[one], y[one], weights[rest])
        for rest, one in LeaveOneOut().split(X)
    ]
    verdict = cm.should_weight(least_squares, X, y, X_test, weights, cm.IWCV(folds=20))
    assert verdict.gain == pytest.approx(np.average(drops, weights=weights), rel=1e-10)


def test_a_surrogate_that_knows_the_truth_gives_the_true_gain():
    X, y, X_test, _, weights = bend()

    def truth(X):
        return 2 * np.abs(X[:, 0]) + X[:, 1]

    verdict = cm.should_weight(Ridge(), X, y, X_test, weights, cm.Surrogate(lambda *_: truth))
    expected = true_gain(as_function(Ridge()), X, y, X_test, truth(X_test), weights)
    assert verdict.gain == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("classes", [0, 3])
def test_a_surrogate_needs_no_weights(classes):
    X, y, X_test, _, weights = bend(classes)
    model, own = (LogisticRegression(), KNeighborsClassifier()) if classes else (Ridge(), None)
    assert cm.should_weight(model, X, y, X_test, weights, cm.Auto(own or KNeighborsRegressor()), 0)


def test_auto_drops_a_bad_surrogate():
    X, y, X_test, _, weights = bend()
    bad = cm.Auto(lambda *_: lambda X: -5 * X[:, 0])
    verdict = cm.should_weight(Ridge(), X, y, X_test, weights, bad, 0)
    assert verdict.trust < 0.01
    by_folds = cm.should_weight(Ridge(), X, y, X_test, weights, "iwcv", 0)
    assert verdict.gain == pytest.approx(by_folds.gain, rel=0.01)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(30)])
@pytest.mark.parametrize("repeated_column", [False, True])
def test_the_batch_equals_refitting(model, repeated_column):
    X, y, X_test, _, weights = bend()
    weights[:40] = 0
    if repeated_column:
        X, X_test = X[:, [0, 1, 0]], X_test[:, [0, 1, 0]]
    batch, refit = (
        cm.should_weight(model, X, y, X_test, weights, cm.ArtificialTargets(12, batch=batch), 0)
        for batch in (True, False)
    )
    assert batch.votes == refit.votes
    for name in ("gain", "standard_error", "sample_loss", "match_benefit"):
        assert getattr(batch, name) == pytest.approx(getattr(refit, name), rel=1e-10)


def test_the_sample_loss_is_the_variance_that_weights_add():
    X, y, X_test, _, weights = bend()
    design, test = (np.column_stack([x, np.ones(len(x))]) for x in (X, X_test))
    plain, weighted = (
        test @ np.linalg.solve((design.T * w) @ design, design.T * w) for w in (1, weights)
    )
    noise = np.mean((least_squares(X, y, np.ones(len(y)))(X) - y) ** 2)
    added = noise * (np.sum(weighted**2) - np.sum(plain**2)) / len(test)
    verdict = cm.should_weight(
        LinearRegression(), X, y, X_test, weights, cm.ArtificialTargets(20_000), 0
    )
    # The verdict's noise is out of fold, and so a few percent larger.
    assert verdict.sample_loss == pytest.approx(added, rel=0.1)
    assert verdict.gain == pytest.approx(verdict.match_benefit - verdict.sample_loss)


def plane(rng):
    slopes = rng.normal(size=2)
    return lambda X: X @ slopes


@pytest.mark.parametrize(
    ("classes", "threshold"), [(0, None), (2, None), (2, "sign"), (3, "round")]
)
@pytest.mark.parametrize("own", [False, True])
def test_the_papers_thresholds_and_a_users_generator(classes, threshold, own):
    X, y, X_test, _, weights = bend(classes, rows=80)
    method = cm.ArtificialTargets(5, plane if own else None, threshold)
    model = LogisticRegression() if classes else Ridge()
    verdict = cm.should_weight(model, X, y, X_test, weights, method, 0)
    assert verdict.helps == (verdict.votes >= 3)
    assert f"{verdict.votes} of 5 targets" in repr(verdict).replace("\n", " ")


@pytest.mark.parametrize("method", ["auto", "iwcv", VOTE])
def test_a_seed_fixes_the_verdict_whatever_the_jobs(method):
    X, y, X_test, _, weights = bend(rows=60)
    model = ExtraTreesRegressor(2)
    # Processes take seconds to start, so one method stands for all there.
    with parallel_config("loky" if method == "iwcv" else "threading"):
        first, again, other = (
            cm.should_weight(model, X, y, X_test, weights, method, seed, n_jobs=jobs)
            for seed, jobs in [(1, None), (1, 2), (2, None)]
        )
    assert first == again != other
    assert model.random_state is None
    assert not hasattr(model, "estimators_")


@pytest.mark.parametrize("method", ["auto", "surrogate", "iwcv", VOTE])
@pytest.mark.parametrize("flat", ["weights", "labels", "inputs"])
def test_nothing_to_gain(method, flat):
    X, y, X_test, _, weights = bend(rows=40)
    y = np.full(40, 3.0) if flat == "labels" else y
    X, X_test = (X * 0, X_test * 0) if flat == "inputs" else (X, X_test)
    weights = weights if flat == "labels" else np.ones(40)
    verdict = cm.should_weight(Ridge(), X, y, X_test, weights, method, 0)
    assert verdict.gain == pytest.approx(0, abs=1e-20)
    assert np.isfinite(verdict.standard_error)


@pytest.mark.parametrize("method", ["auto", VOTE])
def test_a_class_of_one_row(method):
    X, y, X_test, _, weights = bend(2, rows=60)
    y[0] = 5
    assert np.isfinite(
        cm.should_weight(LogisticRegression(), X, y, X_test, weights, method, 0).gain
    )


def test_the_verdict_in_words():
    close, clear = cm.Verdict(True, 1, 0.6, 9, "iwcv"), cm.Verdict(False, -1, 0.1, 9, "iwcv")
    assert repr(close).startswith("Too close to call; it leans toward")
    assert repr(clear).startswith("Do not weight.\nBy iwcv, the weights would raise")
    assert "assumes" in repr(clear)
    assert clear.interval == (-1.2, -0.8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": "ridge"}, "must be a scikit-learn estimator"),
        ({"estimator": Ridge}, "must be a scikit-learn estimator"),
        ({"estimator": lambda *_: None}, "must return a function"),
        ({"estimator": lambda *_: lambda X: [1.5]}, "1 predictions for 1,500 rows"),
        ({"y": np.ones(5)}, "one label for each"),
        ({"y": np.r_[np.nan, np.ones(299)]}, "missing in row 0"),
        ({"X_test": np.ones((0, 2))}, "a test row"),
        ({"weights": -np.ones(300)}, "not negative"),
        ({"weights": np.ones(3)}, "300 numbers"),
        ({"method": "cv"}, "Unknown method"),
        ({"method": cm.ArtificialTargets(threshold="sign")}, "not for these labels"),
        ({"task": "classification"}, "not classes"),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y, X_test, _, weights = bend()
    given = {"estimator": Ridge(), "X": X, "y": y, "X_test": X_test, "weights": weights}
    with pytest.raises(cm.InputError, match=message):
        cm.should_weight(**given | change)
