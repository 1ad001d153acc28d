"""The registry, the control of a solve, and solvers that are broken on purpose."""

import dataclasses

import numpy as np
import pytest

import cvxmatch as cm
from cvxmatch.core.certificate import THE_BOUND
from cvxmatch.core.methods import Method, SolverResult
from cvxmatch.density.certificate import certify, lower_bound
from cvxmatch.density.solvers import interior, pivoting
from cvxmatch.density.solvers.registry import METHODS
from tests.simplex_problems import SIZE, density


def test_a_solver_is_added_by_one_entry(monkeypatch):
    best = density().solve().alpha
    monkeypatch.setitem(METHODS, "mine", Method(lambda *_: [SolverResult(primal=best)]))
    assert density().solve("mine").method == "mine"
    assert cm.compare(density()).set_index("method").loc["mine", "ok"]


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_the_second_opinion_needs_no_fast_path(loss, solver, monkeypatch):
    expected = density(loss).solve().objective
    monkeypatch.setattr(interior, "interior", lambda *_: pytest.fail("The fast path ran."))
    monkeypatch.setattr(pivoting, "pivoting", lambda *_: pytest.fail("The fast path ran."))
    assert density(loss).solve("cvxpy", solver).objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    "change",
    [
        lambda result: {"primal": result.primal[::-1]},
        lambda result: {"primal": 0.9 * result.primal},
        lambda result: {"primal": np.nan * result.primal},
        lambda result: {"primal": np.full(SIZE, 1 / SIZE), "multipliers": 3 * result.multipliers},
        lambda result: {"multipliers": np.nan * result.multipliers},
        lambda result: {"primal": None, "infeasible": True},
    ],
)
def test_a_broken_solver_is_refused(name, change, monkeypatch):
    method = METHODS[name]

    def run(*args):
        return (dataclasses.replace(one, **change(one)) for one in method.run(*args))

    monkeypatch.setitem(METHODS, name, Method(run))
    with pytest.raises(cm.ConvergenceError):
        density().solve(name)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_no_multipliers_give_a_bound_above_the_optimum(loss):
    problem, rng = density(loss), np.random.default_rng(0)
    solution = problem.solve()
    [result] = METHODS["interior"].run(problem.program, solution.control)
    for noise in np.logspace(-8, 3, 50):
        spoilt = result.multipliers + noise * rng.normal(size=len(result.multipliers))
        assert lower_bound(problem.program, spoilt)[0] <= solution.objective * (1 + 1e-12)


def test_a_bound_above_the_answer_is_blamed():
    solution = density().solve()
    judged = certify(solution.program, solution.alpha, (1.01 * solution.objective, True), 1e-6)
    assert (judged.feasible, judged.ok, judged.worst) == (True, False, THE_BOUND)


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_the_time_limit(method):
    with pytest.raises(cm.ConvergenceError, match="time limit") as caught:
        density().solve(method, time_limit=1e-9)
    assert caught.value.last.sum() == pytest.approx(1)


def test_verbose_and_solver_options(capsys):
    solution = density().solve("interior", verbose=True)
    assert capsys.readouterr().out.count("iteration") == len(solution.history)
    assert density().solve(solver_options={"max_iter": 100}).solver == "CLARABEL"
    with pytest.raises(cm.ConvergenceError):
        density().solve(solver_options={"max_iter": 1})
    with pytest.raises(cm.InputError, match="solver_options"):
        density().solve("interior", solver_options={"max_iter": 1})


def test_the_exported_problem_has_the_same_optimum():
    free = density("absolute")
    problem = free.subject_to(free.alpha <= 0.2)
    assert problem.to_cvxpy().solve("CLARABEL") == pytest.approx(
        problem.solve().objective, rel=1e-6
    )
    assert free.alpha.value.max() == pytest.approx(0.2, abs=1e-6)
