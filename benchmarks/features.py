"""Every feature, at three sizes

Each feature is timed on tiny, usual and ten-times-usual inputs, in shapes that nothing was tuned
to: skewed columns, unequal numbers of levels, and text. The baseline, at the usual size, is the
least that the job could cost with everyday tools. It is a yardstick, and does not do the same job.
The rows are in order of their distance from it. Times here are processor times.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

import cvxpy as cp
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KernelDensity
from sklearn.svm import SVC

import cvxmatch as cm
from benchmarks import harness

ON = ["income", "age", "region", "device", "visits"]
NUMBERS = ["income", "age", "visits"]
Call = Callable[[], object]
Jobs = Iterator[tuple[str, Call, str, Call]]


def people(rows: int, shift: float) -> pd.DataFrame:
    rng = np.random.default_rng([rows, int(100 * shift)])
    z = rng.normal(shift, 1, rows)
    regions = np.array([f"region {k}" for k in range(37 if rows > 2000 else 5)])
    table = pd.DataFrame(
        {
            "income": np.exp(0.4 * z + 0.4 * rng.normal(size=rows)),
            "age": (45 + 6 * z + 10 * rng.normal(size=rows)).round(),
            "region": regions[(len(regions) * rng.random(rows) ** 1.5).astype(int)],
            "device": pd.Categorical(rng.choice(["phone", "tablet", "desk"], rows)),
            "visits": rng.poisson(np.exp(0.3 * z)).clip(max=3),
        }
    )
    return table.assign(y=np.sqrt(table["income"]) + 0.2 * rng.normal(size=rows))


def matching(rows: int) -> Jobs:
    train, test = people(rows, 0), people(rows // 2, 0.15)
    problem = cm.Matching(train, test, ON)
    solution = problem.solve()
    limit = cp.norm1(problem.share("y") - problem.target_share("y")) <= 0.01

    def histograms() -> object:
        return [
            pd.qcut(train[name], 10, duplicates="drop").value_counts()
            if name in NUMBERS
            else train[name].value_counts()
            for name in ON
        ]

    for name, call in {
        "`match`": lambda: cm.match(train, test, ON),
        "`match`, entropy": lambda: cm.match(train, test, ON, distance="entropy"),
        "`match`, logit": lambda: cm.match(train, test, ON, distance="logit", bounds=(0.01, 9)),
        "`match`, bands": lambda: cm.match(
            train, test, [cm.Bins(c, within=0.002) for c in NUMBERS]
        ),
        "`match`, components": lambda: cm.match(train, test, [cm.Components(2, NUMBERS)]),
        "`match`, jacobi": lambda: cm.match(train, test, ON, method="jacobi"),
        "A declared constraint": lambda: problem.subject_to(limit).solve(),
        "`verify`": lambda: cm.verify(problem, solution.weights),
        "`weigh`": lambda: solution.weigh(train),
        "`estimate`": lambda: solution.estimate("y"),
    }.items():
        yield name, call, "pandas histograms", histograms


def learning(rows: int) -> Jobs:
    train, test = people(rows, 0), people(rows // 2, 0.15)
    X, y, X_test = train[NUMBERS] / [1, 50, 1], train["y"], test[NUMBERS] / [1, 50, 1]
    weights = cm.match(X, X_test, NUMBERS, strength=10).weights
    for kind, model, labels, wrapper in (
        ("regression", Ridge(), y, cm.MatchedRegressor),
        ("classes", LogisticRegression(), y > 1, cm.MatchedClassifier),
    ):
        folds = "5-fold cross-validation", lambda m=model, t=labels: cross_val_score(m, X, t)
        yield (
            f"`should_weight`, {kind}",
            lambda m=model, t=labels: cm.should_weight(m, X, t, X_test, weights),
            *folds,
        )
        yield (
            f"`{wrapper.__name__}`, with `tune`",
            lambda m=model, t=labels, w=wrapper: w(m, X_test).fit(X, t),
            *folds,
        )


def density(rows: int) -> Jobs:
    table = people(rows, 0)
    X, classes = table[["income", "age", "y"]].to_numpy() / [1, 10, 0.3], table["visits"] > 0
    functions = cm.touchstones.boxes(X, 150, random_state=0)
    parzen = (
        "Parzen density at each row",
        lambda: KernelDensity(bandwidth=0.3).fit(X).score_samples(X),
    )
    for loss in "squared", "absolute":
        yield (
            f"`TargetedDensity`, {loss}",
            lambda loss=loss: cm.TargetedDensity(X, functions, loss).solve().pdf(X),
            *parzen,
        )
    yield (
        "`DensityMarginClassifier`",
        lambda: cm.DensityMarginClassifier().fit(X, classes),
        "SVC",
        lambda: SVC().fit(X, classes),
    )


def command(rows: int) -> Jobs:
    def run(*line: object) -> None:
        subprocess.run(
            [sys.executable, *map(str, line)], check=True, capture_output=True, cwd=folder
        )

    with tempfile.TemporaryDirectory() as folder:
        people(rows, 0).to_csv(Path(folder, "a.csv"), index=False)
        people(rows // 2, 0.15).to_csv(Path(folder, "b.csv"), index=False)
        reading = (
            "pandas reads both",
            lambda: run("-c", "import pandas as p; p.read_csv('a.csv'); p.read_csv('b.csv')"),
        )
        on = "a.csv b.csv --on " + ",".join(ON)
        for line in (
            f"match {on} -o w.csv",
            f"verify {on} --weights w.csv",
            "dual a.csv --on income --n 7",
            "gain a.csv b.csv --label y --features " + ",".join(NUMBERS),
        ):
            yield (
                f"`cvxmatch {line.split()[0]}`",
                lambda line=line: run("-m", "cvxmatch", *line.split()),
                *reading,
            )


def processor_time(call: Call) -> float:
    """The least of a few runs, with that of child processes."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < 0.3:
        before = time.process_time() + sum(getrusage(RUSAGE_CHILDREN)[:2])
        call()
        times.append(time.process_time() + sum(getrusage(RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def sweep() -> None:
    """Features by their distance from a baseline"""
    rows = []
    for jobs, sizes in {
        matching: (1000, 100_000, 1_000_000),
        learning: (200, 5000, 50_000),
        density: (40, 400, 4000),
        command: (1000, 30_000, 300_000),
    }.items():
        times: dict[str, list[float]] = {}
        baselines = {}
        for size in sizes:
            for name, call, yardstick, baseline in jobs(size):
                if size == sizes[0] and jobs is not command:
                    call()  # Whatever loads on first use is not counted.
                times.setdefault(name, []).append(processor_time(call))
                if size == sizes[1]:
                    baselines[name] = yardstick, processor_time(baseline)
        for name, (yardstick, seconds) in baselines.items():
            figures = [
                f"{sizes[0]:,} / {sizes[1]:,} / {sizes[2]:,}",
                *map(harness.milliseconds, times[name]),
            ]
            rows.append((times[name][1] / seconds, [name, *figures, yardstick]))
    header = ["Feature", "Rows", "Tiny", "Usual", "Ten times", "Baseline", "Usual ÷ baseline"]
    harness.print_table(
        header, ([*row, f"{ratio:.1f}"] for ratio, row in sorted(rows, reverse=True))
    )


if __name__ == "__main__":
    harness.main({"sweep": sweep}, ["numpy", "pandas", "scikit-learn"])
