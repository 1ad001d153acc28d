"""The declarations that some of a problem's options stand for."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import cvxpy as cp

from ...core.convex.declarations import Requirement
from ...core.errors import InputError
from ...tables.table import Table
from ..program import Program
from .variables import ROW_BOUNDS, Ratios, RowConstant


def distance_penalty(function: Callable[..., Any], table: Table) -> Any:
    """A distance as a penalty. Rows of base weight zero must not count in it."""
    if table.kept is not None:
        with contextlib.suppress(ValueError):  # It may hold an array for the other rows alone.
            if getattr(function(Ratios(table.length, rescaled=True)), "shape", ()):
                return divergence(function, table.length)
    return divergence(function, table.length, table.keep)


def divergence(
    function: Callable[..., Any], length: int, keep: Callable[[Any], Any] = lambda vector: vector
) -> Any:
    """Σ p φ(r) over some rows, if a function gives a value for each; or else its own scalar."""
    everyone = Ratios(length, rescaled=True)
    ratios = keep(everyone)
    written = function(ratios)
    if not isinstance(written, cp.Expression) or written.shape not in ((), ratios.shape):
        raise InputError("A distance must return a CVXPY scalar, or a value for each ratio.")
    if not written.is_convex():
        raise InputError("The distance is not convex by CVXPY's rules (DCP).")
    if any(variable is not everyone for variable in written.variables()):
        raise InputError("A distance may use only the ratios. Put other variables in penalize.")
    return keep(RowConstant(length)) @ written if written.shape else written


def ess_floor(weights: Any, total: float, size: float) -> cp.Constraint:
    """(Σ w)² / Σ w² ≥ size, as a cone."""
    shares = weights / total
    constraint = math.sqrt(size) * cp.norm2(shares) <= cp.sum(shares)
    constraint.floor = size
    return constraint.set_label(f"min_ess({size:g})")


def row_bounds(program: Program) -> list[Requirement]:
    """The bounds that differ from row to row."""
    length, found = program.design.table.length, []
    for side, name in enumerate(ROW_BOUNDS):
        if program.normalisation.row_bounds[side] is not None:
            excess = Ratios(length, rescaled=False) - RowConstant(length, side)
            found.append(Requirement(name, excess if side else -excess, False, implied=True))
    return found
