"""The closed-form update of Baum and Eagon, which never raises the error, and is slow."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.arrays import Floats
from ...core.control import Control
from ..objectives import Polynomial
from ..program import DualResult, Program
from .newton import newton
from .restarts import with_restarts


def run(program: Program, control: Control) -> Iterator[DualResult]:
    """The update from one start after another, to be judged against Newton's optimum."""
    f = program.error.polynomial(control)
    return with_restarts(program, control, lambda p, _: multiplicative(f, p, control), newton)


def multiplicative(polynomial: Polynomial, start: Floats, control: Control) -> Floats:
    """Repeat p ∝ p (max E − g / n).

    That is the safe step. Lowering the ceiling max E lengthens it, which is kept while f falls.
    """
    point, ceiling, stride = polynomial.at(start), float(polynomial.errors.max()), 1.0
    for _ in control.steps(200_000):
        control.record(point.value)
        if point.kkt_gap <= control.tol / 10:
            break
        given = point.gradient / polynomial.lattice.n
        top = float(given.max())
        moved = point.p * (top + (ceiling - top) / stride + 1e-9 * point.scale - given)
        trial = polynomial.at(moved / moved.sum())
        if trial.value < point.value:
            point, stride = trial, min(stride * 2, 1e12)
        elif stride > 1:
            stride = max(stride / 8, 1)
        else:
            break
    return point.p
