"""
A Wasserstein ball
==================

Ask that the weighted temperatures could be moved onto December's at a cost of at most 2 °F a
reading. The transport plan is the user's own CVXPY variable, and the rows never reach CVXPY.
"""

import cvxpy as cp
import numpy as np

import cvxmatch as cm

problem = cm.Matching(*cm.datasets.weather_split(), on=["origin"])
temp = cm.Bins("temp", 12)
centres = problem.centres(temp)

plan = cp.Variable((len(centres), len(centres)), nonneg=True)
cost = cp.vdot(np.abs(centres[:, None] - centres), plan)
solution = problem.subject_to(
    cp.sum(plan, axis=1) == problem.share(temp),
    cp.sum(plan, axis=0) == problem.target_share(temp),
    cost <= 2,
).solve()

print(solution)
print(f"The plan costs {solution.value(cost):.3f} °F")
solution.plot("histogram", term=temp)
