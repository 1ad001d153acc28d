"""`cvxmatch match` on folders of Parquet."""

import json
import logging
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm

distributed = pytest.importorskip("distributed")
pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
TRAIN, DECEMBER = cm.datasets.weather_split()
EXPECTED = cm.match(TRAIN, DECEMBER, ["temp", "origin"]).weights
ON = "--on TEMP,origin"


@pytest.fixture(autouse=True)
def stored(_in_an_empty_folder):
    """The weather in uneven parts, with a column that would not survive a trip through floats."""
    ids = pa.array([None, *range(2**60, 2**60 + len(TRAIN) - 1)])
    table = pa.Table.from_pandas(TRAIN, preserve_index=False).append_column("id", ids)
    for name, rows, ends in (
        ("train", table, [0, 0, 7, 3000, 5000]),
        ("test", pa.table(DECEMBER), [0, 500]),
    ):
        Path(name).mkdir()
        for k in range(len(ends) - 1):
            pq.write_table(rows[ends[k] : ends[k + 1]], f"{name}/part-{k}.parquet")
    Path("train/_SUCCESS").touch()
    DECEMBER.to_csv("test.csv", index=False)
    return table


@pytest.mark.parametrize("target", ["test", "test/part-0.parquet", "test.csv"])
def test_the_weights_of_the_table_in_memory(run, stored, target):
    result = json.loads(run(f"match train {target} {ON} -o out --json").stdout)
    written = pq.read_table("out")
    assert written.drop_columns("weight").equals(stored)
    assert_allclose(written["weight"], EXPECTED, atol=1e-7)
    assert result["ess"] == pytest.approx(EXPECTED.sum() ** 2 / np.square(EXPECTED).sum())


@pytest.mark.parametrize("folder", ["rows[1]", "origin=1"])
def test_names_are_taken_literally(run, folder):
    Path("train/part-2.parquet").rename("train/part-[23].parquet")
    Path("train").rename(folder)
    run(f"match {folder} test.csv {ON} -o out")
    written = pq.read_table("out").sort_by([("id", "ascending")])
    assert_allclose(written["weight"], np.roll(EXPECTED, -1), atol=1e-7)


def test_repeated_column_names(run, stored):
    Path("twice").mkdir()
    pq.write_table(stored.append_column("temp", stored["id"]), "twice/part.parquet")
    assert "names repeat" in run(f"match twice test {ON}", 2).output


def test_margins_and_base_weights(run, save):
    margins = {"origin": {"EWR": 5, "JFK": 3, "LGA": 2}, "temp": 50}
    save(json.dumps(margins), "m.json")
    run("match train m.json --base-weights hour -o out --report r.html")
    expected = cm.match(TRAIN, margins, base_weights="hour").weights
    assert_allclose(pq.read_table("out")["weight"], expected, atol=1e-7)


def test_a_scheduler(run):
    options = {
        "n_workers": 1,
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
        "silence_logs": logging.CRITICAL,
    }
    with distributed.LocalCluster(**options) as cluster:
        run(f"match train test {ON} -o out --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks
    assert_allclose(pq.read_table("out")["weight"], EXPECTED, atol=1e-7)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"train test {ON} -o test", "there already"),
        (f"train test {ON} --verify", "Dask"),
        (f"train test {ON} -o out --weight-column id", "already"),
        (f"test.csv test {ON}", "folder as TRAIN"),
        (f". test {ON}", "folders in it"),
    ],
)
def test_refusals(run, line, words):
    assert words in run(f"match {line}", 2).output
    assert not Path("out").exists()
