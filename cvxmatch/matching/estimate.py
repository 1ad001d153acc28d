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
from ..tables.fitted import IsMissing
from ..tables.partitioned import PartitionedTable
from ..tables.table import Table
from .design.design import Design
from .observed import without_gaps
from .program import Program
from .solvers.curvature import curvature_at
from .solvers.dual_function import DualPoint
from .solving import solve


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
    target: Table | None,
    column: Any,
    cluster: Any,
    confidence: float,
) -> Estimate:
    """See `MatchingSolution.estimate`.

    To first order the mean's error is Σ w e / W + Bᵀ(ν − E ν), where B and e are the coefficients
    and residuals of the column regressed on F (Deville and Särndal, 1992). The second part is
    there only when the targets ν come from a sample, or depend on the share of missing values.
    """
    from scipy.stats import t

    if checks.amount("confidence", confidence) >= 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
    train, rows = program.design.table, program.design.rows
    values = train.finite(train.column(column, "The values"))
    shares = train.keep(weights) / weights.sum()
    mean = float(shares @ values)

    coefficients = _regression(program, multipliers, values - mean)
    used = np.count_nonzero(shares)
    fitted = 1 + sum(
        max(program.active[s].sum() - program.is_share[s.start], 0) for s in rows.spans
    )
    if used <= fitted:
        raise InputError(f"{used} weighted rows leave no residuals after {fitted} statistics.")
    errors = shares * (values - mean - rows.scores(coefficients))
    if program.observed:
        errors += _errors_of_observed_shares(program, coefficients)
    variance, groups = _variance(errors, train, cluster)
    variance *= (used - 1) / (used - fitted)

    if target is not None and program.design.terms:
        if isinstance(target, PartitionedTable):
            raise target.refusal("The standard error that a target adds")
        errors = _target_errors(program, coefficients, target)
        shared = isinstance(cluster, str | int) and cluster in target.names
        variance += _variance(errors, target, cluster if shared else None)[0]
    error = math.sqrt(variance)
    margin = error * float(t.ppf((1 + confidence) / 2, min(groups - 1, used - fitted)))
    return Estimate(mean, error, (mean - margin, mean + margin), confidence)


def _regression(program: Program, multipliers: Floats, column: Floats) -> Floats:
    """The coefficients of a column regressed on F, with each row weighted by dr/du."""
    design = program.design
    unmerged = Design(design.table, design.terms, design.rows, merge=False)
    point = DualPoint(replace(program, design=unmerged), multipliers)
    right = point.passes.reduce(
        lambda one: design.rows.sums(column if one.slopes is None else column * one.slopes)
    )
    curvature = curvature_at(point, Control(), 1e-10)
    return curvature.solve(program.active, right, 1e-11 * design.rows.base_squares)


def _errors_of_observed_shares(program: Program, coefficients: Floats) -> Floats:
    """Each s is itself an estimate, under the weights that match the terms without gaps."""
    rows = program.design.rows
    effects = np.zeros(rows.n)
    for term, slopes in program.split(coefficients):
        if isinstance(term.encoder, IsMissing):
            gapped, slope = term.encoder.of, slopes[0] - slopes[1]
        elif term.is_conditional and term.target is not None:
            gapped, slope = term, slopes @ term.target - slopes[term.size :].sum()
        else:
            continue
        effects -= slope * IsMissing(gapped).encode(program.design.table).codes
    first = without_gaps(program)
    multipliers = solve(first, "auto", Control()).result.multipliers
    assert multipliers is not None
    shares = rows.masses * first.link.ratios(rows.scores(multipliers))
    shares /= shares.sum()
    effects -= shares @ effects
    return shares * (effects - rows.scores(_regression(first, multipliers, effects)))


def _target_errors(program: Program, coefficients: Floats, target: Table) -> Floats:
    """What each row of a target sample adds to the estimate's error."""
    masses, errors = np.ones(len(target)) if target.weights is None else target.weights, 0.0
    for term, slopes in program.split(coefficients):
        if term.target is not None:
            encoded, missing = term.encode_with_gaps(target)
            predicted = slopes @ encoded if term.is_mean else slopes[encoded]
            shares = masses if missing is None else masses * ~missing
            shares = shares / shares.sum()
            errors += program.observed.get(term, 1) * shares * (predicted - shares @ predicted)
    return np.asarray(errors)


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
    elif program.form is not None or program.on_single_rows:
        cause = "declared constraints or penalties"
    elif loose.any():
        name = next(term.name for term, part in program.split(loose) if part.any())
        cause = f"the {'soft' if program.softness[loose.argmax()] else 'banded'} term {name!r}"
    else:
        return
    raise InputError(f"Standard errors hold for hard matching, and do not cover {cause}.")
