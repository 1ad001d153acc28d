"""The kit catches wrong solvers, passes right ones, and survives rude ones."""

import math
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from cvxmatch.testing.families import plant
from tests.testing import solvers
from tests.testing.solvers import dykstra, least_squares, papers_iteration, rake


def then(solve, spoil):
    return lambda instance: None if (w := solve(instance)) is None else spoil(w, instance)


def first_coordinate(instance):
    return least_squares(
        replace(instance, codes=instance.codes[:, :1], targets=instance.targets[:1])
    )


SIMPLE = {
    "soft update as printed": ("soft", partial(papers_iteration, as_printed=True, steps=500)),
    "penalty off by two": ("soft", partial(least_squares, penalty=lambda given: 2 * given)),
    "one penalty for all": (
        "soft",
        partial(least_squares, penalty=lambda given: given * 0 + given[0]),
    ),
    "a reference level": ("soft", partial(least_squares, skip_first_bin=True)),
    "renormalised soft weights": ("soft", then(least_squares, lambda w, _: w / w.sum())),
    "negative weights clipped": ("hard", then(least_squares, lambda w, _: w.clip(0))),
    "the multipliers' sign": ("hard", then(least_squares, lambda w, _: 2 - w)),
    "only the first coordinate": ("hard", first_coordinate),
    "raking for least squares": ("hard", partial(rake, sweeps=50)),
    "rows sorted": ("hard", then(least_squares, lambda w, _: np.sort(w))),
    "a singular matrix inverted": (
        "hard",
        partial(least_squares, invert=lambda F, m: F.T @ np.linalg.inv(F @ F.T) @ m),
    ),
    "clipping afterwards": ("bounded", then(least_squares, lambda w, i: w.clip(*i.bounds))),
    "one sweep": ("entropy", partial(rake, sweeps=1)),
    "zero over zero": ("entropy", partial(rake, careful=False, sweeps=300)),
    "raking from another start": (
        "entropy",
        partial(rake, sweeps=50, start=lambda n: np.linspace(1, 2, n)),
    ),
    "the test distribution": ("dual", lambda instance: instance.test_distribution),
    "a Parzen estimate": (
        "density",
        lambda instance: np.full(len(instance.points), 1 / len(instance.points)),
    ),
}
SUBTLE = {
    "damping of 0.1": ("hard", partial(papers_iteration, damping=0.1), "25-coordinates"),
    "stopped early": ("entropy", partial(rake, tol=1e-3), "tied-columns"),
    "projections without memory": (
        "bounded",
        partial(dykstra, corrected=False),
        "planted-400-rows",
    ),
    "blind to infeasibility": (
        "hard",
        partial(least_squares, invert=lambda F, m: np.linalg.pinv(F, 1e-10) @ m),
        "infeasible-conflict",
    ),
    "always infeasible": ("entropy", lambda instance: "infeasible", "one-coordinate"),
    "epsilon ignored": (
        "density",
        partial(solvers.cvxpy_density, epsilon=False),
        "absolute-insensitive",
    ),
    "a local minimum": (
        "dual",
        lambda i: i.problem.solve().p if i.prior < 1e4 else solvers.descend(i),
        "two-minima",
    ),
}


@pytest.mark.parametrize(("kind", "solve"), SIMPLE.values(), ids=SIMPLE)
def test_a_simple_fault_shrinks_to_code_that_reproduces_it(kind, solve):
    failure = cm.testing.check_solver(solve, kind, shrink_seconds=math.inf).smallest_failure
    assert failure.instance.size[0] <= 12
    scope = {"cm": cm}
    exec(repr(failure), scope)
    with pytest.raises(AssertionError, match="instance = cm"):
        cm.testing.assert_solves(solve, scope["instance"])


@pytest.mark.parametrize(("kind", "solve", "family"), SUBTLE.values(), ids=SUBTLE)
def test_a_subtle_fault_is_caught_by_its_family(kind, solve, family):
    report = cm.testing.check_solver(solve, kind, shrink_seconds=0)
    assert family in [failure.instance.name for failure in report.failures]


@pytest.mark.parametrize(
    ("kind", "solve", "seeds"),
    [
        ("hard", least_squares, 20),
        ("soft", least_squares, 20),
        ("bounded", dykstra, 20),
        ("entropy", rake, 20),
        ("hard", papers_iteration, 2),
        ("soft", papers_iteration, 2),
        ("dual", solvers.slsqp_dual, 3),
        ("density", solvers.cvxpy_density, 3),
    ],
)
def test_a_right_solver_raises_no_alarm(kind, solve, seeds):
    for seed in range(seeds):
        cm.testing.assert_solver(solve, kind, seed=seed)


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        *(
            (kind, method)
            for kind in cm.testing.KINDS[:4]
            for method in ("newton", "jacobi", "reduced", "cvxpy")
        ),
        *(("dual", method) for method in ("newton", "multiplicative", "gp")),
        *(("density", method) for method in ("auto", "interior", "cvxpy")),
    ],
)
def test_our_own_solvers(kind, method):
    cm.testing.assert_solver(lambda instance: instance.problem.solve(method), kind, seed=1)


@pytest.mark.parametrize("kind", cm.testing.KINDS[:4])
def test_planted_optima_are_the_answers(kind):
    rng = np.random.default_rng(0)
    instance, weights = plant(kind, rng.integers([2, 5, 3], size=(50, 3)), 0.4, (0.6, 1.5), rng)
    assert_allclose(instance.answer, weights, atol=1e-7)


@pytest.mark.parametrize("kind", cm.testing.KINDS[:4])
def test_families_are_what_they_say(kind):
    for instance in cm.testing.instances(kind, seed=5):
        assert (instance.answer is None) == instance.name.startswith("infeasible")
        assert all(np.bincount(code).all() for code in instance.codes.T)
        if instance.name == "negative-weights":
            assert instance.answer.min() < 0
        if instance.name.startswith("binding"):
            assert np.isin(instance.answer, instance.bounds).any()


@pytest.mark.parametrize(
    ("solve", "words"),
    [
        (lambda instance: 1 / 0, "ZeroDivisionError"),
        (lambda instance: sys.exit(3), "SystemExit"),
        (lambda instance: np.full(len(instance.codes), np.nan), "nan"),
        (lambda instance: np.full(len(instance.codes), 1e308), "Not feasible"),
        (lambda instance: np.ones((len(instance.codes), 2)), "shape"),
        (lambda instance: {"weights": 1}, "numbers"),
    ],
)
def test_a_rude_solver_is_survived(solve, words):
    report = cm.testing.check_solver(solve, shrink_seconds=0)
    assert len(report.failures) == report.checked
    assert words in repr(report)


def test_a_solver_that_changes_its_input_is_judged_on_the_original():
    def flatten(instance):
        for code, shares in zip(instance.codes.T, instance.targets, strict=True):
            shares[:] = np.bincount(code) / len(code)
        return np.ones(len(instance.codes))

    assert not cm.testing.check_solver(flatten, shrink_seconds=0).ok
    assert cm.testing.check_solver(then(least_squares, lambda w, i: i.codes.fill(0) or w)).ok


def test_infeasible_problems_can_be_left_out():
    assert cm.testing.check_solver(SUBTLE["blind to infeasibility"][1], infeasible=False).ok
