"""The least loosening that makes an infeasible problem solvable."""

from __future__ import annotations

import bisect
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
from ..solving import solve
from .proofs import proves

# From changes to a problem's arguments, the new problem and its program.
Restate = Callable[[dict[str, Any]], tuple[Any, Program]]

_SECONDS_TO_SEARCH = 8.0


def disprove(program: Program, method: str, search: Control) -> SolverResult | None:
    """A proof that a program of constraints alone is infeasible, if one turns up soon."""
    outcome = solve(
        program,
        method,
        search.inner(
            tol=1e-3, max_iter=50 if method == "auto" and not program.on_single_rows else None
        ),
    )
    return outcome.result if outcome.is_infeasible else None


def remedies(
    program: Program, conflict: Sequence[str], restate: Restate, method: str, control: Control
) -> list[Remedy]:
    """The least band and the least widening of the bounds, each only if it is seen to solve."""
    search = _Search(program.constraints_only(), restate, method, control.inner(_SECONDS_TO_SEARCH))
    found = [_band(search, conflict)]
    # Each trial takes several passes over a Dask table, so there one way out will do.
    if program.design.blocks.only or not found[0]:
        found.append(_bounds(search, *program.normalisation.bounds))
    return list(filter(None, found))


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
        self._proof: SolverResult | None = None

    def least(
        self, amounts: Sequence[float], loosen: Callable[[float], tuple[Program, dict[str, Any]]]
    ) -> tuple[float, Any] | None:
        """The first amount that solves, and the problem that it makes.

        Args:
            loosen: For an amount, the loosened constraints and the changes to the arguments.
        """

        def feasible(amount: float) -> bool:
            program = loosen(amount)[0]
            if self._control.out_of_time or (self._proof and proves(program, self._proof)):
                return False
            proof = disprove(program, self._method, self._control)
            self._proof = proof or self._proof
            return proof is None

        if not feasible(amounts[-1]):
            return None
        first = bisect.bisect_left(amounts, True, hi=len(amounts) - 1, key=feasible)
        for amount in (amounts[first + k] for k in (0, 1, 10, 100) if first + k < len(amounts)):
            if self._control.out_of_time:
                break
            try:
                problem, program = self._restate(loosen(amount)[1])
            except InputError:  # A band can free a share or a total that a mean needs fixed.
                return None
            if solve(program, self._method, self._control.inner()).is_solved:
                return amount, problem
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
    program = search.program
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
                Advice(
                    "To solve it with wider bounds", "bounds", bounds, words=f"bounds=({words})"
                ),
                found[1],
            )
    return None


@cache
def _round(first: int, last: int) -> list[float]:
    """The numbers of three significant digits from 10 ** first to 10 ** last."""
    below = [float(f"{n}e{decade - 2}") for decade in range(first, last) for n in range(100, 1000)]
    return [*below, float(f"1e{last}")]


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
