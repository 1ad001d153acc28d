"""
A fairness constraint on group means
====================================

Match December, but give the three airports mean wind speeds within 0.25 mph of each other. A mean
within a group is a ratio; it is affine here because the hard term ``origin`` fixes each
group's share.
"""

import cvxpy as cp

import cvxmatch as cm

problem = cm.Matching(*cm.datasets.weather_split(), on=["origin", "temp"])
means = cp.hstack(
    [problem.mean("wind_speed", where={"origin": o}) for o in problem.levels("origin")]
)
fair = problem.subject_to((cp.max(means) - cp.min(means) <= 0.25).set_label("parity")).solve()

print("Without the constraint:", problem.solve().value(means).round(2))
print("With it:", fair.value(means).round(2))
print(fair.prices().query("term == 'parity'"))
fair.plot()
