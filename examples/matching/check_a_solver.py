"""
Find the smallest input on which a solver is wrong
==================================================

This least-squares matcher looks right, and is right on most tables. But it clips negative weights,
which the paper's problem allows.
"""

import numpy as np

import cvxmatch as cm


def solve(instance):
    F = np.hstack([np.eye(code.max() + 1)[code] for code in instance.codes.T]).T
    miss = len(instance.codes) * np.concatenate(instance.targets) - F.sum(axis=1)
    return np.maximum(1 + np.linalg.lstsq(F, miss, rcond=1e-10)[0], 0)


print(cm.testing.check_solver(solve, kind="hard", infeasible=False))
