"""Declarations in the standard conic form, which solvers are given and bounds are proved from:

    minimise  ½ xᵀP x + cᵀx + d   subject to   b − A x ∈ K.

x holds the problem's own variables, each as (value − centre) / unit, and then auxiliary ones: the
user's, and those that CVXPY adds for atoms. For any x₀, and any y in the dual cone K*,

    penalty  ≥  d − ½ x₀ᵀP x₀ − bᵀy + (c + P x₀ + Aᵀy)ᵀx      wherever the constraints hold.

Where the auxiliary variables' coefficients vanish, this is a plane in the problem's own variables
that lies below the penalty. It is plain arithmetic, and holds whoever supplied y.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lsmr

from ..arrays import Floats, Integers
from .cones import cones_of
from .declarations import Declarations, Requirement
from .scaling import Probes, Scale, inferred_scales, rescaled, signed

# The auxiliary variables' coefficients count as zero below this share of the terms in them.
_ROUNDING = 1e-13


class ConePoint(NamedTuple):
    """A solver's x and y."""

    x: Floats
    y: Floats


@dataclass(frozen=True)
class Plane:
    """penalty ≥ constant + Σ slopes · (value − centre), wherever the constraints hold.

    Attributes:
        slopes: For each of the problem's own variables.
        prices: For each requirement: the rise in the bound as it is tightened, or as an equality's
            right side is raised.
        proved: False if auxiliary variables remain in it. They are then taken to be about as large
            as the solver found them, which makes the plane an estimate.
    """

    constant: float
    slopes: Mapping[Any, Floats]
    prices: Sequence[Floats]
    proved: bool


class ConeForm:
    """The form above.

    Attributes:
        declarations: With their parameters frozen.
        own: The scale of each of the problem's own variables.
        scales: Those, and what could be inferred for the user's.
        penalty_unit: About how much the penalty varies.
    """

    def __init__(self, frozen: Declarations, own: Mapping[Any, Scale]) -> None:
        self.declarations, self.own = frozen, own
        self.scales = inferred_scales(frozen, own)
        unknown = {v: Scale(np.zeros(v.shape), np.ones(v.shape)) for v in frozen.variables}
        self._scales = {**own, **unknown, **self.scales}
        probes = Probes(frozen, self._scales)
        self.penalty_unit = float(probes.spread(frozen.penalty))
        self._compile(probes)
        for variable, scale in own.items():
            if scale.total is not None:
                self._remove_offsets(self._columns[variable], scale)
        self._normalise_rows()

    def keeping(self, requirements: Sequence[Requirement]) -> ConeForm:
        """The form of some of the requirements, with no penalty."""
        fewer = Declarations(tuple(requirements), floors=self.declarations.floors)
        return ConeForm(fewer, {v: self.own[v] for v in fewer.variables if v in self.own})

    def users_values(self, point: ConePoint) -> dict[Any, Floats]:
        """The values of the user's own variables at a point."""
        return {
            variable: scale.centre
            + scale.unit * point.x[self._columns[variable]].reshape(variable.shape)
            for variable, scale in self._scales.items()
            if variable not in self.own
        }

    def plane(self, point: ConePoint, with_penalty: bool = True, unit: float = 0.0) -> Plane:
        """The plane below the penalty, or below zero, that a solver's point gives.

        A solver leaves y a little outside K*, and the auxiliary coefficients a little off zero. So
        the two are corrected in turn, until what is left of the second is rounding.

        Args:
            unit: The size of the whole objective, against which rounding is measured.
        """
        weight, count = float(with_penalty), len(self.b)
        linear, auxiliary = weight * self.c, slice(self.width, None)
        matrix = sp.vstack([self.A, weight * self.P], format="csc")
        both = np.nan_to_num(np.concatenate([point.y, point.x]), posinf=0, neginf=0)
        for _ in range(40):
            for cone in self.cones:
                both[cone.rows] = cone.into_dual(both[cone.rows])
            coefficients = linear + both @ matrix
            residual = abs(coefficients[auxiliary]).sum()
            terms = (abs(linear) + abs(both) @ abs(matrix)).sum()
            if proved := bool(residual <= _ROUNDING * (unit + terms)):
                break
            free = both != 0
            step = lsmr(matrix[:, auxiliary].T.multiply(free), coefficients[auxiliary], maxiter=100)
            last, both = both, both - step[0]
        y, x = np.split(both if proved else last, [count])
        constant = weight * (self.d - x @ (self.P @ x) / 2) - self.b @ y
        constant -= abs(coefficients[auxiliary]) @ np.maximum(abs(point.x[auxiliary]), 1)
        slopes = {v: coefficients[self._columns[v]] * _inverse(s.unit) for v, s in self.own.items()}
        gains = y @ self._loosening
        prices = [
            (gains[span] if one.is_equality else -gains[span]).reshape(one.expression.shape)
            for one, span in zip(self.declarations.requirements, self._spans, strict=True)
        ]
        return Plane(float(constant), slopes, prices, proved)

    def _compile(self, probes: Probes) -> None:
        """Have CVXPY canonicalise a scaled copy, in new variables.

        Each requirement is loosened by a variable of its own, whose column then gives its price.
        """
        requirements = self.declarations.requirements
        ends = itertools.accumulate((variable.size for variable in self._scales), initial=0)
        self._columns = dict(
            zip(self._scales, itertools.starmap(slice, itertools.pairwise(ends)), strict=True)
        )
        ends = itertools.accumulate((one.expression.size for one in requirements), initial=0)
        self._spans = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self.width = sum(variable.size for variable in self.own)

        plain = [cp.Variable(variable.size) for variable in self._scales]
        loose = [cp.Variable(one.expression.size) for one in requirements]
        stand_ins = {
            variable: signed(
                s.centre + cp.multiply(s.unit, x.reshape(variable.shape, "C")), variable
            )
            for (variable, s), x in zip(self._scales.items(), plain, strict=True)
        }
        # SCS wants a constraint, and every variable must appear.
        anchor = cp.Variable()
        constraints = [cp.hstack([anchor, *(0 * x[0] for x in plain)]) == 0]
        for one, slack in zip(requirements, loose, strict=True):
            excess = cp.vec(rescaled(one.expression, stand_ins, probes, 0), order="C") - slack
            constraints.append(excess == 0 if one.is_equality else excess <= 0)
        objective = cp.Minimize(rescaled(self.declarations.penalty, stand_ins, probes))
        data, _, inverse = cp.Problem(objective, constraints).get_problem_data(cp.SCS)

        def columns(variables: list[cp.Variable]) -> Integers:
            first = data["param_prob"].var_id_to_col
            return np.concatenate(
                [[], *(first[v.id] + np.arange(v.size) for v in variables)]
            ).astype(int)

        matrix, size = sp.csc_array(data["A"]), len(data["c"])
        order = np.r_[columns(plain), np.setdiff1d(np.arange(size), columns(plain + loose))]
        self.A, self._loosening = matrix[:, order].tocsr(), matrix[:, columns(loose)]
        self.P = sp.csr_array(data.get("P", (size, size)))[order][:, order]
        self.b, self.c, self.d = data["b"], data["c"][order], float(inverse[-1]["offset"])
        self.cones, self._linear_rows = (
            cones_of(data["dims"]),
            data["dims"].zero + data["dims"].nonneg,
        )

    def _remove_offsets(self, columns: slice, scale: Scale) -> None:
        """Take the known total out of any sum of values that lie far from zero, such as times."""
        unit, gap = scale.unit, (scale.total or 0) - scale.centre.sum()
        rows = sp.vstack([self.A, self.c[None]], format="csr")
        full = np.flatnonzero(np.diff(rows[:, columns].indptr) >= np.count_nonzero(unit))
        values = rows[full][:, columns].toarray()
        offsets = np.zeros(rows.shape[0])
        offsets[full] = values.sum(axis=1) / unit.sum()
        left = abs(values - np.outer(offsets[full], unit)).sum(axis=1)
        # A row that is the total and nothing else would be left with rounding alone.
        offsets[full[left <= 1e-13 * abs(values).sum(axis=1)]] = 0
        total = np.zeros(len(self.c))
        total[columns] = unit
        self.A = self.A - sp.csr_array(offsets[:-1, None]) @ sp.csr_array(total[None])
        self.b, self.c = self.b - offsets[:-1] * gap, self.c - offsets[-1] * total
        self.d += offsets[-1] * gap

    def _normalise_rows(self) -> None:
        """Divide each linear row by its largest number. A row with an infinite side says 0 ≤ 1."""
        sizes = np.maximum(abs(self.A).max(axis=1).toarray().ravel(), abs(self.b))
        sizes[self._linear_rows :] = 1
        inverse = sp.diags_array(_inverse(sizes))
        self.A, self._loosening = (inverse @ self.A).tocsr(), inverse @ self._loosening
        self.b = np.where(np.isinf(self.b), np.sign(self.b), inverse @ np.nan_to_num(self.b))


class Posed:
    """A cone form as CVXPY expressions in new variables, to join to the rest of a problem.

    Attributes:
        penalty: The declared penalty.
        constraints: The declared constraints.
    """

    def __init__(self, form: ConeForm, values: Mapping[Any, Any], relaxation: Any = None) -> None:
        """Tie the problem's own variables to values or expressions.

        Args:
            relaxation: A CVXPY scalar by which every constraint is loosened, if any.
        """
        own = [cp.multiply(_inverse(s.unit), values[v] - s.centre) for v, s in form.own.items()]
        self._x = x = cp.hstack([*own, cp.Variable(len(form.c) - form.width)])
        self._form, self.penalty = form, form.c @ x + form.d
        if len(curved := np.flatnonzero(form.P.diagonal())):
            self.penalty += cp.quad_form(x[curved], cp.psd_wrap(form.P[curved][:, curved])) / 2
        inside, give, self.constraints = np.zeros(len(form.b)), None, []
        for cone in form.cones:
            inside[cone.rows] = cone.interior()
        if relaxation is not None:
            give = cp.Variable(form.cones[0].rows.size)
            self.constraints.append(cp.abs(give) <= relaxation)

        def slack(rows: Integers) -> cp.Expression:
            flat = rows.ravel()
            slacks = form.b[flat] - form.A[flat] @ x
            if relaxation is not None:
                slacks += give if rows is form.cones[0].rows else inside[flat] * relaxation
            return slacks.reshape(rows.shape, order="C")

        self._in_cones = [cone.constraint(slack) for cone in form.cones]
        self.constraints += self._in_cones

    def point(self, objective_unit: float = 1.0) -> ConePoint:
        """x and y after a solve whose objective had been divided by a unit."""
        y = np.zeros(len(self._form.b))
        for cone, constraint in zip(self._form.cones, self._in_cones, strict=True):
            y[cone.rows] = objective_unit * cone.multipliers(constraint)
        return ConePoint(np.asarray(self._x.value, dtype=float), y)


def _inverse(values: Floats) -> Floats:
    """1 / values, or 0 where they are 0."""
    return np.asarray(1 / np.where(values, values, np.inf))
