import cvxpy as cp
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import cvxmatch as cm

RNG = np.random.default_rng(0)
X, UNLABELED = RNG.normal(size=(40, 2)), RNG.normal(size=(200, 2))
Y = np.where(X[:, 0] + RNG.normal(size=40) > 0, 1, -1)
_VALUES, _VECTORS = np.linalg.eigh(rbf_kernel(X, gamma=2))
FEATURES = _VECTORS * np.sqrt(_VALUES.clip(0))


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("margins", ["density", "equal"])
def test_the_dual_agrees_with_the_primal(C, margins):
    model = cm.DensityMarginClassifier(C, 0.5, margins).fit(X, Y, X_unlabeled=UNLABELED)
    w = cp.Variable(40)
    hinge = cp.pos(model.margins_ - cp.multiply(Y, FEATURES @ w))
    primal = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(hinge))).solve("CLARABEL")
    assert model.certificates_[0].lower_bound == pytest.approx(primal, rel=1e-6)
    assert model.decision_function(X) == pytest.approx(FEATURES @ w.value, abs=1e-3)


def test_equal_margins_give_a_plain_svm():
    ours = cm.DensityMarginClassifier(2, 0.5, "equal").fit(X, Y)
    plain = LinearSVC(C=2, loss="hinge", fit_intercept=False, tol=1e-9, max_iter=10**6)
    expected = plain.set_params(random_state=0).fit(FEATURES, Y).decision_function(FEATURES)
    assert ours.decision_function(X) == pytest.approx(expected, abs=1e-4)


def test_margins_are_the_kernels_expectations():
    model = cm.DensityMarginClassifier(bandwidth=0.5).fit(X, Y, X_unlabeled=UNLABELED)
    means = rbf_kernel(X, model.density_.sample(100_000, 0), gamma=2).mean(axis=1)
    assert model.margins_ == pytest.approx(means / means.mean(), abs=0.03)


def test_units_and_constant_columns_do_not_matter():
    def scores(x):
        return cm.DensityMarginClassifier().fit(x, Y).decision_function(x)

    padded = np.column_stack([X, np.ones(40)])
    assert scores(padded * [1e-3, 1e5, 7] + 9) == pytest.approx(scores(padded), abs=1e-4)


def test_scikit_learn_accepts_it():
    check_estimator(cm.DensityMarginClassifier(), on_skip=None)


@pytest.mark.parametrize(
    "options", [{"C": 0}, {"margins": "wide"}, {"bandwidth": -1}, {"n_functions": -1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(cm.InputError, match=next(iter(options))):
        cm.DensityMarginClassifier(**options).fit(X, Y)


@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_settling_most_points_first_changes_nothing(C, monkeypatch):
    whole = cm.DensityMarginClassifier(C, 0.5).fit(X, Y)
    monkeypatch.setattr("cvxmatch.learning.margin_dual._FEW", 0)
    staged = cm.DensityMarginClassifier(C, 0.5).fit(X, Y)
    assert staged.decision_function(X) == pytest.approx(whole.decision_function(X), abs=1e-3)
