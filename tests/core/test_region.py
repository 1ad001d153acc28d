"""Constraints on a dual distribution or a density: what is proved of them, and what is refused."""

import dataclasses
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest

import cvxmatch as cm
from cvxmatch.core.convex import form, region, solvers
from cvxmatch.core.convex.posed import Posed
from tests.simplex_problems import SIZE, STEPS, density, dual, unknown

EQUAL = np.full(SIZE, 1 / SIZE)


@pytest.fixture(params=[dual, density])
def free(request):
    return request.param()


def test_an_atoms_domain_is_a_constraint(free):
    problem = free.subject_to(cp.inv_pos((STEPS - 0.5) @ unknown(free)) <= 20)
    assert not cm.verify(problem, EQUAL).feasible
    assert (STEPS - 0.5) @ unknown(problem.solve()) == pytest.approx(0.05, abs=1e-6)


@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (600, 1.7e9)])
def test_units_and_offsets_do_not_matter(free, unit, offset):
    plain = free.subject_to(STEPS @ unknown(free) >= 0.5).solve()
    problem = free.subject_to((offset + unit * STEPS) @ unknown(free) >= offset + 0.5 * unit)
    assert problem.solve().objective == pytest.approx(plain.objective, rel=1e-6)
    assert not cm.verify(problem, EQUAL).feasible


def test_the_sign_of_p_is_known():
    free = dual()
    squared = free.subject_to(cp.square(cp.max(free.p)) <= 0.04).solve()
    assert squared.p == pytest.approx(free.subject_to(free.p <= 0.2).solve().p, abs=1e-5)
    assert free.subject_to(cp.square(cp.max(free.p)) <= 0.16).solve().p.max() <= 0.4 + 1e-6


def test_parameters_count_as_they_were_when_solved(free):
    def declared(width):
        return free.subject_to(cp.sum(cp.huber(unknown(free) - EQUAL, width)) <= 1e-3)

    width = cp.Parameter(nonneg=True, value=0.002)
    problem = declared(width)
    first = problem.solve()
    width.value = 0.5
    assert first.objective == pytest.approx(declared(0.002).solve().objective, rel=1e-6)
    assert problem.solve().objective == pytest.approx(declared(0.5).solve().objective, rel=1e-6)
    assert not cm.verify(problem, first).feasible


@pytest.mark.parametrize(
    "declare",
    [
        lambda x: cp.FiniteSet(x[0], [0.1, 0.2]),
        lambda x: cp.abs(cp.Variable(complex=True) - x[0]) <= 1,
        lambda x: cp.diag(cp.Variable((SIZE, SIZE), diag=True)) >= x,
        lambda x: x <= cp.Variable(boolean=True),
        lambda x: x <= cp.Parameter(),
    ],
)
def test_odd_declarations_are_refused(free, declare):
    with pytest.raises(cm.InputError):
        free.subject_to(declare(unknown(free))).solve()


def test_threads_share_variables_and_none_is_written(free):
    x, top = unknown(free), cp.Variable()
    problems = [free.subject_to(x <= top, top <= cap) for cap in np.linspace(0.17, 0.2, 8)]
    in_series, filters = [problem.solve().objective for problem in problems], warnings.filters[:]
    with ThreadPoolExecutor(4) as pool:
        at_once = list(pool.map(lambda problem: problem.solve().objective, problems))
    assert at_once == pytest.approx(in_series, rel=1e-9)
    assert (x.value, top.value, warnings.filters) == (None, None, filters)


def test_one_impossible_constraint_among_many_is_named_soon(free):
    x, rng = unknown(free), np.random.default_rng(0)
    harmless = [rng.uniform(size=SIZE) @ x <= 2 for _ in range(1000)]
    problem = free.subject_to(harmless[:700], (x <= 0.1).set_label("tiny"), harmless[700:])
    started = time.process_time()
    with pytest.raises(cm.InfeasibleError) as caught:
        problem.solve()
    assert time.process_time() - started < 30
    assert caught.value.conflict == ("tiny",)
    assert caught.value.proof.min() > 0


def test_verifying_against_constraints_that_cannot_hold(free):
    certificate = cm.verify(free.subject_to(unknown(free) <= 0.1), EQUAL)
    assert (certificate.feasible, certificate.lower_bound) == (False, np.inf)


def test_a_region_of_one_point_is_not_infeasible(free):
    solution = free.subject_to(unknown(free) <= 1 / SIZE).solve()
    assert unknown(solution) == pytest.approx(EQUAL, abs=1e-7)


def test_a_false_status_is_no_proof(free, monkeypatch):
    monkeypatch.setattr(solvers, "_solve", lambda *_: cp.INFEASIBLE)
    with pytest.raises(cm.ConvergenceError):
        free.subject_to(unknown(free) <= 0.18).solve()


@pytest.mark.parametrize("noise", [1e-3, 1, 1e6])
def test_false_multipliers_prove_nothing_false(free, noise, monkeypatch):
    problem = free.subject_to(cp.sum_squares(unknown(free)) <= 0.17, STEPS @ unknown(free) >= 0.01)
    optimum, point, rng = problem.solve().objective, Posed.point, np.random.default_rng(0)

    def spoilt(posed):
        x, y = point(posed)
        return form.ConePoint(x, y + noise * rng.normal(size=len(y)))

    monkeypatch.setattr(region.Posed, "point", spoilt)
    certificate = cm.verify(problem, 0.9 * EQUAL + 0.1 * (1 + STEPS / 2) / SIZE)
    assert (certificate.feasible, certificate.ok) == (True, False)
    assert certificate.lower_bound <= optimum * (1 + 1e-9)


def test_a_plane_that_is_not_proved_is_not_called_certified(free, monkeypatch):
    plane = form.ConeForm.plane

    def unproved(*args, **options):
        return dataclasses.replace(plane(*args, **options), proved=False)

    monkeypatch.setattr(form.ConeForm, "plane", unproved)
    solution = free.subject_to(unknown(free) <= 0.18).solve()
    assert not solution.certificate.proved
    assert "Certified" not in repr(solution)
    with pytest.raises(cm.ConvergenceError):
        free.subject_to(unknown(free) <= 0.1).solve()
