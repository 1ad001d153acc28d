"""
Stable weights from month to month
==================================

A panel is weighted again each month to new targets, and its weights jump about. A budget for the
mean change trades a little of the match for estimates that move less.
"""

import cvxpy as cp

import cvxmatch as cm

panel, december = cm.datasets.weather_split()
last_month, this_month = december[::2], december[1::2]  # Two like samples stand in for them.
on = [cm.Bins("temp", 5), cm.Bins("humid", 5), "origin"]
before = cm.match(panel, last_month, on, strength=100).weights
p = cm.Matching(panel, this_month, on, strength=100)
change = cp.mean(cp.abs(p.weights - before))

for problem in (p, *(p.subject_to(change <= budget) for budget in (0.06, 0.03, 0.01))):
    solution = problem.solve()
    balance = solution.balance()
    miss = (balance["weighted"] - balance["target"]).abs().max()
    print(f"Mean change {solution.value(change):.3f}, largest miss of a share {miss:.3f}")
