"""Judging a training distribution, whoever made it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.certificate import THE_BOUND, Certificate
from ..core.convex.simplex import is_optimal, normalised
from .program import DualResult, Program
from .proof import SLACK

# Random draws cannot tell errors apart more finely than this share, plus three standard errors.
_RESOLUTION = 0.01


@dataclass(frozen=True, repr=False)
class DualCertificate(Certificate):
    """A certificate for an objective that need not be convex.

    Attributes:
        is_global: Whether it is proved that no allowed distribution has a lower expected error.
        shortfall: What `gap` gives.
    """

    is_global: bool = False
    shortfall: float = math.nan

    @property
    def gap(self) -> float:
        """How far the answer is above the bound, relatively; if unproved, above the best found."""
        return self.shortfall


class _Comparison(NamedTuple):
    """An answer's objective beside the best possible, or else beside the best found."""

    objective: float
    lower_bound: float
    gap: float
    basis: str
    proved: bool
    optimal: bool | None = None  # None leaves it to the gap.


def certify(program: Program, result: DualResult, tol: float) -> DualCertificate:
    """Judge a result's distribution. Its other parts only suggest where to look for a bound."""
    assert result.primal is not None
    worst, violation = program.region.worst(result.primal)
    p = normalised(result.primal)
    reference = p if result.reference is None else normalised(result.reference)
    if result.objective == "list":
        found = _with_tangent(program, p, reference)
    elif result.objective == "limit":
        found = _with_dual(program, p, result.multipliers)
    else:
        found = _with_rivals(program, p, reference)
    feasible = violation <= tol
    optimal = is_optimal(found.gap, violation, tol) if found.optimal is None else found.optimal
    if feasible and not optimal and found.gap < 0:
        worst = THE_BOUND
    elif feasible and not optimal:
        has_optimum = result.objective == "list" and reference is not p
        worst = f"p[{abs(p - reference).argmax()}]" if has_optimum else "the error"
    return DualCertificate(
        feasible=feasible,
        optimal=optimal,
        violation=violation,
        objective=found.objective,
        lower_bound=found.lower_bound,
        worst=worst,
        tol=tol,
        basis=found.basis,
        proved=found.proved,
        is_global=feasible and optimal and found.proved and result.objective == "list",
        shortfall=found.gap,
    )


def _with_tangent(program: Program, p: Floats, reference: Floats) -> _Comparison:
    """If the global proof holds at the reference, f is no lower than its tangent there can be."""
    polynomial = program.error.polynomial()
    value, point = polynomial.at(p).value, polynomial.at(reference)
    proof = program.prove(point, branch=True)
    lowest, exact = program.region.lowest(point.slopes)
    mark = point.value + min(lowest, 0) * point.scale
    if proof.better is not None:
        mark = min(mark, polynomial.at(proof.better).value)
    bound, gap = mark - 2 * SLACK * point.scale, (value - mark) / point.scale
    if not (proof.proved and exact):
        return _Comparison(value, min(bound, proof.floor), gap, "a search with restarts", False)
    basis = "a global proof, with branching" if proof.branched else "a global proof"
    return _Comparison(value, bound, gap, basis, True)


def _with_dual(program: Program, p: Floats, multipliers: Floats | None) -> _Comparison:
    """For any matrix Λ, Cauchy–Schwarz gives tr(Rᵀ M⁻¹ R) ≥ tr(Λᵀ R)² / Σ p ‖Λᵀ z‖²."""
    limit = program.error.limit()
    value = limit.at(p).value
    multipliers = limit.multipliers(p) if multipliers is None else multipliers
    lowest, exact = program.region.lowest(-np.square(limit.features @ multipliers).sum(axis=1))
    bound = float(np.vdot(multipliers, limit.root)) ** 2 / -lowest if lowest < 0 else 0.0
    basis = "convexity of the large-sample limit"
    return _Comparison(value, bound if exact else -math.inf, 1 - bound / value, basis, exact)


def _with_rivals(program: Program, p: Floats, reference: Floats) -> _Comparison:
    """Compare with the reference, and with the test distribution if it is allowed: no proof."""
    error = program.error
    rivals = [error.estimate(reference)]
    if program.region.holds(error.test):
        rivals.append(error.estimate(error.test))
    (value, own_noise), (best, best_noise) = error.estimate(p), min(rivals)
    noise = math.hypot(own_noise, best_noise)
    # An error near zero is no scale, so a tenth of the gain over the worst rival stands in.
    scale = max(abs(value), (max(rivals)[0] - value) / 10)
    basis = "a statistical test on fresh draws" if noise else "a comparison with a longer run"
    optimal = value - best <= _RESOLUTION * scale + 3 * noise
    return _Comparison(value, -math.inf, (value - best) / (scale or 1), basis, False, optimal)
