"""How far and how long a solve may go, and the record of its run."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import checks
from .certificate import TOL
from .errors import Advice, ConvergenceError, InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Control:
    """The options of `solve` that are the same for every problem. Its clock starts when it is made.

    Attributes:
        tol: The certificate's tolerance.
        max_iter: The most iterations that the user allows, if any.
        time_limit: The most seconds that the user allows, if any.
        verbose: Whether to print each iteration.
        solver: The conic solver that the user named, if any.
        solver_options: Settings for that solver.
        iterations: What `record` was given, with each iteration's number and time.
    """

    tol: float = TOL
    max_iter: int | None = None
    time_limit: float | None = None
    verbose: bool = False
    solver: str | None = None
    solver_options: Mapping[str, Any] | None = None
    started: float = field(default_factory=time.perf_counter)
    iterations: list[tuple[int, float, float, float, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        checks.amount("tol", self.tol)
        if self.max_iter is not None:
            checks.count("max_iter", self.max_iter)
        if self.time_limit is not None:
            checks.amount("time_limit", self.time_limit, infinite=True)
        if not isinstance(self.solver_options, Mapping | None):
            raise InputError(f"solver_options must be a dict, not {self.solver_options!r}.")
        if self.solver is not None:
            from cvxpy.reductions.solvers.defines import INSTALLED_SOLVERS

            name = str(self.solver).upper()
            self.solver = checks.choice("or uninstalled solver", name, INSTALLED_SOLVERS)

    @property
    def seconds_left(self) -> float:
        """The time until the limit, which is infinite if there is none."""
        return (self.time_limit or math.inf) - (time.perf_counter() - self.started)

    @property
    def out_of_time(self) -> bool:
        """Whether the time limit has passed."""
        return self.seconds_left <= 0

    def steps(self, default: int | None = None) -> Iterator[int]:
        """Count iterations up to `max_iter`, or else a method's default, while time remains."""
        counted = itertools.islice(itertools.count(), self.max_iter or default)
        return itertools.takewhile(lambda _: not self.out_of_time, counted)

    def inner(self, budget: float = math.inf, **options: Any) -> Control:
        """A silent control for a part of the work, which ends within this one's time limit."""
        return Control(time_limit=max(min(budget, self.seconds_left), 1e-9), **options)

    def record(self, objective: float, lower_bound: float = math.nan, violation: float = 0) -> None:
        """Add an iteration to the history."""
        number, seconds = len(self.iterations), time.perf_counter() - self.started
        self.iterations.append((number, objective, lower_bound, float(violation), seconds))
        if self.verbose:
            print(
                f"iteration {number:>3}  objective {objective:<16.9g} lower bound "
                f"{lower_bound:<16.9g} violation {violation:.1e}  {seconds:.3f} s"
            )

    def history(self) -> pd.DataFrame:
        """The run as a table."""
        import pandas as pd

        columns = ["iteration", "objective", "lower_bound", "violation", "seconds"]
        return pd.DataFrame(self.iterations, columns=columns)

    def failure(
        self, method: str, reason: str, last: Any, fastest: Sequence[str] = ()
    ) -> ConvergenceError:
        """The error for a run that ends with neither an answer nor a proof that there is none.

        Args:
            fastest: The methods that accept the problem, with the fastest first.
        """
        what, advice = "did not converge", []
        if self.out_of_time and self.time_limit:
            what += f" within the time limit of {self.time_limit:g} s"
            advice.append(
                Advice("To let it take longer", "time_limit", max(10 * self.time_limit, 60))
            )
        elif self.max_iter is not None:
            advice.append(Advice("To let it go on", "max_iter", max(10 * self.max_iter, 10_000)))
        elif fastest and method != fastest[0]:
            advice.append(Advice("To use the method that fails least", "method", fastest[0]))
        cause = f"The method {method!r} {what}. {reason}".rstrip()
        return ConvergenceError(cause, self.history(), last, advice=advice)
