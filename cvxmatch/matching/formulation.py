"""Matching in CVXPY, with one variable for each row.

With masses p that sum to 1, ratios r = weight / base weight, and statistics m = F (p r):

    minimise    Σ_i p_i φ(r_i)  +  Σ_soft (precision / 2) ‖m − ν‖²  +  declared penalties
    subject to  m = ν for hard terms,  |m − ν| ≤ within for banded ones,
                Σ p r = 1,  lower ≤ r ≤ upper,  declared constraints.

A term has the target ν, and its precision is its strength times its number of levels. F has a line
for each statistic: the indicator of a level, or a standardised column.
"""

from __future__ import annotations

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from .matrix import term_matrices
from .program import Program


def formulate(program: Program, names: Sequence[str], ratios: cp.Variable) -> cp.Problem:
    """The problem above, with a name for each term.

    The constraints begin with the terms' and the total's, and end with the declared ones.
    """
    masses = program.rows.masses
    if program.shut.any() and program.distance.domain[0] == 0:
        # A target of zero holds its rows at the edge of φ's domain, where conic solvers stall.
        shut = program.shut_rows()
        objective = masses[~shut] @ program.distance.cvxpy(ratios[~shut]) if not shut.all() else 0
        objective += masses[shut].sum() * program.distance.value(np.zeros(1))[0]
        held = [(ratios[shut] == 0).set_label("the rows whose target is zero")]
    else:
        distance = program.distance.cvxpy(ratios)
        objective, held = masses @ distance if distance.shape else distance, []
    constraints = []

    statistics = [lines.multiply(masses) @ ratios for lines in term_matrices(program.rows)]
    for name, span, m in zip(names, program.rows.spans, statistics, strict=True):
        target, precision, within = program.target[span], *program.terms_of(span)
        if within:
            constraints.append((cp.hstack([m - target, target - m]) <= within).set_label(name))
        elif precision == float("inf"):
            constraints.append((m == target).set_label(name))
        elif precision:
            objective += precision / 2 * cp.sum_squares(m - target)

    lower, upper = program.bounds
    if program.hard[0]:
        constraints.append((masses @ ratios == 1).set_label("the total"))
    constraints += held
    if lower > program.distance.domain[0]:
        constraints.append((ratios >= lower).set_label("the lower bound"))
    if upper < program.distance.domain[1]:
        constraints.append((ratios <= upper).set_label("the upper bound"))

    if (declarations := program.declarations) is not None:
        for variable, span in declarations.spans:
            m = statistics[program.rows.spans.index(span)]
            constraints.append((variable == m).set_label(f"the definition of {variable.name()}"))
        constraints += declarations.declared.labelled()
        objective += declarations.declared.penalty

    return cp.Problem(cp.Minimize(objective), constraints)
