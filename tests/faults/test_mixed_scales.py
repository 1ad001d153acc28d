"""A steep or large part of a problem must not excuse an error in a gentle or small one."""

import contextlib

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from cvxmatch.core.methods import Method, SolverResult
from cvxmatch.matching.distances import Quadratic
from cvxmatch.matching.solvers.registry import METHODS

RNG = np.random.default_rng(0)
TRAIN = pd.DataFrame(
    {
        "g": RNG.choice(list("abc"), 200),
        "income": RNG.normal(5e6, 1e6, 200),
        "rate": RNG.normal(0.05, 0.01, 200),
    }
)
MARGINS = {"g": {"a": 0.5, "b": 0.3, "c": 0.2}}
P = cm.Matching(TRAIN, MARGINS)
INCOME, RATE, PLAIN = P.mean("income"), P.mean("rate"), P.solve().weights
USUAL = np.average(TRAIN["income"], weights=PLAIN)
LOW_RATE = cm.match(TRAIN, MARGINS | {"rate": 0.045}).weights
PAIR = cp.Variable(2)


@pytest.mark.parametrize(
    "constraints",
    [
        [cp.maximum(1e4 * (INCOME - USUAL), RATE - 0.045) <= 0],
        [cp.abs(INCOME - USUAL) + cp.abs(RATE - 0.044) <= 0.001],
        [cp.norm(cp.hstack([INCOME - USUAL, RATE - 0.044])) <= 0.001],
        [cp.hstack([100 * INCOME, RATE]) <= PAIR, np.array([6e8, 0.045]) >= PAIR],
    ],
    ids=["maximum", "abs", "norm", "a vector of the user's"],
)
def test_a_large_part_of_a_constraint_does_not_excuse_a_small_one(constraints):
    problem = P.subject_to(constraints)
    assert not cm.verify(problem, PLAIN).feasible
    assert problem.solve().value(RATE) == pytest.approx(0.045, abs=2e-6)


def test_a_sum_of_absolute_values_is_never_negative():
    with pytest.raises((cm.InfeasibleError, cm.ConvergenceError)):
        P.subject_to(1e4 * cp.abs(INCOME - USUAL) + cp.abs(RATE - 0.04) <= -1).solve()


def test_a_variable_that_ends_far_from_where_it_seemed_to_lie():
    u = cp.Variable()
    direct = P.penalize(-1e3 * INCOME / 1e10).solve()
    found = P.subject_to(u >= RATE, u <= 1e3 * INCOME).penalize(-u / 1e10).solve()
    assert found.objective == pytest.approx(direct.objective, abs=1e-6)
    assert found.certificate.lower_bound <= direct.objective + 1e-8


@pytest.mark.parametrize(
    "declare",
    [
        lambda u: [u >= 1e-4 * RATE, u >= 1e3 * INCOME],
        lambda u: [cp.sqrt(u) >= INCOME],
        lambda u: [cp.sqrt(u) >= 1e7, RATE <= 1],
    ],
)
def test_a_variable_that_must_be_huge_is_not_infeasible(declare):
    assert_allclose(P.subject_to(declare(cp.Variable())).solve().weights, PLAIN, atol=1e-6)


@pytest.mark.parametrize(
    "steepen",
    [
        lambda p: p.penalize(cp.square(p.mean("income") - 4.9e6)),
        lambda p: p.penalize(1e8 * cp.abs(p.mean("rate") - 0.049)),
        lambda p: p.replace(strength=1e9),
    ],
)
def test_a_steep_penalty_does_not_hide_a_distance_that_is_a_function(steepen):
    best = steepen(P).solve()
    written = steepen(P.replace(distance=lambda ratios: cp.square(ratios - 1) / 2))
    F = steepen(P).arrays().F.toarray()
    noise = RNG.normal(0, 0.1, 200)
    noise -= np.linalg.lstsq(F.T, noise)[0] @ F
    assert not cm.verify(written, best.weights + noise).ok
    assert_allclose(written.solve().weights, best.weights, atol=2e-3)


@pytest.mark.parametrize("power", [2**0.5, 1.3337])
def test_a_power_that_is_no_simple_fraction(power):
    solution = P.penalize(cp.power(RATE / 0.05, power)).solve()
    slope = power * (solution.value(RATE) / 0.05) ** (power - 1) / 0.05
    assert_allclose(solution.weights, P.penalize(slope * RATE).solve().weights, atol=1e-5)


def test_distances_whose_formulas_round_badly_or_inherit():
    class CressieRead(cm.Distance):
        domain, a = (0, np.inf), 0.001

        def cvxpy(self, ratios):
            raise NotImplementedError

        def value(self, r):
            return (r ** (1 + self.a) - (1 + self.a) * r + self.a) / (self.a * (1 + self.a))

        def ratio(self, scores):
            return np.maximum(1 + self.a * scores, 0) ** (1 / self.a)

        def slope(self, r):
            return r ** (1 - self.a)

    class Doubled(Quadratic):
        def value(self, r):
            return (r - 1) ** 2

        def ratio(self, scores):
            return 1 + scores / 2

        def slope(self, r):
            return np.full_like(r, 0.5)

    problem = cm.Matching(TRAIN, MARGINS | {"rate": 0.045})
    raked = problem.replace(distance="entropy").solve().weights
    assert_allclose(problem.replace(distance=CressieRead).solve().weights, raked, atol=0.01)
    assert_allclose(problem.replace(distance=Doubled).solve().weights, LOW_RATE, atol=1e-8)


def test_a_constraint_on_no_rows():
    assert_allclose(P.subject_to(P.weights[np.zeros(200, bool)] <= 1).solve().weights, PLAIN)


@pytest.mark.parametrize("part", ["primal", "multipliers"])
def test_a_method_that_gives_the_wrong_number_of_things_is_named(part, monkeypatch):
    monkeypatch.setitem(METHODS, "odd", Method(lambda *_: [SolverResult(**{part: np.ones(2)})]))
    with pytest.raises(cm.InputError, match="'odd' must give"):
        P.solve("odd")


def test_a_term_that_breaks_the_rules_is_named():
    class Bare(cm.Term):
        def encode(self, table):
            return table["rate"].numbers

    with pytest.raises(cm.InputError, match="as_levels"):
        cm.match(TRAIN, TRAIN, [Bare()])


@pytest.mark.parametrize(
    "excess",
    [
        INCOME - INCOME + cp.abs(RATE),
        cp.abs(INCOME - 4e6) + cp.abs(INCOME - 6e6) + RATE - 2e6,
        cp.abs(INCOME - 4e6) - (INCOME - 4e6) + RATE,
    ],
    ids=["affine", "a dead band", "an absolute value less its argument"],
)
def test_steep_parts_that_cancel_excuse_nothing(excess):
    problem = P.subject_to(excess <= 0.045)
    assert not cm.verify(problem, PLAIN).feasible
    assert_allclose(problem.solve().weights, LOW_RATE, atol=1e-4)


@pytest.mark.parametrize("size", [lambda gap: gap, cp.abs], ids=["signed", "absolute"])
def test_the_gap_between_collinear_means_is_judged_by_its_own_spread(size):
    ends = TRAIN.assign(start=TRAIN["income"], end=TRAIN["income"] + TRAIN["rate"])
    p = cm.Matching(ends, MARGINS)
    problem = p.subject_to(size(p.mean("end") - p.mean("start")) <= 0.045)
    nearly = LOW_RATE + 0.01 * (PLAIN - LOW_RATE)
    assert not cm.verify(problem, nearly).feasible
    assert_allclose(problem.solve().weights, LOW_RATE, atol=1e-4)


@pytest.mark.parametrize("offset", [1e3, 1e6])
def test_an_offset_is_not_the_unit_of_a_users_variable(offset):
    u, pair = cp.Variable(), cp.Variable(2)
    rooted = [cp.sqrt(u - offset) >= RATE, u <= offset + 0.045**2]
    paired = [cp.hstack([INCOME, RATE + offset]) <= pair, pair <= np.array([6e6, 0.045 + offset])]
    for constraints in rooted, paired:
        assert not cm.verify(P.subject_to(constraints), PLAIN).feasible


@pytest.mark.parametrize(
    "join",
    [lambda a, b: a + b + 1e6, lambda a, b: 2 * (a + b), lambda a, b: cp.sum(cp.hstack([a, b]))],
    ids=["a constant", "a bracket", "a stack"],
)
def test_how_a_penalty_is_written_hides_no_error(join):
    best = cm.match(TRAIN, MARGINS | {"rate": 0.049}).weights
    F = np.column_stack([pd.get_dummies(TRAIN["g"]), 100 * TRAIN["rate"]]).astype(float)
    noise = np.random.default_rng(1).uniform(-0.2, 0.2, 200)
    noise -= F @ np.linalg.lstsq(F, noise)[0]
    penalty = join(1e8 * cp.abs(RATE - 0.049), cp.sum_squares(P.weights - 1) / 400)
    problem = P.replace(distance=None, bounds=(0, 5)).penalize(penalty)
    assert not cm.verify(problem, best + noise).ok
    assert_allclose(problem.solve().weights, best, atol=1e-3)


def test_a_users_variable_that_must_be_huge_is_no_proof_of_infeasibility():
    x = cp.Variable(2)
    problem = P.subject_to(cp.geo_mean(x) >= RATE, x[0] <= 4.5e6, x[1] <= 4.5e-10)
    with contextlib.suppress(cm.ConvergenceError):
        assert_allclose(problem.solve(max_iter=20).weights, LOW_RATE, atol=1e-3)
