"""Rewriting declarations so that every number that a conic solver meets is near 1.

CVXPY gives each atom a variable of its own, in whatever units the atom has. A square of 1e-12 is
then lost beside the 1 in its cone. So each atom f(x) becomes s f(x / s), or its like, where s is
the size that x takes at a few typical points.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.wraps import nonneg_wrap, nonpos_wrap

from ..arrays import Floats
from .declarations import Declarations
from .expressions import dense, evaluate, leaves, nodes

# f(s x) = s f(x) for these; and the second kind also move with a shift of x.
_HOMOGENEOUS = (cp.norm1, cp.norm_inf, cp.Pnorm, cp.GeoMean, cp.dotsort, cp.sigma_max, cp.normNuc)
_HOMOGENEOUS += (cp.lambda_max, cp.lambda_sum_largest)  # type: ignore[assignment]
_SHIFTING = (cp.max, cp.min, cp.cummax, cp.sum_largest)


@dataclass(frozen=True)
class Scale:
    """Where a variable's values lie, and how far they can be expected to move.

    Attributes:
        centre: A typical value.
        unit: A typical move of each entry; zero for an entry that is always at its centre.
        total: What the entries always sum to, if that is known.
        range: How many units each entry can move, where a few can move far more than the rest.
        limits: When a user's variable is judged, an entry's unit is its absolute value, clipped to
            this interval.
        loadings: For variables that cannot move independently, their rows of a square root of
            their joint correlation matrix.
    """

    centre: Floats
    unit: Floats
    total: float | None = None
    range: Floats | float = 1.0
    limits: tuple[float, float] = (0.0, math.inf)
    loadings: Floats | None = None

    def move(self, direction: Floats) -> Floats:
        """So many units in each entry, less whatever would change the total."""
        if self.total is not None:
            direction = direction - np.vdot(direction, self.unit) / self.unit.sum()
        return direction * self.unit


def random_moves(scales: Mapping[Any, Scale], count: int) -> list[dict[Any, Floats]]:
    """Seeded moves of every entry of every variable by about one unit, up or down."""
    rng = np.random.default_rng(0)

    def direction(shape: tuple[int, ...]) -> Floats:
        draws = rng.uniform(-0.5, 0.5, shape)
        return np.asarray(draws + np.copysign(0.5, draws))

    def move() -> dict[Any, Floats]:
        tied = [scale.loadings for scale in scales.values() if scale.loadings is not None]
        common = direction(tied[0].shape[1:]) if tied else np.zeros(0)
        return {
            v: scale.move(direction(v.shape) if scale.loadings is None else scale.loadings @ common)
            for v, scale in scales.items()
        }

    return [move() for _ in range(count)]


def largest(values: Iterable[Any]) -> Floats:
    """The largest finite magnitude of each entry, over some values of one expression."""
    stacked = abs(np.array([dense(value) for value in values]))
    return np.asarray(np.where(np.isfinite(stacked), stacked, 0).max(axis=0))


def signed(expression: cp.Expression, like: cp.Expression) -> cp.Expression:
    """An expression that CVXPY knows to have the sign of the one that it stands for."""
    if like.is_nonneg():
        return nonneg_wrap(expression)
    return nonpos_wrap(expression) if like.is_nonpos() else expression


class Probes:
    """Expressions' values at the centres of their variables, and at a few points around those.

    A variable that has no scale stays at zero.
    """

    def __init__(
        self, declarations: Declarations, scales: Mapping[Any, Scale], step: float = 0.5
    ) -> None:
        centre = {v: np.zeros(v.shape) for v in declarations.variables}
        centre |= {variable: scale.centre for variable, scale in scales.items()}
        self.points = [centre]
        for move in random_moves(scales, 2):
            self.points += [
                centre | {v: centre[v] + s * move[v] for v in move} for s in (step, -step)
            ]
        self._floors = declarations.floors
        self._seen: list[dict[Any, Any]] = [{} for _ in self.points]

    def values(self, expression: cp.Expression) -> list[Floats]:
        """Its value at each point, with the centre first."""
        pairs = zip(self.points, self._seen, strict=True)
        return [dense(evaluate(expression, point, self._floors, seen)) for point, seen in pairs]

    def centre(self, expression: cp.Expression) -> Floats:
        """Its value at the centre, or zero where that is not finite."""
        return np.nan_to_num(self.values(expression)[0], posinf=0, neginf=0)

    def size(self, expression: cp.Expression) -> Floats:
        """The largest magnitude of each entry."""
        return largest(self.values(expression))

    def spread(self, expression: cp.Expression) -> Floats:
        """The furthest that each entry moves from the centre."""
        centre = self.centre(expression)
        return largest([value - centre for value in self.values(expression)])


def inferred_scales(declarations: Declarations, known: Mapping[Any, Scale]) -> dict[Any, Scale]:
    """The known scales, and those of users' variables that are added to something of known scale.

    In `t >= mean`, t lies where the mean does and moves as far. Failing that, a constant beside
    the variable gives its size. Any other variable lies near 0, with a unit of 1.
    """
    scales = dict(known)
    while any(variable not in scales for variable in declarations.variables):
        found = (
            _beside_known(declarations, scales, step=0.5, varying=True)
            # A hinge may be flat as far as the usual probes go.
            or _beside_known(declarations, scales, step=100, varying=True)
            or _beside_known(declarations, scales, step=0.5, varying=False)
            or _balancing(declarations, scales)
        )
        if not found:
            break
        scales |= found
    others = (variable for variable in declarations.variables if variable not in scales)
    return scales | {v: Scale(np.zeros(v.shape), np.ones(v.shape)) for v in others}


def _beside_known(
    declarations: Declarations, known: Mapping[Any, Scale], step: float, varying: bool
) -> dict[Any, Scale]:
    """Scales from what each variable is added to: from how that varies, or else from its size."""
    probes, found = Probes(declarations, known, step), dict[Any, list[tuple[Floats, ...]]]()
    for node, variable in _sums(declarations, known):
        own = sum(term for term in node.args if any(v is variable for v in leaves(term)))
        at_zero = {v: np.zeros(v.shape) for v in leaves(own)}
        at_one = at_zero | {variable: np.ones(variable.shape)}
        with np.errstate(invalid="ignore"):
            slope = dense(evaluate(own, at_one)) - dense(evaluate(own, at_zero))
        reach = probes.spread(node) / (2 * step) if varying else probes.size(node)
        if cp.Expression.cast(own).is_affine() and reach.any() and slope.any():
            units = _positive(reach) / abs(slope).max()
            shifts = -probes.centre(node) * slope if varying else np.zeros(node.shape)
            finest, ones = units.min(), np.ones(variable.shape)
            if node.shape != variable.shape:
                units, shifts = units.max() * ones, shifts.mean() * ones
            found.setdefault(variable, []).append((units, shifts / np.mean(slope**2), finest))
    scales = {}
    for variable, sums_with_it in found.items():
        # Where sums disagree, a solver is given the middle, and the certificate takes the finest.
        units, centres, finest = map(np.array, zip(*sums_with_it, strict=True))
        scales[variable] = Scale(
            centre=min(centres, key=lambda centre: abs(centre).max()),
            unit=np.sqrt(units.min(axis=0) * units.max(axis=0)),
            limits=(finest.min(), min(one.max() for one in units)),
        )
    return scales


def _balancing(declarations: Declarations, known: Mapping[Any, Scale]) -> dict[Any, Scale]:
    """For a variable inside an atom, as in `sqrt(t) >= mean`, where the sum changes sign."""
    centre, sizes = Probes(declarations, known).points[0], 10.0 ** np.arange(-40, 41)
    for node, variable in _sums(declarations, known):
        points = (centre | {variable: np.full(variable.shape, size)} for size in sizes)
        signs = [np.sign(evaluate(node, point, declarations.floors)).max() for point in points]
        if len(turns := np.flatnonzero(np.nan_to_num(np.diff(signs)))):
            size = np.full(variable.shape, sizes[turns[0]])
            return {variable: Scale(size, size)}
    return {}


def _sums(declarations: Declarations, known: Mapping[Any, Scale]) -> Iterator[tuple[Any, Any]]:
    """Each sum, with each variable in it whose scale is not known."""
    for node in (node for expression in declarations.expressions for node in nodes(expression)):
        if isinstance(node, AddExpression):
            yield from ((node, variable) for variable in leaves(node) if variable not in known)


def rescaled(node: Any, stand_ins: Mapping[Any, Any], probes: Probes, cap: float = math.inf) -> Any:
    """An equal expression in the stand-ins for its variables, with every atom's argument near 1.

    Args:
        cap: The most that the expression may be. Under a tight cap, a square is small.
    """
    if node in stand_ins or not node.variables():
        return stand_ins.get(node, node)
    args = [rescaled(arg, stand_ins, probes, _cap_of(arg, node, cap)) for arg in node.args]
    if node.is_atom_affine():
        return node.copy(args)
    x, sizes = args[0], _positive(probes.size(node.args[0]))
    size, positive_cap = float(sizes.max()), cap if cap > 0 else math.inf
    if isinstance(node, cp.Power):
        # CVXPY's usual cones are for the nearest simple fraction, which may be another function.
        power = float(node.p.value)
        simple = float(node.p_used) == power and type(node) is not cp.Power
        sizes = np.minimum(sizes, positive_cap ** (1 / power)) if power > 1 else sizes
        return cp.multiply(sizes**power, cp.power(x / sizes, node.p.value, node.max_denom, simple))
    if isinstance(node, cp.quad_over_lin):
        below = float(_positive(probes.size(node.args[1])).max())
        size = min(size, math.sqrt(positive_cap * below / x.size))
        below /= math.sqrt(x.size)
        return size**2 / below * node.copy([x / size, args[1] / below])
    if isinstance(node, cp.QuadForm):
        return size**2 * node.copy([x / size, args[1]])
    if isinstance(node, cp.HuberAtom):
        return size**2 * cp.huber(x / size, node.M.value / size)
    if type(node) is cp.log:
        return cp.log(x / sizes) + np.log(sizes)
    if isinstance(node, cp.entr):
        return cp.multiply(sizes, cp.entr(x / sizes)) - cp.multiply(np.log(sizes), x)
    if isinstance(node, cp.exp):
        shift = probes.centre(node.args[0]).clip(-700, 700)
        return cp.multiply(np.exp(shift), cp.exp(x - shift))
    if isinstance(node, cp.abs | cp.rel_entr | cp.kl_div):
        sizes = _positive(sum(probes.size(arg) for arg in node.args))
        return cp.multiply(sizes, node.copy([arg / sizes for arg in args]))
    if isinstance(node, _HOMOGENEOUS):
        return size * node.copy([x / size, *args[1:]])
    if isinstance(node, cp.maximum | cp.minimum):
        spreads = np.array([np.broadcast_to(probes.spread(a), node.shape) for a in node.args])
        sizes = np.where(spreads > 0, spreads, np.inf).min(axis=0)
        shift, sizes = (
            np.minimum(probes.centre(node), cap),
            _positive(np.nan_to_num(sizes, posinf=0)),
        )
        return signed(
            cp.multiply(sizes, node.copy([(a - shift) / sizes for a in args])) + shift, node
        )
    if isinstance(node, _SHIFTING):
        middle = float(np.median(probes.centre(node.args[0])))
        size = float(_positive(largest([v - middle for v in probes.values(node.args[0])])).max())
        moved = node.numeric([np.full(x.shape, middle)])
        return signed(size * node.copy([(x - middle) / size]) + moved, node)
    return node.copy(args)


def _cap_of(part: Any, whole: Any, cap: float) -> float:
    """The most that a part can be, if the whole is a sum of constants and non-negative parts."""
    if math.isinf(cap) or not isinstance(whole, AddExpression | Sum) or not part.variables():
        return math.inf
    for other in whole.args:
        if not other.variables():
            cap -= float(dense(other.value).min())
        elif not other.is_nonneg() and (other is not part or isinstance(whole, Sum)):
            return math.inf
    return cap


def _positive(sizes: Any) -> Floats:
    filled: Floats = np.where(sizes > 0, sizes, np.max(sizes) or 1.0)
    return filled
