"""From fitted terms and options to a program."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..tables.fitted import FittedTerm, IsMissing
from .design.design import Design
from .distances import Distance
from .normalisation import Normalisation
from .program import Program


def pose(
    design: Design,
    strengths: Sequence[float],
    distance: Distance | None,
    normalisation: Normalisation,
    total_is_free: bool,
) -> Program:
    """A term's precision is its strength times its number of levels.

    Args:
        strengths: One for each matched term. Those come first in the design.
    """
    target, precision, band = np.zeros((3, design.size))
    target[0], precision[0] = 1, 0 if total_is_free else math.inf
    for term, span, strength in zip(design.terms, design.spans, strengths, strict=False):
        levels = 1 if term.is_mean else np.count_nonzero(design.base_sums[span][: term.size])
        target[span], precision[span] = term.target, strength * levels
        band[span] = term.term.within or 0
    conditional = [term for term in design.terms if term.is_conditional]
    program = Program(
        design, target, precision, band, distance, normalisation, dict.fromkeys(conditional, 1.0)
    )
    if not conditional:
        return program
    return at_observed_shares(program, {term: 1 - term.gaps.train for term in conditional})


def at_observed_shares(program: Program, observed: Mapping[FittedTerm, float]) -> Program:
    """The program in which the rows that have a value for each of some terms have a share s.

    A target ν among those rows is then the ordinary target s ν, and misses are divided by s.
    """
    target, precision, band = program.target.copy(), program.precision.copy(), program.band.copy()
    for term, span in zip(program.design.terms, program.design.spans, strict=True):
        if term in observed:
            change = observed[term] / program.observed[term]
            target[span] *= change
            band[span] *= change
            precision[span] /= change**2
            if not term.is_mean:
                target[span.stop - 1] = 1 - observed[term]
        elif isinstance(term.encoder, IsMissing):
            share = observed[term.encoder.of]
            target[span], precision[span] = (share, 1 - share), math.inf
    return replace(program, target=target, precision=precision, band=band, observed=observed)
