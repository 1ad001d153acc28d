"""The constraints and penalties that users write in CVXPY."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.perspective import PerspectiveAtom
from cvxpy.expressions.leaf import Leaf

from ..errors import InputError, listing
from .expressions import Values, leaves, nodes, split_zeros, substitute, value_of


@dataclass(frozen=True, eq=False)
class Requirement:
    """A constraint in standard form: expression ≤ 0, or expression = 0.

    Attributes:
        implied: Whether it follows from a declaration, as an atom's domain does.
        floor: If it is a floor on the effective sample size, that floor.
    """

    name: str
    expression: cp.Expression
    is_equality: bool
    implied: bool = False
    floor: float | None = None

    @classmethod
    def of(cls, name: str, constraint: cp.Constraint, implied: bool = False) -> Requirement:
        """The standard form of any convex constraint."""
        kinds, args = cp.constraints, constraint.args
        if isinstance(constraint, kinds.Equality | kinds.Zero | kinds.Inequality | kinds.NonPos):
            expression = constraint.expr
        elif isinstance(constraint, kinds.NonNeg):
            expression = -args[0]
        elif isinstance(constraint, kinds.SOC):
            axis = constraint.axis if args[1].ndim == 2 else None
            expression = cp.norm(args[1], 2, axis=axis) - args[0]
        elif isinstance(constraint, kinds.PSD):
            expression = -cp.lambda_min(cp.symmetric_wrap((args[0] + args[0].T) / 2))
        elif isinstance(constraint, kinds.ExpCone):
            expression = args[0] + cp.rel_entr(args[1], args[2])
        elif isinstance(constraint, kinds.PowCone3D):
            x, y, z, alpha = (cp.vec(arg, order="C") for arg in (*args, constraint.alpha))
            expression = _power_cone(cp.vstack([x, y]), z, cp.vstack([alpha, 1 - alpha]))
        elif isinstance(constraint, kinds.PowConeND):
            factors, alpha = (e.T if constraint.axis else e for e in (args[0], constraint.alpha))
            expression = _power_cone(factors, args[1], alpha)
        else:
            raise InputError(
                f"{name} is a {type(constraint).__name__}, which cannot be declared. Write it as "
                "convex <= concave or affine == affine."
            )
        is_equality = isinstance(constraint, kinds.Equality | kinds.Zero)
        return cls(name, expression, is_equality, implied, getattr(constraint, "floor", None))

    @property
    def miss(self) -> cp.Expression:
        """How far each entry is from holding, which is negative where there is room to spare."""
        return cp.abs(self.expression) if self.is_equality else self.expression

    def constraint(self) -> cp.Constraint:
        """A new CVXPY constraint, labelled with the name."""
        stated = self.expression == 0 if self.is_equality else self.expression <= 0
        return stated.set_label(self.name)


@dataclass(frozen=True, eq=False)
class Declarations:
    """Named convex constraints, and convex penalties to add to an objective.

    Attributes:
        parameters: After `frozen`, the value that each parameter had.
        penalty_names: Each penalty's label, or else its number.
        floors: After `frozen`, the least value of each expression that a domain bounds below.
    """

    requirements: tuple[Requirement, ...] = ()
    penalties: tuple[cp.Expression, ...] = ()
    parameters: Values = field(default_factory=dict)
    floors: Values = field(default_factory=dict)
    penalty_names: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.requirements or self.penalties)

    def subject_to(self, constraints: Iterable[Any]) -> Declarations:
        """These and some more, each named by its label, or else by its number and its subject."""
        named = {requirement.name: requirement for requirement in self.requirements}
        for number, constraint in enumerate(_flatten(constraints), len(named) + 1):
            if not isinstance(constraint, cp.Constraint):
                raise InputError(f"constraint {number} is {constraint!r}, not a CVXPY constraint.")
            name = constraint.label or f"constraint {number}{_subject(constraint)}"
            name = f"{name} ({number})" if name in named else name
            _check(name, constraint, constraint.is_dcp())
            if constraint.size:
                named[name] = Requirement.of(name, constraint)
        return replace(self, requirements=tuple(named.values()))

    def penalize(self, penalties: Iterable[Any]) -> Declarations:
        """These and some more."""
        added = list(_flatten(penalties))
        for penalty in added:
            if not isinstance(penalty, cp.Expression) or penalty.size != 1:
                raise InputError(f"A penalty is a scalar CVXPY expression, not {_brief(penalty)}.")
            _check("The penalty", penalty, penalty.is_convex())
        numbered = enumerate(added, len(self.penalties) + 1)
        return replace(
            self,
            penalties=(*self.penalties, *(cp.sum(one) if one.shape else one for one in added)),
            penalty_names=(*self.penalty_names, *(p.label or f"penalty {k}" for k, p in numbered)),
        )

    def changing(self, name: str, change: Callable[[Requirement], Requirement]) -> Declarations:
        """These, with one requirement changed."""
        changed = (change(one) if one.name == name else one for one in self.requirements)
        return replace(self, requirements=tuple(changed))

    @property
    def names(self) -> list[str]:
        """Those of the constraints, and then of the penalties."""
        return [*(one.name for one in self.requirements), *self.penalty_names]

    @cached_property
    def penalty(self) -> cp.Expression:
        """The sum of the penalties."""
        return sum(self.penalties, cp.Constant(0.0))

    @property
    def expressions(self) -> list[cp.Expression]:
        """Every requirement's expression, and then the penalty."""
        return [*(requirement.expression for requirement in self.requirements), self.penalty]

    @cached_property
    def variables(self) -> list[cp.Variable]:
        """Every variable that appears."""
        return leaves(*self.expressions, kind=cp.Variable)

    def rewritten(self, parameters: Values) -> Declarations:
        """The same with numbers for some parameters, and the zeros that a divergence forces."""
        requirements, implied = [], []
        penalties = [Requirement("the penalty", penalty, False) for penalty in self.penalties]
        for one in (*self.requirements, *penalties):
            expression, zeros = split_zeros(substitute(one.expression, parameters))
            requirements.append(replace(one, expression=expression))
            if zeros:
                name = f"the zeros of the divergence in {one.name}"
                implied.append(Requirement(name, cp.hstack(zeros), is_equality=True, implied=True))
        count = len(self.requirements)
        return replace(
            self,
            requirements=(*requirements[:count], *implied),
            penalties=tuple(one.expression for one in requirements[count:]),
            parameters=parameters,
        )

    def valued(self, but: type | tuple[type, ...] = ()) -> Declarations:
        """The same with their present values in place of all parameters, but for some kinds."""
        bounds = [constraint.expr for v in self.variables for constraint in v.domain]
        parameters = leaves(*self.expressions, *bounds, kind=cp.Parameter)
        values = {p: value_of(p) for p in parameters if not isinstance(p, but)}
        return self.rewritten({**values, **self.parameters})

    def frozen(self) -> Declarations:
        """The same with numbers for all parameters, and with every domain as a requirement."""
        fixed = self.valued()
        values = fixed.parameters
        domains, floors = {}, {}
        for one in (*fixed.requirements, Requirement("the penalty", fixed.penalty, False)):
            matrices = [v for v in one.expression.variables() if v.ndim == 2 and v.is_symmetric()]
            for constraint in [*one.expression.domain, *(v == v.T for v in matrices)]:
                low, high = constraint.args[0], constraint.args[-1]
                if isinstance(constraint, cp.constraints.Inequality) and not leaves(low):
                    floors[high] = low.value
                # The domain of x³ for a convex x is not convex: CVXPY reads it as pos(x)³.
                if constraint.is_dcp() and constraint.variables():
                    domain = Requirement.of(f"the domain of {one.name}", constraint, implied=True)
                    key = tuple(
                        str(side) if side.is_constant() else id(side) for side in (low, high)
                    )
                    domains[key] = replace(domain, expression=substitute(domain.expression, values))
        return replace(fixed, requirements=(*fixed.requirements, *domains.values()), floors=floors)


def _power_cone(factors: cp.Expression, z: cp.Expression, alpha: cp.Expression) -> cp.Expression:
    """|z| − Π factors ** alpha, for each column."""
    factors, alpha = (cp.reshape(e, (-1, z.size), order="C") for e in (factors, alpha))
    means = [cp.geo_mean(factors[:, j], alpha.value[:, j], approx=False) for j in range(z.size)]
    return cp.abs(cp.vec(z, order="C")) - cp.hstack(means)


def _flatten(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, list | tuple | Iterator):
            yield from _flatten(item)
        else:
            yield item


def _subject(constraint: cp.Constraint) -> str:
    """What a constraint is about. A problem's own variables say that themselves."""
    subjects = dict.fromkeys(v.subject for v in constraint.variables() if hasattr(v, "subject"))
    return f" on {listing(subjects, most=3)}" if subjects else ""


def _check(name: str, declared: Any, follows_rules: bool) -> None:
    """Refuse a declaration that is not convex, or has a part that cannot be used."""
    faults = [_fault(node) for node in nodes(declared) if isinstance(node, cp.Expression)]
    if not follows_rules:
        faults.append(
            "is not convex by CVXPY's rules (DCP). Write it as convex <= concave or "
            "affine == affine, and multiply out any ratio."
        )
    if fault := next(filter(None, faults), None):
        raise InputError(f"{name}, {_brief(declared)}, {fault}")


def _fault(node: cp.Expression) -> str | None:
    if isinstance(node, PerspectiveAtom) or not isinstance(node, Atom | Leaf):
        return (
            "uses partial_optimize, indicator or perspective. Declare what is inside it directly: "
            "your own variables are minimised over in any case."
        )
    if node.is_complex():
        return "is complex. Write its real and imaginary parts separately."
    if isinstance(node, cp.Constant):
        if np.isnan(node.value.data if sp.issparse(node.value) else node.value).any():
            return "holds NaN. Fill or drop the missing values."
    elif isinstance(node, cp.Variable):
        if node.attributes["boolean"] or node.attributes["integer"]:
            return f"is not convex: {node.name()} takes whole values."
        if node.attributes["diag"] or node.attributes["sparsity"]:
            return f"has the sparse variable {node.name()}. Use a vector of its entries."
    return None


def _brief(expression: object) -> str:
    text = " ".join(str(expression).split())
    return text if len(text) <= 80 else text[:79] + "…"
