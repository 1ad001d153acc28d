import re

import numpy as np

import cvxmatch as cm


def test_the_demo_shows_december_matched_in_80_columns(run):
    screen = run("demo").stdout
    shares = [re.findall(r"[\d.]+%", line) for line in screen.splitlines() if line.count("%") > 1]
    assert len(shares) == 13
    assert all(weighted == target for _, target, weighted in shares)
    coldest = [f"{(table['temp'] < 39.02).mean():.1%}" for table in cm.datasets.weather_split()]
    assert shares[0][:2] == coldest
    assert "The routes agree" in screen
    assert max(map(len, screen.splitlines())) <= 80


def test_the_demo_ends_with_the_verdict_and_the_true_errors(run):
    train, december = cm.datasets.weather_split()
    x, x_test = (table[["temp", "dewp"]].assign(one=1).to_numpy() for table in (train, december))
    weights = cm.match(train, december, on=["temp", "dewp", "origin"], bins=5).weights
    errors = []
    for root in (np.ones(len(x)), np.sqrt(weights)):
        slopes = np.linalg.lstsq(x * root[:, None], train["humid"] * root)[0]
        errors.append(np.mean((x_test @ slopes - december["humid"]) ** 2))
    screen = run("demo").stdout
    assert "\nWeight.\n" in screen
    assert "{:.1f} without the weights and {:.1f} with them".format(*errors) in screen
    assert "illustration" in screen
