"""A problem's unknown distribution as users meet it: a CVXPY variable, and constraints on it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ..control import Control
from ..errors import InputError
from .simplex import Simplex

if TYPE_CHECKING:
    import cvxpy as cp

    from .declarations import Declarations


@dataclass(frozen=True, eq=False)
class Unknown:
    """A vector in the simplex. CVXPY is loaded only once its variable is asked for.

    Attributes:
        positive: Whether the variable is declared positive, as a geometric program needs.
        made: The variable, shared with the unknowns that `subject_to` derives.
    """

    name: str
    size: int
    positive: bool = False
    declarations: Declarations | None = None
    made: dict[str, cp.Variable] = field(default_factory=dict)

    @property
    def variable(self) -> cp.Variable:
        """The CVXPY variable."""
        import cvxpy as cp

        variable = cp.Variable(self.size, self.name, pos=self.positive)
        variable.subject = self.name
        return self.made.setdefault(self.name, variable)

    def subject_to(self, constraints: Iterable[object]) -> Unknown:
        """The same with more constraints."""
        from .declarations import Declarations

        declarations = (self.declarations or Declarations()).subject_to(constraints)
        if not declarations.requirements:
            return self
        # Only problems' own variables have a subject, and another problem's is a mistake.
        owned = [v for v in declarations.variables if hasattr(v, "subject")]
        if len(owned) != 1 or owned[0] is not self.variable:
            raise InputError(
                f"These constraints do not use this problem's own variable, problem.{self.name}."
            )
        return replace(self, declarations=declarations)

    def constraints(self) -> list[cp.Constraint]:
        """Labelled copies of the constraints, in the user's own variables and parameters."""
        if self.declarations is None:
            return []
        return [one.constraint() for one in self.declarations.rewritten({}).requirements]

    def region(self, control: Control) -> Simplex:
        """Where the vector may lie, for one solve."""
        if self.declarations is None:
            return Simplex(self.name, self.size)

        from .region import Region

        return Region(self.variable, self.declarations, control)
