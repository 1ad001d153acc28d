"""What a method of solving is, and what it returns. Each problem keeps a registry of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import checks
from .arrays import Floats
from .control import Control
from .errors import Advice, InputError

if TYPE_CHECKING:
    from .convex.form import ConePoint


@dataclass(frozen=True, kw_only=True)
class SolverResult:
    """A method's claim. Nothing in it is believed until a certificate has judged it.

    Attributes:
        primal: The unknowns: ratios, a distribution or kernel weights. A matching method may
            leave them out, since its multipliers imply them.
        multipliers: The dual variables, from which the certificate works out a lower bound.
        cone_point: The same for the declared constraints, with the values of users' variables.
        infeasible: Whether the multipliers are offered as a proof that there is no answer.
        solver: The conic solver that was used, if any.
        failure: Why there is no answer, if there is none.
    """

    primal: Floats | None = None
    multipliers: Floats | None = None
    cone_point: ConePoint | None = None
    infeasible: bool = False
    solver: str | None = None
    failure: str = ""


@dataclass(frozen=True)
class Method:
    """An entry in a registry, which is a dict from names to methods with the fastest first.

    Attributes:
        run: `run(program, control, **options)` yields results, the most promising first. It is
            asked for another only if the last one was refused.
        options: What it takes beyond `tol`, `max_iter`, `time_limit` and `verbose`. With "solver"
            comes "solver_options"; both reach it in the control.
        obstacle: What in a program it cannot handle, as a phrase, or None.
    """

    run: Callable[..., Iterable[SolverResult]]
    options: tuple[str, ...] = ()
    obstacle: Callable[[Any], str | None] = lambda program: None


def applicable(registry: Mapping[str, Method], program: Any) -> list[str]:
    """The names of the methods that accept a program."""
    return [name for name, method in registry.items() if not method.obstacle(program)]


def run(
    registry: Mapping[str, Method], name: str, program: Any, control: Control, **options: Any
) -> Iterable[SolverResult]:
    """Start a method, unless it cannot handle the program or would have to ignore an option."""
    method = registry[checks.choice("method", name, ["auto", *registry])]
    options = {option: value for option, value in options.items() if value is not None}
    conic = [option for option in ("solver", "solver_options") if getattr(control, option)]
    taken = ["tol", "max_iter", "time_limit", "verbose", *method.options]
    if "solver" in taken:
        taken.append("solver_options")
    checks.no_other([*options, *conic], taken, f"The method {name!r}")
    if obstacle := method.obstacle(program):
        others = applicable(registry, program)
        advice = [Advice("To use one that can", "method", other) for other in others[:1]]
        raise InputError(f"The method {name!r} cannot handle {obstacle}.", advice=advice)
    return method.run(program, control, **options)
