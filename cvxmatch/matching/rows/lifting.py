"""Putting a small variable in the place of each sum over rows in some declarations.

Wherever an elementwise expression e of the weights is reduced to a number, that number becomes a
row statistic h. A reduction that is not a plain sum is the least such sum over a shared number τ:

    the sum of the k largest   =  min  k τ + Σ pos(e − τ)
    the p-norm                 =  min  (1 − 1/p) τ + Σ τ |e / τ|ᵖ / p
    log Σ exp(e)               =  min  τ − 1 + Σ exp(e − τ)

An elementwise inequality becomes a bound for each row if it can, and otherwise max(e) ≤ 0. What is
left is a small problem in shares, means and row statistics.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression

from ...core.convex.declarations import Declarations, Requirement
from ...core.convex.expressions import dense, evaluate, leaves
from ...core.convex.scaling import signed
from ..constraints.variables import Ratios, RowConstant, Weights
from .atoms import ATOMS
from .conversion import (
    ARITHMETIC,
    INDEXING,
    UNCHANGING,
    Entries,
    NotSeparableError,
    convert,
    is_unchanging,
)
from .variables import RowStatistic, SharedNumber

# The most sums that one matrix may make, and the most weights that may be picked out one by one.
_MOST_SUMS, _MOST_PICKED = 200, 20


@dataclass
class RowSum:
    """A row statistic: Σ summand over the rows, plus `outside`, which is affine in τ.

    Attributes:
        least_over: The place of the τ over which it is minimised, if any.
        argument: With such a τ, the expression whose entries τ is compared with.
        count: How many entries it is about the sum of.
        norm: If given, the summand is τ |argument / τ|^norm / norm in place of the above.
        is_positive: Whether its τ need never be below zero, since the entries never are.
        radius: For a norm that is only held under a number, that number, at which τ is fixed.
    """

    summand: Any = None
    outside: Any = 0.0
    least_over: int | None = None
    argument: Any = None
    norm: float | None = None
    count: float = 1.0
    is_positive: bool = False
    radius: float | None = None
    variable: RowStatistic = field(default_factory=RowStatistic)

    @property
    def is_link(self) -> bool:
        """Whether it is only a τ, which stands for a variable of the small problem."""
        return self.summand is None and self.argument is None

    @property
    def is_affine(self) -> bool:
        """Whether its multiplier may have either sign."""
        return self.argument is None and (self.summand is None or self.summand.is_affine())


class Lifting:
    """Some declarations as a small problem, the row statistics in it, and bounds for each row.

    Attributes:
        small: The declarations with no weights left in them.
        bounds: The requirements on each row's own weight, with each one's domain before it.
        shared: The numbers τ.

    Raises:
        NotSeparableError: Some declaration is not a sum over rows. The message names it.
    """

    def __init__(self, written: Declarations) -> None:
        self.sums: list[RowSum] = []
        self.bounds: list[Requirement] = []
        self.shared: list[SharedNumber] = []
        self._requirements: list[Requirement] = []
        self._linked: dict[Any, Any] = {}
        self._name = ""
        try:
            for one in written.requirements:
                self._name = one.name
                self._require(one)
            penalties = []
            for penalty, name in itertools.zip_longest(written.penalties, written.penalty_names):
                self._name = name or "the objective"
                penalties.append(self._lift(penalty, inside=False))
        except NotSeparableError as error:
            raise NotSeparableError(f"{self._name}, which {error}") from None
        self.small = Declarations(tuple(self._requirements), tuple(penalties), written.parameters)

    def note_domain(self, expression: Any) -> None:
        """Turn the domains of an elementwise expression's atoms into bounds."""
        for constraint in expression.domain:
            one = Requirement.of(f"the domain of {self._name}", constraint, implied=True)
            if one.expression.is_nonpos() or not one.expression.variables():
                continue
            if not self._is_bound(one.expression):
                raise NotSeparableError("has an atom whose domain is not a bound for each row")
            self.bounds.append(one)

    def _require(self, one: Requirement) -> None:
        expression = one.expression
        entries = expression if _is_elementwise(expression) else _each_entry(expression)
        if entries is not None and self._is_bound(entries):
            self.note_domain(entries)
            self.bounds.append(replace(one, expression=entries))
            return
        if entries is expression and expression.size > 1 and not one.is_equality:
            expression = cp.max(expression)
        lifted = self._lift(expression, inside=False)
        self._fix_radius(lifted)
        self._requirements.append(replace(one, expression=lifted))

    def _is_bound(self, expression: Any) -> bool:
        if not all(isinstance(variable, Weights) for variable in expression.variables()):
            return False
        try:
            return _probe(expression).has_rows
        except NotSeparableError:
            return False

    def _lift(self, node: Any, inside: bool) -> Any:
        """The same expression with no weights in it.

        Args:
            inside: Whether it is the argument of an atom that is not affine.
        """
        if not _has_rows(node):
            return node
        may_reduce = node.size == 1 or isinstance(node, (MulExpression, *INDEXING))
        if may_reduce and (reduced := self._reduce(node, inside)) is not None:
            return cp.reshape(reduced, node.shape, order="C")
        if not node.args:
            raise NotSeparableError("is not a sum over rows")
        inside = inside or not node.is_atom_affine()
        return node.copy([self._lift(arg, inside) for arg in node.args])

    def _reduce(self, node: Any, inside: bool) -> Any:
        """What stands for a reduction of an elementwise expression, or None if it is not one."""
        if type(node) is MulExpression and min(arg.ndim for arg in node.args) == 1:
            return self._product(node, inside)
        if not node.args or not _is_elementwise(vector := node.args[0]) or vector.size == 1:
            return None
        if isinstance(node, INDEXING) and node.size <= min(_MOST_PICKED, vector.size / 2):
            entries = cp.vec(node, order="C")
            return cp.hstack([self._sum(entries[k], inside) for k in range(node.size)])
        if isinstance(node, Sum | cp.norm1):
            return self._sum(vector if isinstance(node, Sum) else cp.abs(vector), inside)
        if isinstance(node, cp.quad_over_lin):
            if node.args[1].is_constant():
                return self._sum(cp.square(vector), inside) / node.args[1]
            below = self._lift(node.args[1], inside=True)
            return cp.quad_over_lin(self._norm(vector, 2.0, inside=True), below)
        if isinstance(node, cp.Pnorm) and node.p > 1:
            return self._norm(vector, float(node.p), inside)
        if isinstance(node, cp.max | cp.norm_inf | cp.sum_largest):
            entries = cp.abs(vector) if isinstance(node, cp.norm_inf) else vector
            return self._largest(entries, float(getattr(node, "k", 1)), inside)
        if isinstance(node, cp.min):
            return -self._largest(-vector, 1.0, inside)
        if isinstance(node, cp.log_sum_exp):
            tau, argument = self._new_shared(), self._with_shared(vector)
            return self._add(
                RowSum(cp.exp(argument - tau), tau - 1, tau.place, argument), node, inside
            )
        raise NotSeparableError(f"uses {type(node).__name__}, which is not a sum over rows")

    def _product(self, node: Any, inside: bool) -> Any:
        left, right = node.args
        factor, vector = (left, right) if left.is_constant() else (right.T, left)
        if not (_is_elementwise(vector) and vector.size > 1):
            return None
        if vector.ndim > 1:
            raise NotSeparableError("makes a matrix of the weights")
        if factor.ndim == 1:
            return self._sum(cp.multiply(factor, vector), inside)
        if node.size > min(_MOST_SUMS, vector.size / 2):
            raise NotSeparableError(f"makes {node.size:,} sums of the weights")
        matrix = dense(evaluate(factor, {}))
        return cp.hstack([self._sum(cp.multiply(one, vector), inside) for one in matrix])

    def _sum(self, summand: Any, inside: bool) -> Any:
        if not summand.is_convex():
            return -self._sum(-summand, inside)
        summand = self._with_shared(summand)
        return self._add(RowSum(summand), summand, inside)

    def _largest(self, entries: Any, count: float, inside: bool) -> Any:
        """A scalar that is added to every entry is taken outside."""
        terms = entries.args if isinstance(entries, AddExpression) else [entries]
        scalars = [(term, _as_scalar(term)) for term in terms if term.variables()]
        if outside := [(term, scalar) for term, scalar in scalars if scalar is not None]:
            rest = [term for term in terms if not any(term is taken for taken, _ in outside)]
            shift = self._lift(sum(scalar for _, scalar in outside), inside)
            return signed(
                self._largest(sum(rest[1:], rest[0]), count, inside) + count * shift, entries
            )
        count = min(count, entries.size)
        tau, argument = self._new_shared(), self._with_shared(entries)
        one = RowSum(
            cp.pos(argument - tau),
            count * tau,
            tau.place,
            argument,
            count=count,
            is_positive=entries.is_nonneg(),
        )
        return self._add(one, entries, inside)

    def _norm(self, entries: Any, power: float, inside: bool) -> Any:
        tau, argument = self._new_shared(), self._with_shared(entries)
        one = RowSum(None, (1 - 1 / power) * tau, tau.place, argument, power, is_positive=True)
        return self._add(one, cp.abs(entries), inside)

    def _add(self, one: RowSum, like: Any, inside: bool) -> Any:
        """Record a row statistic. Inside an atom it keeps its sign, which CVXPY's rules use."""
        if (entries := one.summand if one.argument is None else one.argument) is not None:
            _probe(entries)
            self.note_domain(entries)
        self.sums.append(one)
        if one.is_affine or not inside:
            return one.variable[0]
        return cp.pos(one.variable[0]) if like.is_nonneg() else signed(one.variable[0], like)

    def _new_shared(self) -> SharedNumber:
        self.shared.append(SharedNumber(len(self.shared)))
        return self.shared[-1]

    def _with_shared(self, node: Any) -> Any:
        """An elementwise expression, with a shared number for each scalar that varies."""
        if not node.variables() or isinstance(node, Weights):
            return node
        if isinstance(node, _ELEMENTWISE) or _is_elementwise(node):
            return node.copy([self._with_shared(arg) for arg in node.args])
        if node.size > 1:
            what = "a variable for each row" if not node.args else type(node).__name__
            raise NotSeparableError(f"uses {what} beside each row's own weight")
        if not node.is_affine():
            raise NotSeparableError(f"uses {type(node).__name__} inside a sum over rows")
        if node not in self._linked:
            self._linked[node] = value = self._lift(node, inside=True)
            if value.variables():
                self._linked[node] = tau = self._new_shared()
                difference = self._add(RowSum(outside=tau), tau, False) - cp.sum(value)
                name = f"the definition of a number in {self._name}"
                self._requirements.append(Requirement(name, difference, True, implied=True))
        return cp.reshape(self._linked[node], node.shape, order="C")

    def _fix_radius(self, lifted: Any) -> None:
        """In ‖e‖ ≤ c, the best τ is c wherever the constraint binds, which spares a search."""
        variables = lifted.variables()
        if len(variables) != 1 or lifted.size != 1 or not lifted.is_affine():
            return
        for one in self.sums:
            if one.norm and one.variable is variables[0]:
                at = [
                    float(np.sum(evaluate(lifted, {one.variable: np.full(1, h)}))) for h in (0, 1)
                ]
                # A second look, at the size of the first answer, finds its last digits.
                if at[0] < 0 and at[1] > at[0]:
                    guess = at[0] / (at[0] - at[1])
                    value = float(np.sum(evaluate(lifted, {one.variable: np.full(1, guess)})))
                    one.radius, one.least_over = guess * at[0] / (at[0] - value), None
                    one.outside = (1 - 1 / one.norm) * one.radius


_ELEMENTWISE = (*ARITHMETIC, *UNCHANGING, *ATOMS)
_AFFINE: dict[type, Callable[..., Any]] = {
    AddExpression: lambda *terms: sum(terms[1:], terms[0]),
    NegExpression: operator.neg,
    DivExpression: operator.truediv,
    cp.multiply: cp.multiply,
}


def _has_rows(node: Any) -> bool:
    return bool(leaves(node, kind=(Weights, RowConstant)))


def _is_elementwise(node: Any) -> bool:
    """Whether weights reach a node entry by entry, and not only through reductions."""
    if isinstance(node, Weights | RowConstant):
        return True
    passes = isinstance(node, (*_ELEMENTWISE, *INDEXING)) or is_unchanging(node)
    return passes and any(map(_is_elementwise, node.args))


def _each_entry(node: Any) -> Any:
    """From a · max(e) + b with constant a and b, the vector a e + b. So too min and norm_inf."""
    if node.size != 1:
        return None
    if isinstance(node, cp.max | cp.min | cp.norm_inf) and _is_elementwise(node.args[0]):
        return cp.abs(node.args[0]) if isinstance(node, cp.norm_inf) else node.args[0]
    varying = [arg for arg in node.args if not arg.is_constant()]
    if len(varying) != 1 or type(node) not in _AFFINE:
        return None
    inner = _each_entry(varying[0])
    args = (inner if arg is varying[0] else arg for arg in node.args)
    return None if inner is None else _AFFINE[type(node)](*args)


def _as_scalar(node: Any) -> Any:
    """The scalar that a vector repeats, or None if its entries may differ."""
    if node.size == 1 and not _is_elementwise(node):
        return cp.sum(node)
    if not isinstance(node, (*ARITHMETIC, *UNCHANGING)):
        return None
    args = [_as_scalar(arg) for arg in node.args]
    if any(arg is None for arg in args):
        return None
    return args[0] if isinstance(node, UNCHANGING) else node.copy(args)


def _probe(expression: Any) -> Entries:
    """The conversion of an expression, with 1 for the rows' own numbers."""
    return convert(expression, lambda leaf: 1.0)


def convertible(distance: Any, length: int) -> Any:
    """A distance's CVXPY form at the ratios, if the table of atoms covers it."""
    expression = distance.cvxpy(Ratios(length, rescaled=True))
    try:
        _probe(expression)
    except NotSeparableError as error:
        raise NotSeparableError(f"the distance, which {error}") from None
    return expression
