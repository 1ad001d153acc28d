"""
4. Bounds, KKT conditions and prices
====================================

Eleven people, aged 20, 25, …, 70, have a mean age of 45. We want 53, but nobody may count for less
than 0.4 of a person, or for more than 1.7:

.. code-block:: text

    minimise    (1/N) Σ ½ (w − 1)²
    subject to  (1/N) Σ w = 1,   (1/N) Σ w · age = 53,   0.4 ≤ w ≤ 1.7

Without the bounds, the weights would be a straight line in age, as in lesson 1. What do the bounds
do to that line, and what do they cost?
"""

# %%
# In plain CVXPY
# --------------
# We name the constraints, to ask for their multipliers later.

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cvxmatch as cm

age, N = np.arange(20.0, 71, 5), 11

w = cp.Variable(N)
total, mean, floor, cap = cp.mean(w) == 1, age @ w / N == 53, w >= 0.4, w <= 1.7
plain = cp.Problem(cp.Minimize(cp.sum_squares(w - 1) / (2 * N)), [total, mean, floor, cap])
plain.solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)
print(w.value.round(3))

# %%
# With cvxmatch
# -------------

problem = cm.Matching(pd.DataFrame({"age": age}), {"age": 53.0}, bounds=(0.4, 1.7))
solution = problem.solve()
print(solution.weights.round(3))
assert np.allclose(solution.weights, w.value, atol=1e-6)

# %%
# The KKT conditions
# ------------------
# Think of each multiplier as a force. Those of the equalities, a and b, pull a weight toward a
# line. A bound is a wall: it can push but not pull, and only on what touches it. Feasible weights
# are optimal exactly when the forces balance, which is what Karush, Kuhn and Tucker's conditions
# say:
#
# .. code-block:: text
#
#     w = 1 + a + b · age + up − down          stationarity
#     up ≥ 0,  down ≥ 0                        walls only push
#     up · (w − 0.4) = down · (1.7 − w) = 0    complementary slackness
#
# CVXPY's multipliers satisfy all three.

a, b = -total.dual_value, -mean.dual_value
up, down = N * floor.dual_value, N * cap.dual_value
line = 1 + a + b * age

assert np.allclose(w.value, line + up - down, atol=1e-6)
assert min(up.min(), down.min()) >= 0
assert np.allclose([up * (w.value - 0.4), down * (1.7 - w.value)], 0, atol=1e-6)

# %%
# Together they leave one possibility: **the weights are a line, clipped**. The line is steeper than
# it would be without bounds, since the free rows must make up for the held ones. Clipping the
# unbounded answer afterwards would miss the target.

unbounded = problem.replace(bounds=None).solve().weights
assert np.allclose(solution.weights, line.clip(0.4, 1.7), atol=1e-6)
print(f"Clipping afterwards gives {np.average(age, weights=unbounded.clip(0.4, 1.7)):.2f}, not 53")

_, axes = plt.subplots(figsize=(7, 4), layout="constrained")
axes.axhspan(0.4, 1.7, color="0.94", label="Allowed")
axes.plot(age, unbounded, ":", color="0.4", label="With no bounds")
axes.plot(age, line, label="1 + a + b · age")
axes.vlines(age, line, solution.weights, color="C3", linewidth=3, label="The push of a bound")
axes.plot(age, solution.weights, "ko", label="Weights")
axes.set(xlabel="Age", ylabel="Weight")
axes.legend()

# %%
# Multipliers are prices
# ----------------------
# The multiplier b has a second meaning. It is the rate at which the least cost rises with the
# target: the price of one more year. One solve thus gives the tangent to a whole curve of problems.

price = solution.prices()["price"].item()
print(f"A year costs {price:.5f}, and b is {b:.5f}")
assert np.isclose(price, b)

targets = np.linspace(45, 53.8, 30)
costs = [problem.replace(target={"age": target}).solve().objective for target in targets]
near = np.array([50.5, 54])

_, axes = plt.subplots(figsize=(7, 3.5), layout="constrained")
axes.plot(targets, costs, label="Least cost")
axes.plot(near, solution.objective + price * (near - 53), "--", label="Slope = price")
axes.plot(53, solution.objective, "ko")
axes.set(xlabel="Target mean age", ylabel="Objective")
axes.legend()

# %%
# Exercise
# --------
# You may loosen one bound by 0.001: the floor or the cap. Which saves more, and how much? Answer
# from the first picture and the multipliers, without solving again.
#
# Solution
# --------
# A bound's price is the sum of its pushes, the red bars, divided by N. The floor's are longer in
# all, so lower the floor. Solving again confirms both savings to within 1%.

for name, pushes, bounds in (("floor", up, (0.399, 1.7)), ("cap", down, (0.4, 1.701))):
    predicted = 0.001 * pushes.sum() / N
    saved = solution.objective - problem.replace(bounds=bounds).solve().objective
    print(f"The {name}: predicted {predicted:.3e}, saved {saved:.3e}")
    assert np.isclose(saved, predicted, rtol=0.01)
assert up.sum() > down.sum()
