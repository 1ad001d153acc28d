"""
A density targeted at half-spaces
=================================

A mixture of four Gaussians in 10 dimensions. The more half-spaces the density is fitted to, the
better it gives the true probabilities of fresh ones. A few of them can do harm, and the held-out
likelihood does not follow the error.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

import cvxmatch as cm

rng = np.random.default_rng(0)
means, counts = 1.5 * rng.normal(size=(4, 10)), [0, 5, 20, 100, 500]


def draw(rows):
    return rng.choice(means, rows) + rng.normal(size=(rows, 10))


def measure(X, count, seed):
    density = cm.TargetedDensity(X, cm.touchstones.half_spaces(X, count, seed)).solve()
    fresh = cm.touchstones.half_spaces(X, 500, 100 + seed)
    lengths = np.linalg.norm(fresh.normals, axis=1)
    truth = norm.cdf(fresh.thresholds, means @ fresh.normals.T, lengths).mean(axis=0)
    return np.sqrt(np.mean((density.expect(fresh) - truth) ** 2)), density.logpdf(held_out).mean()


held_out, axes = draw(1000), plt.subplots()[1]
for rows in (100, 500):
    samples = [draw(rows) for _ in range(5)]
    results = np.mean([[measure(X, m, i) for m in counts] for i, X in enumerate(samples)], axis=0)
    for count, (error, fit) in zip(counts, results, strict=True):
        print(f"{rows} rows, {count:3} half-spaces: RMS error {error:.3f}, likelihood {fit:.1f}")
    axes.plot(list(map(str, counts)), results[:, 0], "o-", label=f"{rows} rows")
axes.set(xlabel="Half-spaces fitted", ylabel="RMS error on fresh half-spaces")
axes.legend()
