import matplotlib.pyplot as plt
import pandas as pd
import pytest

import cvxmatch as cm


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def small():
    """Shares of 3/4 and 1/4 matched to halves: weights of 2/3, 2/3, 2/3 and 2."""
    return cm.match(pd.DataFrame({"g": list("aaab")}), {"g": {"a": 1, "b": 1}})


@pytest.fixture(scope="session")
def labelled():
    """A solution for a column with the given name and levels, which are unevenly matched."""

    def solve(name, levels):
        train = pd.DataFrame({name: list(levels) * 2})
        target = {name: {level: k + 1 for k, level in enumerate(levels)}}
        return cm.match(train, target, on=[cm.Levels(name)], strength=3)

    return solve
