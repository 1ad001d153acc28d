"""Every piece of advice in an error works when it is followed."""

import numpy as np
import pandas as pd
import pytest

import cvxmatch as cm
from cvxmatch.core.methods import Method
from cvxmatch.matching.solvers.registry import METHODS

RNG = np.random.default_rng(0)
TRAIN = pd.DataFrame({"g": RNG.choice(list("ab"), 200), "x": RNG.normal(0, 1, 200)})
GAPS = TRAIN.assign(g=TRAIN["g"].mask(np.arange(200) < 40))
SHARES, COUNTS = {"g": {"a": 0.8, "b": 0.2}}, {"g": {"a": 800, "b": 200}}


def declared(missing="auto"):
    p = cm.Matching(GAPS, GAPS[50:], "g", missing=missing, strength=1)
    return p.subject_to(p.share("g", None) >= 0.1).solve()


def matching(train, target, **given):
    return lambda **advised: cm.match(train, target, **given | advised)


def density(**options):
    return cm.TargetedDensity([[1.0, 2.0], [1.0, 3.0]], **options).solve()


MISTAKES = {
    "bounds too tight": matching(TRAIN, SHARES, bounds=(0.9, 1.1)),
    "a mean out of reach": matching(TRAIN, {"x": 9}),
    "a band too narrow": matching(TRAIN, {"x": 9}, on=cm.Mean("x", within=0.1)),
    "no overlap": matching(TRAIN, TRAIN[["x"]] + 3, on="x"),
    "logit without bounds": matching(TRAIN, SHARES, distance="logit"),
    "too few iterations": matching(TRAIN, SHARES | {"x": 1}, distance="entropy", max_iter=1),
    "too little time": matching(TRAIN, SHARES | {"x": 1}, distance="entropy", time_limit=1e-9),
    "a method that cannot": matching(TRAIN, SHARES, distance=lambda r: r**2, method="newton"),
    "a solver that cannot": matching(TRAIN, SHARES, distance="entropy", solver="OSQP"),
    "far fewer gaps": matching(GAPS, GAPS[38:], on="g"),
    "no share for gaps": matching(GAPS, SHARES, missing="level"),
    "the share of what is ignored": declared,
    "counts as rows": matching(TRAIN, pd.DataFrame({"g": ["a", "b"], "n": [8, 2]}), on="g"),
    "a total with no population": matching(TRAIN, COUNTS | {cm.Total("x"): 50}),
    "a constant column": density,
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_advice_works(mistake):
    with pytest.raises(cm.CvxmatchError) as raised:
        mistake()
    assert raised.value.advice
    for advice in raised.value.advice:
        assert str(advice) in str(raised.value)
        if advice.option == "within":
            term = cm.Mean if advice.columns == ("x",) else cm.Levels
            solution = mistake(on=term(*advice.columns, within=advice.value))
        else:
            solution = mistake(**{advice.option: advice.value})
        assert solution.certificate.ok


def test_a_method_that_fails_advises_the_fastest(monkeypatch):
    monkeypatch.setitem(METHODS, "idle", Method(lambda program, control: iter(())))
    test_advice_works(matching(TRAIN, SHARES, method="idle"))
