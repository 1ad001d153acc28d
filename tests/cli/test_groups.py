"""Groups, households and saved rules through the command, against the library."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm
from tests.matching import test_groups as groups
from tests.matching import test_rules as rules
from tests.matching import test_units as units

TRAIN, TARGET = groups.TRAIN, groups.TARGET
COUNTS = TARGET.groupby(["area", "sex"]).size().rename("n").reset_index()
EXPECTED = cm.match(TRAIN, TARGET, ["sex"], by="area").weights


def weights(name="out.csv"):
    return pd.read_csv(name)["weight"]


def test_a_target_of_rows(run):
    TRAIN.to_csv("train.csv", index=False), TARGET.to_csv("target.csv", index=False)
    stated = "train.csv target.csv --by area --on sex,z --mean x"
    result = json.loads(run(f"match {stated} -o out.csv --verify --report r.html --json").stdout)
    assert_allclose(
        weights(), cm.match(TRAIN, TARGET, ["sex", "z", cm.Mean("x")], by="area").weights
    )
    assert (len(result["groups"]), result["balance"][0]["group"]) == (6, "a0")
    assert "in each of 6 groups" in run(f"verify {stated} --weights out.csv").stdout


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("t.csv", COUNTS.to_csv(index=False), ""),
        ("t.csv", COUNTS.to_csv(index=False), "--on sex --target-weights n"),
        (
            "t.csv",
            COUNTS.assign(area=COUNTS["area"].mask(COUNTS.index % 2 > 0)).to_csv(index=False)
            + "Total,,1800\n",
            "",
        ),
        (
            "t.csv",
            COUNTS.assign(variable="sex")[["area", "variable", "sex", "n"]]
            .rename(columns={"sex": "level"})
            .to_csv(index=False),
            "--on sex",
        ),
        (
            "t.json",
            json.dumps(
                {
                    a: {"sex": dict(zip(t["sex"], t["n"], strict=True))}
                    for a, t in COUNTS.groupby("area")
                }
            ),
            "",
        ),
    ],
    ids=["cells", "weighted rows", "printed", "levels", "json"],
)
def test_margins_for_each_group(run, save, name, text, options):
    TRAIN.to_csv("train.csv", index=False)
    run(f"match train.csv {save(text, name)} --by area {options} -o out.csv")
    assert_allclose(weights(), EXPECTED)
    assert_allclose(cm.match(TRAIN, cm.read_margins(name, by="area"), by="area").weights, EXPECTED)


def test_counts_with_no_column_named_for_them_are_refused(run):
    TRAIN.to_csv("train.csv", index=False), COUNTS.to_csv("t.csv", index=False)
    assert "--target-weights n" in run("match train.csv t.csv --by area --on sex", 2).stderr
    assert "no column 'kind'" in run("match train.csv t.csv --by kind", 2).stderr


def test_the_band_for_all_infeasible_groups_can_be_pasted(run):
    TRAIN.to_csv("train.csv", index=False), COUNTS.to_csv("t.csv", index=False)
    line = "match train.csv t.csv --by area --bounds 0.95,1.05"
    error = json.loads(run(f"{line} --json", 1).stdout)["error"]
    assert error["groups"]
    assert all(
        f"'{one['group']}'" in error["message"] and one["remedies"] for one in error["groups"]
    )
    assert "within=" not in error["message"]
    for remedy in error["remedies"]:
        run(f"{line} {remedy['option']}")


def test_households_as_in_r(run, save):
    shutil.copy(units.DATA / "design_sample.csv", "survey.csv")
    save(json.dumps(units.PEOPLE | {"tenure": {"own": 12_500, "rent": 7500}}), "t.json")
    stated = "--same-within household --per-unit tenure --base-weights base --total target"
    run(f"match survey.csv t.json {stated} --distance entropy -o out.csv --save-rule rule.json")
    assert_allclose(weights(), units.FROM_R["household_margins"], rtol=1e-6)
    run("apply rule.json survey.csv -o again.csv")
    assert_allclose(weights("again.csv"), weights())
    assert_allclose(cm.load_rule("rule.json").weigh(units.SAMPLE), weights())


@pytest.mark.parametrize("name", rules.SOLUTIONS)
def test_a_rule_from_python(run, name):
    for file in "rows.csv", f"{name}.json":
        shutil.copy(rules.STORED / file, file)
    run(f"apply {name}.json rows.csv -o out.csv")
    assert_allclose(weights(), pd.read_csv(rules.STORED / "weights.csv")[name], atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        "--on sex,x,day,flag,answer --cross count,tenure --distance entropy",
        "--mean gappy --components 2:x,y --bins 3 --by sex --distance logit --bounds 0.1,5",
        "--kernel x,sex --strength 30 --base-weights BASE",
    ],
)
def test_a_rule_from_the_command_on_a_file_and_a_folder(run, options):
    rules.TRAIN.to_csv("train.csv", index=False), rules.TARGET.to_csv("target.csv", index=False)
    run(f"match train.csv target.csv {options} -o out.csv --save-rule rule.json")
    rules.TRAIN.assign(sex=rules.TRAIN["sex"].str.upper() + " ").to_csv("next.csv", index=False)
    assert json.loads(run("apply rule.json next.csv -o new.csv --json").stdout)["rows"] == 400
    assert_allclose(weights("new.csv"), weights(), atol=1e-9)
    Path("parts").mkdir(), rules.TRAIN.to_parquet("parts/a.parquet")
    run("apply rule.json parts -o weighted")
    assert_allclose(pd.read_parquet("weighted")["weight"], weights(), atol=1e-9)


def test_a_far_row_and_a_wrong_file(run, save):
    cm.match(rules.TRAIN, rules.TARGET, [cm.Mean("x")], distance="entropy").rule.save("rule.json")
    save("x,y\n0,1\n999,1\n", "new.csv")
    assert "--limit inf" in run("apply rule.json new.csv -o out.csv", 2).stderr
    assert not Path("out.csv").exists()
    run("apply rule.json new.csv -o out.csv --limit inf")
    assert np.isfinite(weights()).all()
    assert "not a rule" in run("apply new.csv new.csv", 2).stderr
    save("a,b\n1,2\n", "other.csv")
    assert "no column 'x'" in run("apply rule.json other.csv", 2).stderr
