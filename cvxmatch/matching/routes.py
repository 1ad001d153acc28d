"""Each method's way from a problem to certified weights, a disproof, or the reason for neither."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.certificate import TOL, Certificate
from ..core.errors import ConvergenceError, InputError
from ..core.history import History
from ..core.solution import uncertified
from ..tables.partitioned import PartitionedTable
from .auditing import audit_partitions, audit_rows, names_in
from .certificate import Audit, Bound, Sums
from .distances import Quadratic
from .feasibility import plain_proof, proof_from
from .passes import Pass
from .program import Program
from .solution import MatchingSolution
from .solvers.curvature import MOST_DENSE
from .solvers.jacobi import jacobi
from .solvers.newton import newton
from .weigher import Weigher

if TYPE_CHECKING:
    from .problem import Matching
    from .solvers.conic import RowLevel

_RESCALE = " If a declaration squares large numbers, divide them by their unit first."


@dataclass
class DisprovedError(Exception):
    """The problem is infeasible. The direction is zero when a conic solver holds the proof."""

    proof: Floats


@dataclass
class Hints:
    """The latest proof and the latest multipliers in a series of like problems."""

    proof: Floats | None = None
    start: Floats | None = None


def fastest(program: Program) -> str:
    """The fastest method that can solve a program."""
    if program.on_single_rows or (program.declarations and program.rows.size > MOST_DENSE):
        return "cvxpy"
    return "reduced" if program.declarations else "newton"


def by_multipliers(problem: Matching, method: str, tol: float, **options: Any) -> MatchingSolution:
    """The methods that climb the dual function: "newton", "jacobi" and "reduced"."""
    history, cells, weighting = History(), problem._layout.cells, problem._weighting
    climb = _climb(problem._program, method, tol, history, options)

    def weights(point: Pass) -> Any:
        if point.ratios is None:
            return Weigher(problem, point.multipliers).weigh(problem._source.train)
        return weighting.weights(cells.expand(weighting.multiples(point.ratios)))

    reason = climb.trouble
    if climb.bound is not None:
        sums = climb.point.responses.reduce(lambda r: Sums.of(r.rows, r.link, r.ratios))
        audit = Audit(problem._program, sums, names_in(problem), values=climb.values)
        certificate = audit.certify(climb.bound, tol)
        if certificate.ok and climb.point.error <= tol:
            return MatchingSolution(
                problem,
                weights(climb.point),
                method,
                climb.solver,
                certificate,
                audit.statistics,
                audit.values,
                climb.point.multipliers,
                climb.bound,
                history,
            )
        reason = reason or ("Its weights are still moving" if certificate.ok else repr(certificate))
    _check_posed(climb.trouble, options.get("solver"))
    raise ConvergenceError(
        f"The method {method!r} did not converge in {max(len(history) - 1, 0):,} iterations, and "
        f"found no proof of infeasibility. {reason}. Try "
        + ("a smaller damping, " if "damping" in options else "")
        + "a larger max_iter, another method, or a strength."
        + (_RESCALE if method == "reduced" else ""),
        history.table(),
        weights(climb.last or climb.point),
    )


def by_cvxpy(
    problem: Matching, tol: float, solver: str | None = None, max_iter: int | None = None
) -> MatchingSolution:
    """The weights are the conic solver's own; the fast path, where it applies, sets the bound."""
    history, weighting, declarations = History(), problem._weighting, problem._program.declarations
    row_level = _row_level(problem, problem._row_program)
    multipliers, fast = _fast_bound(problem, tol)
    failures, weights, certified = {}, None, []
    for tries, (name, found) in enumerate(row_level.solve(solver, max_iter), 1):
        if found == "infeasible" and fast is None:
            raise DisprovedError(np.zeros(problem._program.rows.size))
        if isinstance(found, str):
            failures[name] = found
            continue
        weights = weighting.weights(weighting.multiples(row_level.answer))
        values = declarations.declared.values() if declarations else None
        audit = audit_rows(problem, weights, fast or found, values)
        certificate = audit.certify(fast or found, tol)
        history.add(certificate.objective, certificate.lower_bound, certificate.violation)
        failures[name] = repr(certificate)
        if certificate.ok:
            found = fast or found
            parts = certificate, audit.statistics, audit.values, multipliers, found, history
            certified.append(
                (audit.stray[0], MatchingSolution(problem, weights, "cvxpy", name, *parts))
            )
        # Weights that only just pass are worth two more tries, which are with shorter steps.
        if certified and (certified[-1][0] <= 0.02 * math.sqrt(tol) or tries >= 3):
            break
    if certified:
        return min(certified, key=lambda pair: pair[0])[1]
    reasons = uncertified(failures)
    if weights is None:
        _check_posed(reasons, solver)
    method = fastest(problem._program)
    advice = (
        "Try fewer rows, or the quadratic distance." if method == "cvxpy" else f"Try {method=}."
    )
    raise ConvergenceError(
        f"{reasons} {advice}" + (_RESCALE if declarations else ""),
        history.table(),
        weights,
    )


def verify(problem: Matching, weights: Any, tol: float) -> Certificate:
    """Judge anyone's weights against the best bound that can be had."""
    nothing = np.zeros(problem._program.rows.size)
    try:
        multipliers, bound = _fast_bound(problem, tol)
        if bound is None:
            solved = by_cvxpy(problem, min(tol, TOL))
            bound = solved._bound
    except DisprovedError:
        multipliers, bound = None, Bound(math.inf, "a proof of infeasibility", nothing, None)
    if isinstance(train := problem._source.train, PartitionedTable):
        certificate = audit_partitions(problem, train, weights, multipliers).certify(bound, tol)
        return replace(certificate, optimal=False) if bound.value == math.inf else certificate
    weights = checks.vector("The weights", weights, train.length)
    if not (finite := np.isfinite(weights)).all():
        worst = f"row {finite.argmin()}, whose weight is {weights[finite.argmin()]}"
        return Certificate(False, False, math.inf, math.nan, bound.value, worst, tol)
    with np.errstate(over="ignore", invalid="ignore"):
        certificate = audit_rows(problem, weights, bound, None).certify(bound, tol)
    return replace(certificate, optimal=False) if bound.value == math.inf else certificate


def disprove(problem: Matching, program: Program, hints: Hints | None = None) -> Floats | None:
    """A proof that a variant of a problem's program is infeasible, if one turns up."""
    program, hints = _constraints_only(program), hints or Hints()
    if (proof := plain_proof(program)) is not None:
        return proof
    if hints.proof is not None and (proof := proof_from(program, hints.proof)) is not None:
        return proof
    if (method := fastest(program)) == "cvxpy":
        on_rows = replace(program, rows=problem._layout.cells.each)
        _, found = next(_row_level(problem, on_rows).solve(None, None))
        return np.zeros(program.rows.size) if found == "infeasible" else None
    try:
        point = _climb(
            program, method, 1e-3, History(), {"max_iter": 50, "start": hints.start}
        ).point
    except DisprovedError as disproved:
        hints.proof = disproved.proof
        return disproved.proof
    hints.start = point.multipliers if point.error <= 1e-3 else None
    return None


def _check_posed(trouble: str, solver: str | None) -> None:
    """Tell apart the conic failures that no more iterations could cure."""
    if "unbounded" in trouble and "infeasible_or_unbounded" not in trouble:
        raise InputError(
            "The objective is unbounded: the penalties can fall without limit. Bound the variables "
            "in them, or the weights."
        )
    if solver is not None and "cannot solve this problem" in trouble:
        raise InputError(
            f"The solver {solver!r} does not take this kind of problem. Use solver='CLARABEL'."
        )


@dataclass(frozen=True)
class _Climb:
    point: Pass
    bound: Bound | None
    last: Pass | None = None
    values: dict[int, Any] | None = None
    solver: str | None = None
    trouble: str = ""


def _climb(
    program: Program, method: str, tol: float, history: History, options: dict[str, Any]
) -> _Climb:
    if method == "reduced":
        from .solvers.reduced import reduced

        end = reduced(program, tol, history, **options)
        proof, climb = (
            end.proof,
            _Climb(end.point, end.bound, None, end.values, end.solver, end.trouble),
        )
    else:
        run = (newton if method == "newton" else jacobi)(program, tol, history, **options)
        bound = Bound(run.best.dual, "weak duality", run.best.multipliers, run.best.ratios)
        proof, climb = run.proof, _Climb(run.best, bound, run.last)
    if proof is not None:
        raise DisprovedError(proof)
    return climb


def _fast_bound(problem: Matching, tol: float) -> tuple[Floats | None, Bound | None]:
    """The fast path's multipliers, and its bound on single rows, if it applies and converges."""
    program = problem._program
    if (method := fastest(program)) == "cvxpy":
        _climb(_constraints_only(replace(program, declarations=None)), "newton", TOL, History(), {})
        return None, None
    climb = _climb(program, method, min(tol, TOL), History(), {})
    if climb.bound is None or climb.point.error > max(tol, TOL):
        return None, None
    ratios = climb.point.ratios
    ratios = None if ratios is None else problem._layout.cells.expand(ratios)
    return climb.point.multipliers, replace(climb.bound, ratios=ratios)


def _constraints_only(program: Program) -> Program:
    """A program that is feasible just when this one is, and as easy as can be to solve."""
    declarations = program.declarations
    if declarations is not None:
        declared = replace(declarations.declared, penalties=())
        declarations = replace(declarations, declared=declared) if declared.constraints else None
    return replace(
        program,
        precision=np.where(program.hard, math.inf, 0),
        distance=Quadratic(),
        bounds=(program.lower, program.upper),
        declarations=declarations,
    )


def _row_level(problem: Matching, program: Program) -> RowLevel:
    from .solvers.conic import RowLevel

    return RowLevel(program, [r.name for r in problem._layout.readings], problem._weighting)
