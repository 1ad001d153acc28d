"""
A uniform distribution that beats the matched one
=================================================

The paper's Figure 5. Regression on 5 Fourier features is tested on a Gaussian of sd 0.5, cut to
[−1, 1], and trained on 100 inputs that are uniform on [−a, a]. Some widths beat the test
distribution itself, and the dual distribution beats them all.
"""

import matplotlib.pyplot as plt
import numpy as np

import cvxmatch as cm

x = np.linspace(-0.99, 0.99, 100)
test = np.exp(-2 * x**2)
problem = cm.DualDistribution.linear(cm.features.fourier(5)(x), test / test.sum(), 100, prior=1e6)
solution = problem.solve()

widths = np.linspace(0.76, 1, 13)
ratios = [problem.expected_error(abs(x) < a) / solution.matched_error for a in widths]
best = solution.error / solution.matched_error
for a, ratio in zip(widths, ratios, strict=True):
    print(f"Uniform on ±{a:.2f}: {ratio:.3f} of the matched error")
print(f"The dual distribution: {best:.3f}")

_, axes = plt.subplots()
axes.plot(widths, ratios, marker="o", label="Uniform on [−a, a]")
axes.axhline(1, color="grey", label="Matched")
axes.axhline(best, color="black", linestyle="--", label="Dual")
axes.set(xlabel="a", ylabel="Error ÷ matched error")
axes.legend()
