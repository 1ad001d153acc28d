"""A small cone program, handed to Clarabel as matrices. Compiling it in CVXPY would take longer."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import clarabel
import numpy as np
import scipy.sparse as sp

from ..arrays import Floats
from .cones import Cone


class Found(NamedTuple):
    """Clarabel's x and y, and what it says: "solved", "infeasible", "unbounded" or "failed"."""

    x: Floats
    y: Floats
    status: str


_STATUS = {"PrimalInfeasible": "infeasible", "DualInfeasible": "unbounded", "Solved": "solved"}


def solve_directly(
    P: Any, c: Floats, A: Any, b: Floats, cones: Sequence[Cone], seconds: float
) -> Found:
    """Minimise ½ xᵀP x + cᵀx subject to b − A x ∈ K. P and A may be sparse."""
    order = np.concatenate([_rows_in_order(cone) for cone in cones])
    kinds = [kind for cone in cones for kind in _kinds(cone)]
    P, A = (sp.triu(P), A.tocsr()) if sp.issparse(P) else (np.triu(P), A)
    data = sp.csc_array(P), c, sp.csc_array(A[order]), b[order], kinds
    deadline = time.perf_counter() + seconds
    for step in (0.99, 0.8, 0.5):  # Shorter steps cure most failures on exponential cones.
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_step_fraction = False, step
        settings.time_limit = max(deadline - time.perf_counter(), 1e-3)
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
        solution = clarabel.DefaultSolver(*data, settings).solve()
        status = _STATUS.get(str(solution.status).removeprefix("Almost"), "failed")
        if status != "failed" or time.perf_counter() > deadline:
            break
    y = np.zeros(len(b))
    y[order] = solution.z
    return Found(np.array(solution.x), y, status)


def _rows_in_order(cone: Cone) -> Any:
    return cone.rows[np.tril_indices(len(cone.rows))] if cone.kind == "psd" else cone.rows.T.ravel()


def _kinds(cone: Cone) -> list[Any]:
    size, count = len(cone.rows), cone.rows.shape[-1]
    if cone.kind == "soc":
        return [clarabel.SecondOrderConeT(size)] * count
    if cone.kind == "exp":
        return [clarabel.ExponentialConeT()] * count
    if cone.alpha is not None:
        return [clarabel.PowerConeT(alpha) for alpha in cone.alpha]
    kinds = {"zero": "ZeroConeT", "nonneg": "NonnegativeConeT", "psd": "PSDTriangleConeT"}
    return [getattr(clarabel, kinds[cone.kind])(size)]
