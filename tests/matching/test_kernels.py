"""Kernels, against the n × n problem written out here."""

import pickle

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

import cvxmatch as cm
from cvxmatch.matching import discrepancy
from cvxmatch.tables import wide


def samples(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    target = 0.85 * rng.normal(size=(rows, columns)) + 0.8 / columns**0.5
    target[:, 0] = 0.7 * target[:, 0] + 0.5 * target[:, 1]
    return rng.normal(size=(rows, columns)) * 3 + 10, target * 3 + 10


def kernel_matrix(form, x, y, h):
    distances = cdist(x, y) / h
    if form == "energy":
        return np.add.outer(*(np.linalg.norm(z, axis=1) / h for z in (x, y))) - distances
    return np.exp(-(distances**2) / 2 if form == "gaussian" else -distances)


class Exact:
    """The kernel problem with the quadratic distance."""

    def __init__(self, x, y, form, h, strength):
        x, y = ((z - x.mean(axis=0)) / x.std(axis=0) for z in (x, y))
        self.K, self.across = (
            kernel_matrix(form, x, x, h),
            kernel_matrix(form, x, y, h).mean(axis=1),
        )
        self.own, self.strength, self.n = kernel_matrix(form, y, y, h).mean(), strength, len(x)

    def mmd(self, w):
        return np.sqrt(w @ self.K @ w / self.n**2 - 2 * self.across @ w / self.n + self.own)

    def objective(self, w):
        return np.mean((w - 1) ** 2) / 2 + self.strength / 2 * self.mmd(w) ** 2

    def optimum(self):
        """By non-negative least squares, with the total held by one heavy row."""
        root = np.linalg.cholesky(np.eye(self.n) + self.strength * self.K / self.n)
        right = np.linalg.solve(root, 1 + self.strength * self.across)
        return self.objective(
            nnls(np.vstack([root.T, np.full(self.n, 1e3)]), np.append(right, 1e3 * self.n))[0]
        )


@pytest.mark.parametrize("form", ["gaussian", "laplace", "energy"])
@pytest.mark.parametrize(("columns", "strength"), [(2, 1000), (5, 100), (12, 1000)])
def test_the_default_rank_is_within_a_hundredth_of_the_exact_optimum(form, columns, strength):
    x, y = samples(800, columns)
    exact = Exact(x, y, form, columns**0.5, strength)
    solution = cm.match(x, y, [cm.Kernel(kernel=form, bandwidth=columns**0.5, strength=strength)])
    ours, best, certificate = (
        exact.objective(solution.weights),
        exact.optimum(),
        solution.certificate,
    )
    assert best * (1 - 1e-6) <= ours <= 1.01 * best
    assert certificate.exact_objective == pytest.approx(ours, rel=1e-6)
    assert ours - certificate.exact_gap <= best * (1 + 1e-6)
    assert solution.mmd() == pytest.approx([exact.mmd(w) for w in (np.ones(800), solution.weights)])


@pytest.mark.parametrize("rank", [3, 20, 100])
def test_a_low_rank_does_not_hide_what_it_leaves(rank):
    x, y = samples(400, 4)
    exact, solution = (
        Exact(x, y, "energy", 2, 1000),
        cm.match(x, y, [cm.Kernel(None, "energy", 2, rank)]),
    )
    assert solution.certificate.exact_gap >= exact.objective(solution.weights) - exact.optimum() > 0
    assert f"MMD {exact.mmd(solution.weights):.3g}" in repr(solution)
    assert "gap to the exact kernel problem" in repr(solution.certificate)


def test_a_large_table_is_measured_on_fresh_landmarks(monkeypatch):
    monkeypatch.setattr(discrepancy, "MOST_EXACT_ROWS", 0)
    x, y = samples(1500, 3)
    solution, exact = (
        cm.match(x, y, [cm.Kernel(bandwidth=1, rank=10)]),
        Exact(x, y, "gaussian", 1, 1),
    )
    balance = solution.balance()
    assert np.linalg.norm(balance["weighted"] - balance["target"]) < exact.mmd(solution.weights) / 2
    assert solution.mmd().after == pytest.approx(exact.mmd(solution.weights), rel=0.02)
    assert "exact" not in repr(solution.certificate)


def mixed(rows, seed, shift):
    rng = np.random.default_rng(seed)
    group = rng.choice(list("abc"), rows, p=[0.3 + shift / 3, 0.3, 0.4 - shift / 3])
    x = rng.normal(shift, 1, rows) + (group == "a")
    return pd.DataFrame(
        {"x": x, "y": rng.normal(size=rows) + shift * x, "g": group, "b": rng.uniform(0.5, 2, rows)}
    )


TRAIN, TARGET = mixed(500, 0, 0), mixed(400, 1, 0.4)
KERNEL = cm.Kernel(["x", "y", "g"], rank=40, strength=200)


def huber(r):
    return cp.huber(r - 1)


@pytest.mark.parametrize("distance", ["quadratic", "entropy", huber])
def test_beside_other_terms_bounds_and_declarations(distance):
    options = {"distance": distance, "bounds": (0.1, 4), "base_weights": "b", "target_weights": "b"}
    p = cm.Matching(TRAIN, TARGET, [KERNEL, "g"], **options)
    for problem in (p, p.subject_to(p.mean("y") <= 0.2), p.subject_to(p.min_ess(330))):
        fast, conic = problem.solve(), problem.solve("cvxpy")
        assert fast.method != "cvxpy"
        assert fast.objective == pytest.approx(conic.objective, rel=2e-6)
        assert_allclose(
            pickle.loads(pickle.dumps(fast)).weigh(TRAIN[:50]), fast.weights[:50], atol=1e-7
        )
        assert fast.certificate.exact_gap >= 0


@pytest.mark.parametrize("form", ["gaussian", "energy"])
def test_every_way_of_holding_the_rows_gives_the_same_weights(form, monkeypatch):
    term = cm.Kernel(kernel=form, rank=60)
    options = {"on": [term], "base_weights": "b", "target_weights": "b"}
    here = cm.match(TRAIN, TARGET, **options)
    parted = cm.match(
        dd.from_pandas(TRAIN, npartitions=3), dd.from_pandas(TARGET, npartitions=2), **options
    )
    assert_allclose(parted.weights.compute(), here.weights, atol=1e-5)
    assert parted.mmd().before == pytest.approx(here.mmd().before, rel=0.02)
    assert_allclose(
        cm.match(pl.from_pandas(TRAIN), TARGET, **options).weights, here.weights, atol=1e-7
    )
    for limit in ("_FEW", "_WORTH_KEEPING"):
        monkeypatch.setattr(wide, limit, 0)
        assert_allclose(cm.match(TRAIN, TARGET, **options).weights, here.weights, atol=1e-5)


def test_a_hessian_from_a_sample_reaches_the_same_answer(monkeypatch):
    train, target = mixed(30_000, 0, 0), mixed(3000, 1, 0.4)
    train.loc[:2, "g"], target.loc[:0, "g"] = "rare", "rare"
    sampled = cm.match(train, target, [KERNEL, "g"])
    monkeypatch.setattr(wide, "_FEW", 10**9)
    assert_allclose(sampled.weights, cm.match(train, target, [KERNEL, "g"]).weights, atol=1e-5)


def test_labels_are_indicators_and_a_function_gets_standardised_points():
    def points(table):
        numbers = (table[["x", "y"]] - TRAIN[["x", "y"]].mean()) / TRAIN[["x", "y"]].std(ddof=0)
        return np.hstack([numbers, pd.get_dummies(table["g"])]).astype(float)

    ours, theirs, columns = points(TRAIN), points(TARGET), ["x", "y", "g"]
    square = sum(
        sign * rbf_kernel(a, b, 1 / 8).mean()
        for sign, a, b in [(1, ours, ours), (-2, ours, theirs), (1, theirs, theirs)]
    )
    named = cm.match(TRAIN, TARGET, [cm.Kernel(columns, bandwidth=2, rank=40)])
    own = cm.match(
        TRAIN, TARGET, [cm.Kernel(columns, lambda x, y: rbf_kernel(x, y, 1 / 8), rank=40)]
    )
    assert named.mmd().before == pytest.approx(square**0.5)
    assert_allclose(own.weights, named.weights, atol=1e-5)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.floats(-8, 8), st.floats(-1e4, 1e4))
def test_units_do_not_matter(exponent, offset):
    train, target = (t.assign(x=(t["x"] + offset) * 10**exponent) for t in (TRAIN, TARGET))
    assert_allclose(
        cm.match(train, target, [KERNEL]).weights,
        cm.match(TRAIN, TARGET, [KERNEL]).weights,
        atol=1e-5,
    )


def test_the_strength_is_the_terms_the_problems_or_a_thousand():
    def weights(own, problems):
        return cm.match(
            TRAIN, TARGET, [cm.Kernel(["x", "y"], strength=own)], strength=problems
        ).weights

    assert_allclose(weights(None, None), weights(1000, 3))
    assert_allclose(weights(None, 3), weights(3, None))
    weak = cm.Matching(TRAIN, TARGET, [cm.Kernel(["x", "y"], "energy")], strength=0.1)
    assert len(weak.solve().balance()) < len(weak.replace(strength=1000).solve().balance())


@pytest.mark.parametrize("column", ["x", "g"])
def test_missing_values(column):
    gapped = TRAIN.assign(**{column: TRAIN[column].mask(TRAIN.index % 5 == 0)})
    solution, gaps = cm.match(gapped, TARGET, [KERNEL]), TRAIN.index % 5 == 0
    assert_allclose(solution.weights[gaps], 1, atol=1e-6)
    assert solution.mmd().after < solution.mmd().before / 3
    assert 0 <= solution.certificate.exact_gap < 0.1 * solution.objective
    both = cm.match(
        gapped, TARGET.assign(**{column: TARGET[column].mask(TARGET.index % 3 == 0)}), [KERNEL]
    )
    # Under a soft term the share goes most of the way from its own 1/5 to the target's 1/3.
    assert 0.28 < both.weights[gaps].sum() / 500 < 0.34


def test_a_ball_in_feature_space():
    p, term = cm.Matching(TRAIN, TARGET, []), cm.Kernel(["x", "y"], rank=30)
    distance = cp.norm2(p.mean(term) - p.target_mean(term))
    assert p.subject_to(distance <= 0.05).solve().value(distance) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cm.Kernel(kernel="gausian"), "Did you mean 'gaussian'"),
        (lambda: cm.Kernel(bandwidth=0), "bandwidth"),
        (lambda: cm.Kernel(rank=10**6), "limit"),
        (lambda: cm.Kernel(within=0.1), "never matched exactly"),
        (lambda: cm.Kernel([]), "one or more"),
        (lambda: cm.match(TRAIN, {"x": 0}, [cm.Kernel(["x"])]), "target table"),
        (lambda: cm.match(TRAIN, TARGET, [cm.Kernel(["z"])]), "no column 'z'"),
        (lambda: cm.match(TRAIN, TARGET.assign(g=1), [cm.Kernel()]), "one type"),
        (lambda: cm.match(TRAIN.assign(x=np.inf), TARGET, [cm.Kernel()]), "'x'.*infinite"),
        (lambda: cm.match(TRAIN, TARGET, [cm.Kernel(kernel=cdist)]), "semidefinite"),
        (lambda: cm.match(TRAIN, TARGET, [cm.Kernel(kernel=lambda x, y: x)]), "each pair"),
        (lambda: cm.match(TRAIN, TARGET, ["g"]).mmd(), "no Kernel"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(cm.InputError, match=words):
        call()


def test_an_empty_column_is_named():
    train = pd.DataFrame({"a": [1.0, 2, 3], "b": np.nan})
    with pytest.raises(cm.InputError, match="'b' has no values in the training table"):
        cm.match(train, train.assign(b=1.0), [cm.Kernel()])


def test_the_default_rank_reaches_the_tails_of_skewed_columns():
    rng = np.random.default_rng(1)
    x, y = rng.lognormal(0, 1.5, (1200, 3)), rng.lognormal(0.3, 1.5, (1000, 3))
    found, best = (cm.match(x, y, [cm.Kernel(rank=k)]).certificate for k in ("auto", 1200))
    assert found.exact_objective <= 1.01 * best.exact_objective


def test_the_estimate_for_a_large_table_counts_what_no_landmarks_span(monkeypatch):
    x, y = samples(1500, 20)
    problem = cm.Matching(x, y, [cm.Kernel(kernel="energy", rank=128)])
    exact = problem.solve().mmd()
    monkeypatch.setattr(discrepancy, "MOST_EXACT_ROWS", 0)
    assert problem.solve().mmd() == pytest.approx(exact, rel=0.15)


def test_rescaling_the_weights_leaves_the_figures_as_they_were():
    problem = cm.Matching(*samples(100, 2), [cm.Kernel()])
    solution = problem.solve()
    solution.weights[:] /= 100
    assert solution.mmd() == problem.solve().mmd()


@pytest.mark.parametrize("strength", [None, 100])
@pytest.mark.parametrize("form", [sp.csr_array, sp.dok_array])
def test_a_sparse_column_far_from_zero_is_matched(strength, form):
    x, y = (z * ((abs(z) > 2) | (np.arange(100) == 0)) for z in samples(2500, 100))
    x[:, 0] += 1e7
    y[:, 0] += 1e7 + 0.3
    dense = cm.match(x, y, [cm.Mean(np.arange(100.0))], strength=strength)
    assert_allclose(cm.match(form(x), form(y), strength=strength).weights, dense.weights, atol=1e-4)


def test_a_choice_of_rows_that_all_lack_a_value_is_refused():
    x, y = samples(120, 2)
    x[10:, 0] = np.nan
    with pytest.raises(cm.InputError, match="none of the 3 chosen"):
        cm.Matching(x, y, [cm.Kernel()]).select(3, 0)
