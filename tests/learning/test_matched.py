import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import cvxmatch as cm
from tests.learning.problems import NAMES, bend

X, y, X_test, y_test, _ = bend(rows=150)
FIXED = {"strength": 10, "bins": 5}


def test_it_weights_when_that_helps():
    model = cm.MatchedRegressor(Ridge(), X_test, random_state=0).fit(X, y)
    chosen = model.tuning_.solution.problem.solve()
    np.testing.assert_allclose(
        model.estimator_.coef_, Ridge().fit(X, y, chosen.weights).coef_, rtol=1e-5
    )
    assert model.score(X_test, y_test) > 0.9 > Ridge().fit(X, y).score(X_test, y_test)


def test_a_classifier_with_named_classes():
    X, y, X_test, y_test, _ = bend(3)
    model = cm.MatchedClassifier(LogisticRegression(), X_test, **FIXED, random_state=0)
    model.fit(X, NAMES[y])
    expected = LogisticRegression().fit(X, y, cm.match(X, X_test, **FIXED).weights)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-5)
    assert model.score(X_test, NAMES[y_test]) == expected.score(X_test, y_test)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("rows", [150, 1500], ids=["a target as long as X", "a longer one"])
def test_in_a_pipeline_in_a_grid_search(routing, rows):
    inner, target = make_pipeline(StandardScaler(), Ridge()), X_test[:rows]
    model = make_pipeline(cm.MatchedRegressor(inner, target, decide=False, **FIXED))
    grid = {"matchedregressor__estimator__ridge__alpha": [2.0, 1e5]}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(model, grid, cv=2, scoring=lambda m, *_: m.score(X_test, y_test))
        fitted = search.fit(X, y).best_estimator_[-1].estimator_[-1]
    weights = cm.match(X, target, **FIXED).weights
    expected = Ridge(2.0).fit(StandardScaler().fit_transform(X), y, weights)
    np.testing.assert_allclose(fitted.coef_, expected.coef_)


def test_a_pipeline_can_transform_the_target():
    with sklearn.config_context(enable_metadata_routing=True):
        last = cm.MatchedRegressor(Ridge(), decide=False, **FIXED).set_fit_request(match_to=True)
        model = Pipeline(
            [("scale", StandardScaler()), ("last", last)], transform_input=["match_to"]
        )
        model.fit(X, y, match_to=X_test)
    np.testing.assert_allclose(last.weights_, cm.match(X, X_test, **FIXED).weights, atol=1e-8)


def test_without_deciding_a_strength_is_needed():
    with pytest.raises(cm.InputError, match="give a strength"):
        cm.MatchedRegressor(Ridge(), X_test, decide=False).fit(X, y)


class _ToItsUpperHalf:
    """The checks' data has many shapes, so no one `match_to` suits them all."""

    def fit(self, X, y):
        try:
            rows = np.asarray(X).real.astype(float)
            upper = rows[:, 0] >= np.sort(rows[:, 0])[len(rows) // 2]
            target = X[upper] if hasattr(X, "columns") else rows[upper]
        except ValueError, TypeError, IndexError, NotImplementedError:
            target = X
        return super().fit(X, y, match_to=target)


class Regressor(_ToItsUpperHalf, cm.MatchedRegressor):
    pass


class Classifier(_ToItsUpperHalf, cm.MatchedClassifier):
    pass


MATCHING = {"match_to": "replaced in fit", "strength": 1, "bins": 3, "method": cm.IWCV(2)}


@pytest.mark.parametrize(
    "model",
    [
        cm.MatchedRegressor(Ridge()),
        cm.MatchedClassifier(LogisticRegression()),
        Regressor(Ridge(), **MATCHING),
        Classifier(LogisticRegression(), **MATCHING),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_checks(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed, "\n".join(f"{name}: {error!r:.300}" for name, error in failed.items())
