"""
A one-class SVM with constraints on the distribution function
=============================================================

With no functions, a targeted density is a one-class SVM: it spreads out, with its weight on the
edge of the data. Orthants pull its distribution function back to the sample's. They cannot take it
much nearer the truth than the sample's own is.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

import cvxmatch as cm

rng = np.random.default_rng(0)
means = np.array([[-2, 0], [1.5, 1.5], [1, -2]])
grid = np.stack(np.meshgrid(*[np.linspace(-5, 5, 60)] * 2), axis=-1)
samples = [rng.choice(means, 100) + rng.normal(size=(100, 2)) for _ in range(10)]
fresh = cm.touchstones.orthants(np.vstack(samples), 500, random_state=100)
truth = norm.cdf(fresh.upper[:, None] - means).prod(axis=2).mean(axis=1)


def error(estimates):
    return np.sqrt(np.mean((np.array(estimates) - truth) ** 2))


panels = plt.subplots(1, 4, figsize=(12, 3), sharey=True)[1]
for count, axes in zip([0, 10, 50, 100], panels, strict=True):
    fits = [cm.TargetedDensity(X, cm.touchstones.orthants(X, count, 0)).solve() for X in samples]
    print(f"{count:3} orthants: RMS error {error([fit.expect(fresh) for fit in fits]):.3f}")
    axes.contourf(*grid.transpose(2, 0, 1), fits[0].pdf(grid.reshape(-1, 2)).reshape(60, 60))
    axes.scatter(*samples[0].T, s=2 + 400 * fits[0].alpha, color="white")
    axes.set_title(f"{count} orthants")
print(f"The sample's own: RMS error {error([fresh(X).mean(axis=0) for X in samples]):.3f}")
