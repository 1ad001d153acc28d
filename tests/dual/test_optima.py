"""Every method reaches the global optimum, and the proof is never given to another point."""

import cvxpy as cp
import numpy as np
import pytest

import cvxmatch as cm
from tests.dual import oracles
from tests.dual.oracles import CASES, LISTING, TRAPPED

Dual = cm.DualDistribution
SOLVERS = [name for name in ("CLARABEL", "ECOS", "SCS") if name in cp.installed_solvers()]
ROUTES = [(method, None) for method in ["auto", *LISTING]] + [("gp", name) for name in SOLVERS]


@pytest.mark.parametrize(("method", "solver"), ROUTES)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_reference_optima(case, method, solver):
    solution = oracles.of_case(case).solve(method, solver)
    assert solution.error == pytest.approx(case["optimal_error"], rel=1e-6)
    assert solution.matched_error == pytest.approx(case["matched_error"], rel=1e-9)
    assert solution.p == pytest.approx(case["optimal_p"], abs=2e-3)
    assert solution.certificate.is_global
    assert solution.certificate.lower_bound <= case["optimal_error"]


@pytest.mark.parametrize("method", LISTING)
def test_a_start_in_the_trap_is_left(method):
    problem, trap = oracles.of_case(TRAPPED), TRAPPED["strict_local_minima"][1]["p"]
    certificate = cm.verify(problem, trap)
    assert (certificate.feasible, certificate.ok, certificate.is_global) == (True, False, False)
    error = problem.solve(method, start=trap).error
    assert error == pytest.approx(TRAPPED["optimal_error"], rel=1e-6)


@pytest.mark.parametrize(
    ("d", "cap", "seeds"), [(2, 1, 40), (3, 1, 40), (4, 1, 30), (2, 0.8, 5), (3, 0.6, 5)]
)
def test_only_a_global_minimum_is_called_global(d, cap, seeds):
    grid = oracles.training_sets(d, steps := {2: 500, 3: 60, 4: 20}[d]) / steps
    grid, traps, proofs = grid[grid.max(axis=1) <= cap], 0, 0
    for seed in range(seeds):
        error = oracles.random_errors(d, n := 2 + seed % 5, seed)
        f, problem = oracles.expectation(error, d, n), Dual.from_errors(error, d, n)
        problem = problem.subject_to(problem.p <= cap) if cap < 1 else problem
        starts = grid[[f(grid).argmin(), 0, -1]]
        minima = [oracles.slsqp(f, start, ("ineq", lambda p: cap - p)) for start in starts]
        least, solution = min(map(f, minima)), problem.solve()
        assert f(solution.p) <= least * (1 + 1e-6)
        assert solution.certificate.lower_bound <= least * (1 + 1e-9)
        proofs += solution.certificate.is_global
        if f(trap := max(minima, key=f)) > least * (1 + 2e-6):
            traps += 1
            assert not cm.verify(problem, trap).is_global
    assert traps >= seeds / 5
    assert proofs >= (seeds if cap == 1 else 1)


@pytest.mark.parametrize("seed", range(25))
def test_the_proof_stands_without_restarts(seed, monkeypatch):
    monkeypatch.setattr("cvxmatch.dual.solvers.restarts.RESTARTS", 0)
    error = oracles.random_errors(d := 2 + seed % 3, 4, seed)
    f, problem = oracles.expectation(error, d, 4), Dual.from_errors(error, d, 4)
    least = f(oracles.training_sets(d, 24) / 24).min()
    for corner in np.eye(d):
        p = oracles.slsqp(f, corner)
        certificate = cm.verify(problem, p)
        assert certificate.lower_bound <= least + 1e-9
        assert f(p) <= least * (1 + 1e-6) or not certificate.is_global


@pytest.mark.parametrize("method", ["multiplicative", "gp"])
@pytest.mark.parametrize("seed", range(6))
def test_local_methods_restart_until_they_are_global(method, seed):
    error = oracles.random_errors(3, 5, seed)
    f = oracles.expectation(error, 3, 5)
    solution = Dual.from_errors(error, 3, 5).solve(method)
    assert f(solution.p) <= f(oracles.training_sets(3, 100) / 100).min() * (1 + 1e-6)


@pytest.mark.parametrize("method", LISTING)
def test_basins_of_nearly_equal_depth_are_told_apart(method):
    errors = [2, 1, 2, 3, 2, 1 - 3e-5, 2]
    problem = Dual.from_errors(lambda counts: errors[counts[0]], 2, 6, [0.1, 0.9])
    assert problem.solve(method).p[0] > 0.5


@pytest.mark.parametrize("method", [*LISTING, "large_sample", "stochastic"])
def test_a_run_cut_short_raises(method):
    z, test = oracles.bell(6, cm.features.polynomial(2))
    problem = Dual.linear(z, test, 6)
    with pytest.raises(cm.ConvergenceError, match="max_iter") as caught:
        problem.solve(method, max_iter=1, start=[100, 1, 1, 1, 1, 1])
    assert len(caught.value.history) >= 1
    assert caught.value.last.sum() == pytest.approx(1)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_exported_program_is_geometric_and_descends(solver):
    case = CASES[0]
    problem, p = oracles.of_case(case), np.array(case["test_distribution"])
    for _ in range(20):
        program = problem.to_cvxpy(at=p)
        assert program.is_dgp()
        program.solve(solver, gp=True)
        p = problem.p.value / problem.p.value.sum()
    assert problem.expected_error(p) == pytest.approx(case["optimal_error"], rel=1e-5)


STEPS = np.arange(6)
CONSTRAINTS = {
    "cap": (lambda p: p <= 0.18, ("ineq", lambda p: 0.18 - p)),
    "floor": (lambda p: p >= 0.15, ("ineq", lambda p: p - 0.15)),
    "floor on a sum": (lambda p: p[0] + p[1] >= 0.45, ("ineq", lambda p: p[0] + p[1] - 0.45)),
    "budget": (lambda p: STEPS @ p <= 1.5, ("ineq", lambda p: 1.5 - STEPS @ p)),
    "mean": (lambda p: STEPS @ p == 2, ("eq", lambda p: STEPS @ p - 2)),
    "ban": (lambda p: p[2] == 0, ("eq", lambda p: p[2])),
    "fixed": (lambda p: p[2] == 0.4, ("eq", lambda p: p[2] - 0.4)),
    "ball": (lambda p: cp.sum_squares(p) <= 0.17, ("ineq", lambda p: 0.17 - p @ p)),
}


@pytest.mark.parametrize("method", ["newton", "gp"])
@pytest.mark.parametrize("name", CONSTRAINTS)
def test_constrained_optima_match_slsqp(name, method):
    z, test = oracles.bell(6, cm.features.fourier(3))
    (declare, plain), problem = CONSTRAINTS[name], Dual.linear(z, test, 5)
    problem = problem.subject_to(declare(problem.p))
    if (name, method) == ("ball", "gp"):
        with pytest.raises(cm.InputError, match="newton"):
            problem.solve(method)
        return
    f, solution = oracles.expectation(oracles.ridge(z, test), 6, 5), problem.solve(method)
    assert f(solution.p) == pytest.approx(f(oracles.slsqp(f, test, plain)), rel=1e-5)
    assert np.min(plain[1](solution.p)) >= -1e-6
    assert solution.certificate.is_global
    assert name == "ball" or problem.to_cvxpy().is_dgp()


@pytest.mark.parametrize("method", ["newton", "gp", "large_sample", "stochastic"])
def test_constraints_in_conflict_are_named(method):
    problem = oracles.of_case(TRAPPED)
    p = problem.p
    problem = problem.subject_to(
        (p[0] >= 0.6).set_label("first"), p[2] <= 0.5, (p[1] >= 0.6).set_label("second")
    )
    with pytest.raises(cm.InfeasibleError, match=r"'first'.*'second' together"):
        problem.solve(method)
