"""
Matching embeddings
===================

Images of digits, as 64 numbers each, are weighted to a target in which high digits are commoner. No
label is used. A ball around the target's mean gives up some of the match for a larger sample.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_digits

import cvxmatch as cm

images, digits = load_digits(return_X_y=True)
images = images.astype(np.float32)
in_target = np.random.default_rng(0).random(len(digits)) < np.where(digits >= 5, 0.5, 0.15)
train, target, is_high = images[~in_target], images[in_target], digits[~in_target] >= 5
print(f"High digits: {is_high.mean():.0%}, and {(digits[in_target] >= 5).mean():.0%} in the target")

means = cm.Mean(range(64))
free = cm.Matching(train, target, on=[])
problems = {
    "Soft means": free.replace(on=[means], strength=10),
    "A ball": free.subject_to(cp.norm2(free.mean(means) - free.target_mean(means)) <= 2),
    "A kernel": free.replace(on=[cm.Kernel(rank=200)]),
}
for name, problem in problems.items():
    solution = problem.solve()
    share = np.average(is_high, weights=solution.weights)
    print(f"{name:10} {share:.0%} high; effective sample size {solution.ess:.0f}")
