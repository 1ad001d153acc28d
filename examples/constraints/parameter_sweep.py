"""
A parameter sweep
=================

Tighten a Kolmogorov–Smirnov limit step by step, each solve starting from the last. A solution
keeps the value that the parameter had.
"""

import cvxpy as cp

import cvxmatch as cm

problem = cm.Matching(*cm.datasets.weather_split(), on=["origin"])
limit = cp.Parameter(nonneg=True)
gap = cp.cumsum(problem.share("temp") - problem.target_share("temp"))
problem = problem.subject_to(cp.norm_inf(gap) <= limit)

solutions = []
for limit.value in (0.4, 0.2, 0.1, 0.05):
    solutions.append(problem.solve(start=solutions[-1] if solutions else None))

for solution in solutions:
    print(f"limit {solution.value(limit):.2f}: effective sample size {solution.ess:,.0f}")

solutions[-1].plot("histogram", term="temp")
