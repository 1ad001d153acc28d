"""Which method a program will take, and why."""

from __future__ import annotations

from typing import NamedTuple

from ..core.methods import applicable
from .program import Program
from .solvers.registry import METHODS


class Route(NamedTuple):
    """What `method="auto"` will do.

    Attributes:
        method: The method that it starts with.
        reason: If that is the conic route, what keeps the problem off the fast path.
    """

    method: str
    reason: str = ""

    @classmethod
    def of(cls, program: Program) -> Route:
        """The fastest method that accepts a program; or the conic route, which will say why not."""
        method = next(iter(applicable(METHODS, program)), "cvxpy")
        fast = METHODS["rows" if program.on_single_rows else "reduced"]
        return cls(method, fast.obstacle(program) or "") if method == "cvxpy" else cls(method)

    def __str__(self) -> str:
        return f"{self.method!r}, because of {self.reason}" if self.reason else repr(self.method)
