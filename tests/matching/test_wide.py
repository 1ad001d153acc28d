"""Many means as one term, and declarations on many statistics."""

import tracemalloc

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import cvxmatch as cm
from cvxmatch.matching.solvers import reduced
from cvxmatch.tables import wide

RNG = np.random.default_rng(0)
X = (RNG.gamma(2, size=(600, 8)) * (RNG.random((600, 8)) < 0.4)).astype(np.float32)
Y = (RNG.gamma(2.2, size=(500, 8)) * (RNG.random((500, 8)) < 0.45)).astype(np.float32)
X[:, 7] = Y[:, 7] = 0
NAMES = list("abcdefgh")
FORMS = {
    "float32": lambda x: x,
    "csr": sp.csr_array,
    "csc": sp.csc_matrix,
    "pandas": pd.DataFrame,
    "sparse pandas": lambda x: pd.DataFrame(x).astype(pd.SparseDtype(float, 0)),
}


@pytest.fixture(autouse=True)
def _nothing_is_written_out(monkeypatch):
    monkeypatch.setattr(wide, "_FEW", 0)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "options", [{}, {"strength": 3, "distance": "entropy"}, {"base_weights": np.arange(600) % 4}]
)
def test_many_means_are_the_means_one_by_one(form, options):
    together = cm.match(FORMS[form](X), FORMS[form](Y), [cm.Mean(range(8))], **options)
    apart = cm.match(X.astype(float), Y.astype(float), list(map(cm.Mean, range(8))), **options)
    assert_allclose(together.weights, apart.weights, atol=1e-7)
    assert_allclose(together.balance()["weighted"], apart.balance()["weighted"], atol=1e-7)
    assert_allclose(together.problem.solve("cvxpy").weights, apart.weights, atol=1e-4)
    base = options.get("base_weights")
    assert_allclose(together.weigh(FORMS[form](X), base), together.weights, atol=1e-9)


def frames():
    return (
        pd.DataFrame(z, columns=NAMES).assign(group=np.arange(len(z)) % k % 3)
        for z, k in ((X, 3), (Y, 4))
    )


def test_beside_other_terms_in_any_kind_of_table():
    train, target = frames()
    train.loc[::7, "b"], train["c"] = np.nan, train["c"].astype(float) + 1e9
    target["c"] = target["c"].astype(float) + 1e9
    on = ["group", cm.Mean(["a", "b", "c"]), cm.Mean(["e", "d"]), cm.Mean("f")]
    weights, has_b = cm.match(train, target, on).weights, train["b"].notna()
    assert_allclose(np.average(train[has_b][["a", "b"]], 0, weights[has_b]), Y[:, :2].mean(0), 1e-5)
    assert_allclose(weights @ X[:, 3:6] / 600, Y[:, 3:6].mean(0), 1e-5)
    assert_allclose(cm.match(train, target, on, method="cvxpy").weights, weights, atol=1e-4)
    assert_allclose(cm.match(pl.from_pandas(train), target, on).weights, weights, atol=1e-6)
    parted = dd.from_pandas(train, npartitions=3)
    assert_allclose(cm.match(parted, target, on).weights.compute(), weights, atol=1e-5)


def test_targets_as_margins_and_means_in_their_own_units():
    (train, target), term = frames(), cm.Mean(["b", "a"])
    wanted, p = target[["a", "b"]].astype(float).mean(), cm.Matching(train, target, [term])
    for margins in (wanted.to_dict(), {term: wanted}, {term: wanted[["b", "a"]].tolist()}):
        assert_allclose(cm.match(train, margins, [term]).weights, p.solve().weights, atol=1e-7)
    assert_allclose(p.solve().value(p.mean(term)), wanted[["b", "a"]])
    assert_allclose(p.target_mean(term), wanted[["b", "a"]])
    with pytest.raises(cm.InputError, match="no mean for 'b'"):
        cm.match(train, {"a": 1}, [term])
    with pytest.raises(cm.InfeasibleError, match="the mean of b"):
        cm.match(train, {"a": 1, "b": -1}, [term])
    with pytest.raises(cm.InputError, match="different columns"):
        cm.Mean(["a", "a"])


@pytest.mark.parametrize("kind", ["float32", "sparse"])
def test_no_dense_copy_is_made(kind):
    x = np.random.default_rng(0).random((40_000, 100), np.float32)
    x = sp.csr_array(x * (x > 0.98)) if kind == "sparse" else x
    target = x[:3000]
    tracemalloc.start()
    solution, peak = cm.match(x, target, [cm.Mean(range(100))]), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.certificate.ok
    assert peak < 40_000 * 100 * (8 if kind == "float32" else 3)


def test_moments_are_means_variances_and_covariances():
    train, target = frames()
    columns = ["a", "b", "c"]
    solution = cm.match(train, target, [cm.Moments(columns)])
    ours = np.cov(train[columns].T, aweights=solution.weights, ddof=0)
    assert_allclose(ours, np.cov(target[columns].T, ddof=0), atol=1e-6)
    assert solution.balance().set_index("level")["target"]["a × b"] == pytest.approx(
        ours[0, 1], abs=1e-6
    )
    cubes = cm.match(train, target, [cm.Moments("a", 3)]).weights @ X[:, 0].astype(float) ** 3 / 600
    assert cubes == pytest.approx(np.mean(Y[:, 0].astype(float) ** 3))
    with pytest.raises(cm.InputError, match="limit"):
        cm.Moments(range(200))


DECLARED = {
    "ball": lambda p, d, s, t: p.subject_to(cp.norm2(d) <= 0.1),
    "L1": lambda p, d, s, t: p.subject_to(cp.norm1(s - t) <= 0.05, d[0] == 0),
    "KL": lambda p, d, s, t: p.subject_to(cp.sum(cp.kl_div(s, t)) <= 0.003),
    "penalty": lambda p, d, s, t: p.penalize(30 * cp.sum_squares(d) + cp.norm_inf(s - t)),
    "power": lambda p, d, s, t: p.subject_to(cp.pnorm(d, 1.7, approx=False) <= 0.1),
    "matrix": lambda p, d, s, t: p.subject_to(cp.sigma_max(cp.reshape(d[:4], (2, 2), "C")) <= 0.03),
    "variable": lambda p, d, s, t: p.penalize(cp.norm1(d - cp.Variable())),
}


@pytest.mark.parametrize("name", DECLARED)
@pytest.mark.parametrize("role", [{}, {"strength": 2}, {"within": 0.02}])
def test_the_sparse_step_agrees_with_the_conic_route(name, role, monkeypatch):
    monkeypatch.setattr(reduced, "_FEW", 0)
    p = cm.Matching(*frames(), [cm.Mean("g", **role)], distance="entropy")
    term = cm.Mean(NAMES[:5])
    p = DECLARED[name](
        p, p.mean(term) - p.target_mean(term), p.share("group"), p.target_share("group")
    )
    fast, conic = p.solve("reduced"), p.solve("cvxpy")
    assert fast.certificate.proved
    assert fast.objective == pytest.approx(conic.objective, rel=1e-5)


def test_thousands_of_statistics_stay_on_the_fast_path():
    rng = np.random.default_rng(0)
    train, target = (
        pd.DataFrame({"id": (2000 * rng.random(40_000) ** k).astype(int)}) for k in (1, 1.2)
    )
    p, ids = cm.Matching(train, target, []), cm.Levels("id")
    distance = cp.norm1(p.share(ids) - p.target_share(ids))
    solution = p.subject_to(distance <= 0.05).solve()
    assert (solution.method, solution.value(distance)) == ("reduced", pytest.approx(0.05))
    for constraints in ([distance <= 0.05, p.share(ids)[0] >= 0.5], [distance <= 0.05]):
        with pytest.raises(cm.InfeasibleError):
            p.replace(bounds=(0.9, 1.1)).subject_to(constraints).solve(time_limit=20)
