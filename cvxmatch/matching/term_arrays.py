"""A program as the plain arrays that `formulation.py` takes."""

from __future__ import annotations

import math
from typing import Any

import scipy.sparse as sp

from ..core.arrays import Floats
from .formulation import TermArrays
from .program import Program


def term_arrays(
    program: Program, F: Any, units: Floats, slack: Any = None
) -> list[tuple[slice, TermArrays]]:
    """The matched terms and then the total, with their places, and with each statistic in a unit.

    Args:
        slack: What to widen every hard term's band by, if anything. Soft terms are then left out.
    """
    design, terms = program.design, []
    names = [*(term.name for term in design.terms), "the total"]
    for name, span in zip(names, [*design.spans, slice(0, 1)], strict=True):
        unit, precision = units[span], program.precision[span.start]
        term = TermArrays(name, sp.diags_array(1 / unit) @ F[span], program.target[span] / unit)
        if precision == math.inf:
            within = program.band[span] / unit if program.band[span.start] else None
            if slack is not None and span.start:
                within = program.band[span] / unit + slack
            terms.append((span, term._replace(within=within)))
        elif precision and slack is None:
            terms.append((span, term._replace(precision=precision * unit**2)))
    return terms


def binding_bounds(program: Program) -> tuple[float, float]:
    """The bounds, less any that the distance's domain implies."""
    low, high = program.distance.domain if program.distance else (-math.inf, math.inf)
    lower = program.lower if program.lower > low else -math.inf
    return lower, program.upper if program.upper < high else math.inf
