import itertools
import math

import numpy as np
import pandas as pd
import pytest

import cvxmatch as cm
from cvxmatch.density.kernels import AitchisonAitken, Gaussian

T = cm.touchstones
CLASSES = [T.half_spaces, T.orthants, T.boxes, T.bumps]
X = np.random.default_rng(0).normal(size=(200, 3)) * [1, 10, 0.1] + [0, 50, -3]
STATES = np.array(list(itertools.product([0.0, 1.0], repeat=5)))


@pytest.mark.parametrize("draw", CLASSES)
def test_integrals_match_sampling(draw):
    functions, widths = draw(X, 12, random_state=1), np.array([0.5, 8, 0.03])
    noise = widths * np.random.default_rng(2).normal(size=(100_000, 3))
    sampled = np.array([functions(centre + noise).mean(axis=0) for centre in X[:4]])
    assert sampled.max() > 0.3
    # Four standard errors of a mean of values in [0, 1].
    assert functions.integrals(X[:4], Gaussian(widths)) == pytest.approx(sampled, abs=0.0064)


@pytest.mark.parametrize("keep", [0.6, 0.9, 1.0])
@pytest.mark.parametrize("order", [1, 3, 5])
def test_marginals_match_enumeration(keep, order):
    functions = T.marginals(STATES, 10, order, random_state=0)
    kernel = np.where(STATES[:, None] == STATES, keep, 1 - keep).prod(axis=2)
    integrals = functions.integrals(STATES, AitchisonAitken(keep, 5))
    assert integrals == pytest.approx(kernel @ functions(STATES))
    assert functions.l1_norms().tolist() == functions(STATES).sum(axis=0).tolist()


@pytest.mark.parametrize("draw", [T.boxes, T.bumps])
def test_norms_match_quadrature(draw):
    functions, grid = draw(X[:, 0], 5, random_state=0), np.arange(-12, 12, 1e-4)
    assert functions.l1_norms() == pytest.approx(functions(grid).sum(axis=0) * 1e-4, rel=2e-4)


def test_custom_functions_are_integrated_by_sampling():
    own = T.custom([lambda x: x[:, 0] ** 2, lambda x: x[:, 1:]], draws=2000)
    density = cm.TargetedDensity(X, own, strength=0.1, bandwidth=[0.5, 2, 0.05]).solve()
    exact = density.alpha @ np.column_stack([X[:, 0] ** 2 + 0.25, X[:, 1:]])
    assert density.expect(own) == pytest.approx(exact, rel=0.02)
    assert density.bound() == math.inf
    assert "not known" in repr(density.bound())


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (lambda x: x[:3], "a value for each row"),
        (lambda x: x * np.nan, "finite"),
        ([1, 2], "functions"),
        (3, "functions"),
        ("boxes", "functions"),
    ],
)
def test_bad_custom_functions_are_refused(functions, message):
    with pytest.raises(cm.InputError, match=message):
        cm.TargetedDensity(X, functions)


@pytest.mark.parametrize("draw", CLASSES)
@pytest.mark.parametrize("tables", [False, True])
def test_matching_takes_touchstones(draw, tables):
    target = X[::2] + np.array([0.1, 1, 0])
    functions = draw(X, 4, random_state=0)
    given = X, target, functions
    if tables:
        train, test = (pd.DataFrame(x, columns=list("abc")) for x in (X, target))
        given = train.assign(label="x"), test[list("cab")], draw(train, 4, random_state=0)
    weights = cm.match(*given[:2], on=[cm.Expectations(given[2])]).weights
    assert weights @ functions(X) / 200 == pytest.approx(functions(target).mean(axis=0), abs=1e-6)


def test_marginals_refuse_other_data():
    with pytest.raises(cm.InputError, match="binary data, but row 1 of column 0"):
        T.marginals([[0, 1], [2, 1]], 3)
    with pytest.raises(cm.InputError, match="binary"):
        cm.TargetedDensity(STATES / 2, T.marginals(STATES, 3))
    with pytest.raises(cm.InputError, match="Marginals go with"):
        cm.TargetedDensity(STATES).solve().expect(T.marginals(STATES, 3))
