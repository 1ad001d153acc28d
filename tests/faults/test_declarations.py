"""Declarations that use the less common parts of CVXPY, and solves that are shared or stopped."""

import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from cvxpy.transforms.partial_optimize import partial_optimize
from scipy import sparse

import cvxmatch as cm

METHODS = ["reduced", "cvxpy"]
Z = np.linspace(-1, 1, 200) / np.linspace(-1, 1, 200).std()


@pytest.fixture
def p():
    """A problem in which a mean m of z costs m² / 2, with the weights 1 + m z."""
    train = pd.DataFrame({"z": Z, "cost": 5000 + 1000 * Z, "all": "a"})
    return cm.Matching(train, {"all": {"a": 1}}, bounds=None)


@pytest.mark.parametrize("method", METHODS)
def test_a_value_keeps_the_parameter_of_an_atom_as_it_was_solved(p, method):
    corner = cp.Parameter(nonneg=True, value=0.1)
    penalty = cp.huber(p.mean("z") - 1, corner)
    solution = p.penalize(penalty).solve(method)
    corner.value = 5.0
    # The penalty's slope is 0.2, so that is the mean.
    assert solution.value(penalty) == pytest.approx(2 * 0.1 * 0.8 - 0.1**2, abs=1e-5)
    assert solution.objective == pytest.approx(0.2**2 / 2 + 0.15, abs=1e-5)
    assert corner.value == 5.0


# Each of these holds the mean of z at 0.5 or above.
def finite_set(p):
    return [cp.FiniteSet(p.mean("z"), [0.5, 0.9])]


def complex_variable(p):
    v = cp.Variable(complex=True)
    return [cp.real(v) == p.mean("z"), cp.abs(v - 1) <= 0.5]


def diagonal_variable(p):
    v = cp.Variable((2, 2), diag=True)
    return [cp.diag(v) >= 0.25, cp.trace(v) <= p.mean("z")]


def sparse_variable(p):
    v = cp.Variable((2, 2), sparsity=([0, 1], [0, 1]))
    return [cp.diag(v) >= 0.25, cp.sum(v) <= p.mean("z")]


def sparse_parameter(p):
    matrix = cp.Parameter((2, 2), sparsity=([0, 1], [0, 1]))
    matrix.value_sparse = sparse.coo_array(([1.0, 2.0], ([0, 1], [0, 1])))
    return [matrix @ cp.hstack([p.mean("z"), p.mean("z")]) >= 0.5]


def partly_optimised(p):
    t = cp.Variable()
    inner = cp.Problem(cp.Minimize(t), [t >= 1 - p.mean("z")])
    return [partial_optimize(inner, opt_vars=[t]) <= 0.5]


@pytest.mark.parametrize("method", ["auto", "cvxpy"])
@pytest.mark.parametrize(
    "declare",
    [
        finite_set,
        complex_variable,
        diagonal_variable,
        sparse_variable,
        sparse_parameter,
        partly_optimised,
    ],
)
def test_an_unusual_declaration_is_solved_or_refused(p, declare, method):
    constraints = declare(p)
    try:
        weights = p.subject_to(*constraints).solve(method).weights
    except cm.InputError:
        return
    np.testing.assert_allclose(weights, 1 + 0.5 * Z, atol=1e-4)


@pytest.mark.parametrize(
    "margins",
    [
        {"x": cp.Parameter(value=0.25)},
        {"g": {"a": cp.Parameter(value=0.75), "b": 0.25}},
        {"g": cp.Parameter(2, value=[0.75, 0.25])},
    ],
    ids=["mean", "share", "shares"],
)
def test_a_parameter_as_a_margin_is_solved_or_refused(margins):
    try:
        weights = cm.match(pd.DataFrame({"g": list("ab"), "x": [0.0, 1.0]}), margins).weights
    except cm.InputError:
        return
    np.testing.assert_allclose(weights, [1.5, 0.5], atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_problems_that_share_a_variable_can_be_solved_on_threads(p, method):
    slack, floors = cp.Variable(), np.linspace(0.2, 0.8, 24)
    problems = [
        p.subject_to(p.mean("z") + slack >= floor).penalize(cp.square(slack) / 2)
        for floor in floors
    ]
    problems[0].solve(method)  # Whatever is imported on first use may add filters of its own.
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        solutions = list(pool.map(lambda problem: problem.solve(method), problems))
    assert warnings.filters == filters
    for floor, solution in zip(floors, solutions, strict=True):
        np.testing.assert_allclose(solution.weights, 1 + floor / 2 * Z, atol=1e-4)
        assert solution.value(slack) == pytest.approx(floor / 2, abs=1e-4)


# It says when the solver is about to be entered, so that the signal finds it at work.
LONG_SOLVE = """
import importlib, signal, sys
import numpy as np
import cvxmatch as cm

signal.signal(signal.SIGINT, signal.default_int_handler)
solver = importlib.import_module(sys.argv[1].lower())
owner = solver.SCS if sys.argv[1] == "SCS" else solver
solve = owner.solve

def announced(*arguments, **options):
    print("solving", flush=True)
    return solve(*arguments, **options)

owner.solve = announced
train = np.random.default_rng(0).standard_normal((30_000, 5))
problem = cm.Matching(train, dict.fromkeys(range(5), 0.5), distance="entropy", bounds=(0.05, 8))
try:
    problem.solve("cvxpy", solver=sys.argv[1])
except KeyboardInterrupt:
    sys.exit(42)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
@pytest.mark.parametrize("solver", ["SCS", "ECOS"])
def test_ctrl_c_inside_a_solver_is_a_keyboard_interrupt(solver):
    pytest.importorskip(solver.lower())
    command = [sys.executable, "-c", LONG_SOLVE, solver]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "solving\n"
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert "solving\n" not in child.stdout, "another solve was started"
            assert child.wait() == 42
        finally:
            child.kill()


@pytest.mark.parametrize("method", METHODS)
def test_an_unlabelled_constraint_is_named_by_what_it_says(p, method):
    p = p.replace(bounds=(0, None))
    with pytest.raises(cm.InfeasibleError, match="cost") as caught:
        p.subject_to(p.mean("z") <= 1, p.mean("cost") <= 1000).solve(method)
    (name,) = caught.value.conflict
    assert "cost" in name
