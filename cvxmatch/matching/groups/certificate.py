"""A certificate for each group of a stack, and one for all the groups together.

A group's is the one in `matching/certificate.py`, for a program with no declarations. It is worked
out from the weights that the user gets and from some multipliers, and believes neither.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Floats
from ...core.certificate import Certificate
from ...core.errors import counted
from ...tables.levels import Level, spelt
from ..certificate import LEAST_SCALE, ROUNDING, allowed_gap
from .stack import StackedProgram


@dataclass(frozen=True, repr=False, kw_only=True)
class GroupedCertificate(Certificate):
    """Its objective and its bound are sums over the groups, and its violation is their worst.

    Attributes:
        groups: Each group's own certificate.
    """

    groups: Mapping[Level, Certificate] = field(compare=False)

    @classmethod
    def of(cls, groups: Mapping[Level, Certificate], tol: float) -> GroupedCertificate:
        """It holds just when each of them does."""
        each = list(groups.values())
        key = max(groups, key=lambda k: (not groups[k].ok, groups[k].violation))
        bases = dict.fromkeys(one.basis.partition(",")[0] for one in each)
        return cls(
            feasible=all(one.feasible for one in each),
            optimal=all(one.optimal for one in each),
            violation=max(one.violation for one in each),
            objective=sum(one.objective for one in each),
            lower_bound=sum(one.lower_bound for one in each),
            worst=f"{groups[key].worst}, in the group {spelt(key)}",
            tol=tol,
            basis=f"{' or '.join(bases)} in each of {counted(len(each), 'group')}",
            proved=all(one.proved for one in each),
            groups=groups,
        )


@np.errstate(all="ignore")
def certify(
    program: StackedProgram, weights: Floats, multipliers: Floats, tol: float
) -> tuple[list[Certificate | None], Floats]:
    """For each group: its certificate, or None if its weights do not pass; and its statistics."""
    stack, (lower, upper) = program.stack, program.limits
    base = stack.each_row(program.totals / stack.mass)
    ratios = weights / (base if stack.base is None else base * stack.base)
    statistics = stack.sums(ratios)

    # A user takes a mean as Σ w x / Σ w, which the total's own small miss also moves.
    reached = statistics / np.where(program.exact[:, :1] & ~program.is_share, statistics[:, :1], 1)
    missed = np.maximum(abs(reached - program.target) - program.band, 0) * program.hard
    under = (program.lower + stack.greatest(-ratios)) / np.maximum(abs(program.lower), 1)
    over = (stack.greatest(ratios) - program.upper) / np.maximum(abs(program.upper), 1)
    # An infinite bound gives NaN here. A weight of NaN shows in the objective.
    violations = np.fmax((missed / program.scale).max(axis=1), np.fmax(under, over))

    distances = stack.totals(program.distance.value(ratios.clip(*program.distance.domain)))
    stiffness = np.where(program.hard, 0, program.precision)
    soft = np.vecdot(stiffness, np.square(statistics - program.target)) / 2
    prices = np.where(program.precision > 0, multipliers, 0)
    conjugates, implied = program.distance.conjugate(stack.scores(prices), lower, upper)
    bounds = program.constant(prices) - stack.totals(conjugates)
    bounds -= ROUNDING * np.vecdot(abs(prices * ~program.zeroed), abs(statistics))

    objectives, scale = distances + soft, np.maximum(distances, LEAST_SCALE)
    explained = np.vecdot(abs(prices * program.active), missed)
    allowed = allowed_gap(tol, 1, scale, soft, explained, objectives)
    strays = stack.greatest(abs(implied - ratios) / np.maximum(abs(ratios), 1))
    passed = (violations <= tol) & (abs(objectives - bounds) <= allowed) & (allowed < math.inf)
    passed &= strays <= math.sqrt(tol)
    figures = zip(*(one.tolist() for one in (passed, violations, objectives, bounds)), strict=True)
    return [
        Certificate(True, True, violation, objective, bound, "a target", tol) if ok else None
        for ok, violation, objective, bound in figures
    ], statistics
