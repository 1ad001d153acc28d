import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import cvxmatch as cm

GAIN = "gain train.csv test.csv"


@pytest.fixture(autouse=True)
def weather(_in_an_empty_folder):
    train, december = cm.datasets.weather_split()
    train = train[::8].assign(
        air=lambda t: np.where(t["humid"] > 60, "damp", "dry"),
        third=lambda t: t["humid"] // 40,
        gappy=lambda t: t["temp"].mask(t["day"] == 1),
        name=lambda t: "r" + t.index.astype(str),
        same="x",
    )
    train.to_csv("train.csv", index=False)
    test = december.drop(columns="humid").assign(gappy=december["temp"], name="new")
    test.to_csv("test.csv", index=False)
    return train, december


def test_the_estimate_is_near_the_true_gain(run, weather):
    train, december = weather
    screen = run(f"{GAIN} --label humid --features temp,dewp --on temp --strength 10").stdout
    weights = cm.match(train, december, on=["temp"], strength=10).weights
    X, X_test = (table[["temp", "dewp"]] for table in weather)
    fits = [LinearRegression().fit(X, train["humid"], w) for w in (None, weights)]
    plain, weighted = (np.mean((fit.predict(X_test) - december["humid"]) ** 2) for fit in fits)
    estimate = float(re.search(r"lower the test error by (\S+)", screen)[1])
    assert estimate == pytest.approx(plain - weighted, rel=0.1)
    assert "strength 10 with 10 bins" in screen


def test_it_tunes_by_default_and_repeats_itself(run):
    line = f"{GAIN} --label HUMID --features temp,dewp"
    screen = run(line).stdout
    assert "26 candidates" in screen
    assert "\nWeight.\n" in screen
    assert screen == run(line).stdout
    assert max(map(len, screen.splitlines())) <= 80


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("--label air --model boosting --method surrogate", "share misclassified"),
        ("--label third --labels third --method iwcv", "share misclassified"),
        ("--label third --model forest --method surrogate", "mean squared error"),
        ("--label humid --method artificial_targets", "mean squared error"),
    ],
)
def test_models_methods_and_kinds_of_label(run, options, error):
    result = run(f"{GAIN} --features gappy,dewp,origin,name --strength 3 {options}")
    assert error in result.stdout
    assert "rarely repeat: name" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label humid --features temp,humid", "is the label"),
        ("--label humid --features temp --on humid", "is the label"),
        ("--label humid --features tmp", "no column 'tmp'"),
        ("--label humid --features ,", "at least one column"),
        ("--label humid --features air", "test.csv has no column"),
        ("--label humid --features name", "--on"),
        ("--label gappy --features dewp", "needs a label"),
        ("--label name --features dewp", "which repeat"),
        ("--label same --features dewp", "two or more classes"),
        ("--label humid --features temp --method vote", "Unknown method"),
        ("--label humid --features temp --strength -1", "--strength must be"),
        ("--label humid --features temp --bins 0", "bins"),
    ],
)
def test_bad_input_is_named(run, options, message):
    assert message in run(f"{GAIN} {options}", status=2).stderr


def test_classes_that_look_alike_are_pointed_out(run, save):
    rows = "".join(f"{k},{'DRY' if k == 0 else 'dry' if k < 9 else 'damp'}\n" for k in range(20))
    save("temp,air\n" + rows)
    result = run(f"{GAIN} --label air --features temp --strength 1 --method iwcv")
    assert "'DRY' and 'dry' are read as different classes" in result.stderr


def test_the_chosen_weights_are_written(run, weather):
    found = json.loads(run(f"{GAIN} --label humid --features temp,dewp -o out.csv --json").stdout)
    [chosen] = [one for one in found["candidates"] if one["chosen"]]
    on = [cm.Kernel(["temp", "dewp"], rank=128)] if found["kind"] == "kernel" else ["temp", "dewp"]
    expected = cm.match(*weather, on, strength=chosen["strength"], bins=chosen["bins"] or 10)
    assert (found["kind"], found["strength"] is None) == (chosen["kind"], chosen["bins"] is None)
    np.testing.assert_allclose(pd.read_csv("out.csv")["weight"], expected.weights, atol=1e-5)
