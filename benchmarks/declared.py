"""Declared constraints

Ten columns of ten levels make 100 statistics. Five are matched exactly; the others carry an L1, a
Kolmogorov–Smirnov, a KL, a monotonicity and a ratio constraint; and the bounds of 0.6 and 1.45
bind. A time runs from the table to certified weights. The comparison is the same problem written
by hand in CVXPY, one variable a row, at each solver's default settings, except that SCS is
stopped after 15 s.
"""

import contextlib
import functools
import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import ndtr, ndtri

import cvxmatch as cm
from benchmarks import harness

EDGES = ndtri(np.linspace(0, 1, 11))
TARGET = np.diff(ndtr(EDGES - 0.2))
HARD, BOUNDS = list("abcde"), (0.6, 1.45)


def table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    common = rng.standard_normal(rows)
    draws = {name: (common + rng.standard_normal(rows)) / np.sqrt(2) for name in "abcdefghij"}
    return pd.DataFrame({name: np.digitize(x, EDGES[1:-1]) for name, x in draws.items()})


def constraints(share) -> list:
    return [
        cp.norm1(share("f") - TARGET) <= 0.01,
        cp.norm_inf(cp.cumsum(share("g") - TARGET)) <= 0.005,
        cp.sum(cp.rel_entr(share("h"), TARGET)) <= 1e-4,
        cp.diff(share("i")) >= 0.006,
        share("j")[9] >= 2 * share("j")[0],
    ]


def by_cvxmatch(train: pd.DataFrame, distance: str) -> np.ndarray:
    margins = {name: dict(enumerate(TARGET)) for name in HARD}
    problem = cm.Matching(train, margins, distance=distance, bounds=BOUNDS)
    return problem.subject_to(constraints(problem.share)).solve().weights


def by_hand(train: pd.DataFrame, solver: str) -> np.ndarray | None:
    n = len(train)
    w = cp.Variable(n)

    def share(name: str) -> cp.Expression:
        return sp.csr_array((np.full(n, 1 / n), (train[name], np.arange(n)))) @ w

    matched = [w >= BOUNDS[0], w <= BOUNDS[1], *(share(name) == TARGET for name in HARD)]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w - 1) / n), matched + constraints(share))
    with contextlib.suppress(cp.SolverError), warnings.catch_warnings(action="ignore"):
        problem.solve(solver, **({"time_limit_secs": 15} if solver == "SCS" else {}))
    return w.value


def reduced() -> None:
    """The reduced method"""

    def rows():
        for size in (50_000, 1_000_000, 10_000_000):
            train = table(size)
            for distance in ("quadratic", "entropy"):
                call = functools.partial(by_cvxmatch, train, distance)
                bound = f"{np.isin(call(), BOUNDS).mean():.0%}"
                seconds, memory = harness.best_time(call, least=2), harness.peak_memory(call)
                yield [
                    f"{size:,}",
                    distance,
                    bound,
                    harness.milliseconds(seconds),
                    f"{memory:,.0f} MB",
                ]

    harness.print_table(["Rows", "Distance", "Rows at a bound", "Time", "Memory"], rows())


def handwritten() -> None:
    """CVXPY written by hand, quadratic distance"""
    train = table(50_000)
    ours, rows = by_cvxmatch(train, "quadratic"), []
    for solver in ("CLARABEL", "SCS"):
        weights, seconds = harness.timed(functools.partial(by_hand, train, solver))
        difference = "it failed" if weights is None else f"{abs(weights - ours).max():.0e}"
        rows.append(["50,000", solver, harness.milliseconds(seconds), difference])
    harness.print_table(["Rows", "Solver", "Time", "Weights differ from ours by"], rows)


if __name__ == "__main__":
    harness.main({"reduced": reduced, "handwritten": handwritten}, ["numpy", "cvxpy", "clarabel"])
