"""The methods that `solve` and `compare` know. A new one needs only an entry here.

A method may yield a plain `SolverResult`, whose distribution is then judged as `verify` would.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...core.control import Control
from ...core.methods import Method
from ..lattice import size
from ..program import DualResult, Program
from ..regression import Linear
from . import large_sample, multiplicative, newton, stochastic

MOST_GP_TERMS = 50_000
# With constraints, each of Newton's steps is dense in all the points.
MOST_CONSTRAINED_POINTS = 2_500


def _gp(program: Program, control: Control) -> Iterator[DualResult]:
    from . import gp  # It loads CVXPY.

    return gp.run(program, control)


def _multiplicative_obstacle(program: Program) -> str | None:
    return program.error.too_many if program.region.is_whole else "constraints"


def _gp_obstacle(program: Program) -> str | None:
    if program.error.too_many:
        return program.error.too_many
    if (terms := size(program.region.size, program.error.n)) > MOST_GP_TERMS:
        return f"{terms:,} terms, which is past the limit of {MOST_GP_TERMS:,}"
    name = program.region.nonlinear
    return name and f"{name!r}, which is not linear in p"


def _large_sample_obstacle(program: Program) -> str | None:
    if not isinstance(program.error.model, Linear):
        return "a misfit, or a learner other than linear regression, as 'stochastic' can"
    if not program.region.is_whole and program.region.size > MOST_CONSTRAINED_POINTS:
        return f"constraints on more than {MOST_CONSTRAINED_POINTS:,} points"
    return None


METHODS: dict[str, Method] = {
    "newton": Method(newton.run, obstacle=lambda program: program.error.too_many),
    "multiplicative": Method(multiplicative.run, obstacle=_multiplicative_obstacle),
    "gp": Method(_gp, options=("solver",), obstacle=_gp_obstacle),
    "stochastic": Method(stochastic.run, options=("random_state",)),
    "large_sample": Method(large_sample.run, options=("solver",), obstacle=_large_sample_obstacle),
}
