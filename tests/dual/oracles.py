"""Slow, plain versions of the dual problem, which share no code with the package."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

import cvxmatch as cm

CASES = json.loads((Path(__file__).parents[1] / "data" / "dual_cases.json").read_text())["cases"]
TRAPPED = next(case for case in CASES if "trapped" in case["name"])
LISTING = ["newton", "multiplicative", "gp"]


def of_case(case):
    keys = "features", "test_distribution", "N", "noise_variance", "prior_variance"
    return cm.DualDistribution.linear(*(case[key] for key in keys))


def bell(d, basis):
    """Features on d even steps of [−1, 1], and a Gaussian test distribution of sd 0.5."""
    x = (np.arange(d) + 0.5) / d * 2 - 1
    test = np.exp(-2 * x**2)
    return basis(x), test / test.sum()


def training_sets(d, n):
    draws = itertools.combinations_with_replacement(range(d), n)
    return np.array([np.bincount(drawn, minlength=d) for drawn in draws])


def ridge(z, test, noise=1.0, prior=10.0):
    def error(counts):
        precision = (z.T * counts) @ z / noise + np.eye(z.shape[1]) / prior
        return test @ np.diag(z @ np.linalg.solve(precision, z.T))

    return error


def random_errors(d, n, seed):
    rng = np.random.default_rng(seed)
    table = {tuple(counts): rng.uniform(0.1, 1) for counts in training_sets(d, n)}
    return lambda counts: table[tuple(counts)]


def expectation(error, d, n):
    """The expected error, as a function of one distribution or of many rows."""
    sets = training_sets(d, n)
    terms = [error(c) * math.factorial(n) / math.prod(map(math.factorial, c)) for c in sets]
    return lambda p: (np.asarray(p)[..., None, :] ** sets).prod(axis=-1) @ terms


def slsqp(f, start, *constraints):
    """A local minimum, given constraints as ("eq" or "ineq", function)."""
    every = [{"type": k, "fun": g} for k, g in [("eq", lambda p: p.sum() - 1), *constraints]]
    options = {"ftol": 1e-14, "maxiter": 500}
    bounds = [(0, 1)] * len(start)
    p = minimize(f, start, method="SLSQP", bounds=bounds, constraints=every, options=options).x
    return p.clip(0) / p.clip(0).sum()
