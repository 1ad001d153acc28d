"""A small dual distribution and a small density, each with the name of its unknown."""

import numpy as np

import cvxmatch as cm

SIZE = 6
STEPS = np.linspace(-1, 1, SIZE)


def dual():
    test = np.exp(-2 * STEPS**2)
    return cm.DualDistribution.linear(cm.features.polynomial(2)(STEPS), test / test.sum(), 5)


def density(loss="squared"):
    x = np.array([-2.0, -1.7, -0.2, 0.1, 0.3, 2.5])
    return cm.TargetedDensity(x, cm.touchstones.half_spaces(x, 10, 0), loss, bandwidth=0.6)


def unknown(holder):
    """A problem's variable, or a solution's answer."""
    return holder.p if hasattr(holder, "p") else holder.alpha
