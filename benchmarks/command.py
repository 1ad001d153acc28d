"""The command line

Every time is of a whole process, from its start to its exit, and is the least of three runs that
take turns. "Processor" adds up the user and system time of all its threads. DuckDB uses every
core in both programs; NumPy uses one.
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence

import duckdb
import numpy as np
import pandas as pd

from benchmarks import harness

ROWS = 1_000_000
NUMBERS, LABELS = list("abcdefg"), list("hij")
COMMAND = [sys.executable, "-m", "cvxmatch"]
BARE = """
import duckdb
for name in "train", "target":
    duckdb.sql(f"CREATE TABLE {name} AS FROM read_csv('{name}.csv', all_varchar = true)")
duckdb.sql("COPY train TO 'copy.csv'")
"""


def write_files(folder: str) -> None:
    rng = np.random.default_rng(0)
    for name, shift in ("train", 0), ("target", 0.1):
        table = pd.DataFrame({c: rng.normal(50 + 10 * shift, 10, ROWS).round(2) for c in NUMBERS})
        for column in LABELS:
            codes = rng.binomial(7, 0.5 + shift / 5, ROWS)
            table[column] = pd.Categorical.from_codes(codes, [f"level {k}" for k in "abcdefgh"])
        duckdb.from_df(table).write_csv(f"{folder}/{name}.csv")


def times(commands: Mapping[str, Sequence[str]], folder: str) -> dict[str, np.ndarray]:
    """The least elapsed and processor seconds of each command."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def once(command: Sequence[str]) -> tuple[float, float]:
        before = spent()
        _, seconds = harness.timed(
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
        )
        return seconds, spent() - before

    runs = [[once(command) for command in commands.values()] for _ in range(3)]
    return dict(zip(commands, np.min(runs, axis=0), strict=True))


def files() -> None:
    """Two CSV files of a million rows, with seven columns of numbers and three of labels"""
    bare = "DuckDB alone: read both as text, write one"
    match = [*COMMAND, "match", "train.csv", "target.csv", "-o", "weighted.csv", "--on"]
    commands = {
        bare: [sys.executable, "-c", BARE],
        "`match -o`, on 3 columns": [*match, "a,b,h"],
        "`match -o`, on all 10": [*match, ",".join(NUMBERS + LABELS)],
    }
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder)
        found = times(commands, folder)
    harness.print_table(
        ["Program", "Elapsed", "Processor"],
        (
            [name, *(f"{s:.2f} s ({s / b:.1f}×)" for s, b in zip(both, found[bare], strict=True))]
            for name, both in found.items()
        ),
    )


def start() -> None:
    """Help"""
    lines = ["--help", "match --help"]
    found = times({f"`cvxmatch {line}`": [*COMMAND, *line.split()] for line in lines}, ".")
    harness.print_table(
        ["Command", "Elapsed", "Processor"],
        ([name, *map(harness.milliseconds, both)] for name, both in found.items()),
    )


if __name__ == "__main__":
    harness.main({"files": files, "start": start}, ["duckdb", "pandas", "typer"])
