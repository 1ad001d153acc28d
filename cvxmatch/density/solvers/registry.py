"""The methods that `solve` and `compare` know, fastest first. A new one needs only an entry here.

A method yields α for each row of the sample. If it gives no multipliers, they are found as `verify`
finds them.
"""

from __future__ import annotations

from ...core.methods import Method
from ..program import Program
from . import conic, interior, pivoting


def _interior_obstacle(program: Program) -> str | None:
    return None if program.region.is_whole else "constraints"


def _pivoting_obstacle(program: Program) -> str | None:
    if not program.folds:
        return "a loss other than the squared one with epsilon=0"
    return _interior_obstacle(program)


METHODS: dict[str, Method] = {
    "pivoting": Method(pivoting.run, options=("start",), obstacle=_pivoting_obstacle),
    "interior": Method(interior.run, obstacle=_interior_obstacle),
    "cvxpy": Method(conic.run, options=("solver",)),
}
