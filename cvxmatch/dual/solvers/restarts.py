"""The expected error can have several minima, so local methods are run from several starts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, cycle, islice

import numpy as np

from ...core.arrays import Floats
from ...core.control import Control
from ...core.convex.simplex import Simplex
from ..objectives import Expansion, Polynomial
from ..program import DualResult, Program

# A quick, accurate local method: from an allowed start to a KKT point.
type Descent = Callable[[Polynomial, Simplex, Floats, Control], Expansion]

RESTARTS = 24
_SLOW_RESTARTS = 4


def search(program: Program, control: Control, descend: Descent) -> Expansion:
    """The lowest KKT point found: by one descent if that is proved global, else by many."""
    polynomial, region = program.error.polynomial(control), program.region
    start = program.start if region.holds(program.start) else region.interior(program.start)
    best = descend(polynomial, region, start, control)

    def lower(start: Floats) -> Expansion:
        found = descend(polynomial, region, start, control.inner(max_iter=control.max_iter))
        if found.value >= best.value - 1e-12 * best.scale:
            return best
        control.record(found.value)
        return found

    if control.out_of_time or program.prove(best, branch=False).proved:
        return best
    # Restarts on a large polynomial, or through CVXPY, are dear.
    affordable = max(int(5e6 / polynomial.errors.size), 3)
    for start in islice(_starts(program), min(affordable, RESTARTS if region.is_whole else 8)):
        best = lower(start)
    for _ in range(RESTARTS):
        if control.out_of_time or (better := program.prove(best, branch=True).better) is None:
            break
        best = lower(better)
    return best


def with_restarts(
    program: Program, control: Control, slow: Callable[[Floats, float], Floats], descend: Descent
) -> Iterator[DualResult]:
    """Run a slow local method from one start after another. A search only sets the mark to meet.

    Args:
        slow: A function from a start, and an error that is low enough, to a distribution.
    """
    polynomial, region = program.error.polynomial(control), program.region
    best = search(program, control.inner(), descend)
    # The best basin may be too narrow for a random start to hit, so the last start is beside it.
    beside = 0.999 * best.p + 0.001 * region.interior(program.start)
    for start in chain(islice(_starts(program), _SLOW_RESTARTS), [beside]):
        p = slow(start, best.value + control.tol / 10 * best.scale)
        yield DualResult(primal=p, objective="list", reference=best.p)
        bottom = descend(polynomial, region, p, control.inner())
        if bottom.value < best.value:
            yield DualResult(primal=p, objective="list", reference=bottom.p)
        # Another start can help a run that ended in another basin, but not one that was cut short.
        if bottom.value <= best.value + control.tol / 2 * best.scale:
            return


def _starts(program: Program) -> Iterator[Floats]:
    """The given start, then the uniform distribution, then seeded random ones."""
    region, rng = program.region, np.random.default_rng(0)
    yield region.interior(program.start)
    yield region.interior(np.full(region.size, 1 / region.size))
    for concentration in cycle([2.0, 0.3]):
        yield region.interior(rng.dirichlet(np.full(region.size, concentration)))
