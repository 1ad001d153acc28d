"""From a proof of infeasibility to words: which terms and levels are in conflict."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InfeasibleError, listing
from .feasibility import proves, reach
from .layout import Layout
from .program import Program
from .remedies import remedies
from .routes import disprove
from .weighting import Weighting

if TYPE_CHECKING:
    from .problem import Matching

_MOST_TRIED = 200


def diagnose(problem: Matching, proof: Floats) -> InfeasibleError:
    """Cut the proof down to a small conflict, describe that, and find the ways out."""
    program, layout, weighting = problem._program, problem._layout, problem._weighting
    if program.declarations is not None:
        program, proof = _fewest_declarations(problem, proof)
    declared = list(program.declarations.declared.constraints) if program.declarations else []
    if declared or np.count_nonzero(proof) > 1:
        program, proof = _fewest_terms(problem, program, proof)
    limits = _limits(program, weighting)
    weights = f"No weights with {limits}" if limits else "No weights"
    if declared:
        terms = [r.name for r, hard in layout.split(program.hard) if hard.any()]
        conflict = terms + declared
        together = " together" * (len(conflict) > 1)
        cause = f"{weights} meet {listing(map(repr, conflict), most=8)}{together}."
    else:
        proof = _fewest_levels(program, proof) if np.count_nonzero(proof[1:]) > 1 else proof
        involved = np.flatnonzero(proof[1:]) + 1
        terms = [r.name for r, part in layout.split(proof) if part.any()]
        conflict = terms or ["the total"]
        if len(involved) > 1:
            heaviest = involved[np.argsort(-abs(proof[involved]), kind="stable")]
            cause = (
                f"{weights} meet the targets of {listing(map(repr, conflict), most=8)}. In "
                f"conflict are {listing(map(layout.label, heaviest), most=8)}."
            )
        elif len(involved):
            cause = _one_statistic(program, int(involved[0]), layout, weighting)
        else:
            cause = (
                f"{weights} reach the total of {weighting.total:g}, which needs a mean of "
                f"{weighting.stretch:g} times the base weight."
            )
    ways = remedies(problem, terms)
    advice = f" It solves with {', or with '.join(map(repr, ways))} (see .remedy)." if ways else ""
    if terms:
        advice += " To match as nearly as the data allows, give a strength."
    elif declared:
        advice += " Loosen a constraint, or make it a penalty."
    return InfeasibleError(cause + advice, conflict, proof, ways)


def _fewest_declarations(problem: Matching, proof: Floats) -> tuple[Program, Floats]:
    """Drop each declared constraint in turn, and leave it out if a proof remains."""
    program, declarations = problem._program, problem._program.declarations
    assert declarations is not None
    if (found := disprove(problem, bare := replace(program, declarations=None))) is not None:
        return bare, found
    for name in declarations.declared.constraints:
        rest = {other: c for other, c in declarations.declared.constraints.items() if other != name}
        fewer = replace(declarations, declared=replace(declarations.declared, constraints=rest))
        if rest and (found := disprove(problem, replace(program, declarations=fewer))) is not None:
            declarations, proof = fewer, found
    return replace(program, declarations=declarations), proof


def _fewest_terms(problem: Matching, program: Program, proof: Floats) -> tuple[Program, Floats]:
    """Free each term in turn, the least involved first, and leave it free if a proof remains."""
    spans = [span for span in program.rows.spans if program.hard[span].any()]
    for span in sorted(spans, key=lambda span: np.ptp(proof[span]) or abs(proof[span][0])):
        precision, band = program.precision.copy(), program.band.copy()
        precision[span] = band[span] = 0
        freed = replace(program, precision=precision, band=band)
        if (found := disprove(problem, freed)) is not None:
            program, proof = freed, found
    return program, proof


def _fewest_levels(program: Program, proof: Floats) -> Floats:
    """Zero the proof's entries, the smallest first, for as long as it stays a proof."""
    centred = proof.copy()
    for span in program.rows.spans:
        # A constant in a term's entries can move to the total's. Take the one that zeroes most.
        if (
            program.hard[[0, span.start]].all()
            and program.is_share[span.start]
            and not program.band[span].any()
        ):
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
            f"{_limits(program, weighting)}, it can be only {ends[0]:z.4g} to {ends[1]:.4g}."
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
