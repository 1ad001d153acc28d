"""
Margins from unlabelled data, on Ripley's problem
=================================================

Each class is a mixture of two Gaussians. The classifier asks for a wider margin where 200
unlabelled rows are dense. On this problem that makes no useful difference.
"""

import matplotlib.pyplot as plt
import numpy as np

import cvxmatch as cm

rng = np.random.default_rng(0)
centres = np.array([[-0.7, 0.3], [0.3, 0.3], [-0.3, 0.7], [0.4, 0.7]])


def draw(rows):
    which = np.arange(rows) % 4
    return centres[which] + np.sqrt(0.03) * rng.normal(size=(rows, 2)), which // 2


def errors(X, y, unlabeled, width):
    models = (cm.DensityMarginClassifier(1, width, margins) for margins in ("equal", "density"))
    return [100 * (1 - model.fit(X, y, unlabeled).score(*test)) for model in models]


test, trials = draw(2000), [(*draw(40), draw(200)[0]) for _ in range(20)]
widths, changes = [0.1, 0.25, 0.5], []
for width in widths:
    equal, density = np.transpose([errors(*trial, width) for trial in trials])
    changes.append(change := density - equal)
    print(
        f"Width {width}: {equal.mean():.1f}% wrong with equal margins, {density.mean():.1f}% with "
        f"the density's ({change.mean():+.2f} ± {change.std(ddof=1) / np.sqrt(len(change)):.2f})"
    )

axes = plt.subplots()[1]
axes.plot(list(map(str, widths)), changes, "k.")
axes.axhline(0, color="grey")
axes.set(xlabel="Kernel width", ylabel="Points of error added by the density's margins")
