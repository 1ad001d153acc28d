"""
3. Soft matching is ridge regression
====================================

Of 100 rows, 70 are from a city, 28 from a town and 2 from a farm. The target shares ν are 50%, 30%
and 20%. Matching them exactly gives each farm row the weight 10, so a fifth of any answer would
rest on two rows.

Soft matching charges for a miss instead of forbidding it. With F as in lesson 2, T levels and a
strength s:

.. code-block:: text

    minimise  (1/N) Σ ½ (w − 1)²  +  (s T / 2) ‖F w / N − ν‖²

We leave out the bounds and the total, as the paper does, so that the algebra is exact.
"""

# %%
# In plain CVXPY
# --------------

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

import cvxmatch as cm

target = {"city": 0.5, "town": 0.3, "farm": 0.2}
home = np.repeat(list(target), [70, 28, 2])
F = np.array([home == level for level in target], dtype=float)
nu, (T, N), s = np.array(list(target.values())), F.shape, 3
one_of_each = F.argmax(axis=1)

w = cp.Variable(N)
cost = cp.sum_squares(w - 1) / (2 * N) + s * T / 2 * cp.sum_squares(F @ w / N - nu)
cp.Problem(cp.Minimize(cost)).solve("CLARABEL")
print("City, town and farm:", w.value[one_of_each].round(4))

# %%
# With cvxmatch
# -------------

table = pd.DataFrame({"home": home})
problem = cm.Matching(table, {"home": target}, strength=s, bounds=None, total="free")
soft = problem.solve().weights
print("City, town and farm:", soft[one_of_each].round(4))
assert np.allclose(soft, w.value, atol=1e-6)

# %%
# The dual is a regression
# ------------------------
# Set the gradient to zero. Again w = 1 + Fᵀμ, where now μ = s T (ν − F w / N). Put the first
# equation into the second, and write m₀ for the shares before weighting:
#
# .. code-block:: text
#
#     (F Fᵀ / N  +  I / (s T)) μ  =  ν − m₀
#
# Hard matching is the same system without I / (s T). Adding a constant to the diagonal is just
# what ridge regression does to least squares. Indeed y = hard weights − 1 has F y / N = ν − m₀, so
# these are the normal equations of:
#
# .. code-block:: text
#
#     minimise  ‖y − Fᵀμ‖²  +  (N / (s T)) ‖μ‖²
#
# A penalty on the *misses* has become a penalty on the *multipliers*. Scikit-learn, which knows
# nothing of matching, finds the same weights.

hard = problem.replace(strength=None).solve().weights
ridge = Ridge(alpha=N / (s * T), fit_intercept=False).fit(F.T, hard - 1)
print("City, town and farm:", (1 + ridge.coef_).round(4))
assert np.allclose(1 + ridge.predict(F.T), soft)

# %%
# The picture
# -----------
# Ridge regression shrinks most where there is least data. With one column, F Fᵀ / N is the diagonal
# matrix of m₀, so each level closes this part of its own mismatch:
#
# .. code-block:: text
#
#     m₀ / (m₀ + 1 / (s T))
#
# For levels of equal size that is s / (1 + s), which is how the strength gets its scale. The rare
# level, whose weight is the dangerous one, is the last to move.

strengths = np.logspace(-2, 3, 30)
path = np.array([problem.replace(strength=s).solve().weights[one_of_each] for s in strengths])
closed, m0 = (path - 1) / (hard[one_of_each] - 1), F.mean(axis=1)
assert np.allclose(closed, m0 / (m0 + 1 / (strengths[:, None] * T)), atol=1e-5)

_, (left, right) = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
left.semilogx(strengths, path, label=["City, 70 rows", "Town, 28 rows", "Farm, 2 rows"])
left.set(xlabel="Strength", ylabel="Weight")
left.legend()
right.semilogx(strengths, closed)
right.semilogx(strengths, strengths / (1 + strengths), "k:", label="s / (1 + s)")
right.set(xlabel="Strength", ylabel="Part of the mismatch closed")
right.legend()

# %%
# Exercise
# --------
# You will accept a weight of 4 for the farm rows. What strength gives that? How much of the city's
# mismatch does it close?
#
# Solution
# --------
# From 1 to 4 is a third of the way to 10. So 0.02 / (0.02 + 1 / (3s)) = 1/3, and s = 25/3. The
# city then closes 0.7 / (0.7 + 0.04), or 95%: nearly all the match, where it is cheap.

chosen = problem.replace(strength=25 / 3).solve()
print(chosen.balance().round(3))
assert np.isclose(chosen.weights.max(), 4)
assert np.isclose((chosen.weights[0] - 1) / (hard[0] - 1), 0.7 / 0.74)
