import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import cvxmatch as cm

# Nine rows in the lower half of the range, and one in the upper.
ROWS = "temp,wind,sky\n" + "".join(f"{10 + i},{i % 3},fog\n" for i in range(9)) + "30,4,sun\n"


@pytest.fixture(autouse=True)
def _test_inputs(_in_an_empty_folder, save):
    save(ROWS, "test.csv")


@pytest.mark.parametrize("name", ["cells.csv", "cells.tsv.gz", "cells.parquet"])
@pytest.mark.parametrize("how", ["", "--method gp --solver clarabel"])
def test_the_table_holds_the_optimum_for_the_scaled_centres(run, name, how):
    line = f"dual test.csv --on TEMP --n 4 --bins 2 --features polynomial:1 --noise 2 {how}"
    assert "Expected error" in run(f"{line} -o {name}").stdout
    table = duckdb.sql(f"FROM '{name}'").df()
    assert list(table) == ["temp_low", "temp_high", "test", "dual"]
    assert table.to_numpy()[:, :3].tolist() == [[10, 20, 0.9], [20, 30, 0.1]]
    expected = cm.DualDistribution.linear([[1, -0.5], [1, 0.5]], [0.9, 0.1], 4, noise=2).solve()
    assert table["dual"].to_numpy() == pytest.approx(expected.p, abs=1e-4)


def test_two_columns_with_a_cap_and_a_floor(run):
    run("dual test.csv --on temp,wind --n 3 --bins 2 --cap 0.3 --floor 0.2 -o cells.csv")
    table = duckdb.sql("FROM 'cells.csv'").df()
    assert table["test"].tolist() == [0.6, 0.3, 0, 0.1]
    assert table["wind_low"].tolist() == [0, 2, 0, 2]
    assert np.sort(table["dual"])[[0, -1]] == pytest.approx([0.2, 0.3], abs=1e-7)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--on sky", 2, "need a finite number"),
        ("--on tmp", 2, "no column 'tmp'"),
        ("--on ,", 2, "--on"),
        ("--on temp --features cubic", 2, "fourier:5"),
        ("--on temp --features fourier:99999999", 2, "limit"),
        ("--on temp --cap nan", 2, "--cap"),
        ("--on temp --cap 0.05", 1, "--cap"),
        ("--on temp --noise 0", 2, "noise"),
        ("--on temp --solver nope", 2, "NOPE"),
        ("--on temp --bins 500 --method gp", 2, "stochastic"),
    ],
)
def test_a_failure_is_named_and_leaves_the_output_alone(run, save, options, status, message):
    before = save("kept", "cells.csv")
    assert message in run(f"dual test.csv --n 5 {options} -o cells.csv", status).stderr
    assert before.read_text() == "kept"


def test_the_input_is_never_overwritten(run):
    run("dual test.csv --on temp --n 3 -o test.csv", 2)
    assert Path("test.csv").read_text() == ROWS


def test_the_command_writes_the_chosen_rows(run):
    pool = cm.datasets.weather()[["origin", "temp", "dewp"]][:500]
    pool.to_csv("pool.csv", index=False)
    printed = run("dual pool.csv --on temp,dewp --n 12 --select -o label.csv --json").stdout
    rows = json.loads(printed)["selected"]
    assert len(set(rows)) == 12
    assert pd.read_csv("label.csv").equals(pool.iloc[rows].reset_index(drop=True))
