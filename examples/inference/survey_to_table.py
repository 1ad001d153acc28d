"""
A survey, from file to table
============================

Towns were drawn within four regions, and people within the towns. The young answered less often.
The answers are raked to a census table, and the errors allow for the design and the raking.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cvxmatch as cm

rng = np.random.default_rng(0)
town = np.repeat(np.arange(60), 25)
age = rng.choice(["young", "middle", "old"], len(town), p=[0.2, 0.4, 0.4])
mood = (age == "young") + rng.normal(0, 0.4, 60)[town] + rng.normal(size=len(town))
answers = pd.DataFrame(
    {
        "region": np.array(["north", "south", "east", "west"])[town % 4],
        "town": town,
        "age": age,
        "sex": rng.choice(["f", "m"], len(town), p=[0.56, 0.44]),
        "vote": np.where(mood > 0.3, "yes", "no"),
        "hours": np.where(rng.random(len(town)) < 0.05, np.nan, 20 + 4 * mood),
    }
)
CENSUS = """variable,level,people
age,young,34000
age,middle,38000
age,old,28000
sex,f,51000
sex,m,49000
"""

with tempfile.TemporaryDirectory() as folder:
    answers.to_csv(Path(folder, "survey.csv"), index=False)
    Path(folder, "census.csv").write_text(CENSUS, encoding="utf-8")
    survey = pd.read_csv(Path(folder, "survey.csv"))
    census = cm.read_margins(Path(folder, "census.csv"))

solution = cm.match(survey, census, distance="entropy", bounds=(0.3, 3), total="target")
print(solution)

# %%
# Shares and means by sex, and then the number of people who would vote each way.

design = {"strata": "region", "cluster": "town"}
print(solution.estimates(["vote", "hours"], by="sex", **design).round(3).to_string())
print(solution.estimates("vote", statistic="total", **design).round(1).to_string())

# %%
# A median has no simple formula for its error, so it comes from replicate weights.

hours = survey["hours"].to_numpy()
known = ~np.isnan(hours)


def median(weights):
    return np.quantile(hours[known], 0.5, weights=weights[known], method="inverted_cdf")


print("Median hours:", solution.replicates(n=200, **design, random_state=0).apply(median))
