"""The least and the greatest value that a program's constraints allow an expression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..core.control import Control
from . import solving
from .program import Program
from .relaxing import hard_only, restated
from .solving import Outcome


class Range(NamedTuple):
    """The two ends: numbers, or arrays for a vector. An end with no limit is infinite."""

    low: Any
    high: Any


def minimise(
    program: Program, expression: Any, requirements: Sequence[Any], method: str, control: Control
) -> Outcome:
    """Minimise a convex scalar under the hard terms, the bounds and some declared constraints."""
    alone = restated(hard_only(program), None, requirements, [expression])
    return solving.solve(alone, method, control)
