"""Constraints on single rows

Six correlated columns of 5 to 10 levels are matched to shifted margins. A time runs from the table
to certified weights, with CVXPY already imported. The comparison is the same problem written by
hand in CVXPY, one variable a row, at each solver's default settings. An answer counts if its
objective is within 1e-4 of ours, relatively, and it misses no constraint by more than 1e-4.
"""

import contextlib
import functools
import math
import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import ndtr, ndtri

import cvxmatch as cm
from benchmarks import harness

EDGES = {f"c{levels}": ndtri(np.linspace(0, 1, levels + 1)) for levels in range(5, 11)}
TARGETS = {name: np.diff(ndtr(edges - 0.2)) for name, edges in EDGES.items()}
DISTANCES = {"quadratic": lambda r: cp.square(r - 1) / 2, "entropy": lambda r: cp.kl_div(r, 1)}
TIME_LIMITS = {
    "CLARABEL": lambda seconds: {"time_limit": seconds},
    "SCS": lambda seconds: {"time_limit_secs": seconds},
    "MOREAU": lambda seconds: {"time_limit": seconds},
}

# Each is the options of `Matching`, and from the weights and the table, constraints and penalties.
PROBLEMS = {
    "Entropy, soft, with a floor on effective sample size": (
        {"distance": "entropy", "strength": 30},
        lambda w, t: ([cp.norm2(w) / len(t) ** 0.5 <= 0.95**-0.5], []),
    ),
    "The top 5% of rows hold at most 7.5% of the weight": (
        {},
        lambda w, t: ([cp.sum_largest(w, len(t) // 20) / len(t) <= 0.075], []),
    ),
    "L1 distance, with bounds": (
        {"distance": lambda r: cp.abs(r - 1), "bounds": (0.2, 3)},
        lambda w, t: ([], []),
    ),
    "The worst mean in a KL ball": (
        {"distance": None},
        lambda w, t: ([cp.mean(cp.kl_div(w, 1)) <= 0.1], [-t["loss"].to_numpy() @ w / len(t)]),
    ),
    "The worst mean with ratios from 1/3 to 3": (
        {"distance": None, "bounds": (1 / 3, 3)},
        lambda w, t: ([], [-t["loss"].to_numpy() @ w / len(t)]),
    ),
    "Entropy, with a cap for each row": (
        {"distance": "entropy"},
        lambda w, t: ([w <= t["cap"].to_numpy()], []),
    ),
    "An L1 ball around last month's weights": (
        {},
        lambda w, t: ([cp.norm1(w - t["last"].to_numpy()) / len(t) <= 0.22], []),
    ),
    "Huber distance": ({"distance": lambda r: cp.huber(r - 1, 0.3)}, lambda w, t: ([], [])),
    "A penalty on the largest weight": ({}, lambda w, t: ([], [0.1 * cp.max(w)])),
    "The least KL divergence from last month's weights": (
        {"distance": None},
        lambda w, t: ([], [cp.mean(cp.kl_div(w, t["last"].to_numpy()))]),
    ),
}


def table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    common = rng.standard_normal(rows)
    columns = {
        name: np.digitize((common + rng.standard_normal(rows)) / np.sqrt(2), edges[1:-1])
        for name, edges in EDGES.items()
    }
    return pd.DataFrame(columns).assign(
        loss=(common / 2 + rng.standard_normal(rows)) ** 2,
        last=rng.lognormal(-0.045, 0.3, rows),
        cap=rng.uniform(1.4, 3, rows),
    )


def matching(train: pd.DataFrame, **options) -> cm.Matching:
    margins = {name: dict(enumerate(target)) for name, target in TARGETS.items()}
    return cm.Matching(train, margins, **options)


def by_cvxmatch(train: pd.DataFrame, name: str) -> cm.MatchingSolution:
    options, declare = PROBLEMS[name]
    problem = matching(train, **options)
    constraints, penalties = declare(problem.weights, train)
    solution = problem.subject_to(constraints).penalize(penalties).solve()
    assert solution.method == "rows"
    assert solution.certificate.proved
    return solution


def indicators(train: pd.DataFrame, name: str) -> sp.csr_array:
    return sp.csr_array((np.ones(len(train)), (train[name], np.arange(len(train)))))


def by_hand(train: pd.DataFrame, name: str, solver: str, limit: float) -> cp.Problem:
    (options, declare), n = PROBLEMS[name], len(train)
    w, distance = cp.Variable(n), options.get("distance", "quadratic")
    constraints, penalties = declare(w, train)
    if distance is not None:
        penalties.append(cp.mean(DISTANCES.get(distance, distance)(w)))
    lower, upper = options.get("bounds", (0, None))
    constraints += [w >= lower] if upper is None else [w >= lower, w <= upper]
    misses = [indicators(train, column) @ w / n - target for column, target in TARGETS.items()]
    if strength := options.get("strength"):
        penalties += [strength * miss.size / 2 * cp.sum_squares(miss) for miss in misses]
        misses = [cp.mean(w) - 1]
    # Solvers do far better on the sum over rows than on the mean.
    problem = cp.Problem(cp.Minimize(n * sum(penalties)), constraints + [m == 0 for m in misses])
    with contextlib.suppress(cp.SolverError), warnings.catch_warnings(action="ignore"):
        problem.solve(solver, **TIME_LIMITS[solver](limit))
    return problem


def race(train: pd.DataFrame, name: str, limit: float) -> list[str]:
    ours = functools.partial(by_cvxmatch, train, name)
    objective, seconds = ours().objective, harness.best_time(ours)
    cells, best = [], math.inf
    for solver in TIME_LIMITS:
        allowed = min(limit / 3, best) if solver == "SCS" and len(train) > 10_000 else limit
        call = functools.partial(by_hand, train, name, solver, allowed)
        problem, taken = harness.timed(call)
        taken = harness.best_time(call, budget=0) if taken < 0.3 else taken
        is_right = problem.status in cp.settings.SOLUTION_PRESENT and (
            math.isclose(problem.value / len(train), objective, rel_tol=1e-4)
            and max(np.max(one.violation()) for one in problem.constraints) <= 1e-4
        )
        cells.append(("" if is_right else "no answer in ") + harness.milliseconds(taken))
        best = min(best, taken) if is_right and solver != "MOREAU" else best
    lead = f"{best / seconds:,.1f}" if best < math.inf else "–"
    return [name, harness.milliseconds(seconds), *cells, lead]


def large() -> None:
    """A million rows"""
    train = table(1_000_000)

    def too_high() -> None:
        problem = matching(train, distance="entropy")
        with contextlib.suppress(cm.InfeasibleError):
            problem.subject_to(problem.min_ess(990_000)).solve()

    calls = {name: functools.partial(by_cvxmatch, train, name) for name in PROBLEMS}
    calls["A floor that is too high, to the error with the largest that is not"] = too_high
    rows = (
        [name, harness.milliseconds(harness.best_time(call)), f"{harness.peak_memory(call):.0f} MB"]
        for name, call in calls.items()
    )
    harness.print_table(["Problem", "Time", "Memory"], rows)


def compared(rows: int) -> None:
    train = table(rows)
    header = ["Problem", "cvxmatch", "Clarabel", "SCS", "Moreau", "Lead over Clarabel and SCS"]
    harness.print_table(header, (race(train, name, limit=30) for name in PROBLEMS))


def medium() -> None:
    """200,000 rows

    Solvers are stopped after 30 s; SCS after 10 s, or once it has taken longer than Clarabel."""
    compared(200_000)


def small() -> None:
    """2,000 rows"""
    compared(2000)


def admm() -> None:
    """rswjax

    Of these problems it can state only the last. It runs at its defaults, and is timed after a
    call that compiles it."""

    def rows():
        for size in (2000, 200_000):
            train, name = table(size), list(PROBLEMS)[-1]
            F = sp.vstack([indicators(train, column) for column in TARGETS]).toarray()
            targets = np.concatenate(list(TARGETS.values()))
            weights, seconds = harness.rswjax(F, targets, prior=train["last"] / train["last"].sum())
            ours = functools.partial(by_cvxmatch, train, name)
            yield [
                f"{size:,}",
                harness.milliseconds(harness.best_time(ours)),
                harness.milliseconds(seconds),
                f"{abs(size * weights - ours().weights).max():.0e}",
            ]

    harness.print_table(["Rows", "cvxmatch", "rswjax", "Weights differ by"], rows())


if __name__ == "__main__":
    sections = {"large": large, "medium": medium, "small": small, "admm": admm}
    harness.main(sections, ["numpy", "cvxpy", "clarabel", "scs", "moreau"])
