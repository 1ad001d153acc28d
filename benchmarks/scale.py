"""Many levels, and many rows

Users and films are drawn with P(k) ∝ 1 / (k + 10), independently or tied by a latent correlation of
0.99. With many levels, our time runs from a pandas table and dicts of shares to certified weights,
with `bounds=None`. pyfixest solves the same equations by demeaning, from integer codes, to 1e-8.
The runs from Parquet to Parquet are whole processes of `cvxmatch match` on generated ratings, in
files of a million rows, with Dask's local threads on every core.
"""

import functools
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

import cvxmatch as cm
from benchmarks import harness

MILLION = 1_000_000
BINNED = ["popularity", "load", "time", "gap", "age"]


def long_tailed(uniform: np.ndarray, levels: int) -> np.ndarray:
    return (10 * ((levels + 10) / 10) ** uniform - 10).astype(np.int64).clip(max=levels - 1)


def pairs(rows: int, tie: float, users: int, films: int, rng: np.random.Generator) -> pd.DataFrame:
    first, noise = rng.standard_normal((2, rows))
    second = tie * first + np.sqrt(1 - tie**2) * noise
    return pd.DataFrame(
        {"user": long_tailed(ndtr(first), users), "film": long_tailed(ndtr(second), films)}
    )


def levels() -> None:
    """Five million rows, with 200,000 × 17,000 levels"""
    fixest = importlib.import_module("pyfixest.core.demean")

    def rows():
        for tie in 0.0, 0.99:
            rng = np.random.default_rng(0)
            train = pairs(5 * MILLION, tie, 200_000, 17_000, rng)
            wanted = np.exp(0.2 * rng.standard_normal(len(train)) + 0.2 * (train["film"] < 300))
            wanted = (wanted / wanted.mean()).to_numpy()
            margins = {
                name: (pd.Series(wanted).groupby(train[name]).sum() / len(train)).to_dict()
                for name in train
            }
            codes, x = (
                np.column_stack([pd.factorize(train[name])[0] for name in train]),
                wanted[:, None] - 1,
            )
            back_ends = {
                "alternating projections": functools.partial(
                    fixest.demean, x, codes.astype(np.uintp), np.ones(len(x)), tol=1e-8
                ),
                "LSMR, diagonal": functools.partial(
                    fixest.demean_within,
                    x,
                    np.asfortranarray(codes, np.uint32),
                    None,
                    tol=1e-8,
                    preconditioner="diagonal",
                ),
            }
            ours = functools.partial(cm.match, train, margins, bounds=None)
            weights, seconds = ours().weights, harness.best_time(ours)
            for name, peer in back_ends.items():
                if tie and name.startswith("alternating"):
                    continue  # It is several times slower than LSMR there.
                residual, theirs = peer()[0][:, 0], harness.best_time(peer, least=2)
                difference = abs(wanted - residual - weights).max()
                times = map(harness.milliseconds, (seconds, theirs))
                yield [
                    f"{tie:g}",
                    next(times),
                    name,
                    next(times),
                    f"{theirs / seconds:.1f}×",
                    f"{difference:.0e}",
                ]

    header = [
        "Correlation",
        "cvxmatch",
        "pyfixest's back end",
        "Its time",
        "Our lead",
        "Weights differ by",
    ]
    harness.print_table(header, rows())


def write_ratings(folder: Path, millions: int, shift: float, seed: int) -> None:
    folder.mkdir()
    for part in range(millions):
        rng = np.random.default_rng([seed, part])
        frame = pairs(MILLION, 0.5, 480_000, 17_770, rng).astype(np.int32)
        common = rng.standard_normal(MILLION, np.float32)
        for name in BINNED:
            frame[name] = shift + (common + rng.standard_normal(MILLION, np.float32)) * 0.7
        frame.to_parquet(folder / f"part-{part:03}.parquet", use_dictionary=False)


def command(*arguments: object) -> list[str]:
    """The time and the peak resident memory of a run that must succeed."""
    line = [sys.executable, "-m", "cvxmatch", "match", *map(str, arguments)]

    def run() -> float:
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        return usage.ru_maxrss / 1e6

    memory, seconds = harness.timed(run)
    return [f"{seconds:.1f} s", f"{memory:.1f} GB"]


def parquet() -> None:
    """From Parquet to Parquet, against a target of two million rows"""

    def rows():
        for millions in 10, 100:
            with tempfile.TemporaryDirectory() as scratch:
                train, test = Path(scratch, "train"), Path(scratch, "test")
                write_ratings(train, millions, 0.0, 0)
                write_ratings(test, 2, 0.2, 1)
                jobs = {
                    "Five columns of 10 bins, hard": ["--on", ",".join(BINNED)],
                    "480,000 users and 17,770 films, soft": [
                        "--levels",
                        "user,film",
                        "--strength",
                        10,
                    ],
                }
                for number, (name, options) in enumerate(jobs.items()):
                    figures = command(train, test, *options, "-o", Path(scratch, f"out-{number}"))
                    yield [f"{millions * MILLION:,}", name, *figures]

    harness.print_table(["Rows", "Matched on", "Time", "Peak memory"], rows())


def threads() -> None:
    """Threads in memory: raking ten million rows on 10 columns of 10 levels"""
    rng = np.random.default_rng(0)
    train = pd.DataFrame(rng.integers(10, size=(10 * MILLION, 10), dtype=np.int8))
    margins = {name: {level: 20 + level for level in range(10)} for name in train}
    times = []
    for count in "2", "1":
        os.environ["OMP_NUM_THREADS"] = count
        times.append(harness.best_time(lambda: cm.match(train, margins, distance="entropy")))
    row = [*map(harness.milliseconds, times[::-1]), f"{times[1] / times[0]:.1f}×"]
    harness.print_table(["One thread", "Two threads", "Gain"], [row])


if __name__ == "__main__":
    harness.main(
        {"levels": levels, "parquet": parquet, "threads": threads}, ["numpy", "dask", "pyfixest"]
    )
