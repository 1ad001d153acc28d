"""
Small areas, households and next month's rows
=============================================

A survey of households is weighted to the census counts of each of 30 areas. Everyone in a household
gets one weight, and the rule is saved for the interviews that arrive late.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cvxmatch as cm

rng = np.random.default_rng(0)


def interviews(households):
    home = np.repeat(np.arange(households), rng.integers(1, 5, households))
    return pd.DataFrame(
        {
            "area": home % 30,
            "home": home,
            "tenure": rng.choice(["own", "rent"], households, p=[0.7, 0.3])[home],
            "age": rng.choice(["young", "old"], len(home), p=[0.4, 0.6]),
        }
    )


# %%
# One margin counts people, and the other counts households.

survey, tenure = interviews(3000), cm.Levels("tenure", per="home")
census = {
    area: {"age": {"young": 12_000 + 50 * area, "old": 12_000}, tenure: {"own": 6000, "rent": 4000}}
    for area in range(30)
}
solution = cm.match(
    survey, census, by="area", same_within="home", total="target", distance="entropy"
)
print(solution)
solution.plot()

# %%
# The saved rule has the multipliers of each area, and none of the interviews.

with tempfile.TemporaryDirectory() as folder:
    solution.rule.save(Path(folder, "rule.json"))
    late = interviews(4)
    print(late.assign(weight=cm.load_rule(Path(folder, "rule.json")).weigh(late)))
