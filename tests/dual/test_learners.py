"""The errors are the real learners', and the methods past enumeration minimise them."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import cvxmatch as cm
from tests.dual import oracles

Dual, fourier, polynomial = cm.DualDistribution, cm.features.fourier, cm.features.polynomial


def simulate(z, test, p, n, noise, prior, learner, runs=40_000):
    """The mean test error of real fits, and its standard error."""
    rng, k = np.random.default_rng(1), z.shape[1]
    x, theta = z[rng.choice(len(z), (runs, n), p=p)], rng.normal(0, prior**0.5, (runs, k, 1))
    y = x @ theta + rng.normal(0, noise**0.5, (runs, n, 1))
    if learner == "ridge":
        fit = np.linalg.solve(x.mT @ x + noise / prior * np.eye(k), x.mT @ y)
    else:
        fit = np.linalg.pinv(x, 1e-10) @ y
    errors = np.square((fit - theta)[..., 0] @ z.T) @ test
    return errors.mean(), errors.std() / runs**0.5


@pytest.mark.parametrize("learner", ["ridge", "minimum_norm"])
@pytest.mark.parametrize(("d", "k", "n"), [(5, 3, 4), (3, 5, 2), (30, 3, 20)])
def test_closed_forms_match_simulation(learner, d, k, n):
    (z, test), p = oracles.bell(d, fourier(k)), np.arange(2, d + 2) / (d * (d + 3) / 2)
    mean, noise = simulate(z, test, p, n, 0.5, 3, learner)
    assert noise < 0.01 * mean
    error = Dual.linear(z, test, n, 0.5, 3, learner).expected_error(p)
    assert error == pytest.approx(mean, abs=4 * noise)


def test_auto_past_enumeration_more_than_halves_the_error():
    z, test = oracles.bell(100, fourier(11))
    solution = Dual.linear(z, test, 30).solve()
    assert (solution.method, solution.certificate.is_global) == ("stochastic", False)
    assert solution.matched_error == pytest.approx(1.87, abs=0.04)
    x = z[solution.sample(30 * 50_000, 5)].reshape(-1, 30, 11)
    fresh = np.einsum("bij,ij->b", np.linalg.inv(x.mT @ x + np.eye(11) / 10), (z.T * test) @ z)
    assert np.mean(fresh) <= 0.82
    assert solution.error == pytest.approx(np.mean(fresh), abs=4 * solution.standard_error)


@pytest.mark.parametrize("learner", ["ridge", "minimum_norm"])
@pytest.mark.parametrize(("d", "n"), [(4, 3), (40, 1), (40, 12), (40, 400), (300, 5)])
def test_auto_is_never_worse_than_matched(d, n, learner):
    rng = np.random.default_rng(d + n)
    problem = Dual.linear(rng.normal(size=(d, 3)), rng.dirichlet([0.3] * d), n, learner=learner)
    solution = problem.solve()
    assert solution.error <= solution.matched_error


@pytest.mark.parametrize("cap", [None, 0.1])
@pytest.mark.parametrize("basis", [fourier(5), polynomial(3)], ids=["fourier", "polynomial"])
def test_large_sample_matches_matrix_frac(basis, cap):
    z, test = oracles.bell(21, basis)
    p, root = cp.Variable(21, nonneg=True), np.linalg.cholesky((z.T * test) @ z)
    trace = cp.matrix_frac(root, z.T @ cp.diag(p) @ z)
    least = cp.Problem(cp.Minimize(trace), [cp.sum(p) == 1, p <= (cap or 1)]).solve("CLARABEL")
    problem = Dual.linear(z, test, 100_000, noise=2)
    problem = problem.subject_to(problem.p <= cap) if cap else problem
    assert problem.to_cvxpy(large_sample=True).solve("CLARABEL") == pytest.approx(least, rel=1e-6)
    for solver in None, "CLARABEL":
        solution = problem.solve("large_sample", solver)
        assert solution.objective == pytest.approx(least, rel=1e-6)
        assert solution.error * 100_000 / 2 == pytest.approx(least, rel=1e-3)
        assert not solution.certificate.is_global


@pytest.mark.parametrize("learner", ["ridge", "minimum_norm"])
def test_badly_scaled_features_lose_no_direction(learner):
    # With n far above k the basis does not matter, so the raw powers must do as the scaled ones.
    x, test = np.linspace(0, 1000, 12), np.arange(1, 13)
    raw, scaled = (Dual.linear(polynomial(4)(v), test, 5000, 1, 1e6, learner) for v in (x, x / 1e3))
    scaled = scaled.replace(prior=1e12)
    ours, expected = raw.solve("large_sample"), scaled.solve("large_sample")
    assert ours.objective == pytest.approx(expected.objective, rel=1e-6)
    assert ours.error == pytest.approx(expected.error, rel=1e-3)


@pytest.mark.parametrize("method", ["newton", "gp", "stochastic"])
def test_badly_scaled_features_with_singular_training_sets(method):
    # The posterior covariance of the predictions, in exact arithmetic.
    z, test = polynomial(3)([0, 100, 300, 1000]), np.array([0.4, 0.3, 0.2, 0.1])
    kernel = (exact := np.vectorize(Fraction)(z)) @ exact.T * 10

    def error(counts):
        posterior = kernel
        for i in np.flatnonzero(counts):
            gain = posterior[i] / (posterior[i, i] + Fraction(1, int(counts[i])))
            posterior = posterior - np.outer(gain, posterior[i])
        return test @ np.diag(posterior).astype(float)

    solution = Dual.linear(z, test, 6).solve(method)
    assert solution.error == pytest.approx(oracles.expectation(error, 4, 6)(solution.p), rel=1e-6)


@pytest.mark.parametrize("form", ["ridge", "minimum_norm", "function", "capped"])
def test_stochastic_comes_near_the_exact_optimum(form):
    z, test = oracles.bell(5, fourier(3))
    problem = Dual.linear(z, test, 6, learner="minimum_norm" if "norm" in form else "ridge")
    if form == "function":
        problem = Dual.from_errors(lambda counts: test @ (counts == 0), 5, 6, test)
    if form == "capped":
        problem = problem.subject_to(problem.p <= 0.23)
    solution = problem.solve("stochastic", max_iter=60 if form == "capped" else None)
    assert solution.error == pytest.approx(problem.solve("newton").error, rel=3e-3)


def test_an_error_function_past_enumeration():
    # The chance of missing a test point is Σ test (1 − p)ⁿ.
    test = np.arange(1, 21) ** 2 / 2870

    def f(p):
        return test @ (1 - p) ** 40

    solution = Dual.from_errors(lambda counts: test @ (counts == 0), 20, 40, test).solve()
    assert solution.method == "stochastic"
    assert f(solution.p) == pytest.approx(f(oracles.slsqp(f, test)), rel=0.01)


@pytest.mark.parametrize("method", ["newton", "stochastic"])
def test_an_estimator_with_fixed_labels(method):
    x, y, test = np.array([0.0, 1, 3]), np.array([0.0, 2, -1]), np.array([0.7, 0.2, 0.1])

    def error(counts):
        seen = np.flatnonzero(counts)
        return test @ (y[seen[abs(x[:, None] - x[seen]).argmin(axis=1)]] - y) ** 2

    f = oracles.expectation(error, 3, 3)
    solution = Dual.from_estimator(KNeighborsRegressor(1), x, y, test, 3).solve(method)
    assert solution.error == pytest.approx(f(solution.p), rel=1e-9)
    assert solution.error == pytest.approx(f(oracles.slsqp(f, test)), rel=0.01)
    assert set(solution.sample(200, 0)) == set(x)


def test_an_estimator_with_noisy_labels_nears_the_closed_form():
    def label(x, rng):
        return x @ rng.normal(size=2) + rng.normal(size=len(x))

    z, test = np.eye(2), [0.7, 0.3]
    problem = Dual.from_estimator(Ridge(1, fit_intercept=False), z, label, test, 2, repeats=400)
    expected = Dual.linear(z, test, 2, prior=1).expected_error(test) + 1
    assert problem.expected_error(test) == pytest.approx(expected, abs=0.1)


def test_a_classifier_may_see_one_class():
    model = LogisticRegression()
    problem = Dual.from_estimator(model, [-1, 1], ["no", "yes"], [0.8, 0.2], 2)
    solution = problem.solve()  # The error is 0.2 p² + 0.8 (1 − p)².
    assert solution.p == pytest.approx([0.8, 0.2], abs=1e-6)
    assert solution.error == pytest.approx(0.16)
