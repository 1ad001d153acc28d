import json
from pathlib import Path

import duckdb
import numpy as np
import pytest
from scipy.stats import norm

import cvxmatch as cm

X = np.random.default_rng(0).normal(size=(30, 2)).round(2)
ROWS = "id,temp,wind\n" + "".join(f"00{i},{a:.2f},{b:.2f}\n" for i, (a, b) in enumerate(X))


@pytest.fixture(autouse=True)
def _sample(_in_an_empty_folder, save):
    save(ROWS, "data.csv")


def written(name="out.csv"):
    return duckdb.sql(f"SELECT density FROM '{name}'").df()["density"].to_numpy()


@pytest.mark.parametrize("kind", ["half-spaces", "orthants", "boxes", "bumps"])
def test_rows_are_kept_and_options_reach_the_problem(run, kind):
    given = "--count 20 --loss absolute --epsilon 0.01 --strength 3 --bandwidth 0.5,0.7 --seed 4"
    printed = run(f"density data.csv --on temp,wind --functions {kind} {given} -o out.csv").stdout
    draw, rng = getattr(cm.touchstones, kind.replace("-", "_")), np.random.default_rng(4)
    expected = cm.TargetedDensity(X, draw(X, 20, rng), "absolute", 0.01, 3, [0.5, 0.7]).solve()
    assert written() == pytest.approx(expected.pdf(X))
    assert f"against data.csv: {expected.error(draw(X, 1000, rng)):.3g}" in printed
    lines = Path("out.csv").read_text().splitlines()
    assert [line.rpartition(",")[0] for line in lines] == ROWS.splitlines()


def test_other_rows_are_evaluated(run, save):
    save("x\n-1\n1\n", "two.csv")
    save("note;X\na;0,5\nb;3\n", "at.csv")
    run("density two.csv --on x --count 0 --bandwidth 2 --at at.csv -o out.parquet")
    assert written("out.parquet") == pytest.approx(norm.pdf([[0.5], [3]], [-1, 1], 2).mean(axis=1))


def test_the_result_as_json(run):
    result = json.loads(run("density data.csv --on temp --at data.csv --bandwidth 2 --json").stdout)
    assert (result["ok"], result["bandwidth"], len(result["alpha"])) == (True, [2], 30)
    assert result["fresh_loss"] == result["fresh_loss_at"] > 0


def test_marginals_of_one_column(run, save):
    save("a\n0\n1\n1\n1\n", "bits.csv")
    run("density bits.csv --on a --functions marginals --strength 1e6 --bandwidth 0.9 -o out.csv")
    assert written() == pytest.approx([0.25, 0.75, 0.75, 0.75], abs=1e-4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("data.csv --on tmp", "temp"),
        ("data.csv --on ,", "--on"),
        ("data.csv --on temp --functions box", "boxes"),
        ("data.csv --on temp --functions marginals", "binary"),
        ("data.csv --on temp --bandwidth wide", "--bandwidth"),
        ("data.csv --on temp --bandwidth 1,2", "bandwidth"),
        ("data.csv --on temp --seed -1", "--seed"),
        ("data.csv --on temp --count -1", "count"),
        ("data.csv --on temp --at odd.csv -o odd.csv", "never overwritten"),
        ("odd.csv --on temp -o out.csv", "already"),
        ("odd.csv --on gap", "gap"),
        ("odd.csv --on temp,same", "constant"),
    ],
)
def test_bad_input_is_named(run, save, line, message):
    save("temp,gap,same,density\n1,,1,1\n2,1,1,1\n", "odd.csv")
    assert message in run(f"density {line}", status=2).stderr
    assert not Path("out.csv").exists()
