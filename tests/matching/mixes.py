"""Seeded mixes of declared constraints, each of which the base weights break."""

import cvxpy as cp
import numpy as np

import cvxmatch as cm
from tests.matching.problems import shifted


def _gaps(p, column):
    """A column's misses under the weights, and under the base weights."""
    base = p.replace(on=[column]).solve(tol=1e-3, max_iter=50).balance()["train"].to_numpy()
    return p.share(column) - p.target_share(column), base - p.target_share(column), base


def l1(p, column, slack):
    miss, before, _ = _gaps(p, column)
    return cp.norm1(miss) <= slack * abs(before).sum()


def l2(p, column, slack):
    miss, before, _ = _gaps(p, column)
    return cp.norm2(miss) <= slack * np.linalg.norm(before)


def kolmogorov_smirnov(p, column, slack):
    miss, before, _ = _gaps(p, column)
    return cp.norm_inf(cp.cumsum(miss)) <= slack * abs(before.cumsum()).max()


def kullback_leibler(p, column, slack):
    base, target = _gaps(p, column)[2], p.target_share(column)
    return cp.sum(cp.rel_entr(p.share(column), target)) <= slack**2 * base @ np.log(base / target)


def monotone(p, column, slack):
    return cp.diff(p.share(column)) >= 0


def top_k(p, column, slack):
    miss, before, _ = _gaps(p, column)
    return cp.sum_largest(miss, 2) <= slack * np.sort(before)[-2:].sum()


def ratio(p, column, slack):
    return p.share(column, 3) >= (1.6 - slack) * p.share(column, 0)


KINDS = [l1, l2, kolmogorov_smirnov, kullback_leibler, monotone, top_k, ratio]


def mix(seed, distance, rows=400, bounds=(0.45, 1.7)):
    """One hard term, and two to five constraints on four other columns."""
    rng = np.random.default_rng(seed)
    case = shifted(rows, levels=(3, 4, 5, 6, 8), shift=0.25, seed=seed)
    p = cm.Matching(case.train, case.margins, ["c0"], distance=distance)
    constraints = [
        KINDS[kind](p, f"c{rng.integers(1, 5)}", rng.uniform(0.1, 0.6)).set_label(
            KINDS[kind].__name__
        )
        for kind in rng.choice(len(KINDS), rng.integers(2, 6), replace=False)
    ]
    return p.replace(bounds=bounds).subject_to(constraints)
