"""The architecture page's term, distance and solver each work, from one file of their own."""

import re
import runpy
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from cvxmatch.matching.solvers.registry import METHODS

PAGE = (Path(__file__).parent.parent / "docs/architecture.md").read_text(encoding="utf-8")
TRAIN, DECEMBER = cm.datasets.weather_split()


@pytest.fixture
def follow(tmp_path):
    def run(heading):
        code = re.search(rf"### {heading}\n.*?```py\n(.*?)```", PAGE, re.DOTALL)[1]
        (path := tmp_path / "mine.py").write_text(code, encoding="utf-8")
        return runpy.run_path(str(path))

    yield run
    METHODS.pop("rake", None)


def test_a_term(follow):
    names = follow("A term")
    solution, term = names["solution"], names["LogMean"]("humid")
    wanted = np.log(DECEMBER["humid"]).mean()
    assert np.average(np.log(TRAIN["humid"]), weights=solution.weights) == pytest.approx(wanted)
    assert_allclose(solution.weigh(TRAIN[:9]), solution.weights[:9])
    assert solution.value(solution.problem.mean(term)) == pytest.approx(wanted)
    parted = solution.problem.replace(train=dd.from_pandas(TRAIN, npartitions=3)).solve()
    assert_allclose(parted.weights.compute(), solution.weights, atol=1e-8)
    from_margins = cm.match(TRAIN, {term: wanted})
    assert_allclose(from_margins.weights, cm.match(TRAIN, DECEMBER, [term]).weights)


def test_a_distance(follow):
    solution = follow("A distance")["solution"]
    # At the optimum of empirical likelihood, 1 / weight is linear in the indicators.
    F, reciprocals = solution.problem.arrays().F.toarray(), 1 / solution.weights
    assert_allclose(np.linalg.lstsq(F.T, reciprocals)[0] @ F, reciprocals, atol=1e-9)
    small = solution.problem.replace(train=TRAIN[::10])
    assert_allclose(small.solve("cvxpy").weights, small.solve().weights, atol=1e-3)


def test_a_solver(follow):
    solution = follow("A solver")["solution"]
    assert (solution.method, solution.certificate.proved) == ("rake", True)
    assert_allclose(solution.weights, solution.problem.solve().weights, atol=1e-7)
    table = cm.compare(solution.problem.replace(train=TRAIN[::20]))
    assert table.set_index("method").loc["rake", "ok"]
    with pytest.raises(cm.ConvergenceError):  # It is the new solver that runs, and it is judged.
        solution.problem.solve("rake", max_iter=1)
    with pytest.raises(cm.InputError, match="anything but raking"):
        solution.problem.replace(distance="quadratic").solve("rake")
