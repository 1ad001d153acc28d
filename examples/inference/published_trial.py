"""
Matching a trial to published figures
=====================================

We have the patients of one trial, and only the first table of another: a mean and a deviation, a
median and a share. Weighting ours to those figures lets the two responses be compared. This is
matching-adjusted indirect comparison.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import cvxmatch as cm

rng, rows = np.random.default_rng(0), 500
trial = pd.DataFrame(
    {
        "age": rng.normal(58, 10, rows),
        "years_ill": rng.lognormal(1.2, 0.7, rows),
        "sex": rng.choice(["f", "m"], rows),
    }
)
chance = expit(0.6 - (trial["age"] - 58) / 12 - (trial["years_ill"] - 4) / 8)
trial["responded"] = 1.0 * (rng.random(rows) < chance)

# %%
# A deviation is the mean of a square, and a median is an edge with half of the weight on each side.

mean_age, deviation, median_years = 62, 8, 4.1
spread = cm.Expectations(lambda table: (table["age"] - mean_age) ** 2, name="variance of age")
halves = cm.Bins("years_ill", edges=[median_years])
published = {"age": mean_age, spread: [deviation**2], halves: [50, 50], "sex": {"f": 40, "m": 60}}

solution = cm.match(trial, published, distance="entropy")
print(solution)
print(f"Our response, as it stands: {trial['responded'].mean():.3f}")
print("Among patients like theirs:", solution.estimate("responded"))
