"""
The same margins, and another correlation
=========================================

Two tables agree in each column, and differ in how the columns go together. Margins see nothing to
mend. Moments mend the correlation, and a kernel mends the whole distribution.
"""

import numpy as np
import pandas as pd

import cvxmatch as cm

rng = np.random.default_rng(0)
train, target = (
    pd.DataFrame(rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 3000), columns=["x", "y"])
    for rho in (0, 0.6)
)
print(f"Target     correlation 0.60; both above 1 in {(target > 1).all(axis=1).mean():.1%}")

for name, on in {
    "Margins": ["x", "y"],
    "Moments": [cm.Moments(["x", "y"])],
    "Kernel": [cm.Kernel()],
}.items():
    solution = cm.match(train, target, on)
    covariance = np.cov(train.T, aweights=solution.weights)
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    corner = np.average((train > 1).all(axis=1), weights=solution.weights)
    print(f"{name:10} correlation {correlation:.2f}; both above 1 in {corner:.1%}")

print(solution)
