"""
Bounds on an estimate under hidden bias
=======================================

Matching corrects for the columns that it is given. Suppose that something unseen could make each
row's right weight up to Γ times larger or smaller than the one found, while the margins still hold.
This is the marginal sensitivity model, and the range of the estimate is a linear program.
"""

import cvxmatch as cm

train, december = cm.datasets.weather_split()
temp = cm.Bins("temp", edges=[30, 35, 40, 45, 55])
problem = cm.Matching(train, december, on=[temp, "origin"], distance="entropy")
matched = problem.solve()
print(f"Estimated dew point {matched.value(problem.mean('dewp')):.1f}")

for gamma in (1.25, 1.5, 2, 3):
    biased = problem.replace(base_weights=matched.weights, bounds=(1 / gamma, gamma))
    low, high = biased.range("dewp")
    print(f"Γ = {gamma:<4}  {low:.1f} to {high:.1f}")

print(f"December's own mean is {december['dewp'].mean():.1f}")
