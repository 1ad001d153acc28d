import json

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm

MATCH = "match train.csv test.csv"


@pytest.fixture(autouse=True)
def weather(_in_an_empty_folder):
    train, december = cm.datasets.weather_split()
    train[::10].to_csv("train.csv", index=False)
    december.to_csv("test.csv", index=False)
    return pd.read_csv("train.csv"), december


@pytest.mark.parametrize(("prefix", "form"), [("", "gaussian"), ("energy:", "energy")])
def test_a_kernel(run, weather, prefix, form):
    options = f"--kernel {prefix}TEMP,humid,origin --on origin --within 0.01"
    assert "MMD" in run(f"{MATCH} {options} -o out.csv").stdout
    on = [cm.Levels("origin", within=0.01), cm.Kernel(["temp", "humid", "origin"], form)]
    assert_allclose(pd.read_csv("out.csv")["weight"], cm.match(*weather, on).weights, atol=1e-6)
    run(f"verify train.csv test.csv {options} --weights out.csv")


def test_select_writes_the_chosen_rows(run, weather):
    found = json.loads(
        run(f"{MATCH} --on temp,origin --select 30 --seed 4 -o out.csv --json").stdout
    )
    rows = cm.Matching(*weather, ["temp", "origin"]).select(30, random_state=4).rows
    assert found["selected"] == rows.tolist()
    expected = weather[0].iloc[rows].assign(weight=len(weather[0]) / 30).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--kernel energy:", "--kernel takes columns"),
        ("--on temp --select 5 --verify", "--select takes"),
        ("--on temp --select 5000", "only 480 rows"),
    ],
)
def test_bad_input_is_named(run, options, message):
    assert message in run(f"{MATCH} {options}", status=2).stderr
