"""
Unmatched training can win
==========================

The paper's Figure 4. Training and test inputs come from centred Gaussians of 31 widths, cut to
[−1, 1]. The target is the sign of a random 11-term Fourier series, and the learner is the sign of a
least-squares fit to 30 labels. A cell is dark where training on another width beats training on the
test distribution itself. The paper gives no full set-up, and the share of dark cells depends on it.
"""

import matplotlib.pyplot as plt
import numpy as np

import cvxmatch as cm

RUNS, N = 2000, 30
rng = np.random.default_rng(0)
x, widths = np.linspace(-1, 1, 201), np.linspace(0.1, 1, 31)
z = cm.features.fourier(11)(x)
gaussians = np.exp(-((x / widths[:, None]) ** 2) / 2)
gaussians /= gaussians.sum(axis=1, keepdims=True)

# Every width sees the same targets and quantiles, so that chance does not decide between them.
labels, quantiles = np.sign(rng.normal(size=(RUNS, 11)) @ z.T), rng.random((RUNS, N))
mistakes = []
for train in gaussians:
    drawn = np.searchsorted(train.cumsum(), quantiles)
    rows, y = z[drawn], np.take_along_axis(labels, drawn, axis=1)[..., None]
    fit = np.linalg.solve(rows.mT @ rows + 1e-10 * np.eye(11), rows.mT @ y)[..., 0]
    mistakes.append((np.sign(fit @ z.T) != labels).mean(axis=0))

errors = np.array(mistakes) @ gaussians.T  # Training width × test width.
wins = errors < errors.diagonal()
print(f"Unmatched training wins in {wins.sum() / (31 * 30):.0%} of the unmatched cells.")

_, axes = plt.subplots()
axes.pcolormesh(widths, widths, wins, cmap="Greys")
axes.set(xlabel="Test sd", ylabel="Training sd", title="Where unmatched training wins")
