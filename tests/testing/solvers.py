"""Solvers as a user might write them, sharing nothing with the package. Options break them."""

import math

import numpy as np
from scipy.optimize import linprog, minimize


def indicators(instance):
    columns = zip(instance.codes.T, instance.targets, strict=True)
    return np.vstack([np.arange(len(shares))[:, None] == code for code, shares in columns]) * 1.0


def is_feasible(instance, bounds):
    F, sums = indicators(instance), np.concatenate(instance.targets) * len(instance.codes)
    return linprog(np.zeros(F.shape[1]), A_eq=F, b_eq=sums, bounds=bounds).status == 0


def least_squares(instance, penalty=lambda given: given, invert=None, skip_first_bin=False):
    """The closed form of the hard and the soft problem."""
    F, n = indicators(instance), len(instance.codes)
    miss = n * np.concatenate(instance.targets) - F.sum(axis=1)
    if instance.penalty is None:
        weights = 1 + (
            np.linalg.lstsq(F, miss, rcond=1e-10)[0] if invert is None else invert(F, miss)
        )
        return weights if invert or np.allclose(F @ (weights - 1), miss, atol=1e-8) else None
    sizes = [len(shares) for shares in instance.targets]
    ridge = np.repeat(n * n / (2 * penalty(instance.penalty)), sizes)
    if skip_first_bin:
        ridge[np.cumsum([0, *sizes[:-1]])] = 1e15
    return 1 + F.T @ np.linalg.solve(F @ F.T + np.diag(ridge), miss)


def papers_iteration(instance, damping=None, as_printed=False, steps=20_000):
    F, n = indicators(instance), len(instance.codes)
    if instance.penalty is None and not is_feasible(instance, (None, None)):
        return None
    sizes, counts = [len(shares) for shares in instance.targets], F.sum(axis=1)
    ridge = (
        0
        if instance.penalty is None or as_printed
        else np.repeat(n * n / (2 * instance.penalty), sizes)
    )
    mu, gram, wanted = np.zeros(len(F)), F @ F.T, n * np.concatenate(instance.targets) - counts
    with np.errstate(all="ignore"):
        for _ in range(steps):
            step = (wanted - gram @ mu - ridge * mu) / (counts + ridge)
            mu += (damping or 1 / len(sizes)) * step
            if not 1e-11 < abs(step).max() < 1e30:
                break
    return 1 + mu @ F


def rake(instance, sweeps=5000, tol=1e-10, careful=True, start=np.ones):
    if not is_feasible(instance, (0, None)):
        return None
    n = len(instance.codes)
    weights = start(n)
    for _ in range(sweeps):
        before = weights.copy()
        for code, shares in zip(instance.codes.T, instance.targets, strict=True):
            sums = np.bincount(code, weights)
            with np.errstate(invalid="ignore"):
                weights *= (n * shares / (np.maximum(sums, 1e-300) if careful else sums))[code]
        if abs(weights - before).max() < tol:
            break
    return weights


def dykstra(instance, corrected=True):
    """Alternating projections onto the targets and the bounds."""
    if not is_feasible(instance, instance.bounds):
        return None
    F, sums = indicators(instance), np.concatenate(instance.targets) * len(instance.codes)
    inverse, weights, memory = np.linalg.pinv(F, rcond=1e-10), np.ones(F.shape[1]), 0
    for _ in range(100_000):
        matched = weights + inverse @ (sums - F @ weights)
        weights = np.clip(matched + memory, *instance.bounds)
        memory = (matched + memory - weights) * corrected
        if abs(weights - matched).max() < 1e-10:
            break
    return weights


def on_the_simplex(objective, starts):
    options = {"method": "SLSQP", "options": {"ftol": 1e-14, "maxiter": 500}}
    total = {"type": "eq", "fun": lambda x: x.sum() - 1}
    runs = [
        minimize(objective, x, bounds=[(0, 1)] * len(x), constraints=total, **options)
        for x in starts
    ]
    return min(runs, key=lambda run: run.fun).x


def coefficients(instance):
    ways = [
        math.factorial(instance.n) / math.prod(map(math.factorial, row)) for row in instance.counts
    ]
    return ways * instance.errors


def slsqp_dual(instance):
    counts, terms, d = instance.counts, coefficients(instance), len(instance.features)
    scale = terms @ np.prod(np.full(d, 1 / d) ** counts, axis=1)
    starts = [instance.test_distribution, np.full(d, 1 / d), *np.eye(d)]
    return on_the_simplex(lambda p: terms @ np.prod(p**counts, axis=1) / scale, starts)


def descend(instance):
    """Small multiplicative steps from the test distribution, to the nearest minimum."""
    counts, terms, p = instance.counts, coefficients(instance), instance.test_distribution
    for _ in range(3000):
        at = terms * np.prod(p**counts, axis=1)
        p = np.maximum(p * np.exp(-0.05 * (at @ counts / p / at.sum() - instance.n)), 1e-12)
        p /= p.sum()
    return p


def cvxpy_density(instance, epsilon=True):
    import cvxpy as cp

    alpha = cp.Variable(len(instance.points), nonneg=True)
    excess = cp.pos(
        cp.abs(instance.integrals @ alpha - instance.means) - instance.epsilon * epsilon
    )
    loss = cp.mean(cp.square(excess) if instance.loss == "squared" else excess)
    objective = cp.quad_form(alpha, cp.psd_wrap(instance.kernel)) + instance.strength * loss
    cp.Problem(cp.Minimize(objective), [cp.sum(alpha) == 1]).solve(
        "CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10
    )
    return alpha.value
