"""From a proof of infeasibility to words: which terms and levels are in conflict."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InfeasibleError, listing
from .feasibility import proves, reach
from .layout import Layout
from .program import Program
from .weighting import Weighting

_MOST_TRIED = 200


def diagnose(
    program: Program,
    proof: Floats,
    layout: Layout,
    weighting: Weighting,
    disprove: Callable[[Program], Floats | None],
) -> InfeasibleError:
    """Cut the proof down to a small conflict, and describe that."""
    if np.count_nonzero(proof) > 1:
        program, proof = _fewest_terms(program, proof, disprove)
        proof = _fewest_levels(program, proof)
    involved = np.flatnonzero(proof[1:]) + 1
    terms = [reading.name for reading, part in layout.split(proof) if part.any()]
    limits = _limits(program, weighting)
    if not len(involved):
        cause = (
            f"Weights with {limits} cannot sum to {weighting.total:g}, which needs a mean of "
            f"{weighting.stretch:g} times the base weight. Widen the bounds or change the total."
        )
        return InfeasibleError(cause, ["the total"], proof)
    if len(involved) == 1:
        cause = _one_statistic(program, int(involved[0]), layout, weighting)
    else:
        heaviest = involved[np.argsort(-abs(proof[involved]), kind="stable")]
        cause = (
            f"No weights{f' with {limits}' if limits else ''} meet the targets of "
            f"{listing(map(repr, terms), most=8)}: these conflict: "
            f"{listing(map(layout.label, heaviest), most=8)}."
        )
    advice = "To match as nearly as possible instead, give a strength; or use fewer, wider levels."
    return InfeasibleError(f"{cause} {advice}", terms, proof)


def _fewest_terms(
    program: Program, proof: Floats, disprove: Callable[[Program], Floats | None]
) -> tuple[Program, Floats]:
    """Free each term in turn, the least involved first, and leave it free if a proof remains."""
    program = replace(program, precision=np.where(program.hard, math.inf, 0))
    spans = [span for span in program.rows.spans if program.hard[span].any()]
    for span in sorted(spans, key=lambda span: np.ptp(proof[span]) or abs(proof[span][0])):
        precision = program.precision.copy()
        precision[span] = 0
        freed = replace(program, precision=precision)
        if (found := disprove(freed)) is not None:
            program, proof = freed, found
    return program, proof


def _fewest_levels(program: Program, proof: Floats) -> Floats:
    """Zero the proof's entries, the smallest first, for as long as it stays a proof."""
    centred = proof.copy()
    for span in program.rows.spans:
        # A constant in a term's entries can move to the total's. Take the one that zeroes most.
        if program.hard[0] and program.is_share[span.start] and not program.band[span].any():
            middle = np.sort(proof[span])[(span.stop - span.start) // 2]
            centred[span] -= middle
            centred[0] += middle
    if proves(program, centred):
        proof = centred
    order = np.argsort(abs(proof[1:])) + 1
    order = order[proof[order] != 0]
    for batch in np.array_split(order, min(len(order), _MOST_TRIED)):
        sparser = proof.copy()
        sparser[batch] = 0
        if proves(program, sparser):
            proof = sparser
    return proof


def _one_statistic(program: Program, index: int, layout: Layout, weighting: Weighting) -> str:
    label, target, mass = layout.label(index), program.target[index], program.rows.base_sums[index]
    unit = np.eye(1, program.rows.size, index)[0]
    if program.is_share[index] and not mass:
        return f"The target gives {label} a share of {target:.4g}, but no training row has it."
    ends = -reach(program, -unit), reach(program, unit)
    if program.is_share[index]:
        return (
            f"For its share to go from {mass:.4g} to {target:.4g}, {label} needs "
            f"{target / mass * weighting.stretch:.4g} times its base weight. With "
            f"{_limits(program, weighting)}, it can be only {ends[0]:.4g} to {ends[1]:.4g}."
        )
    reading, own = next((reading, own) for reading, own in layout.split(unit) if own.any())
    wanted, low, high = (reading.in_units(own * value) @ own for value in (target, *ends))
    return (
        f"The target for {label} is {wanted:.6g}, but weights reach only {low:.6g} to {high:.6g}."
    )


def _limits(program: Program, weighting: Weighting) -> str:
    lower, upper = (bound * weighting.stretch for bound in (program.lower, program.upper))
    named = [("a lower", lower), ("an upper", upper)]
    return listing(f"{side} bound of {bound:g}" for side, bound in named if math.isfinite(bound))
