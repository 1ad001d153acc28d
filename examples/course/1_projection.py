"""
1. Matching is a projection
===========================

Three people, aged 20, 30 and 70, answered a survey. Their mean age is 40, but the population's is
50. Many sets of weights would mend that. Which should we take?

Uneven weights waste data, so we take the weights nearest to 1. With N rows:

.. code-block:: text

    minimise    (1/N) Σ ½ (w − 1)²
    subject to  (1/N) Σ w = 1,   (1/N) Σ w · age = 50,   w ≥ 0

The constraints describe a convex set, and the objective is a squared distance from the point
(1, 1, 1). The nearest point of a set is called the *projection* onto it.
"""

# %%
# In plain CVXPY
# --------------
# The code is the formula, line for line.

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cvxmatch as cm

age, N = np.array([20.0, 30.0, 70.0]), 3

w = cp.Variable(N)
cost = cp.sum_squares(w - 1) / (2 * N)
constraints = [cp.mean(w) == 1, age @ w / N == 50, w >= 0]
cp.Problem(cp.Minimize(cost), constraints).solve("CLARABEL")
print(w.value.round(4))

# %%
# With cvxmatch
# -------------
# We give a table and what its column should average. The rest is the default.

people = pd.DataFrame({"age": age})
best = cm.match(people, {"age": 50.0}).weights
print(best.round(4))
assert np.allclose(best, w.value, atol=1e-5)

# %%
# The picture
# -----------
# Three weights that are not negative and sum to 3 fill a triangle. At each corner one person has
# all the weight. The weights that give a mean age of 50 form a line across it. Grow a circle
# around (1, 1, 1): the first point of the line that it touches is the answer.

plane = np.array([[-1, 1, 0], [-1, -1, 2]]).T / np.sqrt([2, 6])  # Keeps lengths and angles.
corners, ends = 3 * np.eye(3), np.array([[1.2, 0, 1.8], [0, 1.5, 1.5]])

_, axes = plt.subplots(figsize=(6, 5), layout="constrained")
axes.fill(*(corners @ plane).T, color="0.94")
for size in (1 / 3, 2 / 3, 1):
    axes.add_patch(plt.Circle((0, 0), size * np.linalg.norm(best - 1), fill=False, color="0.6"))
axes.plot(*(ends @ plane).T, linewidth=3, label="Mean age 50")
axes.plot(*(np.array([np.ones(3), best]) @ plane).T, "k:")
axes.plot(0, 0, "ko", label="Equal weights")
axes.plot(*best @ plane, "o", color="C1", markersize=9, label="Their projection")
for corner, years in zip(corners @ plane, age, strict=True):
    axes.text(*1.08 * corner, f"All on age {years:.0f}", ha="center", va="center")
axes.set_aspect("equal")
axes.axis("off")
axes.legend(loc="upper right", frameon=False)

# %%
# The right angle
# ---------------
# The dotted step meets the line at a right angle. So, by Pythagoras, any other point v of the line
# is further away, by just its own distance from the answer w:
#
# .. code-block:: text
#
#     ‖v − 1‖² = ‖w − 1‖² + ‖v − w‖²
#
# That is why the answer is unique. It also has the largest effective sample size, (Σ w)² / Σ w²,
# since with the sum fixed, the least ‖w − 1‖² is the least Σ w².

for v in ends:
    assert np.isclose(np.sum((v - 1) ** 2), np.sum((best - 1) ** 2) + np.sum((v - best) ** 2))
for v in (best, *ends):
    print(f"{v.round(2)!s:17} mean age {age @ v / N:.0f}, effective size {N**2 / (v @ v):.2f}")

# %%
# Exercise
# --------
# Within the triangle, the direction at right angles to the line is age − 40. So the answer is
# w = 1 + c · (age − 40) for some number c. Raise the target above 50, and the line slides up. At
# what target does the youngest person's weight reach 0?
#
# Solution
# --------
# That weight is 1 − 20c, which is 0 at c = 1/20. The weighted mean age is 40 + c · var(age), so
# the target is 40 + var(age) / 20 = 63⅓. Past it, the projection lies on the triangle's edge, which
# is the subject of lesson 4.

limit = 40 + age.var() / 20
before, at = (cm.match(people, {"age": target}).weights for target in (limit - 0.1, limit))
print(f"At a target of {limit:.2f} the weights are {at.round(4)}")
assert before[0] > 1e-3
assert np.allclose(at, 1 + (age - 40) / 20, atol=1e-6)
