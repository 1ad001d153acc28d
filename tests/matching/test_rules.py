"""Rules that are saved, and used again elsewhere."""

import json
import math
import subprocess
import sys
from pathlib import Path

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvxmatch as cm

STORED = Path(__file__).parent.parent / "data" / "rules-1"


def table(seed, n=400):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(seed / 10, 1, (2, n)).round(3)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(4, size=n), "D")
    home = np.arange(n) // 2
    return pd.DataFrame(
        {
            "x": x,
            "y": y,
            "gappy": np.where(rng.random(n) < 0.1 * (seed != 1), np.nan, x + y),
            "answer": rng.choice(["yes", "no", None if seed != 1 else "no"], n),
            "sex": rng.choice(["f", "m"], n),
            "flag": rng.random(n) < 0.5,
            "count": rng.integers(3, size=n),
            "day": day,
            "moment": day + pd.to_timedelta(rng.integers(86_400, size=n), "s"),
            "home": home,
            "tenure": rng.choice(["own", "rent"], n)[home],
            "base": rng.uniform(1, 2, n).round(2),
            "cap": rng.uniform(1.1, 2, n).round(2),
        }
    )


TRAIN, TARGET, NEW = table(0), table(1), table(2, 60)


def declared():
    p = cm.Matching(TRAIN, TARGET, ["sex"])
    return p.subject_to(p.mean("x", where={"sex": "f"}) >= 0.3, p.mean("gappy") <= -0.1).solve()


def matched(*on, **options):
    return lambda: cm.match(TRAIN, TARGET, on, **options)


SOLUTIONS = {
    "levels": matched("sex", "flag", "count", "day", "answer"),
    "bins": matched("x", cm.Bins("moment", 4), ("sex", "y"), bins=3, distance="entropy"),
    "means": matched(
        cm.Mean("gappy"), cm.Mean(["x", "y"]), cm.Mean("moment"), distance="logit", bounds=(0.2, 4)
    ),
    "total": matched(cm.Total("x"), base_weights="base", total=400, bounds=(0.3, 1)),
    "components": matched(
        cm.Components(2, ["x", "y"], bins=3), cm.Moments(["x", "y"]), bounds=None
    ),
    "kernel": matched(
        cm.Kernel(["x", "gappy", "sex"], rank=20), cm.Kernel("y", "energy", rank=9), strength=30
    ),
    "households": matched("sex", cm.Levels("tenure", per="home"), same_within="home"),
    "groups": matched("answer", cm.Mean("x"), by=["sex", "flag"], base_weights="base"),
    "stacks": matched("sex", cm.Mean("x"), by="day", distance="entropy"),
    "caps": matched("sex", cm.Mean("x"), bounds=(0.5, "cap")),
    "declared": declared,
}


def test_another_process_gives_the_same_weights(tmp_path):
    expected = {}
    for name, solve in SOLUTIONS.items():
        solution = solve()
        solution.rule.save(tmp_path / f"{name}.json")
        expected[name] = np.r_[solution.weights, solution.weigh(NEW)]
    TRAIN.to_parquet(tmp_path / "train"), NEW.to_parquet(tmp_path / "new")
    program = """
import pathlib, sys, numpy as np, pandas as pd, cvxmatch as cm
for path in pathlib.Path().glob("*.json"):
    rule = cm.load_rule(path)
    np.save(path.stem, np.concatenate([rule.weigh(pd.read_parquet(t)) for t in ("train", "new")]))
assert "cvxpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    for name, weights in expected.items():
        assert_allclose(np.load(tmp_path / f"{name}.npy"), weights, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("name", SOLUTIONS)
def test_the_first_version_of_the_format_is_read(name, tmp_path):
    """These files are never made again: every later release must read them as they are."""
    rule, rows = (
        cm.load_rule(STORED / f"{name}.json"),
        pd.read_csv(STORED / "rows.csv", parse_dates=["day", "moment"]),
    )
    expected = pd.read_csv(STORED / "weights.csv")[name]
    assert_allclose(rule.weigh(rows), expected, atol=1e-9)
    rule.save(tmp_path / "again.json")
    assert_allclose(cm.load_rule(tmp_path / "again.json").weigh(rows), expected, atol=1e-9)


def test_a_rule_does_not_grow_with_its_table(tmp_path):
    for n in 400, 20_000:
        cm.match(table(0, n), TARGET, ["sex", "x", cm.Mean("y")]).rule.save(tmp_path / str(n))
        assert (tmp_path / str(n)).stat().st_size < 2000


@pytest.mark.parametrize(
    "values",
    [
        pd.cut([1, 2, 7], [0, 5, 10]),
        pd.PeriodIndex(["2024-01", "2024-01", "2024-02"], freq="M"),
        pd.to_datetime(["2024-01-01", "2024-01-01", "2024-02-01"]).tz_localize("Asia/Tokyo"),
        pd.to_timedelta([1, 1, 2], "h"),
        pd.to_datetime([1, 1, 2], unit="h").time,
        [0.1, 0.1, math.inf],
        [2**70, 2**70, 1],
        ['"\n', '"\n', "é\x00"],
    ],
)
def test_any_sort_of_level(values, tmp_path):
    train = pd.DataFrame({"v": values})
    cm.match(train, train[1:], [cm.Levels("v")]).rule.save(tmp_path / "rule.json")
    assert_allclose(cm.load_rule(tmp_path / "rule.json").weigh(train), [0.75, 0.75, 1.5])


def test_dask_rows_are_weighed_lazily():
    rule = cm.load_rule(STORED / "groups.json")
    assert_allclose(rule.weigh(dd.from_pandas(NEW, 3)).compute(), rule.weigh(NEW))


@pytest.mark.parametrize("options", [{"distance": "entropy"}, {"bounds": None}, {"by": "sex"}])
def test_a_miscoded_row_is_refused_by_name(options):
    solution = cm.match(TRAIN, TARGET, [cm.Mean("x")], **options)
    rows = NEW.assign(x=NEW["x"].mask(NEW.index == 17, 999))
    with pytest.raises(cm.InputError, match=r"Rows 17 of the new rows.*limit=math.inf"):
        solution.weigh(rows)
    assert solution.weigh(rows, limit=math.inf)[17] > 10 * solution.weights.max()


class Own(cm.Distance):
    value, ratio, slope = (
        staticmethod(f)
        for f in (lambda r: (r - 1) ** 2, lambda u: 1 + u / 2, lambda r: 0 * r + 0.5)
    )
    cvxpy = staticmethod(lambda r: cp.square(r - 1))


def floored():
    p = cm.Matching(TRAIN, TARGET, ["x"], strength=9)
    return p.subject_to(p.min_ess(395)).solve()


@pytest.mark.parametrize(
    ("solve", "words"),
    [
        (matched(cm.Expectations(lambda t: t["x"])), "'expectations' is a function"),
        (matched(cm.Kernel("x", lambda a, b: a @ b.T)), "'kernel' is a function"),
        (matched("sex", distance=Own()), "distance 'own' is code"),
        (floored, "single rows"),
    ],
)
def test_what_needs_code_is_not_saved(solve, words, tmp_path):
    with pytest.raises(cm.InputError, match=words):
        solve().rule.save(tmp_path / "rule.json")
    assert not list(tmp_path.iterdir())


def edited(**changes):
    return lambda text: json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[:300], "damaged"),
        (lambda text: "", "not JSON"),
        (lambda text: text.replace('"intercept": ', '"intercept": 1e-3, "was": '), "changed since"),
        (lambda text: "[1, 2]", "not a rule"),
        (lambda text: '{"sex": {"f": 1}}', "not a rule"),
        (edited(version=2, groups=None), "version 2, which is newer"),
        (edited(version="1"), "damaged"),
        (edited(groups=[]), "damaged"),
    ],
)
def test_a_damaged_foreign_or_newer_file(change, words, tmp_path):
    (tmp_path / "rule.json").write_text(change((STORED / "levels.json").read_text()))
    with pytest.raises(cm.InputError, match=words):
        cm.load_rule(tmp_path / "rule.json")


def test_a_file_may_be_laid_out_afresh(tmp_path):
    text = json.dumps(json.loads((STORED / "bins.json").read_text()), indent=4, sort_keys=True)
    (tmp_path / "rule.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    rules = cm.load_rule(tmp_path / "rule.json"), cm.load_rule(STORED / "bins.json")
    assert_allclose(*(rule.weigh(NEW) for rule in rules))
