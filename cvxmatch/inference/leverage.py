"""The leverage correction. A regression fits each cluster in part, and so shrinks its residuals.

With a row x for each of a cluster's observations such that R's quadratic form is xᵀx, and with
D = diag(p dr/du), leaving that cluster out changes an estimate by aᵀe, where

    (I − D X Xᵀ) a = p r.

So the correction is a new weight for each observation, whatever the outcome. For a cluster of one,
that is p r / (1 − h). This is the jackknife in closed form, known as HC3 or CR3.
"""

from __future__ import annotations

import numpy as np

from ..core.arrays import Floats, Integers, stretches
from ..matching.sensitivity import Sensitivity

# A cluster that alone decides a statistic has the leverage 1, and no residual in that direction.
_SHORT_OF_ONE = 1 - 1e-6
# Past so many multiplications, for single rows and for clusters, leverages are approximated.
_MOST_WORK = 5e8, 1e11
_BATCH = 1 << 20


def corrected_shares(sensitivity: Sensitivity, shares: Floats, clusters: Integers) -> Floats:
    """a, from p r and each observation's cluster."""
    rows, root = sensitivity.program.design.rows, sensitivity.root
    masses, sizes = rows.masses * sensitivity.slopes, np.bincount(clusters)
    is_dear = root is not None and rows.n * root.size > _MOST_WORK[len(sizes) < rows.n]
    if root is None or (is_dear and rows.n > 100 * rows.size):
        return shares / (1 - _rough_leverages(sensitivity, masses))
    order, starts = np.argsort(clusters, kind="stable"), np.cumsum(sizes) - sizes
    corrected = np.empty(rows.n)
    for size in np.unique(sizes[sizes > 0]).tolist():
        alike = starts[sizes == size]
        for some in stretches(len(alike), max(_BATCH // (size * root.shape[1] or 1), 1)):
            index = order[alike[some, None] + np.arange(size)]
            X = _whitened(sensitivity, index.ravel(), root).reshape(*index.shape, -1)
            corrected[index] = _solved(X, _SHORT_OF_ONE * masses[index], shares[index])
    return corrected


def _whitened(sensitivity: Sensitivity, index: Integers, root: Floats) -> Floats:
    """Fᵀ L, for some observations."""
    rows = sensitivity.program.design.rows.subset(index)
    X: Floats = np.tile(root[0], (rows.n, 1))
    for part, span in zip(rows.parts, rows.spans, strict=True):
        X += root[span][part] if part.ndim == 1 else np.asarray(part).T @ root[span]
    for line, factors in zip(sensitivity.row_slopes, root[rows.size :], strict=True):
        X += np.outer(line[index], factors)
    return X


def _solved(X: Floats, masses: Floats, shares: Floats) -> Floats:
    """a for clusters of one size, by a system in their rows or in X's columns: the smaller."""
    (_, size, rank), DX, right = X.shape, X * masses[:, :, None], shares[:, :, None]
    if size == 1:
        return np.asarray(shares / (1 - np.vecdot(DX, X)))
    if size <= rank:
        return np.asarray(np.linalg.solve(np.eye(size) - DX @ X.mT, right)[:, :, 0])
    inner = np.linalg.solve(np.eye(rank) - X.mT @ DX, X.mT @ right)
    return np.asarray(shares + (DX @ inner)[:, :, 0])


def _rough_leverages(sensitivity: Sensitivity, masses: Floats) -> Floats:
    """As if the terms were uncorrelated, and each row an average one for the means."""
    design, diagonal = sensitivity.program.design, sensitivity.diagonal
    inverses = sensitivity.held / np.where(diagonal > 0, diagonal, np.inf)
    of_levels, others = np.zeros(design.size), sensitivity.held.copy()
    for span in design.coded_spans:
        of_levels[span], others[span] = (inverses[span] - 1 / masses.sum()).clip(0), False
    count = (1 - sensitivity.program.softness * inverses)[others].sum()
    leverages: Floats = masses * (design.rows.scores(of_levels) + count / masses.sum())
    return leverages.clip(0, 0.75)
