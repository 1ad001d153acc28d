"""Limiting a solve's time, watching it, and passing options to its conic solver."""

import re

import numpy as np
import pytest

import cvxmatch as cm
from tests.matching.oracles import assert_optimal
from tests.matching.problems import CONIC_SOLVERS, shifted

METHODS = ["newton", "jacobi", "reduced", "cvxpy"]
CASE = shifted(means=1, distance="entropy")
ITERATION_LIMITS = {"CLARABEL": "max_iter", "SCS": "max_iters", "ECOS": "max_iters"}


def problem_for(method):
    """The case, with a constraint that does not bind if the method is for declarations."""
    p = CASE.problem()
    return p.subject_to(p.mean("x0") <= 100) if method == "reduced" else p


def numbered_lines(text):
    return [line for line in text.splitlines() if re.match(r"\s*(iteration\s+)?\d", line, re.I)]


@pytest.mark.parametrize("method", METHODS)
def test_past_the_time_limit_the_last_weights_come_with_the_error(method):
    with pytest.raises(cm.ConvergenceError, match="time") as caught:
        problem_for(method).solve(method, time_limit=1e-9)
    assert np.shape(caught.value.last) == (len(CASE.train),)
    assert np.isfinite(caught.value.last).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_generous_time_limit_changes_nothing(method):
    p = problem_for(method)
    limited = p.solve(method, time_limit=1e6)
    np.testing.assert_allclose(limited.weights, p.solve(method).weights, atol=1e-9)


@pytest.mark.parametrize("limit", [-1, float("nan"), "soon"])
def test_a_time_limit_is_a_number_of_seconds(limit):
    with pytest.raises(cm.InputError, match="time_limit"):
        CASE.problem().solve(time_limit=limit)


@pytest.mark.parametrize("method", ["newton", "jacobi", "reduced"])
def test_verbose_prints_a_line_for_each_iteration(method, capsys):
    solution = problem_for(method).solve(method, verbose=True)
    printed = capsys.readouterr()
    assert len(numbered_lines(printed.out)) == len(solution.history) > 1
    assert not printed.err


def test_verbose_reports_on_a_conic_solve(capfd):
    CASE.problem().solve("cvxpy", verbose=True)
    assert numbered_lines(capfd.readouterr().out)


@pytest.mark.parametrize("method", METHODS)
def test_nothing_is_printed_unless_asked(method, capfd):
    problem_for(method).solve(method)
    assert tuple(capfd.readouterr()) == ("", "")


def test_options_reach_clarabel_in_the_reduced_method(capfd):
    options = {"verbose": True}
    problem_for("reduced").solve("reduced", solver="CLARABEL", solver_options=options)
    assert "Clarabel" in capfd.readouterr().out
    assert options == {"verbose": True}


@pytest.mark.parametrize("solver", CONIC_SOLVERS)
def test_options_reach_the_conic_solver(solver):
    p, name = shifted(means=1).problem(), ITERATION_LIMITS[solver]
    p = p.subject_to(p.weights <= 1.6)
    assert p.solve("cvxpy", solver=solver, solver_options={name: 20_000}).certificate.ok
    with pytest.raises(cm.ConvergenceError):
        p.solve("cvxpy", solver=solver, solver_options={name: 1})


@pytest.mark.parametrize("method", ["newton", "jacobi"])
def test_a_method_without_a_conic_solver_refuses_its_options(method):
    with pytest.raises(cm.InputError, match="solver_options"):
        CASE.problem().solve(method, solver_options={"max_iter": 50})


@pytest.mark.parametrize("method", ["reduced", "cvxpy"])
@pytest.mark.parametrize("solver", CONIC_SOLVERS)
def test_an_option_that_the_solver_does_not_know_is_named(method, solver):
    with pytest.raises(cm.InputError, match="no_such_option"):
        problem_for(method).solve(method, solver=solver, solver_options={"no_such_option": 1})


def test_match_takes_the_same_options(capsys):
    def match(**options):
        return cm.match(CASE.train, CASE.margins, distance="entropy", **options)

    solution = match(time_limit=1e6, verbose=True)
    assert_optimal(CASE, solution.weights)
    assert len(numbered_lines(capsys.readouterr().out)) == len(solution.history)
    with pytest.raises(cm.ConvergenceError):
        match(time_limit=1e-9)
    with pytest.raises(cm.InputError, match="no_such_option"):
        match(method="cvxpy", solver="CLARABEL", solver_options={"no_such_option": 1})
