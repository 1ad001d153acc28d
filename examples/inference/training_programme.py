"""
The effect of a training programme, and how much could be hidden
================================================================

The data is generated, in the manner of LaLonde's: the young and the poor join a programme more
often, and it adds 1,500 to their earnings. A plain comparison says that it does harm.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import cvxmatch as cm

rng, rows = np.random.default_rng(0), 3000
people = pd.DataFrame(
    {
        "age": rng.integers(18, 55, rows),
        "married": rng.random(rows) < 0.45,
        "before": rng.gamma(1.2, 5000, rows) * (rng.random(rows) < 0.75),
    }
)
score = 0.8 - people["age"] / 30 - people["married"] - people["before"] / 4000
people["joined"] = rng.random(rows) < expit(score)
expected = 60 * people["age"] + 0.7 * people["before"] + 1500 * people["joined"]
people["after"] = expected + rng.normal(0, 2500, rows)

means = people.groupby("joined")["after"].mean()
print(f"Plain difference {means[True] - means[False]:.0f}")

study = cm.match_groups(people, "joined", ["age", "married", "before"], distance="entropy")
print("Effect on those who joined:", study.effect("after"))
print(study.diagnostics(["age", "married", "before"]).round(2).to_string())

# %%
# Suppose that something unseen could make each control's right weight up to Γ times larger or
# smaller, while the means still match. The least and the greatest effect are then linear programs.
# They bound the estimate, and leave out its sampling error.

controls = study.solutions[study.control]
for gamma in (1.25, 1.5, 2, 3):
    biased = controls.problem.replace(base_weights=controls.weights, bounds=(1 / gamma, gamma))
    low, high = biased.range("after")
    print(f"Γ = {gamma:<4}  {means[True] - high:.0f} to {means[True] - low:.0f}")
