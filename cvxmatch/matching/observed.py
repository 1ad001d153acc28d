"""The share s of the weight on the rows that have a value, for each term that ignores the rest.

Left free, s would fall, since the nearest weights move onto the rows that have no target to meet.
Held at its training value, it could contradict another term, as when children are not asked their
income. So s is what those rows get when the problem is solved without the terms that have gaps.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.certificate import TOL
from ..core.control import Control
from ..tables.fitted import FittedTerm, IsMissing
from . import solving
from .distances import Quadratic
from .overlapping import adjust
from .posing import at_observed_shares
from .program import Program
from .relaxing import constraints_only, restated

# Terms may imply one another's shares exactly, so those are found to more digits than usual.
_FINE = 1e-9
# Moving s costs this many times what the distance alone would charge.
_RELUCTANCE = 1e4
# An s that must fall under this part of itself means that its rows cannot reach their target.
_COLLAPSE = 0.01


def settle(program: Program, control: Control) -> Program:
    """The program with each s in place of the training share."""
    if not program.observed:
        return program
    first = _optimal_statistics(without_gaps(program), control)
    if first is None or min(_observed_shares(program, first).values()) <= 0:
        return program  # The whole problem is infeasible too, and its solve will say why.
    settled = adjust(at_observed_shares(program, _observed_shares(program, first)), first)
    if _shares_conflict(hard := constraints_only(settled, ()), control):
        freed = _optimal_statistics(_with_shares_free(hard), control)
        moved = {} if freed is None else _observed_shares(program, freed)
        if moved and all(moved[term] > _COLLAPSE * s for term, s in settled.observed.items()):
            return at_observed_shares(settled, moved)
    return settled


def without_gaps(program: Program) -> Program:
    """The program less its penalties, and whatever involves a term that ignores missing values."""
    first = _without(program, program.observed)
    requirements = [
        one
        for one in program.requirements
        if not any(getattr(variable, "among", None) for variable in one.expression.variables())
    ]
    return restated(first, program.distance or Quadratic(), requirements)


def _without(program: Program, terms: Collection[FittedTerm]) -> Program:
    """The program that asks nothing of some terms, nor of the rows that lack them."""
    kept = np.ones(program.design.size, bool)
    for term, part in program.split(kept):
        part[:] = (term.encoder.of if isinstance(term.encoder, IsMissing) else term) not in terms
    return replace(
        program, precision=np.where(kept, program.precision, 0), band=program.band * kept
    )


def _optimal_statistics(program: Program, control: Control) -> Floats | None:
    """The statistics under the optimal weights, or None if it is proved that there are none."""
    inner = control.inner(tol=TOL if program.requirements else _FINE)
    outcome = solving.solve(program, "auto", inner)
    if outcome.is_infeasible:
        return None
    if outcome.judgement is None or not outcome.judgement.certificate.violation <= TOL:
        raise solving.failure(outcome, control)
    return outcome.judgement.statistics


def _observed_shares(program: Program, statistics: Floats) -> dict[FittedTerm, float]:
    missing = {t: statistics[_missing_index(program, t)] / statistics[0] for t in program.observed}
    return {
        term: 1.0 if abs(share) < 1e-12 else 1 - float(share) for term, share in missing.items()
    }


def _missing_index(program: Program, term: FittedTerm) -> int:
    """The statistic that is the share of the rows that lack a term."""
    encoders = [one.encoder for one in program.design.terms]
    place = encoders.index(IsMissing(term)) if term.is_mean else program.design.terms.index(term)
    return int(program.design.spans[place].stop) - 1


def _shares_conflict(program: Program, control: Control) -> bool:
    """Whether terms with gaps can each be met at their s, but not all together."""
    terms = set(program.observed)

    def is_infeasible(trial: Program) -> bool:
        return solving.solve(trial, "auto", control.inner()).is_infeasible

    if len(terms) < 2 or not program.hard[0] or not is_infeasible(program):
        return False
    return not any(is_infeasible(_without(program, terms - {term})) for term in terms)


def _with_shares_free(program: Program) -> Program:
    """The program that meets each hard target among the rows with a value, and moves s least."""
    import cvxpy as cp

    from ..core.convex.declarations import Declarations
    from .constraints.placing import with_form
    from .constraints.variables import Statistic

    variables = {term: Statistic(term) for term in program.design.terms}
    places = zip(program.design.terms, program.design.spans, strict=True)
    last_levels = {span.stop - 1: variables[term][-1] for term, span in places}
    constraints, penalties = [], []
    targets = dict(program.split(program.target))
    for term, hard in program.split(program.hard):
        if term not in program.observed:
            continue
        wanted, share = program.observed[term], 1 - last_levels[_missing_index(program, term)]
        penalties.append(_RELUCTANCE * cp.square(share - wanted) / (term.gaps.train * wanted))
        if hard[0] and term.target is not None:
            miss = variables[term][: term.size] - targets[term][: term.size] / wanted * share
            within = term.term.within
            constraints.append(cp.abs(miss) <= within * share if within else miss == 0)
    declarations = Declarations().subject_to(constraints).penalize(penalties)
    return with_form(_without(program, program.observed), declarations)
