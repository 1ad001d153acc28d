"""
Draw from the dual distribution; do not reweight toward it
==========================================================

The dual distribution says where to collect data. Weights cannot add the information that other
inputs would have brought, so reweighting a sample that is already drawn only adds variance when the
model is well specified.
"""

import matplotlib.pyplot as plt
import numpy as np

import cvxmatch as cm

RUNS, N, PRIOR = 20_000, 12, 10
rng = np.random.default_rng(0)
x = np.linspace(-1, 1, 7)
z, test = cm.features.polynomial(2)(x), np.exp(-2 * x**2) / np.exp(-2 * x**2).sum()
solution = cm.DualDistribution.linear(z, test, N, prior=PRIOR).solve()


def simulated_error(draw_from, weights):
    drawn, theta = rng.choice(len(x), (RUNS, N), p=draw_from), rng.normal(size=(RUNS, 3, 1))
    theta *= np.sqrt(PRIOR)
    rows, weighted = z[drawn], (z * weights[:, None])[drawn].mT
    y = rows @ theta + rng.normal(size=(RUNS, N, 1))
    fit = np.linalg.solve(weighted @ rows + np.eye(3) / PRIOR, weighted @ y)
    return np.square((fit - theta)[..., 0] @ z.T).mean(axis=0) @ test


errors = {
    "Drawn matched": simulated_error(test, np.ones(len(x))),
    "Drawn from the dual": simulated_error(solution.p, np.ones(len(x))),
    "Reweighted to the dual": simulated_error(test, solution.p / test),
}
print(solution, end="\n\n")
for name, error in errors.items():
    print(f"{name:<24}{error:.3f}")

_, axes = plt.subplots()
axes.bar(list(errors), list(errors.values()))
axes.set(ylabel="Simulated test error")
