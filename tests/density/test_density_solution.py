import itertools
import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

import cvxmatch as cm

T = cm.touchstones
X = np.random.default_rng(0).normal(size=(80, 2))


@pytest.fixture(scope="module")
def density():
    return cm.TargetedDensity(X, T.boxes(X, 40, 0)).solve()


def test_the_density_is_a_mixture_of_normals_that_integrates_to_one(density):
    grid = np.array(list(itertools.product(np.arange(-9, 9, 0.1), repeat=2)))
    assert density.pdf(grid).sum() * 0.01 == pytest.approx(1, abs=1e-9)
    points = np.array([[0, 0], [1, -2], [300, 0]])
    logs = norm.logpdf(points[:, None], X, density.bandwidth).sum(axis=2)
    assert density.logpdf(points) == pytest.approx(logsumexp(logs, axis=1, b=density.alpha))


@pytest.mark.parametrize("bandwidth", ["auto", 0.8, 1])
def test_binary_probabilities_sum_to_one(bandwidth):
    bits = np.random.default_rng(0).random((100, 4)) < [0.1, 0.3, 0.5, 0.9]
    functions = T.marginals(bits, 20, random_state=0)
    density = cm.TargetedDensity(bits, functions, bandwidth=bandwidth).solve()
    states = list(itertools.product([0, 1], repeat=4))
    assert density.pdf(states).sum() == pytest.approx(1)
    assert density.expect(functions) == pytest.approx(density.pdf(states) @ functions(states))


def test_samples_expectations_and_errors_agree(density):
    fresh = T.half_spaces(X, 10, 1)
    expected = density.expect(fresh)
    assert fresh(density.sample(100_000, 0)).mean(axis=0) == pytest.approx(expected, abs=0.0064)
    misses = abs(expected - fresh(X[:30]).mean(axis=0))
    assert density.error(fresh, X[:30]) == pytest.approx(np.mean(misses**2))
    assert density.error(fresh, X[:30], "absolute", 0.02) == pytest.approx(
        (misses - 0.02).clip(0).mean()
    )
    assert density.error(fresh, X[:30], "zero_one", 0.02) == np.mean(misses > 0.02)


@pytest.mark.parametrize("draw", [T.half_spaces, T.orthants, T.boxes, T.bumps])
def test_units_do_not_matter(draw):
    scale = np.array([1e-4, 1e6])
    moved = X * scale + [5, -1e9]
    one, other = (cm.TargetedDensity(x, draw(x, 40, 0)).solve() for x in (X, moved))
    assert other.objective == pytest.approx(one.objective, rel=1e-6)
    assert other.pdf(moved) * scale.prod() == pytest.approx(one.pdf(X), rel=1e-4)
    assert other.bound() == pytest.approx(one.bound(), rel=1e-4)


def test_rounded_temperatures_do_not_collapse():
    temperatures = cm.datasets.weather_split()[0]["temp"]
    density = cm.TargetedDensity(temperatures, T.orthants(temperatures, 100, 0)).solve()
    values = np.unique(temperatures[temperatures.between(35, 75)])
    between = density.pdf((values[1:] + values[:-1]) / 2) / density.pdf(values[1:])
    assert density.bandwidth[0] > 0.8
    assert between.min() > 0.6


def test_half_spaces_cut_the_error_and_beat_parzen():
    rng, errors = np.random.default_rng(0), []
    means = 1.5 * rng.normal(size=(4, 10))
    for seed in range(4):
        x = rng.choice(means, 500) + rng.normal(size=(500, 10))
        fresh = T.half_spaces(x, 300, 100 + seed)
        w, t = fresh.normals, fresh.thresholds
        squares = np.square(x[:, None] - x).sum(axis=2) + np.diag(np.full(500, np.inf))
        widths = np.linspace(0.6, 1.2, 13)
        fits = [logsumexp(-squares / 2 / s**2, axis=1).mean() - 10 * np.log(s) for s in widths]
        truth, parzen = (
            norm.cdf(t, centres @ w.T, s * np.linalg.norm(w, axis=1)).mean(axis=0)
            for centres, s in [(means, 1), (x, widths[np.argmax(fits)])]
        )
        fitted = [cm.TargetedDensity(x, T.half_spaces(x, m, seed)).solve() for m in (0, 500)]
        estimates = np.array([parzen, *(one.expect(fresh) for one in fitted)])
        errors.append(np.sqrt(np.square(estimates - truth).mean(axis=1)))
    parzen, none, targeted = np.mean(errors, axis=0)
    assert targeted < 2 / 3 * none
    assert targeted < parzen


@pytest.mark.parametrize(("loss", "L"), [("squared", 2), ("absolute", 1)])
def test_bounds_follow_the_formulas(loss, L):
    functions = T.boxes(X, 40, 0)
    density = cm.TargetedDensity(X, functions, loss, bandwidth=0.7).solve()
    K = norm.pdf(X[:, None], X, 0.7).prod(axis=2)
    B, C = math.sqrt(density.alpha @ K @ density.alpha), math.sqrt(K[0, 0])
    norms = (functions.upper - functions.lower).prod(axis=1)
    assert density.complexity() == pytest.approx(
        2 * B / 40 * math.sqrt(np.minimum(C**2 * norms**2, norms).sum())
    )
    assert density.bound(0.1) == pytest.approx(
        L * math.sqrt(2 / 80 * math.log(4 * 40 / 0.1))
        + density.error(functions)
        + L * 2 * B * C / 40 * np.linalg.norm(norms)
        + math.sqrt(9 / 80 * math.log(4 / 0.1))
    )
    assert "vacuous" in repr(density.bound(0.1))


@pytest.mark.parametrize("draw", [T.half_spaces, T.orthants])
def test_infinite_bounds_say_why(draw):
    density = cm.TargetedDensity(X, draw(X, 5, 0)).solve()
    assert density.bound() == density.complexity() == math.inf
    assert "infinite L1 norms" in repr(density)


def test_pickling(density):
    again, bound = pickle.loads(pickle.dumps((density, density.bound())))
    assert again.pdf(X).tolist() == density.pdf(X).tolist()
    assert again.problem.solve().objective == pytest.approx(density.objective)
    assert repr(bound) == repr(density.bound())


def test_later_changes_to_the_sample_do_not_reach_the_problem():
    x = X.copy()
    problem = cm.TargetedDensity(x)
    x *= 3
    assert problem.replace(bandwidth=1).solve().pdf(X) == pytest.approx(
        cm.TargetedDensity(X, bandwidth=1).solve().pdf(X)
    )


def test_tables_are_read_by_name(density):
    table = pd.DataFrame(X, columns=["a", "b"])
    named = cm.TargetedDensity(table, T.boxes(table, 40, 0)).solve()
    assert named.pdf(table[["b", "a"]].assign(c="x")) == pytest.approx(density.pdf(X))
    with pytest.raises(cm.InputError, match="of the columns"):
        named.expect(T.boxes(table[["b", "a"]], 3))


def test_a_million_points_take_little_memory(density):
    points = np.zeros((1_000_000, 2))
    tracemalloc.start()
    density.pdf(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * points.nbytes


@pytest.mark.parametrize(
    ("sample", "options", "message"),
    [
        ([[0, 1], [2, np.nan]], {}, r"row 1 .* column 1 is nan"),
        (pd.DataFrame({"a": [1, 2], "b": [3, 3]}), {}, "'b' is constant"),
        (np.arange(1e6), {}, "more than 8,000 distinct rows"),
        (np.arange(8000), {"functions": T.boxes(X[:, 0], 7000)}, "fewer functions"),
        ([[1, 2]], {}, "One row"),
        ([], {}, "shape"),
        (X, {"loss": "square"}, "squared"),
        (X, {"epsilon": -1}, "epsilon"),
        (X, {"strength": np.inf}, "strength"),
        (X, {"bandwidth": [1, 0]}, "bandwidth"),
        (X, {"functions": T.boxes(X[:, 0], 3)}, "of the columns"),
    ],
)
def test_bad_input_is_named(sample, options, message):
    with pytest.raises(cm.InputError, match=message):
        cm.TargetedDensity(sample, **options)


def test_many_copies_and_constant_columns_with_a_bandwidth_are_fine():
    x = np.column_stack([np.arange(20_000) % 2 * 100, np.ones(20_000)])
    density = cm.TargetedDensity(x, bandwidth=1).solve()
    assert density.pdf([0, 1]) == pytest.approx(0.5 / (2 * np.pi))
