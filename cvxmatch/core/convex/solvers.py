"""The one place that calls a conic solver."""

from __future__ import annotations

import math
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.reductions.solvers.conic_solvers import clarabel_conif

from .. import checks
from ..control import Control
from ..errors import Advice, InputError

_CLARABEL = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11, "accept_unknown": True}

# The solvers' own tolerances leave errors of 1e-4 in an answer. Shorter steps cure most of
# Clarabel's failures on exponential cones, and its own scaling can spoil a problem that is scaled.
_SETTINGS: dict[str, list[dict[str, Any]]] = {
    "CLARABEL": [
        *(_CLARABEL | {"max_step_fraction": step} for step in (0.99, 0.8, 0.5)),
        _CLARABEL | {"equilibrate_enable": False, "tol_gap_abs": 1e-14, "tol_gap_rel": 1e-14},
    ],
    "ECOS": [{"abstol": 1e-11, "reltol": 1e-11, "feastol": 1e-11, "max_iters": 300}],
    "SCS": [{"eps_abs": 1e-10, "eps_rel": 1e-10, "max_iters": 50_000}],
    "OSQP": [{"eps_abs": 1e-10, "eps_rel": 1e-10, "max_iter": 50_000}],
    "PIQP": [{"eps_abs": 1e-11, "eps_rel": 1e-11}],
}
_PREFERRED = ("CLARABEL", "ECOS", "SCS")
MOST_ATTEMPTS = sum(len(_SETTINGS[name]) for name in _PREFERRED)
_ITERATION_LIMITS = dict.fromkeys(["CLARABEL", "OSQP", "PIQP"], "max_iter")
_ITERATION_LIMITS |= dict.fromkeys(["ECOS", "SCS"], "max_iters")
_TIME_LIMITS = dict.fromkeys(["CLARABEL", "OSQP", "HIGHS"], "time_limit")
_TIME_LIMITS |= {"SCS": "time_limit_secs"}


@dataclass(frozen=True)
class Attempt:
    """One solver's try.

    Attributes:
        status: "solved", which means only that the variables hold finite values; or else what the
            solver says, such as "infeasible" or "unbounded". None of it is a proof.
    """

    solver: str
    status: str

    @property
    def solved(self) -> bool:
        """Whether the variables hold values."""
        return self.status == "solved"


def installed() -> list[str]:
    """The solvers to try when none is named, in order."""
    return [name for name in _PREFERRED if name in cp.reductions.solvers.defines.INSTALLED_SOLVERS]


def attempts(problem: cp.Problem, control: Control, gp: bool = False) -> Iterator[Attempt]:
    """Solve by one solver and setting after another, for as long as the caller asks.

    A solve writes into the problem's variables, so none of them may be shared with the user.
    """
    names = [control.solver] if control.solver else installed()
    # Options that come without a solver's name are for the first.
    for name in names[:1] if control.solver_options else names:
        try:
            with np.errstate(all="ignore"):
                compiled = problem.get_problem_data(name, gp=gp, solver_opts={})
        except cp.SolverError as error:
            if control.solver:
                raise InputError(
                    f"{name} does not take this kind of problem.",
                    advice=[Advice("To use a solver that does", "solver", "CLARABEL")],
                ) from error
            continue
        for settings in _SETTINGS.get(name, [{}]):
            if control.out_of_time:
                return
            yield Attempt(name, _solve(problem, name, compiled, settings, control))


def first_solved(problem: cp.Problem, control: Control, rough: bool = False) -> Attempt:
    """The first attempt that a solver calls optimal, infeasible or unbounded; else the last one.

    Args:
        rough: Whether an answer that the solver calls inaccurate will do.
    """
    attempt = Attempt("The solver", "out of time")
    enough = (cp.OPTIMAL, cp.OPTIMAL_INACCURATE) if rough else (cp.OPTIMAL,)
    for attempt in attempts(problem, control):
        if attempt.status in (cp.INFEASIBLE, cp.UNBOUNDED) or (
            attempt.solved and problem.status in enough
        ):
            break
    return attempt


def _solve(problem: cp.Problem, name: str, compiled: Any, settings: Any, control: Control) -> str:
    data, chain, inverse = compiled
    settings = dict(settings)
    if control.max_iter is not None:
        option = _ITERATION_LIMITS[checks.choice("solver for max_iter", name, _ITERATION_LIMITS)]
        settings[option] = control.max_iter
    if name in _TIME_LIMITS and control.seconds_left < math.inf:
        settings[_TIME_LIMITS[name]] = max(control.seconds_left, 1e-6)
    settings |= control.solver_options or {}
    try:
        if name == "CLARABEL":
            inverse[-1].solver_options = settings
            raw = _clarabel(data, settings, control.verbose)
        else:
            raw = chain.solve_via_data(problem, data, verbose=control.verbose, solver_opts=settings)
    except Exception as error:  # Solvers raise every kind, down to a bare Exception.
        if control.solver_options:
            raise InputError(f"{name} does not take these solver_options: {error}") from None
        return str(error).split(". ")[0]
    if _was_interrupted(name, raw):
        raise KeyboardInterrupt
    with np.errstate(all="ignore"):
        # Unlike `unpack_results`, this raises no warning: accuracy is for the certificate to judge.
        solution = chain.invert(raw, inverse)
        if solution.status not in cp.settings.SOLUTION_PRESENT:
            return str(solution.status)
        values = [*solution.primal_vars.values(), *solution.dual_vars.values()]
        if not all(np.isfinite(value).all() for value in values):
            return "numerical error"
        problem.unpack(solution)
    return "solved"


def _clarabel(data: Any, settings: dict[str, Any], verbose: bool) -> Any:
    """Call Clarabel as CVXPY does, but so that Ctrl-C stops it at the next iteration."""
    import clarabel

    size, pressed = len(data["c"]), list[bool]()
    solver = clarabel.DefaultSolver(
        sp.triu(data.get("P", sp.csc_array((size, size)))).tocsc(),
        *(data[key] for key in ("c", "A", "b")),
        clarabel_conif.dims_to_solver_cones(data["dims"]),
        clarabel_conif.CLARABEL.parse_solver_opts(verbose, settings),
    )
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        return solver.solve()
    solver.set_termination_callback(lambda _: bool(pressed))
    signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        raw = solver.solve()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed:
        raise KeyboardInterrupt
    return raw


def _was_interrupted(name: str, raw: Any) -> bool:
    """These solvers catch Ctrl-C themselves, and report it as a status."""
    if name == "SCS":
        return bool(raw["info"]["status_val"] == -5)
    if name == "ECOS":
        return bool(raw["info"]["exitFlag"] == -4)
    return name == "OSQP" and raw.info.status == "interrupted"
