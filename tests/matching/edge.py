"""Small random problems on either side of the edge of feasibility, judged by a linear program.

`python -m tests.matching.edge [count]` prints how the package's verdicts fare.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.optimize import linprog

import cvxmatch as cm
from tests.matching.oracles import Case, aimed_at

BOUNDS = [(0, None), (0, 2), (0, 5), (0.3, None), (0.5, 1.5), (0.2, 3)]
TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def random_case(rng):
    """Up to three columns of levels and two means, with targets yet to be chosen."""
    rows = rng.integers(5, 41)
    train = {
        f"c{j}": rng.integers(rng.integers(2, 6), size=rows) for j in range(rng.integers(1, 4))
    }
    margins = {name: dict.fromkeys(np.unique(codes).tolist(), 1) for name, codes in train.items()}
    for j in range(rng.integers(3)):
        train[f"x{j}"], margins[f"x{j}"] = rng.standard_normal(rows), 0.0
    return Case(
        pd.DataFrame(train),
        margins,
        distance=str(rng.choice(["quadratic", "entropy"])),
        bounds=BOUNDS[rng.integers(len(BOUNDS))],
        base_weights=rng.uniform(0.5, 2, rows) if rng.random() < 0.3 else None,
    )


def program(case):
    """The matrix from weights to statistics, and bounds on the weights and one more variable."""
    return case.system[0].toarray() / case.base.sum(), [*zip(*case.limits, strict=True), (0, None)]


def near_edge(seed):
    """Move the target in a random direction to the edge, then 0.01% to 10% back or beyond."""
    rng = np.random.default_rng(seed)
    while True:
        case = random_case(rng)
        A, bounds = program(case)
        step = rng.standard_normal(A.shape[1])
        start, direction = A @ case.base, A @ (step - step.mean())
        if np.abs(direction).max() < 1e-9:
            continue
        cost = np.append(np.zeros(A.shape[1]), -1)
        reach = linprog(cost, A_eq=np.c_[A, -direction], b_eq=start, bounds=bounds).x[-1]
        reach *= 1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-4, -1)
        case = aimed_at(case, start + reach * direction)
        if all(min(m.values()) > 0 for m in case.margins.values() if isinstance(m, dict)):
            return case


def least_violation(case):
    """The least worst miss of any weights within the bounds, on the certificate's scale."""
    (A, bounds), target = program(case), case.system[1]
    is_share = np.isin(case.system[0].toarray(), (0, 1)).all(axis=1)
    scale = np.where(is_share, np.maximum(target, A @ case.base), 1)
    cost = np.append(np.zeros(A.shape[1]), 1)
    misses = np.r_[np.c_[A, -scale], np.c_[-A, -scale]]
    return linprog(cost, misses, np.r_[target, -target], bounds=bounds, options=TIGHT).fun


def verdict(case):
    """One of solved, infeasible, undecided and wrong."""
    violation = least_violation(case)
    try:
        case.problem().solve()
    except cm.InfeasibleError:
        return "infeasible" if violation > 1e-10 else "wrong"
    except cm.ConvergenceError:
        return "undecided"
    return "solved" if violation <= 1e-6 else "wrong"


def verdicts(count=1000):
    """The seeds that had each verdict."""
    seeds = defaultdict(list)
    for seed in range(count):
        seeds[verdict(near_edge(seed))].append(seed)
    return seeds


if __name__ == "__main__":
    found = verdicts(*map(int, sys.argv[1:]))
    for name in ("solved", "infeasible", "undecided", "wrong"):
        print(f"{name}: {len(found[name])}, first seeds {found[name][:10]}")
