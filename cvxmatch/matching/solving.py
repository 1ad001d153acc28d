"""Running a method, and judging what it offers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core import methods
from ..core.arrays import Floats
from ..core.certificate import THE_BOUND, TOL, Certificate
from ..core.control import Control
from ..core.errors import CvxmatchError, InputError
from ..core.methods import SolverResult
from .certificate import Judgement, certify
from .infeasibility.proofs import proves
from .program import Program
from .route import Route
from .rule import WeightRule
from .solvers.registry import METHODS

# On so few rows the conic route is quick enough to be worth a try whatever the odds.
_SECOND_TRY = 20_000
# On so few rows, weights that only just pass, or pass with no proof, are worth more tries.
_CHEAP = 2000


@dataclass
class Outcome:
    """Where a method ended: with certified weights, a proof that there are none, or neither.

    Attributes:
        program: The form of the problem that the method was given.
        result: The last result that was judged.
        weights, judgement: What came of it, if it offered weights.
        failures: Why each conic solver gave nothing.
    """

    method: str
    program: Program
    result: SolverResult = field(default_factory=SolverResult)
    weights: Any = None
    judgement: Judgement | None = None
    failures: dict[str | None, str] = field(default_factory=dict)

    @property
    def is_solved(self) -> bool:
        """Whether the weights passed."""
        return self.judgement is not None and self.judgement.certificate.ok

    @property
    def is_proved(self) -> bool:
        """Whether they passed with a proof."""
        return self.is_solved and self.judgement is not None and self.judgement.certificate.proved

    @property
    def is_unbounded(self) -> bool:
        """Whether it is said, though not proved, that the objective falls without limit."""
        return "unbounded" in self.failures.values() and self.result.solver is None

    @property
    def is_infeasible(self) -> bool:
        """Whether the result is a proof of infeasibility."""
        return self.result.infeasible


def solve(program: Program, method: str, control: Control, **options: Any) -> Outcome:
    """Run a method, or else the fastest that accepts the program and the options."""
    if method == "auto":
        return _by_the_fastest(program, control, **options)
    if method == "cvxpy" and program.written is not None and not METHODS[method].obstacle(program):
        from .constraints.placing import as_written

        program = as_written(program)
    results = methods.run(METHODS, method, program, control, **options)
    return judge(program, method, results, control)


def _by_the_fastest(program: Program, control: Control, **options: Any) -> Outcome:
    """Where the fastest method falls short on declarations, the conic route has a turn."""
    method, reason = Route.of(program)
    obstacle = METHODS["cvxpy"].obstacle(program)
    if reason and obstacle:
        raise InputError(
            f"Only the conic route can take {reason}, and it cannot handle {obstacle}."
        )
    if method in ("newton", "rows") and (control.solver or control.solver_options):
        method = "cvxpy"
    if method == "rows" and not obstacle:
        # The passes may take about as long as a few conic solves would.
        options = {"passes": min(150 + len(program.design.table) / 20, 1000)} | options
    first = solve(program, method, control, **options)
    is_settled = first.is_proved or first.is_infeasible or control.out_of_time
    if is_settled or obstacle or method not in ("reduced", "rows") or control.max_iter is not None:
        return first
    is_small = len(program.design.table) <= _SECOND_TRY
    if first.is_solved:
        second = solve(program, "cvxpy", control) if is_small and method == "rows" else first
        return second if second.is_proved else first
    if not is_small and (method == "reduced" or first.is_unbounded):
        return first
    second = solve(program, "cvxpy", control)
    return second if second.is_solved or second.is_infeasible or second.is_unbounded else first


def judge(
    program: Program, method: str, results: Iterable[SolverResult], control: Control
) -> Outcome:
    """Stop at the first proof. An answer that only just passes is kept in case no better comes."""
    outcome, passed, judged = Outcome(method, program), [], 0
    for result in results:
        _check_shapes(program, method, result)
        if result.infeasible:
            if proves(program, result):
                return Outcome(method, program, result)
        elif result.primal is None and result.multipliers is None:
            outcome.failures[result.solver] = result.failure
        else:
            weights, weighted = _weigh(program, result)
            if result.multipliers is None:
                result = replace(_borrowed(program, method, control), infeasible=False)
            judgement = certify(program, weighted, result, control.tol)
            outcome = Outcome(method, program, result, weights, judgement, outcome.failures)
            found, judged = judgement.certificate, judged + 1
            if (result.solver and result.primal is not None) or not control.iterations:
                control.record(found.objective, found.lower_bound, found.violation)
            if found.ok:
                passed.append(((not found.proved, judgement.stray), outcome))
                rough = judgement.stray > 0.02 * math.sqrt(control.tol)
                if found.proved and not rough:
                    return outcome
            if passed and (judged >= 20 or program.design.count > _CHEAP):
                break
    return min(passed, key=lambda pair: pair[0])[1] if passed else outcome


def _check_shapes(program: Program, method: str, result: SolverResult) -> None:
    design, primal, multipliers = program.design, result.primal, result.multipliers
    if multipliers is not None and np.shape(multipliers) != (design.size,):
        raise InputError(f"The method {method!r} must give {design.size:,} multipliers.")
    is_implied = program.distance is not None or program.rows is not None
    needs_primal = not is_implied and multipliers is not None and not result.infeasible
    if needs_primal if primal is None else np.shape(primal) != (design.observations,):
        raise InputError(f"The method {method!r} must give {design.observations:,} ratios.")


def _borrowed(program: Program, method: str, control: Control) -> SolverResult:
    """The multipliers of the fastest other method, for one that gives none."""
    others = [name for name in methods.applicable(METHODS, program) if name != method]
    return solve(program, others[0], control.inner()).result if others else SolverResult()


def _weigh(program: Program, result: SolverResult) -> Any:
    """The weights that a result stands for: as the user gets them, and paired with the rows."""
    design, ratios = program.design, result.primal
    if ratios is None:
        assert result.multipliers is not None
        with np.errstate(all="ignore"):
            return design.weigh(WeightRule.of(program, result))
    weights = program.normalisation.weights(design.expand(ratios), design.table)
    return weights, design.beside(weights)


def verify(program: Program, weights: Any, tol: float) -> Certificate:
    """Judge anyone's weights against the best multipliers that can be had."""
    weighted = program.design.beside(weights)
    # A variable of the user's inside a sum over rows must be free to suit the candidate.
    has_linked = program.rows is not None and bool(program.rows.linked)
    method = (
        "cvxpy"
        if has_linked and len(program.design.table) <= _SECOND_TRY and weighted.only
        else "auto"
    )
    outcome = solve(program, method, Control(min(tol, TOL)))
    program = outcome.program
    result = SolverResult() if outcome.is_infeasible else outcome.result
    judgement = certify(program, weighted, result, tol)
    if program.form is not None and judgement.values and not judgement.certificate.ok:
        from ..core.convex.witness import best_point

        judgement = certify(
            program, weighted, result, tol, best_point(program.form, judgement.values)
        )
    found = judgement.certificate
    if found.feasible and not found.optimal and not program.on_single_rows:
        # Where the targets barely determine some row, the candidate's own small misses move it.
        # The multipliers of the targets that it does meet allow for that.
        met = np.where(program.exact & ~program.zeroed, judgement.statistics, program.target)
        nearby = solve(replace(program, target=met), "auto", Control(min(tol, TOL)))
        if nearby.is_solved and (
            second := certify(program, weighted, nearby.result, tol).certificate
        ):
            return second
    if outcome.is_infeasible:
        return replace(found, optimal=False, lower_bound=math.inf, basis="a proof of infeasibility")
    # Multipliers that fall short of the optimum are no evidence against a candidate.
    if found.feasible and not found.optimal and not outcome.is_solved:
        return replace(found, worst=THE_BOUND)
    return found


def failure(outcome: Outcome, control: Control) -> CvxmatchError:
    """The error for an outcome that is neither solved nor infeasible."""
    program = outcome.program
    if outcome.is_unbounded:
        return InputError(
            "The objective is unbounded: the penalties can fall without limit. Bound the variables "
            "in them, or the weights."
        )
    reasons = ["It found no proof of infeasibility either"]
    reasons += [
        f"{solver or 'The small problem'} says: {status}"
        for solver, status in outcome.failures.items()
    ]
    if outcome.judgement is not None:
        reasons.append(repr(outcome.judgement.certificate))
    for index in np.flatnonzero(~program.is_share & (program.scale < 1e-4))[:1]:
        reasons.append(_outlier(program, int(index)))
    last = outcome.weights
    if last is None:
        last = program.normalisation.weights(
            np.ones(len(program.design.table)), program.design.table
        )
    return control.failure(
        outcome.method, ". ".join(reasons) + ".", last, methods.applicable(METHODS, program)
    )


def _outlier(program: Program, index: int) -> str:
    """Name the value that dwarfs the rest of a mean's."""
    pick = np.eye(1, program.design.size, index)[0]

    def furthest(values: Floats) -> float:
        return float(values[abs(values).argmax()])

    standard = program.design.blocks.reduce(
        lambda block: furthest(block.scores(pick)), lambda a, b: max(a, b, key=abs)
    )
    term, part = next((term, part) for term, part in program.split(pick) if part.any())
    value = term.in_units(part * standard) @ part
    return f"One value in {program.label(index)} is {value:,.12g}, which dwarfs the rest: check it"
