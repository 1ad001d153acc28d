"""
Match eleven months of weather to the twelfth
=============================================

Hard matching closes all of the mismatch and pays in effective sample size. Soft matching trades
one for the other. Both are checked against the problem as CVXPY states it.
"""

import cvxmatch as cm

train, december = cm.datasets.weather_split()
hard = cm.Matching(train, december, on=["temp", "origin"])

for problem in (hard, hard.replace(strength=3)):
    fast, declared = problem.solve(), problem.solve(method="cvxpy")
    print(fast)
    print(f"CVXPY's weights differ by {abs(fast.weights - declared.weights).max():.0e}\n")

fast.plot()
