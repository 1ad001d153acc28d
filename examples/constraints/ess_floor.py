"""
A floor on the effective sample size
====================================

Raking can pile weight on a few rows. A floor on the effective sample size depends on single rows,
so this problem goes to the row-level CVXPY form.
"""

import cvxmatch as cm

train, december = cm.datasets.weather_split()
problem = cm.Matching(train[::6], december, on=["temp", "dewp"], distance="entropy", strength=30)

for solution in (problem.solve(), problem.subject_to(problem.min_ess(450)).solve()):
    print(f"{solution.method}: effective sample size {solution.ess:.0f}, {solution.certificate}")

solution.plot("weights")
