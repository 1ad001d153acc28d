"""How commands end: results as JSON, reports, and failures without a traceback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from cvxmatch.files import writing

MATCH = "match train.csv target.csv --on g"
ROWS = "x,y\n" + "".join(f"{i / 10},{(i / 10) ** 2}\n" for i in range(40))
OTHERS = [
    "dual rows.csv --on x --n 4 --bins 2 --features polynomial:1",
    "density rows.csv --on x --count 10",
    "gain rows.csv rows.csv --label y --features x --strength 1 --method iwcv",
]
COMMAND = [sys.executable, "-m", "cvxmatch"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and limits")


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder, save):
    save("g,n\n" + "a,1\n" * 8 + "A,1\n,2\n")
    save("g,n\na,1\n,2\n", "target.csv")
    save(ROWS, "rows.csv")


@pytest.fixture
def result(run):
    def result(line, status=0):
        return json.loads(run(f"{line} --json", status).stdout, parse_constant=pytest.fail)

    return result


def test_match_and_verify(result):
    found = result(f"{MATCH} --verify -o out.csv")
    assert (found["version"], found["ok"], found["rows"]) == (1, True, 10)
    assert found["weights"] == pytest.approx({"min": 5 / 9, "max": 5, "sum": 10})
    assert found["ess"] == pytest.approx(3.6)
    assert found["routes_differ_by"] < 1e-5
    assert [(row["level"], row["target"]) for row in found["balance"]] == [("a", 0.5), (None, 0.5)]
    verify = "verify train.csv target.csv --on g --weights out.csv"
    assert result(verify)["certificate"]["optimal"]
    assert not result(f"{verify} --bounds 0,2", status=1)["certificate"]["feasible"]


def test_the_other_results(result):
    dual, density, gain = map(result, OTHERS)
    assert [cell["dual"] for cell in dual["cells"]] == pytest.approx([0.5, 0.5], abs=1e-4)
    assert (len(density["alpha"]), sum(density["alpha"])) == (40, pytest.approx(1))
    assert (gain["helps"], gain["candidates"][0]["bins"]) == (False, None)


def test_each_remedy_is_an_option_that_works(result):
    line = f"{MATCH} --bounds 0,2"
    error = result(line, status=1)["error"]
    assert (error["kind"], error["conflict"], len(error["remedies"])) == ("infeasible", ["g"], 2)
    assert "=" not in error["message"].partition("It solves")[2]
    for remedy in error["remedies"]:
        assert remedy["option"] in error["message"]
        assert result(f"{line} {remedy['option']}")["ok"]


@pytest.mark.parametrize(
    ("line", "status", "kind"),
    [
        (f"{MATCH},nothing", 2, "input"),
        (f"{MATCH} --bins many", 2, "input"),
        ("match train.csv absent.csv", 2, "input"),
        (f"{MATCH} --method jacobi --damping 0.01 --max-iter 1", 1, "not_converged"),
    ],
)
def test_failures_are_json_too(result, line, status, kind):
    assert result(line, status)["error"]["kind"] == kind


@pytest.mark.parametrize("line", [MATCH, *OTHERS])
def test_reports(run, line):
    assert "never overwritten" in run(f"{line} --report {line.split()[1]}", status=2).stderr
    run(f"{line} --report page.html")
    assert "<html" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (RuntimeError("Query interrupted"), 130, "Interrupted"),
        (MemoryError(), 1, "Out of memory"),
        (duckdb.OutOfMemoryException(), 1, "Out of memory"),
        (OSError(28, "No space left on device"), 2, "No space left"),
    ],
)
def test_a_write_that_stops_leaves_the_old_output(run, save, monkeypatch, error, status, message):
    def stop(*arguments):
        arguments[-1].write_text("half")
        raise error

    old, before = save("old", "out.csv"), set(Path().iterdir())
    monkeypatch.setattr(writing, "_write_text", stop)
    assert message in run(f"{MATCH} -o out.csv", status).stderr
    assert (old.read_text(), set(Path().iterdir())) == ("old", before)


def test_an_unreadable_file(run, save, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", str(path))

    save("{}", "margins.json")
    monkeypatch.setattr(Path, "read_bytes", refuse)
    assert "margins.json: Permission denied" in run("match train.csv margins.json", 2).stderr


@posix
def test_a_write_that_the_system_cuts_short_leaves_the_old_output(save):
    old = save("old", "out.csv")
    limited = (
        "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (50, 50)); import cvxmatch.cli as c"
    )
    command = [sys.executable, "-B", "-c", f"{limited}; c.main()", *MATCH.split(), "-o", "out.csv"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, old.read_text()) == (2, "old")
    assert "Cannot write out.csv" in ended.stderr


@posix
def test_a_closed_pipe_is_quiet_and_the_output_is_still_written():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, *MATCH.split(), "-o", "out.csv"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (0, "Note: In column 'g', read 'A' as 'a'.\n")
    assert Path("out.csv").exists()
