"""Finishing a small choice of rows with an integer program, by HiGHS."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, milp

from ...core.arrays import Integers
from .goal import Goal

# It sees the chosen rows and so many others, and is not tried past so many cells or levels.
_OTHERS, _MOST_CELLS, _MOST_LEVELS = 2000, 8000, 1000
# A limit on nodes, unlike one on time, gives the same answer on every run.
_MOST_NODES = 200


def within_a_row(
    goal: Goal, chosen: Integers, rng: np.random.Generator, nearest: bool
) -> Integers | None:
    """Rows that bring each level of the hard terms within one row of its target, if any are found.

    Rows that those terms cannot tell apart are one cell, whose count is the unknown.

    Args:
        nearest: Whether to seek the least mismatch of those levels too.
    """
    others = rng.choice(goal.rows.n, min(goal.rows.n, _OTHERS + goal.k), replace=False)
    pool = np.concatenate([chosen, np.setdiff1d(others, chosen)])
    rows = goal.rows.subset(pool)
    strict = [k for k, span in enumerate(rows.spans) if goal.is_strict[span.start]]
    codes = np.array([rows.parts[k] for k in strict], dtype=np.intp)
    cells, cell_of, sizes = np.unique(codes, axis=1, return_inverse=True, return_counts=True)
    wanted = goal.k * goal.target[goal.is_strict]
    if len(sizes) > _MOST_CELLS or len(wanted) > _MOST_LEVELS:
        return None

    # A level's count is the least allowed, plus one or two steps whose costs rise.
    each = np.arange(len(sizes))
    counts = sp.vstack(
        [
            sp.csr_array((np.ones(len(each)), (cell, each)), (rows.sizes[k], len(each)))
            for k, cell in zip(strict, cells, strict=True)
        ]
    )
    least, most = np.ceil(wanted - 1 - 1e-9), np.floor(wanted + 1 + 1e-9)
    importance = goal.importance[goal.is_strict] * nearest
    costs = [importance * (2 * (least + step - wanted) + 1) for step in (0, 1)]
    steps = -sp.eye_array(len(wanted))
    matrix = sp.block_array([[counts, steps, steps], [np.ones((1, len(each))), None, None]])
    right = np.append(least, goal.k)
    found = milp(
        np.concatenate([0 * sizes, *costs]),
        integrality=np.arange(matrix.shape[1]) < len(sizes),
        bounds=Bounds(0, np.concatenate([sizes, np.ones(len(wanted)), most - least - 1])),
        constraints=LinearConstraint(matrix, right, right),
        options={"node_limit": _MOST_NODES},
    )
    if found.x is None:
        return None
    # Within a cell, the rows that are chosen already come first.
    order = np.argsort(cell_of, kind="stable")
    place_in_cell = np.arange(len(pool)) - np.repeat(sizes.cumsum() - sizes, sizes)
    rows_found: Integers = pool[order[place_in_cell < np.rint(found.x[cell_of[order]])]]
    return rows_found if len(rows_found) == goal.k else None
