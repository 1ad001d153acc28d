"""The proof that comes with every answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from html import escape
from typing import Any, Protocol

TOL = 1e-6
# What `worst` says when the fault is not the answer's: no good bound was found, or one was refuted.
THE_BOUND = "the lower bound"


@dataclass(frozen=True, repr=False)
class Certificate:
    """How far an answer is from feasible and from optimal, worked out from the problem itself.

    Attributes:
        feasible: Whether the violation is within the tolerance.
        optimal: Whether the answer is as good as any, within the tolerance.
        violation: The worst miss of a constraint, relative to how much that constraint can vary.
        objective: The answer's objective.
        lower_bound: A value that no feasible answer can beat, which may be −∞.
        worst: The name of what misses most.
        tol: The tolerance.
        basis: Where the lower bound comes from, or what was checked if there is none.
        proved: Whether `optimal` rests on a proved bound. If not, the answer was only checked.
    """

    feasible: bool
    optimal: bool
    violation: float
    objective: float
    lower_bound: float
    worst: str
    tol: float
    basis: str = "weak duality"
    proved: bool = field(default=True, kw_only=True)

    @property
    def ok(self) -> bool:
        """Whether the answer is both feasible and optimal."""
        return self.feasible and self.optimal

    @property
    def gap(self) -> float:
        """The objective less the lower bound. An infeasible answer can make it negative."""
        return self.objective - self.lower_bound

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        figures = f"violation {self.violation:.1e}, gap {self.gap:.1e}"
        if not self.feasible:
            return f"Not feasible: {figures}; worst is {self.worst}"
        if not self.optimal and self.worst == THE_BOUND:
            return f"Feasible, but no bound was found that decides if it is optimal: {figures}"
        if not self.optimal:
            return f"Not optimal: {figures}; worst is {self.worst}"
        if not self.proved:
            return f"Checked by {self.basis}, but not proved: violation {self.violation:.1e}"
        return f"Certified by {self.basis}: {figures}"

    def _repr_html_(self) -> str:
        mark = "✓" if self.ok else "✗"
        return f'<p class="tex2jax_ignore mathjax_ignore">{mark} {escape(repr(self))}</p>'


class Certifiable[Proof: Certificate](Protocol):
    """A problem that can judge an answer."""

    def certify(self, candidate: Any, tol: float = TOL) -> Proof: ...


def verify[Proof: Certificate](
    problem: Certifiable[Proof], candidate: object, tol: float = TOL
) -> Proof:
    """Judge anyone's answer to a problem.

    Args:
        problem: A `Matching`, a `DualDistribution` or a `TargetedDensity`.
        candidate: The weights, the distribution or the kernels' weights; or a solution.
        tol: The relative violation and gap to allow.

    Returns:
        The certificate, which is true if the candidate is feasible and optimal.

    Raises:
        InputError: The candidate is not numbers of the right shape.

    >>> import cvxmatch as cm
    >>> problem = cm.Matching([["a"], ["a"], ["b"]], {0: {"a": 0.5, "b": 0.5}})
    >>> cm.verify(problem, [0.75, 0.75, 1.5]).ok
    True
    >>> uneven = cm.verify(problem, [0.5, 1.0, 1.5])
    >>> uneven.feasible, uneven.optimal
    (True, False)
    """
    return problem.certify(candidate, tol)
