"""Learners and their data as people really pass them."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, ShuffleSplit

import cvxmatch as cm

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(0, 1, 120), "b": RNG.normal(5, 1, 120)})
Y = X["a"] ** 2 + X["b"] + RNG.normal(0, 0.3, 120)
X_TEST = pd.DataFrame({"a": RNG.normal(0.7, 0.6, 80), "b": RNG.normal(5, 1, 80)})
WEIGHTS = cm.match(X, X_TEST, "a", strength=10).weights


def by_position(X, y, weights):
    """A learner that takes no notice of columns' names."""
    model = LinearRegression().fit(np.asarray(X), y, weights)
    return lambda rows: model.predict(np.asarray(rows))


class ByPosition(LinearRegression):
    def fit(self, X, y, sample_weight=None):
        return super().fit(np.asarray(X), y, sample_weight)

    def predict(self, X):
        return super().predict(np.asarray(X))


def verdict(learner=by_position, X=X, y=Y, X_test=X_TEST, weights=WEIGHTS, method="auto"):
    return cm.should_weight(learner, X, y, X_test, weights, method, random_state=0)


def test_columns_are_paired_by_name():
    swapped = X_TEST[["b", "a"]]
    assert verdict(X_test=swapped) == verdict()
    options = {"strengths": [10], "bins": [5], "random_state": 0}
    tuned = [cm.tune(by_position, X, Y, test, **options).verdict for test in (X_TEST, swapped)]
    assert tuned[0] == tuned[1]
    model = cm.MatchedRegressor(ByPosition(), swapped, strength=10, decide=False).fit(X, Y)
    assert_allclose(model.predict(swapped), model.predict(X_TEST))
    with pytest.raises(cm.InputError, match="'b'"):
        verdict(X_test=X_TEST[["a"]])


def test_labels_or_weights_in_another_order_are_refused():
    for given in {"y": Y[::-1]}, {"weights": pd.Series(WEIGHTS)[::-1]}:
        with pytest.raises(cm.InputError, match="another order"):
            verdict(**given)
    with pytest.raises(cm.InputError, match="another order"):
        cm.MatchedRegressor(Ridge(), X_TEST).fit(X, Y[::-1])


@pytest.mark.parametrize("test_gaps", [0, 1])
def test_rows_with_gaps_keep_their_weight_unless_the_test_rows_have_a_share_of_them(test_gaps):
    train, test = X.copy(), X_TEST.copy()
    train.loc[:29, "b"], test.loc[: test_gaps - 1, "b"] = np.nan, np.nan
    booster = HistGradientBoostingRegressor(max_iter=2)
    model = cm.MatchedRegressor(booster, test, "b", strength=None, bins=3, decide=False)
    assert_allclose(model.fit(train, Y).weights_[:30], 4 / 80 if test_gaps else 1)


def test_a_masked_label_is_missing():
    with pytest.raises(cm.InputError, match="row 7"):
        verdict(y=np.ma.masked_where(np.arange(120) == 7, Y))


def test_a_search_over_boosting_gets_the_weights():
    booster = HistGradientBoostingRegressor(max_iter=5, random_state=0)
    search = GridSearchCV(booster, {"max_depth": [2]}, cv=2)
    alone = verdict(booster.set_params(max_depth=2), method="surrogate")
    assert verdict(search, method="surrogate").gain == pytest.approx(alone.gain)
    assert alone.gain != 0


def test_wide_inputs_under_pandas_output():
    wide, wide_test = (
        pd.concat([t, pd.DataFrame(RNG.normal(size=(len(t), 210))).add_prefix("z")], axis=1)
        for t in (X, X_TEST)
    )
    expected = verdict(Ridge(), wide, X_test=wide_test)
    with sklearn.config_context(transform_output="pandas"):
        assert verdict(Ridge(), wide, X_test=wide_test) == expected


def test_a_seed_fixes_the_splitter_of_a_search():
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 30, 100]}, cv=ShuffleSplit(1, test_size=3))
    assert len({verdict(search, method="surrogate").gain for _ in range(4)}) == 1
    assert search.cv.random_state is None


@pytest.mark.parametrize("method", ["auto", "surrogate", "iwcv", "artificial_targets"])
def test_constant_labels_have_no_gain(method):
    found = verdict(LinearRegression(), y=np.full(120, 0.1), method=method)
    assert (found.helps, found.gain) == (False, 0)


def test_the_scale_of_the_weights_is_irrelevant():
    assert verdict(weights=WEIGHTS * 1e307).gain == pytest.approx(verdict().gain)
