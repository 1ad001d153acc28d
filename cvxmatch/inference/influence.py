"""What each row adds to the error of a weighted sum Σ w z, to first order.

That is w e, where e is z's residual from the regression on what the problem holds (Deville and
Särndal, 1992). More comes from whatever else was estimated: the weights' total, the share of the
rows that have a value, and targets that are a sample's.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.control import Control
from ..core.errors import InputError
from ..matching import solving
from ..matching.certificate import Judgement
from ..matching.fit import Fit
from ..matching.observed import without_gaps
from ..matching.sensitivity import Sensitivity
from ..tables.fitted import IsMissing
from ..tables.partition import Units
from ..tables.table import Table
from ..tables.terms import ScaledMean
from .leverage import corrected_shares
from .sampling import ClusterTotals, Sampling, renumbered


class Influence:
    """For one problem, whose training rows are some of those of a sampling design.

    Attributes:
        is_corrected: Whether residuals are corrected for leverage.
    """

    def __init__(
        self,
        fit: Fit,
        weights: Floats,
        sampling: Sampling,
        rows: Integers | slice,
        *,
        is_corrected: bool,
        as_linear: bool = False,
    ) -> None:
        self._fit, self._program, self._sampling = fit, fit.program, sampling
        self._design, self.is_corrected, self._as_linear = (
            fit.program.design,
            is_corrected,
            as_linear,
        )
        self._ratios = _ratios(fit.judgement, weights)
        self._masses = self._design.rows.masses
        self._sensitivity = Sensitivity(fit.judgement, fit.result, self._ratios, as_linear)
        clusters, units = sampling.cluster[rows], self._design.units
        if units is not None:
            if len(units.mixed(clusters)):
                raise InputError(
                    "Each unit of same_within must lie within one cluster and stratum."
                )
            clusters = units.common(clusters)
        self._clusters, self._places = renumbered(clusters)

    def errors(self, values: Floats, with_total: bool = True) -> tuple[ClusterTotals, Floats]:
        """Each cluster's part of the error of Σ w z, and the regression's coefficients.

        Args:
            values: z for each row of positive base weight.
            with_total: Whether to count the error of a total that was not given.
        """
        rows, masses, sensitivity = self._design.rows, self._masses, self._sensitivity
        z = self._design.gather(values)
        coefficients, of_sums = np.split(sensitivity.coefficients(z), [rows.size])
        residuals = z - rows.scores(coefficients)
        plain = masses * self._ratios * residuals
        if sensitivity.row_values:
            plain -= masses * sum(map(np.multiply, of_sums, sensitivity.row_values, strict=True))
            errors = self._shares * plain / masses
        else:
            errors = self._shares * residuals
        # The masses sum to 1, so one that grows takes from all the others.
        if not (self._as_linear and self._program.exact[0]) or self._program.form:
            errors -= masses * (plain @ self._rescaled)
        if self._program.observed:
            errors += self._of_observed_shares(coefficients)
        if with_total and not self._fit.total_is_known:
            errors += masses * (rows.total(self._ratios * z) - coefficients @ self._sums_as_means)
        total = self._program.normalisation.total
        totals = total * np.bincount(self._places, errors)
        return ClusterTotals(self._clusters, totals), total * coefficients

    def target_errors(self, coefficients: Floats) -> Floats:
        """What each row of a target sample adds, through the targets."""
        errors = np.zeros(len(self._target))
        for span, encoded, shares in self._encoded_target:
            slopes = coefficients[span]
            predicted = slopes[encoded] if encoded.ndim == 1 else _scores(encoded, slopes)
            errors += shares * (predicted - shares @ predicted / shares.sum())
        return errors

    @cached_property
    def _shares(self) -> Floats:
        """p r, or what stands in for it under the correction. Beside sums over rows, it is p."""
        shares = self._masses if self._sensitivity.row_values else self._masses * self._ratios
        if not self.is_corrected:
            return shares
        # The variance's own factor n / (n − 1) already allows for the leverage of a mean.
        rest = 1 - 1 / len(self._sampling)
        return rest * corrected_shares(self._sensitivity, shares, self._places)

    @cached_property
    def _rescaled(self) -> Floats:
        """1 for the rows whose weights follow that. Under a given total, a bound does not move."""
        if not self._fit.total_is_known or self._program.on_single_rows:
            return np.ones(len(self._masses))
        return 1.0 * (self._sensitivity.slopes > 0)

    @cached_property
    def _sums_as_means(self) -> Floats:
        """The standardised target of each `Total`, which falls as the weights' total rises."""
        means = np.zeros(self._design.size)
        for term, part in self._program.split(means):
            if isinstance(term.encoder, ScaledMean) and term.target is not None:
                part[:] = term.in_units(term.target) / term.scale
        return means

    @property
    def _target(self) -> Table:
        assert isinstance(self._fit.tables.target, Table)
        return self._fit.tables.target

    @cached_property
    def _encoded_target(self) -> list[tuple[slice, Any, Floats]]:
        """For each matched term: its place, its values, and each target row's share in it."""
        found, target, design = [], self._target, self._design
        for term, span in zip(design.terms[: len(self._fit.strengths)], design.spans, strict=False):
            encoded, missing = term.encode_with_gaps(target)
            counted = target
            if term.per_unit and design.units:
                counted = Units(target, design.units.columns).counted_once()
            shares = np.ones(len(target)) if counted.weights is None else counted.weights
            shares = shares if missing is None else shares * ~missing
            # A Total is the target's sum, and not its mean.
            whole = term.encoder.total if isinstance(term.encoder, ScaledMean) else shares.sum()
            found.append((span, encoded, self._program.observed.get(term, 1) * shares / whole))
        return found

    def _of_observed_shares(self, coefficients: Floats) -> Floats:
        """Each s is itself an estimate, under the weights that match the terms without gaps."""
        effects = np.zeros(self._design.rows.n)
        for term, slopes in self._program.split(coefficients):
            if isinstance(term.encoder, IsMissing):
                gapped, slope = term.encoder.of, slopes[0] - slopes[1]
            elif term.is_conditional and term.target is not None:
                gapped, slope = term, slopes @ term.target - slopes[term.size :].sum()
            else:
                continue
            effects -= slope * self._design.gather(
                1.0 * IsMissing(gapped).encode(self._design.table).codes
            )
        shares, sensitivity = self._without_gaps
        effects -= shares @ effects
        fitted = self._design.rows.scores(sensitivity.coefficients(effects)[: self._design.size])
        return shares * (effects - fitted)

    @cached_property
    def _without_gaps(self) -> tuple[Floats, Sensitivity]:
        outcome = solving.solve(without_gaps(self._program), "auto", Control())
        if outcome.judgement is None:
            raise solving.failure(outcome, Control())
        ratios = _ratios(outcome.judgement, outcome.weights)
        shares = self._masses * ratios
        return shares / shares.sum(), Sensitivity(outcome.judgement, outcome.result, ratios)


def _ratios(judgement: Judgement, weights: Floats) -> Floats:
    """Each observation's, with any that rounding has moved off a bound put back."""
    program = judgement.lagrangian.program
    ratios = program.design.gather(program.normalisation.ratios(weights, program.design.table))
    for bound in filter(np.isfinite, (program.lower, program.upper)):
        ratios[abs(ratios - bound) <= 1e-12 * abs(bound)] = bound
    return ratios


def _scores(values: Any, slopes: Floats) -> Floats:
    scores: Floats = slopes @ values if isinstance(values, np.ndarray) else values.scores(slopes)
    return scores
