import re

import cvxmatch as cm


def test_the_demo_shows_december_matched_in_80_columns(run):
    screen = run("demo").stdout
    shares = [re.findall(r"[\d.]+%", line) for line in screen.splitlines() if "%" in line]
    assert len(shares) == 13
    assert all(weighted == target for _, target, weighted in shares)
    coldest = [f"{(table['temp'] < 39.02).mean():.1%}" for table in cm.datasets.weather_split()]
    assert shares[0][:2] == coldest
    assert "The routes agree" in screen
    assert max(map(len, screen.splitlines())) <= 80
