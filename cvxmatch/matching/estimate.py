"""Weighted means, with standard errors that allow for the matching."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.control import Control
from ..core.errors import InputError
from ..tables.partitioned import PartitionedTable
from ..tables.table import Table
from .design.design import Design, encode
from .program import Program
from .solvers.curvature import curvature_at
from .solvers.dual_function import DualPoint


@dataclass(frozen=True, repr=False)
class Estimate:
    """A weighted mean, its standard error, and a confidence interval."""

    mean: float
    standard_error: float
    interval: tuple[float, float]
    confidence: float

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"{self.mean:.6g}, standard error {self.standard_error:.3g}, "
            f"{100 * self.confidence:g}% interval {low:.6g} to {high:.6g}"
        )


def estimate(
    program: Program,
    multipliers: Floats,
    weights: Floats,
    target: object,
    column: Any,
    cluster: Any,
    confidence: float,
) -> Estimate:
    """See `MatchingSolution.estimate`.

    To first order the mean's error is Σ w e / W + Bᵀ(ν − E ν), where B and e are the coefficients
    and residuals of the column regressed on F (Deville and Särndal, 1992). The second part is
    there only when the targets ν come from a table.
    """
    from scipy.stats import t

    if checks.amount("confidence", confidence) >= 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
    train, rows = program.design.table, program.design.rows
    values = train.finite(train.column(column, "The values"))
    shares = train.keep(weights) / weights.sum()
    mean = float(shares @ values)

    point = DualPoint(
        replace(program, design=Design(train, program.design.terms, rows, merge=False)), multipliers
    )
    curvature = curvature_at(point, Control(), 1e-10)
    right = point.passes.reduce(
        lambda r: rows.sums((values - mean) * (1 if r.slopes is None else r.slopes))
    )
    coefficients = curvature.solve(program.active, right, 1e-11 * rows.base_squares)
    used = np.count_nonzero(shares)
    fitted = 1 + sum(
        max(program.active[s].sum() - program.is_share[s.start], 0) for s in rows.spans
    )
    if used <= fitted:
        raise InputError(f"{used} weighted rows leave no residuals after {fitted} statistics.")
    errors = shares * (values - mean - rows.scores(coefficients))
    variance, groups = _variance(errors, train, cluster)
    variance *= (used - 1) / (used - fitted)

    if isinstance(target, Table) and program.design.terms:
        if isinstance(target, PartitionedTable):
            raise target.refusal("The standard error that a target adds")
        predicted = encode(program.design.terms, target).scores(coefficients)
        masses = np.ones(len(target)) if target.weights is None else target.weights
        errors = masses / masses.sum() * (predicted - np.average(predicted, weights=masses))
        shared = isinstance(cluster, str | int) and cluster in target.names
        variance += _variance(errors, target, cluster if shared else None)[0]
    error = math.sqrt(variance)
    margin = error * float(t.ppf((1 + confidence) / 2, min(groups - 1, used - fitted)))
    return Estimate(mean, error, (mean - margin, mean + margin), confidence)


def _variance(errors: Floats, table: Table, cluster: Any) -> tuple[float, int]:
    """The variance of a sum of errors that are independent between rows, or between clusters."""
    if cluster is not None:
        coded = table.column(cluster, "cluster").coded
        if None in coded.occurring():
            raise InputError(f"The cluster is missing for some rows of {table.role}.")
        errors = np.bincount(coded.codes, errors)[np.bincount(coded.codes) > 0].astype(float)
    if len(errors) < 2:
        raise InputError(f"A standard error needs two or more rows or clusters in {table.role}.")
    return float(len(errors) * errors.var(ddof=1)), len(errors)


def check_covered(program: Program) -> None:
    """With a mismatch left on purpose, the mean has a bias that no standard error shows."""
    loose = (program.softness > 0) | (program.band > 0)
    if program.distance is None:
        cause = "a distance that is not a cm.Distance"
    elif program.form is not None:
        cause = "declared constraints or penalties"
    elif loose.any():
        name = next(term.name for term, part in program.split(loose) if part.any())
        cause = f"the {'soft' if program.softness[loose.argmax()] else 'banded'} term {name!r}"
    else:
        return
    raise InputError(f"Standard errors hold for hard matching, and do not cover {cause}.")
