"""Matching, side by side with its peers

Every time runs from a table and a target to weights in the rows' order. Ours includes validation
and the certificate. A peer's time counts only if its weights meet the target, and the last column
is the largest difference between its weights and ours, which have a mean of about 1. Columns are
normals with correlation 0.5, cut into 2 to 20 levels; the target is shifted by 0.2.
"""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import empirical_calibration
import leafblower
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import rimpy
from scipy.special import ndtr, ndtri

import cvxmatch as cm
from benchmarks import harness

LEVELS = (10, 4, 7, 2, 12, 5, 20, 3, 8, 6)
SHIFT = 0.2
MILLION = 1_000_000
TOLERANCE = 1e-6  # The relative miss of a share that a peer is allowed, as in our certificate.


@dataclass(frozen=True)
class Job:
    """A table, a target, options for `cm.match`, and the peers that can do the same."""

    train: object
    target: object
    options: dict = field(default_factory=dict)
    peers: tuple[str, ...] = ("leafblower", "rimpy")

    def having(self, **options: object) -> Job:
        return replace(self, options=self.options | options)


def normals(rows: int, columns: int, shift: float = 0.0, seed: int = 0) -> pd.DataFrame:
    """Normal columns with unit variance and pairwise correlation 0.5."""
    rng = np.random.default_rng(seed)
    common = rng.standard_normal(rows)
    draws = (shift + (common + rng.standard_normal(rows)) / np.sqrt(2) for _ in range(columns))
    return pd.DataFrame({f"x{j}": values for j, values in enumerate(draws)})


@functools.lru_cache(maxsize=1)
def integer_job(rows: int, columns: int) -> Job:
    """Normal columns cut into 2 to 20 equally likely levels, and the shares after a shift."""
    train, target = {}, {}
    for (name, values), levels in zip(normals(rows, columns).items(), LEVELS, strict=False):
        edges = ndtri(np.linspace(0, 1, levels + 1))
        train[name] = np.digitize(values, edges[1:-1])
        target[name] = dict(enumerate(np.diff(ndtr(edges - SHIFT)).tolist()))
    return Job(pd.DataFrame(train), target)


def relabelled(job: Job, dtype: str) -> Job:
    """The same job with words for levels."""
    words = np.array([f"level {k}" for k in range(max(LEVELS))], dtype=object)
    train = pd.DataFrame({name: words[codes] for name, codes in job.train.items()}, dtype=dtype)
    target = {
        name: {words[level]: share for level, share in shares.items()}
        for name, shares in job.target.items()
    }
    return replace(job, train=train, target=target)


def as_margins(job: Job) -> tuple[object, dict]:
    """What a peer's user must do with a target table: cut continuous columns and count."""
    if isinstance(job.target, dict):
        return job.train, job.target
    train, margins = {}, {}
    for name in job.options["on"]:
        values, wanted = job.train[name].to_numpy(), job.target[name].to_numpy()
        if values.dtype.kind == "f":
            edges = np.sort(values)[np.arange(1, 10) * len(values) // 10]
            values, wanted = np.digitize(values, edges), np.digitize(wanted, edges)
        train[name] = values
        margins[name] = dict(enumerate((np.bincount(wanted) / len(wanted)).tolist()))
    return pd.DataFrame(train), margins


def by_cvxmatch(job: Job) -> np.ndarray:
    return cm.match(job.train, job.target, **job.options).weights


def by_leafblower(job: Job) -> np.ndarray:
    train, margins = as_margins(job)
    lower, upper = job.options.get("bounds", (0, 1e3))
    return leafblower.harvest(
        train,
        {name: {str(k): share for k, share in shares.items()} for name, shares in margins.items()},
        method="greg",
        min_weight=lower,
        max_weight=upper,
        design_weights=job.options.get("base_weights"),
        convergence={"absolute": 1e-10},
        attach_weights=False,
    )["weights"]


def by_empirical_calibration(job: Job) -> np.ndarray:
    train, margins = as_margins(job)
    columns, targets = [], []
    for name, wanted in margins.items():
        values = train[name].to_numpy()
        if isinstance(wanted, dict):
            levels = list(wanted)[1:]  # It needs independent columns.
            columns += [values == level for level in levels]
            targets += [wanted[level] for level in levels]
        else:
            columns.append(values)
            targets.append(wanted)
    shares, _ = empirical_calibration.calibrate(
        np.array(columns, dtype=float).T,
        np.array([targets]),
        objective=empirical_calibration.Objective[job.options["distance"].upper()],
    )
    return len(train) * shares


def by_rimpy(job: Job) -> np.ndarray:
    lower, upper = job.options.get("bounds", (None, None))
    raked = rimpy.rake(*as_margins(job), min_cap=lower, max_cap=upper, convergence_threshold=1e-10)
    return np.asarray(raked["weight"])


PEERS: dict[str, dict[str, Callable[[Job], np.ndarray]]] = {
    "quadratic": {"leafblower": by_leafblower, "empirical-calibration": by_empirical_calibration},
    "entropy": {"rimpy": by_rimpy, "empirical-calibration": by_empirical_calibration},
}


def miss(job: Job, weights: np.ndarray) -> float:
    """The worst relative miss of a target, computed without any of the packages."""
    train, margins = as_margins(job)
    shares = pd.Series(weights / weights.sum())
    misses = []
    for name, wanted in margins.items():
        values = np.asarray(train[name])
        if isinstance(wanted, dict):
            reached = shares.groupby(values).sum(skipna=False)
            misses += [abs(reached[level] / share - 1) for level, share in wanted.items()]
        else:
            misses.append(abs(shares @ values - wanted) / values.std())
    return np.max(misses)


def race(job: Job, peer: Callable, ours: np.ndarray, our_seconds: float) -> list[str]:
    """A peer's time, our lead over it, and how far its weights are from ours."""
    with warnings.catch_warnings(action="ignore"):
        try:
            weights, first = harness.timed(lambda: peer(job))
        except (RuntimeError, ValueError) as error:
            return [f"raised {type(error).__name__}", "–", "–"]
        difference = f"{np.abs(weights * ours.sum() / weights.sum() - ours).max():.0e}"
        if not (missed := miss(job, weights)) <= TOLERANCE:
            return [f"missed a target by {missed:.0e}", "–", difference]
        seconds = min(first, harness.best_time(lambda: peer(job), least=1 if first > 1 else 3))
    return [harness.milliseconds(seconds), f"{seconds / our_seconds:.1f}×", difference]


def compare(name: str, job: Job) -> Iterator[list[str]]:
    """A row for each distance and each peer that offers it."""
    for distance, offered in PEERS.items():
        case = job.having(distance=distance)
        ours = by_cvxmatch(case)
        seconds = harness.best_time(functools.partial(by_cvxmatch, case))
        start = [name, distance, harness.milliseconds(seconds)]
        peers = [peer for peer in job.peers if peer in offered]
        for peer in peers:
            yield [*start, peer, *race(case, offered[peer], ours, seconds)]
        if not peers:
            yield [*start, *"––––"]


def print_comparisons(title: str, jobs: Iterator[tuple[str, Job]]) -> None:
    header = [title, "Distance", "cvxmatch", "Peer", "Its time", "Our lead", "Weights differ by"]
    harness.print_table(header, itertools.chain.from_iterable(itertools.starmap(compare, jobs)))


def sized_jobs() -> Iterator[tuple[str, Job]]:
    for rows, columns in itertools.product((1_000, 100_000, MILLION), (3, 10)):
        job = integer_job(rows, columns)
        if rows * columns <= MILLION:  # Past this, one run takes more than a few seconds.
            job = replace(job, peers=(*job.peers, "empirical-calibration"))
        yield f"{rows:,} × {columns}", job


def shaped_jobs(rows: int = MILLION, columns: int = 5) -> Iterator[tuple[str, Job]]:
    job = integer_job(rows, columns)
    on = {"on": list(job.target), "bins": max(LEVELS)}
    rng = np.random.default_rng(1)
    drawn = {name: rng.choice(len(p), rows, p=list(p.values())) for name, p in job.target.items()}
    continuous = normals(rows, columns)
    base_weights = rng.uniform(0.5, 1.5, rows)
    yield "Integers", job
    yield "Text", relabelled(job, "string[pyarrow]")
    yield "Text as Python objects", relabelled(job, "object")
    yield "Categorical", relabelled(job, "category")
    yield "Target table", Job(job.train, pd.DataFrame(drawn), on)
    yield (
        "Continuous, target table",
        Job(continuous, normals(rows, columns, SHIFT, seed=1), on | {"bins": 10}),
    )
    yield "Base weights", replace(job, peers=("leafblower",)).having(base_weights=base_weights)
    means = dict.fromkeys(continuous, SHIFT)
    yield "Means", Job(continuous, means, peers=("empirical-calibration",))
    mixed = job.train.assign(x0=continuous["x0"])
    yield "Levels and a mean", Job(mixed, job.target | {"x0": SHIFT}, peers=())
    yield "Soft", replace(job, peers=()).having(strength=10)
    yield "Bounds that bind", job.having(bounds=(0.6, 1.5))
    yield "Polars", replace(job, train=pl.from_pandas(job.train), peers=("rimpy",))
    yield "Arrow", replace(job, train=pa.table(job.train), peers=("rimpy",))
    yield f"{10 * rows:,} rows", integer_job(10 * rows, columns)


def speed() -> None:
    """Integer columns of unequal sizes, matched to margins"""
    print_comparisons("Rows × columns", sized_jobs())


def memory() -> None:
    """Peak memory beyond the input"""

    def rows() -> Iterator[list[str]]:
        for columns, distance in itertools.product((3, 10), PEERS):
            job = integer_job(MILLION, columns).having(distance=distance)
            peer = next(name for name in job.peers if name in PEERS[distance])
            peaks = []
            for solve in (by_cvxmatch, PEERS[distance][peer]):
                solve(job)  # Whatever loads on first use is not counted.
                peaks.append(f"{harness.peak_memory(functools.partial(solve, job)):,.0f} MB")
            yield [f"{MILLION:,} × {columns}", distance, peaks[0], peer, peaks[1]]

    harness.print_table(["Rows × columns", "Distance", "cvxmatch", "Peer", "Its memory"], rows())


def shapes() -> None:
    """Other inputs and options, at a million rows and five columns"""
    print_comparisons("Job", shaped_jobs())


if __name__ == "__main__":
    harness.main(
        {"speed": speed, "memory": memory, "shapes": shapes},
        ["numpy", "pandas", "leafblower", "rimpy", "empirical-calibration"],
    )
