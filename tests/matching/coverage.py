"""How often `estimate`'s interval holds the truth: `python -m tests.matching.coverage [runs]`."""

import sys

import numpy as np

import cvxmatch as cm

DESIGNS = ("rows", "clusters", "target table")
SHARES = [0.2, 0.3, 0.5]
TRUTH = 2 * 0.3 + np.arange(3) @ SHARES


def coverage(design, runs):
    """The label is twice a mean that moves to 0.3, plus a level, plus uneven noise."""
    rng, hits, rows = np.random.default_rng(0), 0, 600
    terms, user = [cm.Levels(0), cm.Mean(1)], np.arange(rows) // 10
    for _ in range(runs):
        level, x = rng.integers(3, size=rows), rng.normal(size=rows)
        y = 2 * x + level + rng.normal(size=rows) * (0.5 + level / 2)
        target = {0: dict(enumerate(SHARES)), 1: 0.3}
        if design == "clusters":
            y += rng.normal(size=rows // 10)[user]
        if design == "target table":
            target = np.c_[rng.choice(3, 400, p=SHARES), rng.normal(0.3, 1, 400)]
        solution = cm.match(np.c_[level, x], target, terms)
        low, high = solution.estimate(y, user if design == "clusters" else None).interval
        hits += low <= TRUTH <= high
    return hits / runs


if __name__ == "__main__":
    for design in DESIGNS:
        print(f"{design}: {coverage(design, int(sys.argv[1]) if sys.argv[1:] else 5000):.1%}")
