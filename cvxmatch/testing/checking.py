"""Running someone's solver on the instances, and shrinking what it gets wrong."""

from __future__ import annotations

import contextlib
import textwrap
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

import numpy as np

from ..core import checks
from ..core.arrays import Floats
from ..core.certificate import TOL, Certificate
from ..core.errors import CvxmatchError, InfeasibleError, InputError, listing
from ..display import text
from .families import instances
from .instance import Instance

type Solver = Callable[[Any], object]
_SHRUNK = 3  # How many of the smallest failures are shrunk.


class _Options(TypedDict, total=False):
    seed: int
    tol: float
    infeasible: bool
    shrink_seconds: float


@dataclass(frozen=True, repr=False, eq=False)
class Failure:
    """An instance that a solver got wrong. It prints as code that can be pasted.

    Attributes:
        instance: The problem.
        reason: What was wrong.
        given: The solver's answer, if it was one of the right shape.
        certificate: The judgement on that answer.
    """

    instance: Instance
    reason: str
    given: Floats | None = None
    certificate: Certificate | None = None

    @property
    def expected(self) -> Floats | None:
        """The right answer, or None if the problem is infeasible."""
        return self.instance.answer

    def __repr__(self) -> str:
        lines = [f"# {text.printable(self.reason, 300)}", f"instance = {self.instance!r}"]
        answers = {"right": self.expected, "yours": self.given}
        if shown := {name: values for name, values in answers.items() if values is not None}:
            entries = enumerate(zip(*shown.values(), strict=True))
            rows = [[i, *(f"{x:.7g}" for x in row)] for i, row in entries]
            lines.append(textwrap.indent(text.table([self.instance.unknown, *shown], rows), "# "))
        return "\n".join(lines)


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """How a solver fared.

    Attributes:
        checked: How many instances were tried.
        failures: Those on which it is wrong.
        smallest_failure: The least instance found on which it is wrong, or None.
    """

    checked: int
    failures: list[Failure]
    smallest_failure: Failure | None

    @property
    def ok(self) -> bool:
        """Whether every answer was right."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.ok:
            return f"Right on all {self.checked} instances."
        names = listing((failure.instance.name for failure in self.failures), most=8)
        return (
            f"Wrong on {len(self.failures)} of {self.checked} instances: {names}.\n"
            f"The smallest failure found:\n\n{self.smallest_failure!r}"
        )


def check_solver(
    solve: Solver,
    kind: str = "hard",
    *,
    seed: int = 0,
    tol: float = TOL,
    infeasible: bool = True,
    shrink_seconds: float = 2.0,
) -> Report:
    """Try a solver on seeded instances, and shrink a failure to a minimal one.

    Args:
        solve: A function from an instance to its weights, p or α. To say that a problem is
            infeasible, it returns None or "infeasible", or raises `InfeasibleError`. It gets its
            own copy of each instance, and whatever else it raises counts as a failure.
        kind: "hard", "soft", "bounded", "entropy", "dual" or "density".
        seed: Which instances are drawn.
        tol: The relative violation and gap to allow.
        infeasible: Whether to include problems that have no answer.
        shrink_seconds: How long to spend on shrinking, at most.

    Returns:
        The report, which is true if every answer was right.

    Raises:
        InputError: An argument cannot be used.

    >>> import cvxmatch as cm
    >>> report = cm.testing.check_solver(lambda instance: [1.0] * len(instance.codes))
    >>> report.ok, report.smallest_failure.instance.codes.shape
    (False, (2, 1))
    """
    if not callable(solve):
        raise InputError(f"solve must be a function of an instance, not {type(solve).__name__}.")
    checks.amount("tol", tol)
    cases = instances(kind, seed, infeasible)
    failures = [failure for case in cases if (failure := attempt(solve, case, tol))]
    seconds = checks.amount("shrink_seconds", shrink_seconds, zero=True, infinite=True)
    deadline = time.monotonic() + seconds
    shrunk = (_shrink(solve, one, tol, deadline) for one in sorted(failures, key=_size)[:_SHRUNK])
    return Report(len(cases), failures, smallest(shrunk))


def assert_solver(solve: Solver, kind: str = "hard", **options: Unpack[_Options]) -> None:
    """`check_solver`, for a test suite.

    Args:
        solve: A function from an instance to its answer.
        kind: The kind of instance.
        options: `seed`, `tol`, `infeasible` or `shrink_seconds`.

    Raises:
        AssertionError: An answer is wrong. It shows the smallest failure.
    """
    __tracebackhide__ = True
    if not (report := check_solver(solve, kind, **options)):
        raise AssertionError(repr(report))


def assert_solves(solve: Solver, instance: Instance, tol: float = TOL) -> None:
    """Check a solver on one instance, as in a test that is parametrised by `instances`.

    Args:
        solve: A function from an instance to its answer.
        instance: The problem.
        tol: The relative violation and gap to allow.

    Raises:
        AssertionError: The answer is wrong. It shows the smallest failure.
    """
    __tracebackhide__ = True
    if failure := attempt(solve, instance, tol):
        raise AssertionError(f"\n{_shrink(solve, failure, tol, time.monotonic() + 1)!r}")


def attempt(solve: Solver, instance: Instance, tol: float) -> Failure | None:
    """Run a solver on a copy of an instance, and judge what comes of it."""
    try:
        given = solve(replace(instance))
    except InfeasibleError:
        given = None
    except (Exception, SystemExit) as error:
        return Failure(instance, f"The solver raised {type(error).__name__}: {error}")
    if given is None or (isinstance(given, str) and given == "infeasible"):
        if instance.answer is None:
            return None
        return Failure(instance, "The solver called a feasible problem infeasible.")
    given = getattr(given, instance.unknown, given)
    try:
        values = checks.vector("The answer", given, instance.size[0])
    except InputError as error:
        return Failure(instance, str(error))
    if instance.answer is None:
        return Failure(instance, "The problem is infeasible, so the right answer is None.", values)
    with np.errstate(all="ignore"):
        certificate = instance.problem.certify(values, tol)
    return None if certificate.ok else Failure(instance, f"{certificate!r}.", values, certificate)


def smallest(failures: Iterable[Failure]) -> Failure | None:
    """The failure that is easiest to learn from."""
    return min(failures, key=_size, default=None)


def _size(failure: Failure) -> tuple[Any, ...]:
    # A wrong answer to a feasible problem teaches more than a missed infeasibility.
    return failure.expected is None, *failure.instance.size


def _shrink(solve: Solver, failure: Failure, tol: float, deadline: float) -> Failure:
    """Move to any simpler instance that is just as feasible and still fails, until none does."""

    for candidate in failure.instance.simpler():
        if time.monotonic() >= deadline:
            break
        with contextlib.suppress(CvxmatchError):  # A cut can leave a problem that is ill-posed.
            as_feasible = (candidate.answer is None) == (failure.expected is None)
            if as_feasible and (smaller := attempt(solve, candidate, tol)):
                return _shrink(solve, smaller, tol, deadline)
    return failure
