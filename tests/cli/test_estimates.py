"""Estimates and replicates through the command, against the library."""

import json
import shutil

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.inference.test_estimates import DESIGN, TARGET, TRAIN
from tests.matching.test_units import DATA, PEOPLE, SAMPLE, SURVEY

LINE = "match s.csv t.json --base-weights base --total target --strata stratum --cluster cluster"
SOLUTION = cm.match(SAMPLE, PEOPLE, **SURVEY)


@pytest.fixture(autouse=True)
def _files(save, _in_an_empty_folder):
    shutil.copy(DATA / "design_sample.csv", "s.csv")
    save(json.dumps(PEOPLE), "t.json")


def errors(result):
    return pd.DataFrame(json.loads(result.stdout)["estimates"])["standard_error"]


def test_estimates(run):
    line = f"{LINE} --estimate partial,vote --estimate-by tenure --population clusters_in_stratum"
    expected = SOLUTION.estimates(
        ["partial", "vote"], "tenure", **DESIGN, population="clusters_in_stratum"
    )
    assert_allclose(errors(run(f"{line} --json")), expected["standard_error"])
    assert f"{expected['estimate'][5]:.7g}" in run(line).stdout


@pytest.mark.parametrize(
    ("how", "kind", "n"), [("jackknife", "jackknife", None), ("12", "bootstrap", 12)]
)
def test_replicates_are_used_and_written(run, how, kind, n):
    result = run(f"{LINE} --estimate income --statistic total --replicates {how} -o out.csv --json")
    expected = SOLUTION.replicates(kind, n, **DESIGN, random_state=0)
    assert_allclose(
        errors(result), expected.estimates("income", statistic="total")["standard_error"]
    )
    assert_allclose(pd.read_csv("out.csv").filter(regex=r"weight_\d"), expected.weights)
    assert_allclose(json.loads(result.stdout)["replicate_scales"], expected.scales)


def test_a_target_has_its_clusters_too(run):
    TRAIN.to_csv("a.csv", index=False), TARGET.to_csv("b.csv", index=False)
    result = run("match a.csv b.csv --mean x --estimate y --cluster town --json")
    assert_allclose(
        errors(result), cm.match(TRAIN, TARGET, [cm.Mean("x")]).estimate("y", "town").standard_error
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--estimate"),
        ("--replicates many", "takes a number"),
        ("--estimate scor", "Did you mean 'score'"),
    ],
)
def test_mistakes_are_named(run, options, words):
    assert words in run(f"{LINE} {options}", 2).stderr
