"""
A new distance
==============

The squared Hellinger distance, φ(r) = 2 (√r − 1)². Four short methods put it on the fast path, and
its CVXPY form checks them.
"""

import cvxpy as cp
import numpy as np

import cvxmatch as cm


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


train, december = cm.datasets.weather_split()
problem = cm.Matching(train[::6], december, on=["humid", "origin"], distance=Hellinger())
fast, declared = problem.solve(), problem.solve(method="cvxpy")
print(fast)
print(f"CVXPY's weights differ by {abs(fast.weights - declared.weights).max():.0e}")
fast.plot("weights")
