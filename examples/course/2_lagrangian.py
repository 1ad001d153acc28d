"""
2. From the Lagrangian to an iteration
======================================

A table has N rows and C columns, each cut into bins. Let F have one line for each bin, with a 1 for
every row in it, and let t hold the weight that each bin should have. With no bounds, matching is:

.. code-block:: text

    minimise  ½ ‖w − 1‖²   subject to   F w = t

There are N unknowns, but only a few constraints. Put a price μ on each constraint, in place of
enforcing it, and the rows come apart:

.. code-block:: text

    L(w, μ) = ½ ‖w − 1‖² + μᵀ(t − F w)      is least at      w = 1 + Fᵀμ

This L is the *Lagrangian*, and the prices are its *multipliers*. In words, a row's weight is 1 plus
the multipliers of the bins that it is in. All that is left is to find them.
"""

# %%
# In plain CVXPY
# --------------
# Take 300 rows of 25 coin flips, and ask for 55% heads in every column. CVXPY returns multipliers
# too, with the opposite sign to ours.

import textwrap

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import cvxmatch as cm

N, C = 300, 25
flips = np.random.default_rng(0).integers(2, size=(N, C))
F = np.array([column == side for column in flips.T for side in (0, 1)], dtype=float)
t = N * np.tile([0.45, 0.55], C)

w = cp.Variable(N)
matched = F @ w == t
cp.Problem(cp.Minimize(cp.sum_squares(w - 1) / 2), [matched]).solve("CLARABEL")
assert np.allclose(w.value, 1 - F.T @ matched.dual_value, atol=1e-6)

# %%
# The paper's iteration
# ---------------------
# Suppose a bin of n rows is short of weight. Adding shortfall ÷ n to its multiplier would mend it
# exactly, if no other multiplier moved. González and Abu-Mostafa move them all at once, each by a
# fraction α of that, called the damping:
#
# .. code-block:: text
#
#     μ ← μ + α · (t − F w) / n


def iterate(damping, steps, start=0.0):
    """The weights after each step."""
    mu, path = np.full(len(F), start), []
    for _ in range(steps):
        mu += damping * (t - F @ (1 + F.T @ mu)) / F.sum(axis=1)
        path.append(1 + F.T @ mu)
    return np.array(path)


print(f"The iteration is within {abs(iterate(1 / C, 1000)[-1] - w.value).max():.0e} of CVXPY")

# %%
# With cvxmatch
# -------------
# It is the method ``"jacobi"``.

margins = {column: {0: 0.45, 1: 0.55} for column in range(C)}
problem = cm.Matching(flips, margins, bounds=None, total="free")
solution = problem.solve(method="jacobi")
print(solution.certificate)
assert np.allclose(solution.weights, w.value, atol=1e-5)

# %%
# When it diverges
# ----------------
# Suppose every weight is too high by e. Each of the C columns sees the excess and takes off α · e,
# unaware that the others are doing the same. The excess becomes:
#
# .. code-block:: text
#
#     (1 − α C) · e,      which is smaller only if      α < 2 / C
#
# No other error is corrected more than C times over, so that is the whole condition. The paper's
# α = 0.1 is safe for up to 19 columns. We have 25, so each step multiplies the excess by −1.5.

_, axes = plt.subplots(figsize=(7, 4), layout="constrained")
for damping in (0.04, 0.07, 0.1):
    misses = abs(iterate(damping, 200) @ F.T - t).max(axis=1) / N
    axes.semilogy(misses, label=f"α = {damping}, so α C = {damping * C:.2f}")
axes.set(xlabel="Step", ylabel="Largest miss of a share", ylim=(1e-8, 1e2))
axes.legend()

# %%
# The run that fails is at first the fastest. It starts with the right total, so its only excess is
# rounding error, near 10⁻¹⁶, which takes some 70 steps to grow into view. A short trial would have
# told us to use it. cvxmatch takes α = 1 / C by default, and never returns a run that diverged.

try:
    problem.solve(method="jacobi", damping=0.1)
except cm.ConvergenceError as error:
    print(textwrap.fill(str(error), 80))
else:
    raise AssertionError("It should have diverged.")

# %%
# Exercise
# --------
# Start every multiplier at 0.004, so that every weight is 1.1. Without running it, give the mean
# weight after each of the first four steps, for α = 0.04, 0.08 and 0.1.
#
# Solution
# --------
# After k steps it is 1 + 0.1 · (1 − α C)ᵏ. At α = 1 / C the excess is gone in one step. At 2 / C
# it changes sign for ever, and past that it grows.

for damping in (0.04, 0.08, 0.1):
    means = iterate(damping, 4, start=0.004).mean(axis=1)
    print(f"α = {damping:.2f}: {means.round(3)}")
    assert np.allclose(means, 1 + 0.1 * (1 - damping * C) ** np.arange(1, 5))
