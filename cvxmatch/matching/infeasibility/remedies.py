"""The least loosening that makes an infeasible problem solvable."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...core.control import Control
from ...core.errors import Advice, InputError, Remedy
from ...core.methods import SolverResult
from ...tables.term import columns_of
from ..program import Program
from ..ranges import minimise
from ..relaxing import constraints_only
from ..solving import solve
from .proofs import proves

# From changes to a problem's arguments, the new problem and its program. "on" maps some terms to
# their banded forms; and "requirement" is a constraint's name, with the function that changes it.
Restate = Callable[[dict[str, Any]], tuple[Any, Program]]

_SECONDS_TO_SEARCH = 8.0
# So many constraints are tried, if the declarations have few enough statistics for that to be
# quick.
_MOST_LOOSENED, _MOST_STATISTICS_LOOSENED = 3, 200


def disprove(program: Program, method: str, search: Control) -> tuple[Program, SolverResult] | None:
    """A proof that some constraints cannot hold, with its program, if one turns up soon."""
    most = 50 if method == "auto" and not program.on_single_rows else None
    outcome = solve(program, method, search.inner(tol=1e-3, max_iter=most))
    return (outcome.program, outcome.result) if outcome.is_infeasible else None


def remedies(
    program: Program,
    terms: Sequence[str],
    declared: Sequence[Any],
    restate: Restate,
    method: str,
    control: Control,
) -> list[Remedy]:
    """The least change of each kind, but only if it is seen to solve.

    Args:
        terms, declared: The names of the terms, and the requirements, that are in conflict.
    """
    search = _Search(constraints_only(program), restate, method, control.inner(_SECONDS_TO_SEARCH))
    own = [one for one in declared if not one.implied][-_MOST_LOOSENED:]
    if sum(variable.size for variable in program.places) > _MOST_STATISTICS_LOOSENED:
        own = []
    kinds = [partial(_band, search, terms), partial(_bounds, search, *program.normalisation.bounds)]
    loosenings = [partial(_loosened, search, one) for one in reversed(own)]
    if has_dear_trials(program):  # A loosening takes one solve, and the others take many.
        found = (find() for find in [*loosenings, *kinds])
        return list(itertools.islice(filter(None, found), 1))
    return list(filter(None, (find() for find in [*kinds, *loosenings])))


def has_dear_trials(program: Program) -> bool:
    """Whether each trial takes many passes over many rows, so that one way out will do."""
    design = program.design
    return design.blocks.only is None or (program.on_single_rows and len(design.table) > 100_000)


def softening(program: Program, purpose: str) -> list[Advice]:
    """The advice to give a strength, unless some term would stay hard by its own options."""
    terms = (fitted.term for fitted, hard in program.split(program.hard) if hard[0])
    if any(term.within is not None or term.strength is not None for term in terms):
        return []
    return [Advice(purpose, "strength", 100)]


class _Search:
    """Bisection on feasibility, which is cheap, until the problem itself is seen to solve."""

    def __init__(self, relaxed: Program, restate: Restate, method: str, control: Control) -> None:
        self.program, self._restate, self._method, self._control = relaxed, restate, method, control
        self._proof: tuple[Any, SolverResult] = None, SolverResult()

    def least(
        self, amounts: Sequence[float], loosen: Callable[[float], tuple[Program, dict[str, Any]]]
    ) -> tuple[float, Any] | None:
        """The first amount that solves, and the problem that it makes.

        Args:
            loosen: For an amount, the loosened constraints and the changes to the arguments.
        """

        def feasible(amount: float) -> bool:
            program = loosen(amount)[0]
            form, proof = self._proof
            if self._control.out_of_time or (form is program.form and proves(program, proof)):
                return False
            found = disprove(program, self._method, self._control)
            if found and found[0].form is program.form:
                self._proof = program.form, found[1]
            return found is None

        if not feasible(amounts[-1]):
            return None
        first = bisect.bisect_left(amounts, True, hi=len(amounts) - 1, key=feasible)
        tries = [amounts[first + k] for k in (0, 1, 10, 100) if first + k < len(amounts)]
        return self.first_to_solve(tries, lambda amount: loosen(amount)[1])

    def first_to_solve(
        self,
        amounts: Sequence[float],
        changes: Callable[[float], dict[str, Any]],
        is_met: bool = False,
    ) -> tuple[float, Any] | None:
        """The same among a few amounts, each of which is tried on the problem itself.

        Args:
            is_met: Whether some certified weights meet them all, which spares a dear trial.
        """
        for amount in amounts:
            if self._control.out_of_time:
                break
            try:
                problem, program = self._restate(changes(amount))
            except InputError:  # A band can free a share or a total that a mean needs fixed.
                return None
            is_known = is_met and has_dear_trials(program)
            if is_known or solve(program, self._method, self._control.inner()).is_solved:
                return amount, problem
        return None

    def least_of(self, expression: Any, without: str) -> float | None:
        """The least value of a convex scalar under all the constraints but one, if it is found."""
        others = [one for one in self.program.requirements if one.name != without]
        outcome = minimise(self.program, expression, others, self._method, self._control.inner())
        judgement = outcome.judgement
        return judgement.certificate.objective if judgement and outcome.is_solved else None


def _loosened(search: _Search, requirement: Any) -> Remedy | None:
    """The least room that a declared constraint needs."""
    import cvxpy as cp

    if requirement.floor is not None:
        return _lower_floor(search, requirement) if search.program.hard[0] else None
    miss, name = requirement.miss, requirement.name
    least = search.least_of(cp.max(miss) if miss.size > 1 else cp.sum(miss), name)
    if least is None or least <= 0:
        return None

    def changes(room: float) -> dict[str, Any]:
        def change(one: Any) -> Any:
            return replace(one, expression=one.miss - room, is_equality=False, floor=None)

        return {"requirement": (name, change)}

    step = 10.0 ** (math.floor(math.log10(least)) - 2)
    rooms = [_rounded((math.floor(least / step) + k) * step) for k in (1, 2, 10)]
    if found := search.first_to_solve(rooms, changes, is_met=True):
        purpose, words = "To solve it with a looser constraint", f"{name!r} {found[0]:g} more room"
        return Remedy(Advice(purpose, "room", found[0], words=words), found[1])
    return None


def _lower_floor(search: _Search, requirement: Any) -> Remedy | None:
    """With the total fixed, the effective sample is largest where the sum of squares is least."""
    import cvxpy as cp

    from ...core.convex.declarations import Requirement
    from ..constraints.implied import ess_floor

    [weights], name = requirement.expression.variables(), requirement.name
    total = search.program.normalisation.total
    if not (squares := search.least_of(cp.sum_squares(weights / total), name)):
        return None

    def changes(size: float) -> dict[str, Any]:
        floor = ess_floor(weights, total, size)
        return {"requirement": (name, lambda _: Requirement.of(floor.label, floor))}

    largest = 1 / squares
    step = 10.0 ** (math.floor(math.log10(largest)) - 3)
    sizes = [float(f"{(math.ceil(largest / step - 0.1) - k) * step:.4g}") for k in (1, 10, 100)]
    if found := search.first_to_solve(sizes, changes, is_met=True):
        purpose = f"The largest floor that can be met is {largest:,.7g}. To solve it"
        advice = Advice(purpose, "min_ess", found[0], words=f"min_ess({found[0]:.10g})")
        return Remedy(advice, found[1])
    return None


def _band(search: _Search, conflict: Sequence[str]) -> Remedy | None:
    program = search.program
    hard = [
        term for term, part in program.split(program.hard) if part.any() and term.target is not None
    ]
    blamed = [term for term in hard if term.name in conflict]

    def loosen(chosen: set[Any], within: float) -> tuple[Program, dict[str, Any]]:
        band, on = program.band.copy(), {}
        for fitted, part in program.split(band):
            term = fitted.term
            if term in chosen:
                part[: fitted.size] = np.maximum(part, within * program.observed.get(fitted, 1))[
                    : fitted.size
                ]
                on[term] = replace(term, strength=None, within=max(within, term.within or 0))
        return replace(program, band=band), {"on": on}

    # Another conflict may hide behind this one, and then every hard term needs the band.
    for terms in dict.fromkeys([tuple(blamed), tuple(hard)]) if blamed else ():
        if found := search.least(_round(-7, 3), partial(loosen, {one.term for one in terms})):
            within, problem = found
            names = ", ".join(repr(one.name) for one in terms)
            words = f"within={within:g} on {names if len(terms) <= 8 else 'every hard term'}"
            columns = tuple(dict.fromkeys(columns_of(terms) or ()))
            return Remedy(
                Advice("To solve it with a band", "within", within, columns, words), problem
            )
    return None


def _bounds(search: _Search, lower: float, upper: float) -> Remedy | None:
    program, purpose = search.program, "To solve it with wider bounds"
    if any(end is not None for end in program.normalisation.row_bounds):
        program, purpose = _with_common_bounds(program), f"{purpose}, the same for every row"
    # One bound is sought among round numbers. Two move apart by one factor.
    widenings: list[tuple[list[float], Callable[[float], tuple[float, float]]]] = []
    if math.isfinite(upper):
        decade = math.floor(math.log10(upper))
        widenings.append((_round(decade, decade + 7), lambda high: (lower, max(high, upper))))
    if lower > 0:
        decade = math.ceil(math.log10(lower))
        widenings.append(
            ([*_round(decade - 6, decade)[:0:-1], 0], lambda low: (min(low, lower), upper))
        )
    if len(widenings) == 2:
        widenings.append(
            (_round(0, 6), lambda t: (_rounded(lower / t) if t < 1e6 else 0, _rounded(upper * t)))
        )

    def loosen(
        widen: Callable[[float], tuple[float, float]], amount: float
    ) -> tuple[Program, dict[str, Any]]:
        low, high = widen(amount)
        # The distance's domain may have set a limit that the user did not.
        limits = replace(
            program.normalisation,
            bounds=(low if lower > 0 else program.normalisation.bounds[0], high),
        )
        bounds = tuple(bound if math.isfinite(bound) else None for bound in (low, high))
        return replace(program, normalisation=limits), {"bounds": bounds}

    for amounts, widen in widenings:
        if found := search.least(amounts, partial(loosen, widen)):
            bounds = loosen(widen, found[0])[1]["bounds"]
            words = ", ".join("None" if bound is None else f"{bound:g}" for bound in bounds)
            return Remedy(
                Advice(purpose, "bounds", bounds, words=f"bounds=({words})"),
                found[1],
            )
    return None


def _with_common_bounds(program: Program) -> Program:
    """The program in which every row has the widest of the rows' own bounds."""
    from ..constraints.variables import ROW_BOUNDS

    common = replace(program.normalisation, row_bounds=(None, None))
    others = [one for one in program.requirements if one.name not in ROW_BOUNDS]
    return constraints_only(replace(program, normalisation=common), others)


@cache
def _round(first: int, last: int) -> list[float]:
    """The numbers of three significant digits from 10 ** first to 10 ** last."""
    below = [float(f"{n}e{decade - 2}") for decade in range(first, last) for n in range(100, 1000)]
    return [*below, float(f"1e{last}")]


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
