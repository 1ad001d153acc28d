"""
6. A duality gap is a proof
===========================

A solver hands you weights and says "optimal". That they are feasible is easy to check. But how can
you check that none of the infinitely many others is better?

Return to the three people of lesson 1, and let z = age − 50:

.. code-block:: text

    minimise  cost(w) = mean ½ (w − 1)²   subject to   mean w = 1,  mean w z = 0,  w ≥ 0

Pick *any* two numbers a and b. For feasible weights the two added terms here are zero:

.. code-block:: text

    cost(w)  =  cost(w) + a (1 − mean w) − b · mean w z  ≥  g(a, b)

where g is the least that the middle can be over all w ≥ 0, feasible or not. That is found row by
row, at w = max(1 + a + b z, 0):

.. code-block:: text

    g(a, b) = a + ½ − mean ½ max(1 + a + b z, 0)²

So each value of g is a floor under the cost of all feasible weights. This is *weak duality*.
"""

# %%
# The whole checker
# -----------------
# It needs no solver. Even a guess at the multipliers proves something.

import textwrap

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cvxmatch as cm

age = np.array([20.0, 30.0, 70.0])
z = age - 50


def cost(w):
    return np.mean((w - 1) ** 2) / 2


def g(a, b, z=z):
    return a + 0.5 - np.mean(np.maximum(1 + a + b * z, 0) ** 2) / 2


guess = np.array([0.8, 0.5, 1.7])
assert np.allclose([guess.mean(), guess @ z], [1, 0])
print(f"The least cost is between {g(0.15, 0.015):.4f} and {cost(guess):.4f}")

# %%
# In plain CVXPY
# --------------
# A cost less a floor is a *duality gap*. For this convex problem the best multipliers close it,
# which is *strong duality*. We take them from the solver, but need not trust it: wrong ones could
# only give a lower floor, never a false proof.

w = cp.Variable(3)
total, mean = cp.mean(w) == 1, z @ w / 3 == 0
cp.Problem(cp.Minimize(cp.sum_squares(w - 1) / 6), [total, mean, w >= 0]).solve("CLARABEL")
floor = g(-total.dual_value, -mean.dual_value)
print(f"The least cost is between {floor:.8f} and {cost(w.value):.8f}")
assert abs(cost(w.value) - floor) < 1e-8

# %%
# With cvxmatch
# -------------
# A certificate is this argument, and ``verify`` makes it for anyone's weights. Equal weights cost
# less than the floor, which shows why a gap means nothing until feasibility is checked.

problem = cm.Matching(pd.DataFrame({"age": age}), {"age": 50.0})
for weights in (problem.solve().weights, guess, np.ones(3)):
    certificate = cm.verify(problem, weights)
    print(f"{weights.round(2)!s:17} {certificate}")
    assert np.isclose(certificate.lower_bound, floor)

# %%
# The picture
# -----------
# On the left is the cost of every feasible set of weights: a walk along the line of lesson 1. On
# the right are floors, for each b with a = 10b. Nothing on the right is above anything on the left,
# so where the two reach the same height, both are the best.

feasible = np.linspace([0, 1.5, 1.5], [1.2, 0, 1.8], 100)
slopes = np.linspace(0, 0.043, 100)
costs, floors = [cost(v) for v in feasible], [g(10 * b, b) for b in slopes]
assert max(floors) <= min(costs)

_, (left, right) = plt.subplots(1, 2, figsize=(8, 3.8), sharey=True, layout="constrained")
left.plot(feasible[:, 0], costs)
left.plot(guess[0], cost(guess), "ko", label="Our guess at weights")
left.set(title="Costs", xlabel="The youngest person's weight", ylabel="Objective")
right.plot(slopes, floors, color="C1")
right.plot(0.015, g(0.15, 0.015), "ks", label="Our guess at multipliers")
right.set(title="Floors", xlabel="The multiplier b")
for axes in (left, right):
    axes.axhspan(g(0.15, 0.015), cost(guess), color="0.92", label="The gap between the guesses")
    axes.axhline(floor, color="k", linestyle=":", label="The optimum")
    axes.legend(loc="upper center" if axes is right else "lower center")

# %%
# Exercise
# --------
# No weights can give these people a mean age of 75. Prove it with g alone: find multipliers that
# make the floor as high as you like.
#
# Solution
# --------
# Now z = age − 75 is at most −5. Take a = 5b, with b ≥ 0. Then a + b z ≤ 0 in every row, so
# g ≥ a, which grows without limit. Feasible weights would have a finite cost above all those
# floors, so there are none. cvxmatch raises ``InfeasibleError`` only when it has such a direction.

for b in (1, 100, 10_000):
    print(f"b = {b:,}: any feasible weights cost at least {g(5 * b, b, age - 75):,.1f}")
    assert g(5 * b, b, age - 75) >= 5 * b

try:
    cm.match(pd.DataFrame({"age": age}), {"age": 75.0})
except cm.InfeasibleError as error:
    print(textwrap.fill(str(error), 80))
else:
    raise AssertionError("It should have been infeasible.")
