"""`cvxmatch verify` and `cvxmatch cases`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cvxmatch as cm

ROOT = Path(__file__).parent.parent.parent
VERIFY = "verify train.csv target.json"


@pytest.fixture(autouse=True)
def _problem(_in_an_empty_folder, save):
    """The right weights are 0.75, 0.75 and 1.5."""
    save("id,g\n7,a\n8,a\n9,b\n")
    save('{"g": {"a": 1, "b": 1}}', "target.json")


@pytest.mark.parametrize(
    ("weights", "status", "words"),
    [
        ("0.75 0.75 1.5", 0, "Certified"),
        ("0.5 1 1.5", 1, "Not optimal"),
        ("1 1 1", 1, "g = 'b'"),
        ("1 2", 2, "3 numbers"),
    ],
)
def test_weights_in_order(run, save, weights, status, words):
    save("\n".join(["weight", *weights.split()]), "w.csv")
    assert words in run(f"{VERIFY} --weights w.csv", status).output


def test_what_match_writes_is_verified_only_for_its_own_problem(run):
    run("match train.csv target.json --strength 2 -o w.parquet")
    run(f"{VERIFY} --weights w.parquet --strength 2")
    run(f"{VERIFY} --weights w.parquet --strength 3", 1)


@pytest.mark.parametrize(
    ("second", "status", "words"),
    [
        ("8,0.75\n7.0,0.75", 0, "Certified"),
        ("8,0.75", 2, "no weight for the 'id' 7"),
        ("8,0.75\n7,0.75\n9,1.5", 2, "repeats the 'id' 9"),
        ("8,0.75\n7,0.75\n12,1", 2, "no row for the 'id' 12"),
        ("8,0.75\n,0.75", 2, "blank"),
    ],
)
def test_parts_are_joined_by_id(run, save, second, status, words):
    for name, rows in {"part-0.csv": "9,1.5", "part-1.csv": second, "part-2.csv": ""}.items():
        save(f"id,weight\n{rows}\n", f"parts/{name}")
    save("", "parts/_SUCCESS")
    assert words in run(f"{VERIFY} --weights parts --id id", status).output
    assert "--id" in run(f"{VERIFY} --weights parts", 2).output


@pytest.mark.parametrize("kind", cm.testing.KINDS)
def test_cases_round_trip(run, kind):
    run(f"cases cases --kind {kind} --seed 2")
    for instance in cm.testing.instances(kind, 2):
        lines = ["infeasible"] if instance.answer is None else map(str, instance.answer.tolist())
        Path("cases", instance.name, "answer.csv").write_text("\r\n".join(lines))
    assert "Right on all" in run("verify --cases cases").output
    answer = Path("cases", cm.testing.instances(kind, 2)[0].name, "answer.csv")
    np.savetxt(answer, np.loadtxt(answer) * 1.001)
    assert "Wrong on 1 of" in run("verify --cases cases", 1).output
    answer.unlink()
    assert "Cannot read answer.csv" in run("verify --cases cases", 1).output
    assert "there already" in run("cases cases", 2).output


@pytest.mark.parametrize("kind", ["soft", "bounded", "dual", "density"])
def test_version_1_folders_stay_readable(run, kind):
    assert "Right on all 1" in run(f"verify --cases {ROOT / 'tests/data/cases-1' / kind}").output


def test_a_later_version_is_refused(run, save):
    save('{"format": "cvxmatch-cases", "version": 2}', "cases/cases.json")
    assert "version 2" in run("verify --cases cases", 2).output


@pytest.mark.skipif(not shutil.which("awk"), reason="needs awk")
@pytest.mark.parametrize(("sweeps", "status"), [("", 0), ("3", 1)])
def test_the_awk_example(sweeps, status):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["sh", ROOT / "examples/awk/check.sh", sweeps]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert ("Wrong on" if status else "Right on all") in done.stdout


def test_a_case_that_has_lost_a_file_is_not_judged_as_another_kind(run, tmp_path):
    run("cases partial --kind soft")
    (tmp_path / "partial/tiny-bins/penalty.csv").unlink()
    assert "tiny-bins is not a whole case" in run("verify --cases partial", 2).output
