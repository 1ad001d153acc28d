"""Declarations in a resample, where a row that was drawn k times is k rows that share its weight.

Shares, means, divergences and limits on ratios mean the same either way. A limit on a weight is
on w / k, and the effective sample size is (Σ w)² / Σ (w² / k). Other sums over rows are refused,
since they would count such a row once and so constrain a resample quite unlike the sample.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.atom import Atom

from ...core.arrays import Floats
from ...core.convex.declarations import Declarations, Requirement
from ...core.convex.expressions import leaves, nodes, substitute
from ...core.errors import InputError
from .variables import Ratios, RowConstant, Weights


def among_copies(declarations: Declarations, copies: Floats, total: float) -> Declarations:
    """The declarations, given each row's k and about what the weights sum to."""
    each = 1 / np.where(copies > 0, copies, 1)

    def restated(requirement: Requirement) -> Requirement:
        expression = requirement.expression
        weights = [one for one in leaves(expression, kind=Weights) if not isinstance(one, Ratios)]
        if requirement.floor is not None:
            shares = weights[0] / total
            spread = cp.norm2(cp.multiply(np.sqrt(each), shares))
            expression = math.sqrt(requirement.floor) * spread - cp.sum(shares)
        elif expression.size == len(copies):
            expression = substitute(expression, {one: cp.multiply(each, one) for one in weights})
        else:
            _check(requirement.name, expression, len(copies))
        return replace(requirement, expression=expression, floor=None)

    for name, penalty in zip(declarations.penalty_names, declarations.penalties, strict=True):
        _check(name, penalty, len(copies))
    return replace(declarations, requirements=tuple(map(restated, declarations.requirements)))


def _check(name: str, expression: Any, rows: int) -> None:
    curved = (one for one in nodes(expression) if isinstance(one, Atom))
    curved = (one for one in curved if not isinstance(one, AffAtom))
    on_rows = any(a.size >= rows and leaves(a, kind=Weights) for one in curved for a in one.args)
    if on_rows and not leaves(expression, kind=RowConstant):
        raise InputError(
            f"{name} is a function of single rows, which has no one meaning for a row that is "
            "drawn twice. Write it with divergence or min_ess, or use solution.estimates."
        )
