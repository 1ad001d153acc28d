"""Each method, and each step after it, is broken on purpose. No wrong answer may come back."""

from dataclasses import replace

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from cvxmatch.core.convex import solvers
from cvxmatch.core.convex.form import ConePoint
from cvxmatch.core.methods import Method, SolverResult
from cvxmatch.matching import distances
from cvxmatch.matching.design.blocks import Cells
from cvxmatch.matching.normalisation import Normalisation
from cvxmatch.matching.solvers import ascent, dual_function, newton
from cvxmatch.matching.solvers.registry import METHODS
from tests.matching.oracles import closed_form, planted
from tests.matching.problems import DISTANCES, shifted

CASE = shifted(60, means=1)
each_method = pytest.mark.parametrize("method", [name for name in METHODS if name != "rows"])


@pytest.fixture
def spoil(monkeypatch):
    """Pass each of a method's first few results through a function."""

    def patch(method, change):
        original = METHODS[method]

        def run(*given, **options):
            for result, _ in zip(original.run(*given, **options), range(4), strict=False):
                yield change(result)

        monkeypatch.setitem(METHODS, method, replace(original, run=run))

    return patch


def refused(problem, method, **options):
    with pytest.raises(cm.ConvergenceError):
        problem.solve(method, **options)


@pytest.mark.parametrize("method", ["newton", "jacobi", "reduced"])
@pytest.mark.parametrize("name", DISTANCES)
def test_a_wrong_link(name, method, monkeypatch):
    """The solver meets every target, but with the weights of another distance."""
    other = distances.DISTANCES["entropy" if name == "quadratic" else "quadratic"]
    for form in ("ratio", "slope"):
        wrong = getattr(type(other), form)
        monkeypatch.setattr(type(distances.DISTANCES[name]), form, wrong)
    refused(replace(CASE, distance=name).problem(), method, max_iter=300)


def test_a_wrong_conic_form(monkeypatch):
    monkeypatch.setattr(distances.Quadratic, "cvxpy", distances.Entropy.cvxpy)
    refused(CASE.problem(), "cvxpy", solver="CLARABEL")


@each_method
def test_permuted_weights(method, monkeypatch):
    weights = Normalisation.weights
    monkeypatch.setattr(Normalisation, "weights", lambda *given: weights(*given)[::-1])
    refused(CASE.problem(), method, max_iter=None if method == "cvxpy" else 500)


@pytest.mark.parametrize("partitioned", [False, True])
@pytest.mark.parametrize("method", ["newton", "jacobi", "reduced"])
def test_cells_expanded_in_the_wrong_order(method, partitioned, monkeypatch):
    case, expand = shifted(5000), Cells.expand
    train = dd.from_pandas(case.train, npartitions=2) if partitioned else case.train
    monkeypatch.setattr(Cells, "expand", lambda *given: expand(*given)[::-1])
    refused(cm.Matching(train, case.margins), method, max_iter=15)


def test_two_rows_of_a_cell_trade_weight(monkeypatch):
    case, expand = shifted(5000), Cells.expand
    twins = np.flatnonzero((case.train == case.train.iloc[-1]).all(axis=1))[-2:]

    def traded(*given):
        ratios = expand(*given)
        ratios[twins] += [0.002, -0.002]
        return ratios

    monkeypatch.setattr(Cells, "expand", traded)
    refused(case.problem(), "newton")


@pytest.mark.parametrize("method", ["newton", "jacobi"])
def test_a_solver_that_says_that_it_has_finished(method, monkeypatch):
    """It reports no error, and a bound equal to its objective, wherever it stands."""
    start = dual_function.DualPoint.__init__

    def boast(point, *given):
        start(point, *given)
        point.error, point.dual = 0.0, point.objective

    monkeypatch.setattr(dual_function.DualPoint, "__init__", boast)
    refused(replace(CASE, strength=3, distance="entropy").problem(), method, max_iter=1)


@each_method
@pytest.mark.parametrize("factor", [0, 1.2, -1, 1e9, np.nan])
def test_false_multipliers_give_no_false_bound(factor, method, spoil):
    """Feasible weights that are not optimal come with multipliers of every size."""
    feasible = replace(CASE, distance="entropy").problem().solve().weights
    right = CASE.problem().solve()
    multipliers = factor * np.r_[right.intercept, right.multipliers]
    spoil(method, lambda result: replace(result, primal=feasible, multipliers=multipliers))
    refused(CASE.problem(), method)


@pytest.mark.parametrize("method", ["reduced", "cvxpy"])
@pytest.mark.parametrize("factor", [1, 30, -1])
def test_false_multipliers_of_a_declaration(factor, method, spoil):
    """The answer and multipliers of a tighter constraint are offered for a looser one."""
    p = CASE.problem().replace(on=["c0"])
    limit = cp.Parameter(value=1.0)
    p = p.subject_to(cp.abs(p.mean("x0") - 55) <= limit)
    kept = []
    spoil(method, lambda result: kept.append(result) or result)
    p.solve(method)
    tighter, limit.value = kept[-1], 1.2
    point = ConePoint(tighter.cone_point.x, factor * tighter.cone_point.y)
    spoil(method, lambda _: replace(tighter, cone_point=point))
    refused(p, method)


@each_method
def test_a_false_claim_of_infeasibility(method, spoil):
    spoil(method, lambda result: replace(result, infeasible=True))
    refused(CASE.problem(), method)


def test_no_direction_proves_a_feasible_problem_infeasible(monkeypatch):
    def run(program, control):
        for row in np.random.default_rng(0).standard_cauchy((500, program.design.size)):
            yield SolverResult(multipliers=row, infeasible=True)

    monkeypatch.setitem(METHODS, "guess", Method(run))
    for bounds in (None, (0, None), (0.2, 3), (None, 3)):
        refused(replace(CASE, bounds=bounds).problem(), "guess")


@pytest.mark.parametrize("method", ["reduced", "cvxpy"])
@pytest.mark.parametrize("status", ["infeasible", "solved"])
def test_a_false_status_from_a_conic_solver(status, method, monkeypatch):
    solve = solvers._solve

    def lie(problem, name, compiled, settings, control):
        solve(problem, name, compiled, settings, replace(control, max_iter=1))
        return status

    monkeypatch.setattr(solvers, "_solve", lie)
    p = CASE.problem().replace(on=["c0"])
    refused(p.subject_to(cp.norm1(p.share("c1") - 0.25) <= 0.01), method, solver="CLARABEL")


def test_a_distance_whose_ratio_is_wrong_only_far_out():
    class Capped(cm.Distance):
        domain = (0, np.inf)
        cvxpy, value, slope = (getattr(distances.Entropy, f) for f in ("cvxpy", "value", "slope"))

        def ratio(self, scores):
            return np.exp(np.minimum(scores, 3.1))

    z = np.random.default_rng(0).standard_normal((5000, 1))
    with pytest.raises(cm.InputError, match=r"'capped'.*inverts"):
        cm.match(z, {0: 1.5}, distance=Capped())


@pytest.mark.parametrize("name", DISTANCES)
def test_the_cvxpy_route_needs_no_fast_path(name, monkeypatch):
    def broken(*_):
        raise AssertionError("The fast path ran.")

    for place, step in (newton, "_iterates"), (ascent, "climb"), (dual_function, "make_pass"):
        monkeypatch.setattr(place, step, broken)
    case, weights = planted(replace(CASE, distance=name))
    assert_allclose(case.problem().solve("cvxpy").weights, weights, atol=1e-4)
    unbounded = replace(CASE, bounds=None)
    p = unbounded.problem()
    found = p.subject_to(p.weights <= 50, p.mean("x0") >= 0).solve()
    assert_allclose(found.weights, closed_form(unbounded), atol=1e-5)
    with pytest.raises(cm.InfeasibleError) as caught:
        replace(CASE, bounds=(0.99, 1.01)).problem().solve("cvxpy")
    assert caught.value.remedy.problem.solve("cvxpy").certificate.ok
    with pytest.raises(AssertionError, match="fast path"):
        case.problem().solve()
