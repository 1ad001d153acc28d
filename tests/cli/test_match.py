import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cvxmatch as cm
from cvxmatch.cli.agreement import Run

WEATHER = "match train.csv december.csv"


@pytest.fixture
def weather():
    tables = [table.iloc[::4].reset_index(drop=True) for table in cm.datasets.weather_split()]
    for name, table in zip(("train", "december"), tables, strict=True):
        table.to_csv(f"{name}.csv", index=False)
    return tables


def weights():
    return pd.read_csv("out.csv")["weight"].to_numpy()


@pytest.mark.parametrize(
    ("line", "on", "options"),
    [
        ("--on temp,origin", ["temp", "origin"], {}),
        (
            "--on TEMP --on origin --bins 4 --strength 3 --total free",
            ["temp", "origin"],
            {"bins": 4, "strength": 3, "total": "free"},
        ),
        (
            "--cross origin,hour --mean humid --bins 3 --distance entropy --total 1",
            [cm.Cross("origin", "hour"), cm.Mean("humid")],
            {"bins": 3, "distance": "entropy", "total": 1},
        ),
        ("--mean temp --bounds 0.1,4", [cm.Mean("temp")], {"bounds": (0.1, 4)}),
        ("--mean temp --bounds none", [cm.Mean("temp")], {"bounds": None}),
        (
            "--on origin --base-weights day --target-weights humid",
            ["origin"],
            {"base_weights": "day", "target_weights": "humid"},
        ),
        ("--levels hour --strength 1", [cm.Levels("hour")], {"strength": 1}),
        ("--edges temp=30,45 --on origin", ["origin", cm.Bins("temp", edges=[30, 45])], {}),
        (
            "--on temp,origin --spacing equal --spacing dewp=quantile --bins 3",
            [cm.Bins("temp", 3, "equal"), "origin", cm.Bins("dewp", 3)],
            {},
        ),
        (
            "--cross origin,temp --edges temp=40",
            [cm.Cross("origin", cm.Bins("temp", edges=[40]))],
            {},
        ),
        (
            "--on temp --mean humid --within 0.02 --within humid=0.1",
            [cm.Bins("temp", within=0.02), cm.Mean("humid", within=0.1)],
            {},
        ),
        ("--components 1:temp,dewp --bins 4", [cm.Components(1, ["temp", "dewp"], 4)], {}),
        (
            "--on origin --distance logit --bounds 0.2,5",
            ["origin"],
            {"distance": "logit", "bounds": (0.2, 5)},
        ),
        (
            "--on temp --method jacobi --damping 0.5 --max-iter 500",
            ["temp"],
            {"method": "jacobi", "damping": 0.5},
        ),
        ("--on hour --labels hour --strength 1", [cm.Levels("hour")], {"strength": 1}),
    ],
)
def test_the_command_gives_the_librarys_weights(run, weather, line, on, options):
    run(f"{WEATHER} {line} -o out.csv")
    np.testing.assert_allclose(weights(), cm.match(*weather, on, **options).weights, atol=1e-9)


def test_parquet_in_and_out(run, weather):
    weather[0].to_parquet("train.parquet")
    run("match train.parquet december.csv --on temp,origin -o out.parquet --weight-column w")
    expected = weather[0].assign(w=cm.match(*weather, ["temp", "origin"]).weights)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)


def test_without_an_output_it_only_prints_the_summary(run, weather):
    result = run(f"{WEATHER} --on temp,origin")
    assert result.stdout == f"{cm.match(*weather, ['temp', 'origin'])}\n"
    assert len(list(Path().iterdir())) == 2


@pytest.mark.parametrize(
    ("margins", "expected"),
    [
        ({"g": {"a": 0.5, "B": 0.5}}, [2 / 3, 2 / 3, 2 / 3, 2]),
        ({"N": {"1": 20, "2.0": 40, "": 40}}, [0.4, 0.4, 1.6, 1.6]),
        ({"zip": {"01234": 3, "1234": 1}}, [3, 1 / 3, 1 / 3, 1 / 3]),
        ({"day": {"1 Dec 2013": 0.25, "2013-12-02": 0.75}}, [0.5, 0.5, 1.5, 1.5]),
        ({"x": 0.75}, [0.5, 1.5, 0.5, 1.5]),
        ({"g,x": {"a": {"0": 0.2, "1": 0.3}, "b": {"1": 0.5}}}, [0.4, 1.2, 0.4, 2]),
    ],
)
def test_margins_are_read_like_their_columns(run, save, margins, expected):
    save(
        "g,n,zip,day,x\na,1,01234,2013-12-01,0\na,1,1234,2013-12-01,1\n"
        "a,2,1234,2013-12-02,0\nb,NA,1234,2013-12-02,1\n"
    )
    save(json.dumps(margins), "margins.json")
    run("match train.csv margins.json -o out.csv")
    np.testing.assert_allclose(weights(), expected)


@pytest.mark.parametrize(
    ("margins", "line", "expected"),
    [
        ('{"x": [50, 50]}', "--edges x=5", [0.75, 0.75, 1.5]),
        ('{"day": [50, 50]}', "--edges day=01/02/2013 --dates day-first", [1.5, 0.75, 0.75]),
        ('{"x": [50, 50]}', "--edges x=5 --within 0.1", [0.9, 0.9, 1.2]),
    ],
)
def test_a_list_gives_the_shares_of_bins(run, save, margins, line, expected):
    save("x,day\n1,2013-01-20\n2,2013-02-01\n8,2013-03-01\n")
    save(margins, "margins.json")
    run(f"match train.csv margins.json {line} -o out.csv")
    np.testing.assert_allclose(weights(), expected, atol=1e-6)


def test_on_chooses_among_margins(run, save):
    save("g,x\na,1\na,2\nb,3\n")
    save('{"g": {"a": 1, "b": 1}, "x": 99}', "margins.json")
    run("match train.csv margins.json --on g -o out.csv")
    np.testing.assert_allclose(weights(), [0.75, 0.75, 1.5])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"n": ', "as JSON"),
        ('[{"n": 1}]', "must hold margins"),
        ('{"n": {"1": 0.5, "1": 0.5}}', "'1' is given twice"),
        ('{"n": {"1": 0.5, "1.0": 0.5}}', "in two ways"),
        ('{"n": 1, "N": 2}', "two margins for 'n'"),
        ('{"n": {"1": "50%"}}', "'n' → '1' must be a number"),
        ('{"n": [0.5, 0.5]}', "--edges n="),
        ('{"g": {"\\ud800": 1}}', "surrogate"),
        ('{"n": {"1": 0.5, "two": 0.5}}', "has 'two'"),
        ('{"m": 1}', "no column 'm'"),
    ],
)
def test_bad_margins(run, save, text, cause):
    save("n,g\n1,a\n2,b\n")
    save(text, "margins.json")
    assert cause in run("match train.csv margins.json", status=2).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "--on"),
        ("--on tmep", "Did you mean 'temp'?"),
        ("--mean origin", "'EWR' in row 1"),
        ("--cross origin", "two or more"),
        ("--on temp --bounds 5", "LOW,HIGH"),
        ("--on temp --total lots", "a number or target or free"),
        ("--on temp --distance entrophy", "'entropy'"),
        ("--on temp --distance logit", "--bounds 0.2,5"),
        ("--on temp --bins 200000", "past the limit of 100,000"),
        ("--on temp --damping 0.5", "damping"),
        ("--on temp --within dewp=0.1", "not matched"),
        ("--on temp --within wide", "a number"),
        ("--edges 30,40", "age=30,50"),
        ("--edges temp=40 --levels temp", "only one of"),
        ("--components 2", "2:a,b,c"),
        ("--on temp --spacing even", "'equal'"),
        ("--on temp --report train.csv", "never overwritten"),
        ("--on temp --report out.csv -o out.csv", "both name"),
        ("--on temp --report nowhere/r.html", "no folder"),
        ("--on \udcff", "not UTF-8"),
        ("--on temp -o ./train.csv", "never overwritten"),
        ("--on temp -o december.csv", "never overwritten"),
        ("--on temp -o out.docx", ".parquet"),
        ("--on temp -o nowhere/out.csv", "no folder"),
        ("--on temp -o out.csv --weight-column Humid", "--weight-column"),
    ],
)
def test_bad_input_changes_no_file(run, weather, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(f"{WEATHER} {line}", status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_infeasible_problem_leaves_the_old_output(run, save, weather):
    old = save("old", "out.csv")
    assert "temp" in run(f"{WEATHER} --on temp --bounds 0.9,1.1 -o out.csv", status=1).stderr
    assert old.read_text() == "old"


@pytest.mark.parametrize(
    ("line", "methods"),
    [
        ("--solver SCS", ["newton", "cvxpy"]),
        ("--method jacobi --strength 2 --distance entropy", ["jacobi", "cvxpy"]),
        ("--method cvxpy", ["cvxpy", "newton"]),
    ],
)
def test_verify_takes_two_different_routes(run, weather, line, methods):
    lines = run(f"{WEATHER} --on temp,origin --verify {line}").stdout.splitlines()
    assert [row.split()[0] for row in lines if " ms " in row] == methods
    assert lines[-1].startswith("The routes agree")


def test_routes_that_disagree_write_nothing(run, weather, monkeypatch):
    solve = Run.of

    def astray(problem, **options):
        other = problem.replace(strength=20) if options["method"] == "cvxpy" else problem
        return solve(other, **options)

    monkeypatch.setattr(Run, "of", astray)
    assert "disagree" in run(f"{WEATHER} --on temp --verify -o out.csv", status=1).stderr
    assert not Path("out.csv").exists()


def test_users_text_stays_text(run, save):
    name = "[red]it's :smile:\x1b[2J"
    save(f"{name},b\n[/b],1\n[/B],1\nx,2\n")
    save(f"{name},b\n[/b],1\nx,2\n", "target.csv")
    result = run(f'match train.csv target.csv --on "{name}"')
    assert "\x1b" not in result.output
    assert "[red]it's :smile:" in result.stdout
    assert "'[/B]' as '[/b]'" in result.stderr


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("match --help", {"numpy", "pandas", "duckdb", "cvxpy", "pydantic"}),
        (f"{WEATHER} --on temp,origin -o out.csv", {"cvxpy", "polars"}),
    ],
)
def test_only_what_is_needed_is_imported(weather, line, unneeded):
    command = [sys.executable, "-X", "importtime", "-m", "cvxmatch", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "typer" in imported
    assert not imported & unneeded
