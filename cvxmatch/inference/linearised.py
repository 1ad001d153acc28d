"""Standard errors by linearisation, which takes no new solves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..matching.solution import MatchingSolution
from .estimate import Estimate, check_confidence
from .influence import Influence
from .quantities import Quantity, estimates_table, numbers
from .sample import Sample
from .sampling import ClusterTotals, Sampling, renumbered

if TYPE_CHECKING:
    import pandas as pd


def estimates(
    solution: MatchingSolution,
    columns: Any,
    by: Any,
    statistic: str,
    design: tuple[Any, Any, Any],
    confidence: float,
    correction: str | None,
) -> pd.DataFrame:
    """See `MatchingSolution.estimates`. The design is the strata, cluster and population."""
    sample = Sample(solution, *design)
    corrected = is_corrected(correction)
    variance = Linearisation(sample, corrected).variance
    return estimates_table(sample, columns, by, statistic, confidence, variance, corrected)


def estimate(
    solution: MatchingSolution,
    column: Any,
    design: tuple[Any, Any, Any],
    confidence: float,
    correction: str | None,
) -> Estimate:
    """See `MatchingSolution.estimate`."""
    check_confidence(confidence)
    sample = Sample(solution, *design)
    quantity = numbers(sample.table, column)
    if not sample.weights[quantity.rows].sum():
        raise InputError(f"No row that has a value of {quantity.column!r} has any weight.")
    if sample.sampling.is_one_cluster(quantity.rows):
        raise InputError(f"{quantity.column!r} has values in only one cluster or row.")
    variance, freedom = Linearisation(sample, is_corrected(correction)).variance(quantity)
    mean = float(quantity.under(sample.weights))
    return Estimate(mean, math.sqrt(variance), freedom, confidence, sample.imbalance)


def is_corrected(correction: str | None) -> bool:
    """What the option `correction` asks for."""
    return correction is not None and bool(checks.choice("correction", correction, ["leverage"]))


def totals_of(sampling: Sampling, rows: Integers | slice, errors: Floats) -> ClusterTotals:
    """The clusters' totals of some rows' errors."""
    clusters, places = renumbered(sampling.cluster[rows])
    return ClusterTotals(clusters, np.bincount(places, errors).astype(float))


class Linearisation:
    """The influence of a sample's rows, which each of its groups works out for its own."""

    def __init__(self, sample: Sample, is_corrected: bool) -> None:
        self._sample, self._is_corrected = sample, is_corrected
        self._influences = [
            Influence(
                part.fit,
                part.weights,
                sample.sampling,
                part.rows,
                is_corrected=is_corrected,
                as_linear=not is_corrected,
            )
            for part in sample.parts
        ]
        self._part, self._place = np.zeros((2, len(sample.table)), int)
        for index, part in enumerate(sample.parts):
            self._part[part.rows], self._place[part.rows] = (
                index,
                np.arange(len(part.fit.tables.train)),
            )

    def variance(self, quantity: Quantity) -> tuple[float, float]:
        """A quantity's, with its degrees of freedom."""
        sample, rows, values = self._sample, quantity.rows, quantity.values
        size = sample.weights[rows].sum()
        if not quantity.is_total:
            values = (values - quantity.under(sample.weights)) / size
        own, of_targets, targets = [], [], sample.target_sampling
        for index, z in self._spread(rows, values):
            part, influence = sample.parts[index], self._influences[index]
            errors, coefficients = influence.errors(z)
            own.append(errors)
            if targets is not None and part.fit.has_sampled_targets:
                of_targets.append(
                    totals_of(targets, part.target_rows, influence.target_errors(coefficients))
                )
        errors = ClusterTotals.sum(own)
        if self._is_corrected and not quantity.is_total and len(rows) < len(sample.table):
            errors = errors._replace(totals=errors.totals / self._weight_left(rows, size))
        variance = sample.sampling.variance(errors)
        freedom: float = sample.sampling.degrees_of_freedom(rows if self._is_corrected else None)
        if targets is None or not of_targets:
            return variance, freedom
        added = targets.variance(ClusterTotals.sum(of_targets))
        if self._is_corrected:
            freedom = pooled_freedom((variance, freedom), (added, targets.degrees_of_freedom()))
        return variance + added, freedom

    def _weight_left(self, rows: Integers, size: float) -> Floats:
        """The share of some rows' weight that they would have without each cluster."""
        parts = self._spread(rows, np.full(len(rows), 1 / size))
        lost = [self._influences[index].errors(z, with_total=False)[0] for index, z in parts]
        return np.maximum(1 - ClusterTotals.sum(lost).totals, 0.1)

    def _spread(self, rows: Integers, values: Floats) -> Iterator[tuple[int, Floats]]:
        """Each group that has any of some rows, with their values, and zero for its others."""
        parts = self._part[rows]
        order = np.argsort(parts, kind="stable")
        for some in np.split(order, np.flatnonzero(np.diff(parts[order])) + 1):
            index = int(parts[some[0]])
            z = np.zeros(len(self._sample.parts[index].fit.tables.train))
            z[self._place[rows[some]]] = values[some]
            yield index, z


def pooled_freedom(*parts: tuple[float, float]) -> float:
    """The degrees of freedom of a sum of variances, given each one's (Welch and Satterthwaite)."""
    spread = sum(variance**2 / freedom for variance, freedom in parts)
    return sum(variance for variance, _ in parts) ** 2 / spread if spread else parts[0][1]
