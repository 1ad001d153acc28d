"""Awkward problems, refusals, and what can be done with a problem and its solution."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import cvxmatch as cm
from tests.dual import oracles
from tests.dual.oracles import LISTING

Dual, polynomial = cm.DualDistribution, cm.features.polynomial
LINE = polynomial(1)([-1, 0.2, 1])
AWKWARD = {
    "zeros in the test": (LINE, [0.5, 0.5, 0], 4),
    "singular S": (LINE, [0, 1, 0], 4),
    "one draw": (LINE, [0.5, 0.3, 0.2], 1),
    "two draws": (LINE, [0.5, 0.3, 0.2], 2),
    "one point": ([[1.0, 2.0]], [1], 3),
    "one point and draw": ([[2.0]], [1], 1),
    "repeated points": (LINE[[0, 0, 2]], [0.2, 0.3, 0.5], 3),
    "repeated features": (LINE[:, [0, 1, 1]], [0.2, 0.3, 0.5], 3),
    "a blank point": ([[0.0], [1.0], [2.0]], [0.5, 0.3, 0.2], 3),
    "an untested point of a square basis": (polynomial(2)([-1, 0.2, 1]), [0, 0.7, 0.3], 3),
    "S is zero": ([[0.0], [1.0]], [1, 0], 3),
    "a direction that is never tested": (np.eye(3), [0.6, 0.4, 0], 5),
}


@pytest.mark.parametrize("method", [*LISTING, "stochastic", "large_sample"])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_regressions(name, method):
    z, test, n = map(np.array, AWKWARD[name])
    if name == "S is zero":
        with pytest.raises(cm.InputError, match="nothing to learn"):
            Dual.linear(z, test, int(n))
        return
    f = oracles.expectation(oracles.ridge(z, test), len(z), n)
    solution = Dual.linear(z, test, int(n)).solve(method)
    assert solution.error == pytest.approx(f(solution.p), rel=1e-9)
    assert "Expected error" in repr(solution)
    if method != "large_sample":
        least = f(oracles.training_sets(len(z), 100) / 100).min()
        assert solution.error <= least * (1.01 if method == "stochastic" else 1 + 1e-6)


@pytest.mark.parametrize("method", [*LISTING, "stochastic"])
@pytest.mark.parametrize(
    ("error", "least"),
    [
        (lambda c: 0, 0),
        (lambda c: 3, 3),
        (lambda c: -3, -3),
        (lambda c: -c[0] * c[1], -1.5),
        (lambda c: 1.5 - c[0] * c[1], 0),
        (lambda c: c[0], 0),
        (lambda c: c[0] + c[1], 0),
        (lambda c: 1e-30 * (3 - c[0] * c[1]), 1.5e-30),
    ],
)
def test_awkward_errors(error, least, method):
    solution = Dual.from_errors(error, 3, 3, [0.2, 0.3, 0.5]).solve(method)
    spread = np.ptp([error(c) for c in oracles.training_sets(3, 3)])
    allowed = (0.01 if method == "stochastic" else 1e-6) * spread
    assert solution.error == pytest.approx(least, rel=1e-12, abs=allowed)


@pytest.mark.parametrize(
    ("d", "n", "method", "advice"),
    [
        (100, 30, "newton", "stochastic"),
        (100, 30, "multiplicative", "stochastic"),
        (10_000, 10**9, "gp", "stochastic"),
        (12, 10, "gp", "newton"),
        (3, 3, "large_sample", "stochastic"),
    ],
)
def test_a_refusal_comes_before_any_work(d, n, method, advice):
    with pytest.raises(cm.InputError, match=advice):
        Dual.from_errors(lambda counts: pytest.fail("It began."), d, n).solve(method)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.solve("gp", "nope"), "NOPE"),
        (lambda p: p.solve("large_sample", "nope"), "NOPE"),
        (lambda p: p.solve("gp", "OSQP"), "OSQP"),
        (lambda p: p.solve("newton", "SCS"), "solver"),
        (lambda p: p.solve("newtn"), "newton"),
        (lambda p: p.solve(damping=1), "damping"),
        (lambda p: p.solve(start=[1, 0]), "start"),
        (lambda p: p.solve().pdf([0]), "from_samples"),
        (lambda p: p.solve().margins(["a", "b"]), "1 column"),
        (lambda p: p.replace(m=3), "'m'"),
        (lambda p: p.replace(n=0), "n must"),
        (lambda p: p.replace(test_distribution=[0.1, 0.1, 0.1]), "sums"),
        (lambda p: p.subject_to(cp.sum_squares(p.p) >= 0.5), "DCP|convex"),
        (lambda p: p.subject_to(cp.Variable(3) <= 1), "own variable"),
        (
            lambda p: p.subject_to(p.p <= 0.5).subject_to(Dual.linear(LINE, [1] * 3, 2).p <= 1),
            "own",
        ),
        (lambda p: p.subject_to(p.p <= 0.5).solve("multiplicative"), "newton"),
        (lambda p: Dual.from_errors(lambda c: np.inf, 2, 2).solve(), "finite"),
        (lambda p: Dual.from_errors([1, 2, 3], 2, 2), "function"),
        (lambda p: Dual.from_samples([1, 1], polynomial(1), 2), "constant"),
        (lambda p: Dual.from_samples(np.eye(9), polynomial(1), 2), "limit"),
        (lambda p: Dual.linear(np.eye(900), np.ones(900), 5), "limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(cm.InputError, match=message):
        call(Dual.linear(LINE, [0.5, 0.3, 0.2], 3))


@pytest.mark.parametrize("p", [[0.5, 0.6, 0], [1.2, -0.2, 0], [0, 0, 0], [np.nan, 1, 0]])
def test_what_is_no_distribution_is_infeasible(p):
    certificate = cm.verify(Dual.linear(LINE, [0.5, 0.3, 0.2], 3), p)
    assert (certificate.feasible, certificate.is_global) == (False, False)


def test_verifying_past_enumeration():
    z, test = oracles.bell(40, cm.features.fourier(5))
    problem = Dual.linear(z, test, 12)
    assert not cm.verify(problem, test).ok
    assert cm.verify(problem, problem.solve(random_state=3)).ok


def test_replacing_and_pickling_keep_the_constraints():
    test = np.array([0.5, 0.3, 0.2])
    free = Dual.linear(LINE, test, 3)
    capped = free.subject_to(free.p <= 0.4)
    assert free.solve().p.max() > 0.4
    f = oracles.expectation(oracles.ridge(LINE, test, noise=2), 3, 5)
    expected = oracles.slsqp(f, test, ("ineq", lambda p: 0.4 - p))
    solution = pickle.loads(pickle.dumps(capped.replace(n=5, noise=2).solve()))
    assert solution.p == pytest.approx(expected, abs=1e-5)
    assert solution.problem.solve("gp").error == pytest.approx(f(expected), rel=1e-6)


def test_a_problem_does_not_follow_its_arguments():
    z, test = LINE.copy(), np.array([0.5, 0.3, 0.2])
    problem = Dual.linear(z, test, 3)
    before = problem.solve().error
    z *= 2
    test[:] = test[::-1]
    assert problem.replace(n=3).solve().error == before


@pytest.mark.parametrize("form", ["flat", "array", "frame", "series"])
def test_continuous_inputs(form):
    rng, width = np.random.default_rng(0), 1 if form in ("flat", "series") else 2
    x, pool = rng.beta(2, 4, (500, width)) * [1, 3][:width], rng.uniform(0, 1, (4000, width))
    wrap = {
        "flat": np.ravel,
        "array": np.array,
        "frame": lambda v: pd.DataFrame(v, columns=["a", "b"]),
        "series": lambda v: pd.Series(v[:, 0], name="a"),
    }[form]
    solution = Dual.from_samples(wrap(x), polynomial(2), 4, bins=3).solve()
    counts, edges = np.histogramdd(x, 3)
    centres = np.stack(np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), indexing="ij"), -1)
    centres, test = centres.reshape(-1, width), counts.ravel() / 500
    f = oracles.expectation(oracles.ridge(polynomial(2)(centres), test), len(test), 4)
    assert solution.error == pytest.approx(f(solution.p))
    assert solution.table()["test"].to_numpy() == pytest.approx(test)

    volume = np.prod([e[1] - e[0] for e in edges])
    assert solution.pdf(wrap(centres)) * volume == pytest.approx(solution.p)
    assert not solution.pdf(wrap(centres + 10)).any()
    drawn = np.reshape(solution.sample(50_000, 0), (-1, width))
    assert np.histogramdd(drawn, edges)[0].ravel() / 50_000 == pytest.approx(solution.p, abs=0.01)

    pool = x.min(axis=0) + pool * np.ptp(x, axis=0)
    train = pd.DataFrame(wrap(pool)) if form in ("frame", "series") else pool
    weights = cm.match(train, solution.margins()).weights
    shares = np.histogramdd(pool, edges, weights=weights)[0].ravel() / 4000
    assert shares == pytest.approx(solution.p, abs=1e-6)


def test_margins_of_numbered_points():
    solution = Dual.linear(LINE, [0.5, 0.3, 0.2], 3).solve()
    train = pd.DataFrame({"site": [0, 1, 1, 2, 2, 2]})
    weights = cm.match(train, solution.margins("site")).weights
    assert np.bincount(train["site"], weights) / 6 == pytest.approx(solution.p, abs=1e-6)


def test_a_page_states_the_assumption_once():
    solution = cm.DualDistribution.linear([[1, 0], [0, 1]], [0.9, 0.1], n=4).solve()
    assert solution._repr_html_().count("This assumes") == 1
