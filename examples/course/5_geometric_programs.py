"""
5. DCP, DGP and a sequence of GPs
=================================

A learner estimates one number at each of two points. It is tested at the first 90% of the time, and
may draw two training labels. With what probabilities p should it draw them?

If point i is drawn cᵢ times, ridge regression has the test error E(c) = Σ testᵢ / (cᵢ + 0.1). The
draws give c = (2, 0), (1, 1) or (0, 2), so we want to:

.. code-block:: text

    minimise    f(p) = E(2,0) · p₁²  +  2 E(1,1) · p₁p₂  +  E(0,2) · p₂²
    subject to  p₁ + p₂ = 1

The answer is called the *dual distribution*. It looks an easy problem, but CVXPY refuses it twice.
"""

# %%
# Two sets of rules
# -----------------
# CVXPY does not test for convexity. It accepts what is built by rules that guarantee it.
#
# - **DCP**, disciplined convex programming, minimises a convex function, with affine equalities.
#   The product p₁p₂ is not convex, so the objective fails.
# - **DGP**, disciplined geometric programming, applies the same rules to log f as a function of
#   log p. A *monomial*, such as 2p₁p₂, is then affine. A sum of monomials, a *posynomial*, is
#   convex. Now the objective passes, but p₁ + p₂ is no longer affine, so the equality fails.

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import cvxmatch as cm

test = np.array([0.9, 0.1])
E = [np.sum(test / (np.array(c) + 0.1)) for c in ((2, 0), (1, 1), (0, 2))]


def f(p, E=E):
    return E[0] * p[0] ** 2 + 2 * E[1] * p[0] * p[1] + E[2] * p[1] ** 2


p = cp.Variable(2, pos=True)
objective, simplex = cp.Minimize(f(p)), cp.sum(p) == 1
print(f"Objective:  DCP {objective.is_dcp()}, DGP {objective.is_dgp()}")
print(f"Constraint: DCP {simplex.is_dcp()}, DGP {simplex.is_dgp()}")

# %%
# In plain CVXPY
# --------------
# DGP allows p₁ + p₂ ≤ 1, but then p shrinks to 0. The side that matters is p₁ + p₂ ≥ 1, and that
# is not allowed. So replace the sum by a monomial that lies below it. For any distribution q, the
# *anchor*, the inequality of arithmetic and geometric means gives:
#
# .. code-block:: text
#
#     p₁ + p₂  ≥  (p₁ / q₁)^q₁ · (p₂ / q₂)^q₂,      with equality at p = q
#
# Asking that the monomial be at least 1 gives a true geometric program, or GP. It allows q, so its
# answer is no worse than q. That answer sums to at least 1, so normalising it lowers f again. Then
# anchor there, and repeat.


def descend(q, E, steps):
    """The anchors of a sequence of geometric programs."""
    anchors = [q]
    for _ in range(steps):
        monomial = (p[0] / q[0]) ** q[0] * (p[1] / q[1]) ** q[1]
        cp.Problem(cp.Minimize(f(p, E)), [monomial >= 1]).solve("CLARABEL", gp=True)
        anchors.append(q := p.value / p.value.sum())
    return np.array(anchors)


anchors = descend(np.array([0.3, 0.7]), E, 25)
print("p₁:", anchors[:6, 0].round(3), "…", anchors[-1, 0].round(3))
assert (np.diff(f(anchors.T)) < 1e-8).all()

# %%
# With cvxmatch
# -------------
# ``method="gp"`` runs such a sequence, for any number of points. With only two draws, the best p
# is close to the test distribution. With twenty it is far from it, and hedges on the rare point.

two, twenty = (cm.DualDistribution.linear(np.eye(2), test, n).solve("gp") for n in (2, 20))
for best in (two, twenty):
    print(f"p = {best.p.round(3)}: error {best.error:.3f}; with p = test, {best.matched_error:.3f}")
assert np.allclose(two.p, anchors[-1], atol=2e-3)

# %%
# The picture
# -----------
# On the left is the first step. The GP may use only the shaded region, which touches the simplex
# at the anchor. It finds the lowest contour of f there, and normalising slides that point back
# toward the origin. On the right are all the steps.

x = np.linspace(0.01, 1.25, 200)
q, following = anchors[:2]
reached = following / np.prod((following / q) ** q)  # The GP's answer, before normalising.
edge = q[1] * (x / q[0]) ** (-q[0] / q[1])

_, (left, right) = plt.subplots(1, 2, figsize=(8.5, 4), layout="constrained")
left.fill_between(x, edge, 9, alpha=0.2, label="Monomial ≥ 1")
left.contour(x, x, f(np.meshgrid(x, x)), [f(reached), f(q)], colors="0.6", linewidths=1)
left.plot([0, 1], [1, 0], "k", label="The simplex")
left.plot(*np.transpose([q, reached, following]), "o:", color="C1")
for name, point in (("anchor", q), ("GP's answer", reached), ("next anchor", following)):
    below = point is following
    left.annotate(name, point, (-68, -10) if below else (5, 6), textcoords="offset points")
left.set(xlabel="p₁", ylabel="p₂", xlim=(0, 1.25), ylim=(0, 1.1))
left.legend()
share = np.linspace(0.2, 1, 100)
right.plot(share, f([share, 1 - share]), "k")
right.plot(anchors[:, 0], f(anchors.T), "o", color="C1", label="Anchors")
right.set(xlabel="p₁ on the simplex", ylabel="Expected error")
right.legend()

# %%
# Exercise
# --------
# Could some cleverer single GP do the whole job? Take a learner with E = 1, 3 and 2, so that
# f = p₁² + 6p₁p₂ + 2p₂². Where does the sequence go from p₁ = 0.3, and from p₁ = 0.4?
#
# Solution
# --------
# On the simplex f = 2 + 2p₁ − 3p₁², a hill with its top at p₁ = 1/3. The sequence only descends,
# so the first run heads for p₁ = 0, where f = 2, and the second for p₁ = 1, where f = 1. A GP is
# convex in log p and cannot have two separate minima, so no GP in p is this problem. That is why
# cvxmatch restarts, and sets ``is_global`` only with a proof.

low, high = (descend(np.array([start, 1 - start]), [1, 3, 2], 20)[-1, 0] for start in (0.3, 0.4))
print(f"From 0.3 to {low:.2f}, and from 0.4 to {high:.2f}")
assert low < 0.02
assert high > 0.98

hill = cm.DualDistribution.from_errors(lambda c: [2, 3, 1][c[0]], 2, 2, [0.3, 0.7]).solve()
print(f"cvxmatch: p = {hill.p.round(6)}, is_global = {hill.certificate.is_global}")
assert np.allclose(hill.p, [1, 0])
assert hill.certificate.is_global
