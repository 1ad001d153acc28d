"""
A floor on the effective sample size
====================================

Raking can pile weight on a few rows. A floor on the effective sample size stops that, and a floor
that is too high is answered with the largest that can be met.
"""

import cvxmatch as cm

train, december = cm.datasets.weather_split()
problem = cm.Matching(train[::6], december, on=["temp", "dewp"], distance="entropy", strength=30)

for solution in (problem.solve(), problem.subject_to(problem.min_ess(450)).solve()):
    print(f"{solution.method}: effective sample size {solution.ess:.0f}, {solution.certificate}")

hard = problem.replace(on=["humid"], strength=None)
try:
    hard.subject_to(hard.min_ess(780)).solve()
except cm.InfeasibleError as error:
    print(error)

solution.plot("weights")
