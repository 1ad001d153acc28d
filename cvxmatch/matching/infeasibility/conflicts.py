"""From a proof of infeasibility to words: which terms, levels and constraints are in conflict."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.blocks import greater
from ...core.conflicts import BUDGET, smallest_conflict
from ...core.control import Control
from ...core.errors import InfeasibleError, listing
from ...core.methods import SolverResult
from ...tables.reconciling import disagreement
from ..lagrangian import Lagrangian
from ..program import Program
from ..relaxing import constraints_only
from ..solving import Outcome
from .proofs import proves
from .remedies import Restate, disprove, has_dear_trials, remedies, softening

_MOST_TRIED = 200


def diagnose(outcome: Outcome, restate: Restate, control: Control) -> InfeasibleError:
    """Cut the proof down to a small conflict, describe that, and find the ways out."""
    # The CVXPY route stays a second opinion here too.
    method = "cvxpy" if outcome.method == "cvxpy" else "auto"
    program = outcome.program
    search = control.inner(
        BUDGET / 8 if program.on_single_rows and has_dear_trials(program) else BUDGET
    )
    fewest, result = _fewest_requirements(program, outcome.result, method, search)
    proof = _direction(fewest, result)
    declared = [one.name for one in fewest.requirements]
    limits = _limits(program)
    no_weights = f"No weights with {limits}" if limits else "No weights"
    if declared:
        terms = [term.name for term, hard in fewest.split(fewest.hard) if hard.any()]
        conflict = list(dict.fromkeys(terms)) + list(dict.fromkeys(declared))
        names = listing(map(repr, conflict), most=8)
        cause = f"{no_weights} meet {names}{' together' if len(conflict) > 1 else ''}."
    else:
        if np.count_nonzero(proof[1:]) > 1:
            proof = _fewest_levels(fewest, proof, control.inner(BUDGET / 2))
        involved = np.flatnonzero(proof[1:]) + 1
        terms = [term.name for term, part in program.split(proof) if part.any()]
        conflict = terms or ["the total"]
        if overlap := disagreement([term for term in program.design.terms if term.name in terms]):
            cause = overlap
        elif len(involved) > 1:
            heaviest = involved[np.argsort(-abs(proof[involved]), kind="stable")]
            cause = (
                f"{no_weights} meet the targets of {listing(map(repr, conflict), most=8)}. In "
                f"conflict are {listing(map(program.label, heaviest), most=8)}."
            )
        elif len(involved):
            cause = _one_statistic(fewest, int(involved[0]))
        else:
            cause = (
                f"{no_weights} reach the total of {program.normalisation.total:g}, which needs a "
                f"mean of {program.normalisation.stretch:g} times the base weight."
            )
    ways = remedies(program, terms, fewest.requirements, restate, method, control)
    if declared and not terms and not ways:
        cause += " Loosen a constraint, or make it a penalty."
    advice = softening(program, "To match as nearly as the data allows") if terms else []
    return InfeasibleError(cause, conflict, proof, ways, advice=advice)


def _fewest_requirements(
    program: Program, result: SolverResult, method: str, control: Control
) -> tuple[Program, SolverResult]:
    """The program with as few hard terms and declared constraints as leave it infeasible."""
    lagrangian = Lagrangian.of(program, result)
    prices = np.where(program.zeroed, -1, lagrangian.prices) * program.scale
    requirements = program.requirements
    reliance: list[tuple[Any, Any]] = [
        (np.ptp(prices[span]) or abs(prices[span.start]), span)
        for span in program.design.spans
        if program.hard[span.start]
    ]
    if lagrangian.plane is not None and program.form is not None:
        names = (one.name for one in program.form.declarations.requirements)
        leaning = dict(zip(names, lagrangian.plane.reliance, strict=True))
        reliance += [(leaning.get(one.name, math.inf), one) for one in requirements]
    if not requirements and np.count_nonzero(prices) <= 1:
        return program, result

    def trial(kept: Sequence[Any], search: Control) -> tuple[Program, SolverResult] | None:
        hard = np.arange(program.design.size) == 0
        for span in (one for one in kept if isinstance(one, slice)):
            hard[span] = True
        declared = {one for one in kept if not isinstance(one, slice)}
        freed = replace(
            program, precision=np.where(hard, program.precision, 0), band=program.band * hard
        )
        fewer = constraints_only(freed, [one for one in requirements if one in declared])
        return disprove(fewer, method, search)

    ranked = [one for _, one in sorted(reliance, key=lambda pair: -pair[0])]
    return smallest_conflict(ranked, (program, result), trial, control)[1]


def _direction(program: Program, result: SolverResult) -> Floats:
    """The proof's direction, of unit size, and set against the rows that must have no weight."""
    multipliers = Lagrangian.of(program, result).multipliers
    held = multipliers < -1e29
    direction = np.where(held, 0, multipliers)
    direction /= abs(direction).max() or 1
    if held.any():
        furthest = program.design.blocks.reduce(lambda rows: abs(rows.scores(direction)).max(), max)
        direction[held] = -4 * furthest or -1
    return direction


def _fewest_levels(program: Program, proof: Floats, search: Control) -> Floats:
    """Zero the proof's entries, the smallest first, for as long as it stays a proof."""

    def holds(direction: Floats) -> bool:
        return proves(program, SolverResult(multipliers=direction, infeasible=True))

    centred = proof.copy()
    for span in program.design.spans:
        # A constant in a term's entries can move to the total's. Take the one that zeroes most.
        if program.exact[[0, span.start]].all() and program.is_share[span.start]:
            middle = np.sort(proof[span])[(span.stop - span.start) // 2]
            centred[span] -= middle
            centred[0] += middle
    if holds(centred):
        proof = centred
    order = np.argsort(abs(proof[1:])) + 1
    order = order[proof[order] != 0]
    batches = np.array_split(order, max(min(len(order), _MOST_TRIED), 1))
    for batch, _ in zip(batches, search.steps(), strict=False):
        sparser = proof.copy()
        sparser[batch] = 0
        if holds(sparser):
            proof = sparser
    return proof


def _one_statistic(program: Program, index: int) -> str:
    label, target, mass = (
        program.label(index),
        program.target[index],
        program.design.base_sums[index],
    )
    if program.is_share[index] and not mass:
        return f"The target gives {label} a share of {target:.4g}, but no training row has it."
    pick, ends = np.eye(1, program.design.size, index)[0], []
    for sign in (-1, 1):
        reached, tilt = Lagrangian(program, pick, sign * pick, None, 0, None).reach()
        ends.append(sign * (math.inf if tilt else reached))
    if program.is_share[index]:
        return (
            f"For its share to go from {mass:.4g} to {target:.4g}, {label} needs "
            f"{target / mass * program.normalisation.stretch:.4g} times its base weight. With "
            f"{_limits(program)}, it can be only {ends[0]:z.4g} to {ends[1]:.4g}."
        )
    term, own = next((term, own) for term, own in program.split(pick) if own.any())
    figures = np.array([target, *ends]) / program.observed.get(term, 1)
    if term.is_conditional and program.lower >= 0:  # The rows with no value cannot lend weight.
        depth, highest = program.design.blocks.reduce(
            lambda rows: np.array([-rows.scores(pick).min(), rows.scores(pick).max()]), greater
        )
        figures[1:] = figures[1:].clip(-depth, highest)
    wanted, low, high = (term.in_units(np.full(len(own), x))[own.argmax()] for x in figures)
    return (
        f"The target for {label} is {wanted:.6g}, but weights reach only {low:.6g} to {high:.6g}."
    )


def _limits(program: Program) -> str:
    lower, upper = (
        bound * program.normalisation.stretch for bound in (program.lower, program.upper)
    )
    sides = zip(
        ("a lower", "an upper"), (lower, upper), program.normalisation.row_bounds, strict=True
    )
    named = [(side, bound) for side, bound, by_row in sides if by_row is None]
    return listing(f"{side} bound of {bound:g}" for side, bound in named if math.isfinite(bound))
