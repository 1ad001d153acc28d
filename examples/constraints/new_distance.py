"""
A new distance
==============

The squared Hellinger distance, φ(r) = 2 (√r − 1)². One line of CVXPY is enough to try it. Four
short methods then make it as fast as the built-in distances.
"""

import cvxpy as cp
import numpy as np

import cvxmatch as cm

train, december = cm.datasets.weather_split()
problem = cm.Matching(train, december, on=["humid", "origin"])
in_one_line = problem.replace(distance=lambda r: 2 * r - 4 * cp.sqrt(r) + 2).solve()
print(in_one_line)


class Hellinger(cm.Distance):
    domain = (0, np.inf)

    def cvxpy(self, ratios):
        return 2 * ratios - 4 * cp.sqrt(ratios) + 2

    def value(self, ratios):
        return 2 * (np.sqrt(ratios) - 1) ** 2

    def ratio(self, scores):  # Solves φ′(r) = score.
        return 1 / np.maximum(1 - scores / 2, 0) ** 2

    def slope(self, ratios):  # 1 / φ″(r)
        return ratios**1.5


fast = problem.replace(distance=Hellinger()).solve()
print(
    f"By {fast.method}, the weights differ by {abs(fast.weights - in_one_line.weights).max():.0e}"
)
fast.plot("weights")
