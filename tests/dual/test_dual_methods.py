"""The registry, the control of a solve, and solvers that are broken on purpose."""

import dataclasses

import numpy as np
import pytest

import cvxmatch as cm
from cvxmatch.core.methods import Method, SolverResult
from cvxmatch.dual.program import DualResult
from cvxmatch.dual.solvers import large_sample, multiplicative, newton
from cvxmatch.dual.solvers.registry import METHODS
from tests.dual import oracles
from tests.dual.oracles import CASES, TRAPPED
from tests.simplex_problems import SIZE, STEPS, dual

ROUTES = [*((method, None) for method in METHODS), ("large_sample", "CLARABEL")]


def tampered(monkeypatch, name, change):
    method = METHODS[name]

    def run(*args, **options):
        return (dataclasses.replace(one, **change(one)) for one in method.run(*args, **options))

    monkeypatch.setitem(METHODS, name, dataclasses.replace(method, run=run))


def test_a_solver_is_added_by_one_entry(monkeypatch):
    best = dual().solve().p
    monkeypatch.setitem(METHODS, "mine", Method(lambda *_: [SolverResult(primal=best)]))
    solution = dual().solve("mine")
    assert (solution.method, solution.certificate.is_global) == ("mine", True)
    assert cm.compare(dual()).set_index("method").loc["mine", "ok"]


@pytest.mark.parametrize("capped", [False, True])
@pytest.mark.parametrize(("method", "solver"), [("gp", None), ("large_sample", "CLARABEL")])
def test_the_second_opinion_needs_no_fast_path(method, solver, capped, monkeypatch):
    problem = dual()
    problem = problem.subject_to(problem.p <= 0.2) if capped else problem
    expected = problem.solve("newton" if method == "gp" else method).objective
    for module in newton, multiplicative, large_sample:
        monkeypatch.setattr(module, "newton", lambda *_: pytest.fail("Newton ran."))
    monkeypatch.setattr(large_sample, "large_sample", lambda *_: pytest.fail("The update ran."))
    assert problem.solve(method, solver).objective == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_geometric_programs_value_is_the_expected_error(case):
    problem = oracles.of_case(case)
    value = problem.to_cvxpy(at=problem.solve()).solve("CLARABEL", gp=True)
    assert value == pytest.approx(case["optimal_error"], rel=1e-6)


@pytest.mark.parametrize(("top", "shift"), [(3, 0), (2, 0.02), (-1, 3.03)])
def test_errors_that_are_not_positive_are_shifted(top, shift):
    problem = cm.DualDistribution.from_errors(lambda counts: top - counts[0] * counts[1], 2, 3)
    value = problem.to_cvxpy(at=[0.5, 0.5]).solve("CLARABEL", gp=True)
    assert value == pytest.approx(top - 1.5 + shift, rel=1e-6)


@pytest.mark.parametrize(("method", "solver"), ROUTES)
@pytest.mark.parametrize(
    "spoil", [lambda p: np.roll(p, 2), lambda p: 0.5 * p + 0.5 * np.eye(SIZE)[2], lambda p: 2 * p]
)
def test_a_wrong_answer_is_refused(method, solver, spoil, monkeypatch):
    tampered(monkeypatch, method, lambda result: {"primal": spoil(result.primal)})
    with pytest.raises(cm.ConvergenceError):
        dual().solve(method, solver)


def test_a_local_minimum_cannot_vouch_for_itself(monkeypatch):
    problem, start = oracles.of_case(TRAPPED), TRAPPED["strict_local_minima"][1]["p"]

    def trapped(program, control):
        p = newton.newton(program.error.polynomial(), program.region, program.start, control).p
        yield DualResult(primal=p, objective="list", reference=p)

    monkeypatch.setitem(METHODS, "trapped", Method(trapped))
    with pytest.raises(cm.ConvergenceError, match="Not optimal"):
        problem.solve("trapped", start=start)


@pytest.mark.parametrize("size", [0, 1, 1e9])
def test_false_multipliers_do_not_certify_a_poor_design(size, monkeypatch):
    false = size * np.random.default_rng(0).normal(size=(3, 3))
    poor = {"primal": np.full(SIZE, 1 / SIZE), "multipliers": false}
    tampered(monkeypatch, "large_sample", lambda _: poor)
    with pytest.raises(cm.ConvergenceError):
        dual().solve("large_sample")


def test_a_claim_of_infeasibility_is_not_believed(monkeypatch):
    monkeypatch.setitem(METHODS, "mine", Method(lambda *_: [SolverResult(infeasible=True)]))
    problem = dual()
    with pytest.raises(cm.ConvergenceError):
        problem.subject_to(STEPS @ problem.p >= 0.1).solve("mine")


def test_what_is_only_checked_is_not_called_certified(tmp_path, monkeypatch):
    estimated = dual().solve("stochastic")
    monkeypatch.setattr("cvxmatch.dual.proof._BUDGET", 0)
    for solution in estimated, oracles.of_case(TRAPPED).solve():
        assert (solution.certificate.ok, solution.certificate.proved) == (True, False)
        solution.report(tmp_path / "report.html")
        for words in repr(solution), (tmp_path / "report.html").read_text(encoding="utf-8"):
            assert "Certified" not in words
            assert "not proved" in words


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(("method", "solver"), ROUTES)
def test_the_time_limit(method, solver, listed):
    problem = dual()
    if listed:
        problem.solve()
    with pytest.raises(cm.ConvergenceError, match="time limit") as caught:
        problem.solve(method, solver, time_limit=1e-9)
    assert caught.value.last.sum() == pytest.approx(1)


def test_verbose_and_solver_options(capsys):
    solution = dual().solve(verbose=True)
    assert capsys.readouterr().out.count("iteration") == len(solution.history)
    assert dual().solve(solver_options={"max_iter": 100}).method == "gp"
    for method in "gp", "large_sample", "newton":
        with pytest.raises(cm.InputError, match="solver_options"):
            dual().solve(method, solver_options={"no_such_setting": 1})
