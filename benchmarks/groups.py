"""Many groups at once

Each group has 200 rows, and margins of its own for three columns of 2, 4 and 5 levels. The rows are
in a random order. A time runs from one table and a dict of margins to every row's weight. A loop
splits the table by `groupby`. A peer counts only if its weights are within 1e-5 of ours.
"""

import functools
import warnings

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import cvxmatch as cm
from benchmarks import harness, matching

LEVELS = {"sex": 2, "education": 4, "age": 5}


def areas(count: int, rows: int = 200) -> tuple[pd.DataFrame, dict]:
    rng = np.random.default_rng(0)
    normals, shifts = matching.normals(count * rows, len(LEVELS)), rng.uniform(-0.2, 0.2, count)
    train = pd.DataFrame({"area": rng.permutation(np.arange(count * rows) % count)})
    margins = {area: {} for area in range(count)}
    for (name, levels), column in zip(LEVELS.items(), normals, strict=True):
        edges = ndtri(np.linspace(0, 1, levels + 1))
        train[name] = np.digitize(normals[column], edges[1:-1])
        for area, shares in enumerate(np.diff(ndtr(edges - shifts[:, None])).tolist()):
            margins[area][name] = dict(enumerate(shares))
    return train, margins


def loop(solve, train: pd.DataFrame, margins: dict, distance: str) -> np.ndarray:
    weights = np.empty(len(train))
    with warnings.catch_warnings(action="ignore"):
        for area, rows in train.groupby("area"):
            weights[rows.index] = solve(matching.Job(rows, margins[area], {"distance": distance}))
    return weights


def against_loops() -> None:
    """5,000 groups"""
    train, margins = areas(5000)

    def lines():
        for distance, peers in matching.PEERS.items():
            ours = functools.partial(cm.match, train, margins, by="area", distance=distance)
            weights, seconds = ours().weights, harness.best_time(ours)
            for name, solve in ({"cm.match": matching.by_cvxmatch} | peers).items():
                theirs, taken = harness.timed(
                    functools.partial(loop, solve, train, margins, distance)
                )
                apart = abs(theirs - weights).max()
                lead = f"{taken / seconds:.0f}" if apart <= 1e-5 else "–"
                times = map(harness.milliseconds, (seconds, taken))
                yield [distance, name, *times, lead, f"{apart:.0e}"]

    header = ["Distance", "A loop over", "With by=", "The loop", "Lead", "Weights differ by"]
    harness.print_table(header, lines())


def other_jobs() -> None:
    """Other shapes and options

    A declaration, a missing value or `same_within` sends a group to be solved by itself."""
    train, margins = areas(5000)
    few, their_margins = areas(500)
    homes = train.assign(home=np.arange(len(train)) // 3)
    solution = cm.match(train, margins, by="area")
    banded = [cm.Levels(name, within=0.01) for name in LEVELS]
    gappy = few.assign(age=few["age"].mask(few.index % 50 == 0))

    def declared():
        p = cm.Matching(few, their_margins, ["sex", "age"], by="area")
        return p.subject_to(p.share("education", 0) <= 0.2).solve()

    jobs = {
        "50 groups of 20,000": functools.partial(cm.match, *areas(50, 20_000), by="area"),
        "50,000 groups of 200": functools.partial(
            cm.match, *areas(50_000), by="area", strength=1e3
        ),
        "5,000 groups, with bands": lambda: cm.match(train, margins, banded, by="area"),
        "5,000 groups, by their rule": lambda: solution.weigh(train),
        "500 groups, with missing values": lambda: cm.match(gappy, their_margins, by="area"),
        "500 groups, with a declared constraint": declared,
        "A million rows in households of three": lambda: cm.match(
            homes, margins[0], same_within="home", distance="entropy"
        ),
    }
    lines = (
        [name, harness.milliseconds(harness.best_time(job, least=1))] for name, job in jobs.items()
    )
    harness.print_table(["Job", "Time"], lines)


if __name__ == "__main__":
    sections = {"against_loops": against_loops, "other_jobs": other_jobs}
    harness.main(sections, ["numpy", "pandas", "leafblower", "rimpy", "empirical-calibration"])
