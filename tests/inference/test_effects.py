"""Effects, against the sandwich of the stacked estimating equations written out here."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, fsolve
from scipy.special import expit

import cvxmatch as cm


def observed(n=400):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, n))
    treated = rng.random(n) < expit(0.7 * a - 0.4)
    a = a * np.where(treated, 0.7, 1)
    arm = np.where(treated, "drug", rng.choice(["placebo", "diet"], n))
    y = 2 * a + b**2 + treated * (1 + a) + noise
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "t": 1 * treated,
            "arm": arm,
            "y": y,
            "site": np.arange(n) % 25,
            "w": rng.uniform(1, 2, n),
        }
    )


TABLE = observed()


@pytest.mark.parametrize("estimand", ["ATT", "ATC", "ATE"])
@pytest.mark.parametrize("base", [None, "w"])
@pytest.mark.parametrize("cluster", [None, "site"])
def test_the_error_is_the_sandwich_of_the_stacked_equations(estimand, base, cluster):
    X, t, y = np.c_[np.ones(400), TABLE[["a", "b"]]], TABLE["t"].to_numpy(), TABLE["y"].to_numpy()
    target, s = (
        {"ATT": t, "ATC": 1 - t, "ATE": 1 + 0 * t}[estimand],
        TABLE[base].to_numpy() if base else 1,
    )

    def equations(theta):
        lines = []
        for member, (*multipliers, mean) in zip((t, 1 - t), theta.reshape(2, 4), strict=True):
            w = member * np.exp(X @ multipliers)
            lines += [*(X.T * (w - target)), w * (y - mean)]
        return s * np.array(lines)

    theta = fsolve(lambda theta: equations(theta).sum(axis=1), np.zeros(8), xtol=1e-12)
    bread = np.linalg.inv(approx_fprime(theta, lambda theta: equations(theta).sum(axis=1), 1e-7))
    errors = (
        pd.Series((bread[3] - bread[7]) @ equations(theta))
        .groupby(TABLE[cluster] if cluster else TABLE.index)
        .sum()
    )
    study = cm.match_groups(TABLE, "t", ["a", "b"], estimand, distance="entropy", base_weights=base)
    found = study.effect("y", cluster=cluster, correction=None)
    assert found.estimate == pytest.approx(theta[3] - theta[7])
    assert found.standard_error == pytest.approx(np.sqrt(len(errors) * errors.var()), rel=1e-5)
    assert_allclose(np.bincount(t, study.weights), np.bincount(t, s * np.ones(400)))
    assert 1 < study.effect("y", cluster=cluster).standard_error / found.standard_error < 1.15


def test_a_band_is_in_the_targets_deviations():
    study = cm.match_groups(pa.table(TABLE), "t", [cm.Mean("a", within=0.1)])
    treated, controls = TABLE["a"][TABLE["t"] == 1], TABLE["t"] == 0
    miss = treated.mean() - np.average(TABLE["a"][controls], weights=study.weights[controls])
    assert miss == pytest.approx(0.1 * treated.std(ddof=0))
    assert study.effect("y").imbalance == pytest.approx(0.1)
    assert study.diagnostics("a")["difference_after"][0] == pytest.approx(-0.1)


def test_three_arms_a_kernel_and_a_declaration():
    study = cm.match_groups(
        TABLE,
        "arm",
        ["a", cm.Kernel(["a", "b"], strength=30)],
        "ATE",
        declare=lambda p: p.subject_to(p.mean("b") == 0.1),
    )
    means = (TABLE[["a", "b", "y"]].mul(study.weights, axis=0)).groupby(TABLE["arm"]).mean()
    assert_allclose(means[["a", "b"]], [[TABLE["a"].mean(), 0.1]] * 3, atol=1e-6)
    assert study.effect("y", "drug").estimate == pytest.approx(
        means["y"]["drug"] - means["y"]["placebo"]
    )
    assert len(study.effects("y")) == 3
    assert "arm" not in study.diagnostics()["column"].tolist()
    assert "The arm 'diet'" in repr(study)


def test_which_arm_is_treated():
    expected = cm.match_groups(TABLE, "t", ["a"]).effect("y").estimate
    for labels, options in [
        (["placebo", "drug"], {}),
        (["No", "Yes"], {}),
        ([2, 1], {"treated": 1}),
        (["b", "a"], {"control": "b"}),
    ]:
        table = TABLE.assign(t=np.array(labels)[TABLE["t"]])
        assert cm.match_groups(table, "t", ["a"], **options).effect("y").estimate == pytest.approx(
            expected
        )


def test_rows_with_no_outcome_or_no_weight_are_left_out():
    table = TABLE.assign(
        y=TABLE["y"].mask(TABLE.index % 9 == 0), w=TABLE["w"] * (TABLE.index % 7 > 0)
    )
    whole, fewer = (
        cm.match_groups(one, "t", ["a"], base_weights="w") for one in (table, table[table["w"] > 0])
    )
    assert whole.effect("y").interval == pytest.approx(fewer.effect("y").interval)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cm.match_groups(TABLE, "arm", ["a"]), 'treated="diet"'),
        (lambda: cm.match_groups(TABLE, "arm", ["a"], "ATE").effect("y"), "Say which two"),
        (lambda: cm.match_groups(TABLE, "t", ["a"], "LATE"), "Unknown estimand"),
        (lambda: cm.match_groups(TABLE, "t", ["a", "t"]), "cannot be matched"),
        (lambda: cm.match_groups(TABLE, "t", [cm.Kernel()]), "Name a term's columns"),
        (lambda: cm.match_groups(TABLE, "a", ["b"]), "past the limit"),
        (lambda: cm.match_groups(TABLE, "t", ["a"], total=5), "takes no total"),
        (lambda: cm.match_groups(TABLE, "t", ["a"], distence="entropy"), "distance"),
        (lambda: cm.match_groups(TABLE, "t", ["a"], bounds=(0.99, 1.01)), "In the arm 0"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(cm.CvxmatchError, match=words):
        call()
