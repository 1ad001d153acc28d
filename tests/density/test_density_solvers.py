import cvxpy as cp
import numpy as np
import pytest
from scipy.stats import norm

import cvxmatch as cm
from cvxmatch.density.solvers import screening

LOSSES = [("squared", 0), ("absolute", 0), ("squared", 0.01), ("absolute", 0.01)]


def mixture(rows, d):
    rng = np.random.default_rng(d)
    return rng.choice(1.5 * rng.normal(size=(4, d)), rows) + rng.normal(size=(rows, d))


def posed(rows=60, d=2, **options):
    X = mixture(rows, d)
    return cm.TargetedDensity(X, cm.touchstones.half_spaces(X, 30, 0), **options)


def by_hand(X, functions, widths, loss, epsilon, more=lambda alpha: []):
    """The optimum, and the objective as a function, from the formulas alone."""
    K = np.exp(-np.square((X[:, None] - X) / widths).sum(axis=2) / 2)
    w, t = functions.normals, functions.thresholds
    A = norm.cdf(t, X @ w.T, np.linalg.norm(w * widths, axis=1)).T
    alpha = cp.Variable(len(X))
    excess = cp.pos(cp.abs(A @ alpha - (t >= X @ w.T).mean(axis=0)) - epsilon)
    penalty = 1000 * cp.sum_squares(excess) if loss == "squared" else 10 * cp.sum(excess)
    objective = cp.quad_form(alpha, cp.psd_wrap(K)) + penalty / len(t)
    problem = cp.Problem(cp.Minimize(objective), [alpha >= 0, cp.sum(alpha) == 1, *more(alpha)])

    def at(weights):
        alpha.value = weights
        return objective.value

    return problem.solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9), at


@pytest.mark.parametrize(("loss", "epsilon"), LOSSES)
@pytest.mark.parametrize("d", [1, 2, 10])
@pytest.mark.parametrize("copies", [0, 25])
def test_every_route_reaches_the_optimum(loss, epsilon, d, copies, monkeypatch):
    X = mixture(60, d)
    X = np.vstack([X, X[np.arange(copies) % 7]])
    functions = cm.touchstones.half_spaces(X, 30, 0)
    problem = cm.TargetedDensity(X, functions, loss, epsilon)
    optimum, at = by_hand(X, functions, problem.bandwidth, loss, epsilon)
    solutions = [problem.solve(method) for method in ("auto", "interior", "cvxpy")]
    monkeypatch.setattr(screening, "_FEWEST", 0)
    for solution in [*solutions, problem.solve()]:
        assert [at(solution.alpha), solution.objective] == pytest.approx([optimum] * 2, rel=1e-6)
        assert solution.certificate.lower_bound <= optimum * (1 + 1e-8)
        assert solution.alpha.min() >= 0
        assert solution.alpha.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(("loss", "epsilon"), LOSSES)
@pytest.mark.parametrize("d", [2, 10])
def test_a_working_set_gives_the_answer_of_all_the_kernels(loss, epsilon, d, monkeypatch):
    problem = posed(450, d, loss=loss, epsilon=epsilon)
    screened = problem.solve()
    assert len(screened.history) < 50
    monkeypatch.setattr(screening, "_FEWEST", 1000)
    assert screened.objective == pytest.approx(problem.solve("interior").objective, rel=1e-6)


@pytest.mark.parametrize(("loss", "epsilon"), LOSSES)
@pytest.mark.parametrize("strength", [0, 0.01, 1e4, 1e6])
@pytest.mark.parametrize(("rows", "d"), [(2, 1), (60, 1), (60, 10)])
def test_extreme_strengths_are_certified(loss, epsilon, strength, rows, d):
    assert posed(rows, d, loss=loss, epsilon=epsilon, strength=strength).solve().certificate.ok


@pytest.mark.parametrize(("loss", "epsilon"), LOSSES)
def test_verify_rejects_wrong_weights(loss, epsilon):
    problem = posed(loss=loss, epsilon=epsilon)
    alpha = problem.solve().alpha
    assert cm.verify(problem, alpha).ok
    near = cm.verify(problem, 0.95 * alpha + 0.05 * np.eye(60)[0])
    assert (near.feasible, near.optimal) == (True, False)
    for wrong in (0.99 * alpha, 2 * alpha - 1 / 60, alpha * np.nan):
        assert not cm.verify(problem, wrong).feasible
    with pytest.raises(cm.InputError, match="60 numbers"):
        cm.verify(problem, alpha[1:])


def test_declared_constraints_bind():
    X = mixture(60, 2)[np.arange(70) % 60]
    functions = cm.touchstones.half_spaces(X, 30, 0)
    free = cm.TargetedDensity(X, functions)
    capped = free.subject_to(free.alpha <= 0.02)
    optimum = by_hand(X, functions, free.bandwidth, "squared", 0, lambda a: [a <= 0.02])[0]
    assert capped.solve().objective == pytest.approx(optimum, rel=1e-6)
    assert cm.verify(capped, capped.solve()).ok
    assert not cm.verify(capped, free.solve()).feasible

    tail = cm.touchstones.orthants(X, 1, 3)
    wanted = free.solve().expect(tail) + 0.05
    moved = free.subject_to(free.expect(tail) >= wanted).solve()
    assert tail(moved.sample(100_000, 0)).mean() == pytest.approx(wanted[0], abs=0.0064)
    with pytest.raises(cm.InfeasibleError, match="tiny"):
        free.subject_to((free.alpha <= 0.001).set_label("tiny")).solve()
    with pytest.raises(cm.InputError, match="cannot handle constraints"):
        capped.solve("interior")


def test_starts_and_iteration_limits():
    problem = posed(d=10)
    assert len(problem.solve(start=problem.solve()).history) == 1
    with pytest.raises(cm.ConvergenceError) as caught:
        problem.solve("interior", max_iter=2)
    assert (len(caught.value.history), len(caught.value.last)) == (2, 60)
