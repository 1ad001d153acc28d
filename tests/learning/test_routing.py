import numpy as np
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_squared_error, r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import cvxmatch as cm
from cvxmatch.learning.routing import fit_weighted
from tests.learning.problems import bend

X, y, X_test, _, WEIGHTS = bend(rows=90)


@pytest.fixture(autouse=True, params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield
        assert sklearn.get_config()["enable_metadata_routing"] == request.param


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def searched(model, **options):
    return GridSearchCV(model, {}, cv=3, **options)


def transformed(model):
    return TransformedTargetRegressor(model, func=np.negative, inverse_func=np.negative)


WRAPPED = {
    "pipeline": scaled,
    "nested": lambda m: scaled(make_pipeline("passthrough", m)),
    "transformed": lambda m: transformed(scaled(m)),
    "transformed step": lambda m: scaled(transformed(m)),
    "search": lambda m: searched(scaled(m)),
    "search step": lambda m: scaled(searched(m)),
    "search of transformed": lambda m: searched(transformed(scaled(m))),
    "search of steps": lambda m: GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("last", Ridge(1e6))]), {"last": [m]}, cv=3
    ),
    "vote": lambda m: VotingRegressor([("only", scaled(m))]),
}


@pytest.mark.parametrize("wrap", WRAPPED)
def test_weights_reach_the_learner_and_not_the_scaler(wrap):
    scaler = StandardScaler().fit(X)
    expected = Ridge(5).fit(scaler.transform(X), y, WEIGHTS).predict(scaler.transform(X_test))
    model = WRAPPED[wrap](Ridge(5))
    # Predictions at more points than there are coefficients fix the coefficients.
    np.testing.assert_allclose(fit_weighted(model, X, y, WEIGHTS).predict(X_test), expected)


@pytest.mark.parametrize("wrap", WRAPPED)
def test_a_learner_that_takes_no_weights_is_refused(wrap):
    model = WRAPPED[wrap](KNeighborsRegressor())
    with pytest.raises(cm.InputError, match=r"KNeighborsRegressor.*cannot reach"):
        cm.should_weight(model, X, y, X_test, WEIGHTS)
    with pytest.raises(cm.InputError, match="cannot reach"):
        cm.MatchedRegressor(model, X_test).fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(),
        CalibratedClassifierCV(KNeighborsClassifier()),
        OneVsRestClassifier(KNeighborsClassifier()),
        StackingRegressor([("near", KNeighborsRegressor())]),
    ],
)
def test_nor_may_it_hide_in_another(model):
    with pytest.raises(cm.InputError, match="cannot reach"):
        cm.should_weight(model, X, y > 2, X_test, WEIGHTS)


def test_weights_reach_a_calibrated_pipeline():
    fits = [
        fit_weighted(CalibratedClassifierCV(model, cv=2), X, y > 2, WEIGHTS)
        for model in (LogisticRegression(), make_pipeline(LogisticRegression()))
    ]
    np.testing.assert_allclose(*(fit.predict_proba(X_test) for fit in fits))


@pytest.mark.parametrize("wrap", [lambda m: m, make_pipeline])
@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({}, r2_score),
        ({"scoring": "r2"}, r2_score),
        ({"scoring": make_scorer(mean_squared_error)}, mean_squared_error),
        ({"scoring": {"score": "r2"}, "refit": "score"}, r2_score),
    ],
)
def test_a_search_scores_under_the_weights(wrap, options, metric):
    scores = [
        metric(y[b], Ridge().fit(X[a], y[a], WEIGHTS[a]).predict(X[b]), sample_weight=WEIGHTS[b])
        for a, b in KFold(3).split(X)
    ]
    search = fit_weighted(searched(wrap(Ridge()), **options), X, y, WEIGHTS)
    assert search.best_score_ == pytest.approx(np.mean(scores))


def test_a_scorer_that_cannot_weigh_is_refused():
    search = searched(Ridge(), scoring=lambda model, X, y: 0.0)
    with pytest.raises(cm.InputError, match="cannot reach"):
        fit_weighted(search, X, y, WEIGHTS)


def test_the_users_own_requests_stand():
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(StandardScaler().set_fit_request(sample_weight=True), Ridge())
        scaler = fit_weighted(model, X, y, WEIGHTS)[0]
        np.testing.assert_allclose(scaler.mean_, np.average(X, axis=0, weights=WEIGHTS))
        assert model[1].get_metadata_routing().fit.requests == {"sample_weight": None}
        with pytest.raises(cm.InputError, match="sample_weight=False"):
            fit_weighted(scaled(Ridge().set_fit_request(sample_weight=False)), X, y, WEIGHTS)
