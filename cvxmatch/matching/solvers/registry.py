"""The methods that solve a matching problem. `solve`, `compare` and the command all read this."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.control import Control
from ...core.methods import Method, SolverResult
from ..program import Program
from .jacobi import jacobi
from .newton import newton

# The row-level problem needs about 400 bytes for each row and term.
MOST_ENTRIES = 12_000_000
# With declarations, the Hessian is written out.
MOST_STATISTICS = 6000
# The method for sums over rows solves a dense conic problem in these at every step.
MOST_BESIDE_ROWS = 800


def _reduced(program: Program, control: Control, **options: Any) -> Iterator[SolverResult]:
    from .reduced import reduced  # CVXPY takes a second to load, so it waits until it is needed.

    return reduced(program, control, **options)


def _by_rows(program: Program, control: Control, **options: Any) -> Iterator[SolverResult]:
    from .by_rows.method import by_rows

    return by_rows(program, control, **options)


def _conic(program: Program, control: Control) -> Iterator[SolverResult]:
    from .conic.route import conic

    return conic(program, control)


def single_rows(program: Program) -> str | None:
    """What keeps the weights from being a function of the multipliers."""
    if program.distance is None:
        return "a distance that is not a cm.Distance"
    return "declarations on single rows" if program.on_single_rows else None


def declarations(program: Program) -> str | None:
    """What keeps a program from being solved without CVXPY."""
    return single_rows(program) or ("declared constraints or penalties" if program.form else None)


def _too_many_statistics(program: Program) -> str | None:
    if (count := program.design.size - 1) > MOST_STATISTICS:
        return f"{count:,} statistics (the limit is {MOST_STATISTICS:,})"
    return None


def _not_on_statistics(program: Program) -> str | None:
    return _too_many_statistics(program) or single_rows(program)


def _not_lifted(program: Program) -> str | None:
    if program.rows is None:
        return program.inseparable or "a problem with nothing declared on single rows"
    declared = sum(variable.size for variable in program.places)
    if (count := declared + np.count_nonzero(program.band)) > MOST_BESIDE_ROWS:
        limit = f"the limit beside sums over rows is {MOST_BESIDE_ROWS:,}"
        return f"{count:,} declared or banded statistics ({limit})"
    return _too_many_statistics(program)


def _too_many_rows(program: Program) -> str | None:
    design = program.design
    entries = len(design.table) * (1 + sum(len(t.levels) if t.is_mean else 1 for t in design.terms))
    if entries > MOST_ENTRIES:
        return f"{entries:,} entries (rows × terms), past the limit of {MOST_ENTRIES:,}"
    return None if design.blocks.only else "a Dask table"


METHODS = {
    "newton": Method(newton, ("start",), declarations),
    "jacobi": Method(jacobi, ("start", "damping"), declarations),
    "reduced": Method(_reduced, ("start", "solver"), _not_on_statistics),
    "rows": Method(_by_rows, ("start", "passes"), _not_lifted),
    "cvxpy": Method(_conic, ("solver",), _too_many_rows),
}
