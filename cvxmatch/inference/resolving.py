"""Solving a problem again under other base weights, with the same edges and targets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.certificate import Certificate
from ..core.control import Control
from ..core.methods import SolverResult
from ..matching import solving
from ..matching.design.design import Design
from ..matching.program import Program
from ..matching.sensitivity import Sensitivity
from ..matching.solution import MatchingSolution
from ..matching.solvers.dual_function import DualPoint
from ..matching.solvers.newton import newton
from ..tables.table import Table
from ..tables.terms import Total
from .sample import Sample
from .schemes import Replicate


class Resolver:
    """Gives each replicate's certified weights.

    Where only the masses change, the rows stay coded as they are, and every replicate starts from
    the solution's multipliers and its Hessian. Any other replicate is a `Matching` of its own.
    """

    def __init__(self, solution: MatchingSolution, sample: Sample, aim: float) -> None:
        """`aim` is the error at which to ask for a certificate."""
        self._solution, self._table, self._aim = solution, sample.table, aim
        self._base = (
            np.ones(len(sample.table)) if sample.table.weights is None else sample.table.weights
        )
        for part in sample.parts if sample.table.weights is None else ():
            self._base[part.rows] = part.fit.program.normalisation.mean
        self._fit = fit = sample.parts[0].fit
        program = fit.program
        self._has_moving_sums = not fit.total_is_known and any(
            isinstance(term.term, Total) for term in program.design.terms
        )
        self._is_whole = fit.tables is solution.tables
        is_plain = not (
            program.form or program.on_single_rows or program.observed or fit.tables.units
        )
        # A mean that is soft or banded depends on its deviation, which the masses change.
        is_plain &= bool((program.exact | program.is_share).all())
        self._stays_coded = is_plain and self._is_whole and not self._has_moving_sums
        self._inverse: Floats | None = None
        if self._stays_coded:
            ratios = program.link.ratios(program.design.rows.scores(fit.rule.multipliers))
            root = Sensitivity(fit.judgement, fit.result, ratios).root
            self._inverse = None if root is None else root @ root.T

    def __call__(self, replicate: Replicate) -> tuple[Floats, Certificate]:
        """A weight for each of the user's rows, and their certificate."""
        base = self._base if replicate.factors is None else self._base * replicate.factors
        if self._stays_coded and replicate.target_factors is None:
            kept = np.flatnonzero(base > 0)
            outcome = self._on_coded_rows(kept, base[kept])
            if outcome.is_solved and outcome.judgement:
                weights = np.zeros(len(base))
                weights[kept] = outcome.weights
                return self._table.spread(weights), outcome.judgement.certificate
        solution = self._as_a_problem(base, replicate)
        return solution.weights, solution.certificate

    def _on_coded_rows(self, kept: Any, base: Floats) -> solving.Outcome:
        program, tol = self._fit.program, self._solution.control.tol
        table = Table(np.empty((len(kept), 0)), self._table.role, base)
        rows = program.design.rows.reweighted(kept, base, 1 / table.mass)
        total = program.normalisation.total if self._fit.total_is_known else table.mass
        scales = {"total": total, "mean": total / len(kept), "stretch": total / table.mass}
        normalisation = replace(program.normalisation, **scales)  # type: ignore[arg-type]
        assert program.distance is not None
        program = replace(
            program,
            design=Design(table, program.design.terms, rows),
            normalisation=normalisation,
            distance=program.distance.between(*normalisation.ratio_bounds),
        )
        return solving.judge(program, "newton", self._results(program), Control(tol))

    def _results(self, program: Program) -> Iterator[SolverResult]:
        """Broyden's steps from the solution's Hessian, while each cuts the error enough."""
        multipliers, inverse, last = self._fit.rule.multipliers, self._inverse, None
        while inverse is not None:
            point, rate = DualPoint(program, multipliers), 1.0
            if last is not None:
                rate = point.error / last.error
                if not rate < 1 / 3:
                    break
                step, answer = multipliers - last.multipliers, last.residual - point.residual
                along = step @ inverse
                inverse = inverse + np.outer(step - inverse @ answer, along / (along @ answer))
            multipliers = multipliers + inverse @ point.residual
            # The next error can be foreseen, so the certificate makes the pass that shows it.
            if point.error * rate <= self._aim:
                yield SolverResult(multipliers=multipliers)
                break
            last = point
        yield from newton(program, Control(self._solution.control.tol), multipliers)

    def _as_a_problem(self, base: Floats, replicate: Replicate) -> MatchingSolution:
        _, factors, target_factors = replicate
        solution, target = self._solution, self._solution.tables.target
        changes: dict[str, Any] = {"base_weights": self._table.spread(base)}
        if target_factors is not None and isinstance(target, Table):
            drawn = target_factors if target.weights is None else target_factors * target.weights
            changes["target_weights"] = target.spread(drawn * (target.mass / drawn.sum()))
        if self._has_moving_sums and self._is_whole:
            changes["total"] = float(base.sum())
        copies = None if factors is None else self._table.spread(factors)
        problem = solution.problem.with_same_edges(copies, **changes)
        start = None if solution.method == "cvxpy" else solution
        again: MatchingSolution = problem.solve(tol=solution.control.tol, start=start)
        return again
