"""Declarations in the standard conic form, which solvers are given and bounds are proved from:

    minimise  ½ xᵀP x + cᵀx + d   subject to   b − A x ∈ K.

x holds the problem's own variables, each as (value − centre) / unit, and then auxiliary ones: the
user's, and those that CVXPY adds for atoms. For any x₀, and any y in the dual cone K*,

    penalty  ≥  d − ½ x₀ᵀP x₀ − bᵀy + (c + P x₀ + Aᵀy)ᵀx      wherever the constraints hold.

Where the auxiliary variables' coefficients vanish, this is a plane in the problem's own variables
that lies below the penalty. It is plain arithmetic, and holds whoever supplied y.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Integers, spans
from .cones import cones_of
from .declarations import Declarations, Requirement
from .repair import repaired
from .scaling import Probes, Scale, inferred_scales, rescaled, signed

_DWARFING = 1e5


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
        reliance: For each requirement, how much the plane leans on it, in no units.
        proved: False if auxiliary variables remain in it. They are then taken to be about as large
            as the solver found them, which makes the plane an estimate.
    """

    constant: float
    slopes: Mapping[Any, Floats]
    prices: Sequence[Floats]
    reliance: Sequence[float]
    proved: bool


class ConeForm:
    """The form above.

    Attributes:
        declarations: With their parameters frozen.
        own: The scale of each of the problem's own variables.
        scales: Those, and then the scales of the user's variables.
        penalty_unit: About how much the penalty varies.
    """

    def __init__(self, frozen: Declarations, own: Mapping[Any, Scale]) -> None:
        self.declarations, self.own = frozen, own
        self.scales = inferred_scales(frozen, own)
        probes = Probes(frozen, self.scales)
        self.penalty_unit = float(probes.spread(frozen.penalty))
        self._compile(probes)
        for variable, scale in own.items():
            if scale.total is not None:
                self._remove_offsets(self._columns[variable], scale)
        self._normalise_rows()

    @property
    def origin(self) -> ConePoint:
        """Every variable at its centre, with no multipliers."""
        return ConePoint(np.zeros(len(self.c)), np.zeros(len(self.b)))

    def penalty_at(self, x: Floats) -> float:
        """The objective of the form."""
        return float(x @ (self.P @ x) / 2 + self.c @ x + self.d)

    def keeping(self, requirements: Sequence[Requirement]) -> ConeForm:
        """The form of some of the requirements, with no penalty."""
        fewer = Declarations(tuple(requirements), floors=self.declarations.floors)
        return ConeForm(fewer, {v: self.own[v] for v in fewer.variables if v in self.own})

    def users_values(self, point: ConePoint | None) -> dict[Any, Floats]:
        """The values of the user's own variables at a point."""
        point = point or self.origin
        values = {}
        for variable, scale in self.scales.items():
            if variable not in self.own:
                x = point.x[self._columns[variable]].reshape(variable.shape)
                values[variable] = np.asarray(variable.project(scale.centre + scale.unit * x))
        return values

    def plane(self, point: ConePoint | None, with_penalty: bool = True, unit: float = 0.0) -> Plane:
        """The plane below the penalty, or below zero, that a solver's point gives.

        Args:
            unit: The size of the whole objective, against which rounding is measured.
        """
        point = point or self.origin
        c, P, d = (self.c, self.P, self.d) if with_penalty else (0 * self.c, 0 * self.P, 0.0)
        size = unit if with_penalty else max(unit, float(abs(point.y).max()))
        (x, y), proved = self._repaired(point, c, P, size)
        coefficients = c + P @ x + y @ self.A
        constant = d - x @ (P @ x) / 2 - self.b @ y
        # What is left of the auxiliary variables' coefficients is charged at the solver's x.
        constant -= abs(coefficients[self.width :]) @ np.maximum(abs(point.x[self.width :]), 1)
        slopes = {v: coefficients[self._columns[v]] * inverse(s.unit) for v, s in self.own.items()}
        gains = y @ self._loosening
        prices = [
            (gains[span] if one.is_equality else -gains[span]).reshape(one.expression.shape)
            for one, span in zip(self.declarations.requirements, self._spans, strict=True)
        ]
        leaning = abs(y) @ (self._loosening != 0)
        reliance = [float(leaning[span].sum()) for span in self._spans]
        # Where a user's variable runs off to infinity, huge multipliers cancel, and what rounding
        # leaves of them is no longer small.
        worth = unit + abs(constant) + abs(coefficients[: self.width]).sum()
        if len(self.scales) > len(self.own) and abs(y).max() > _DWARFING * worth:
            proved = False
        return Plane(float(constant), slopes, prices, reliance, proved)

    def ranges(self, power: float) -> Floats:
        """How many units each entry of x may move, if the own variables move range ** power.

        An auxiliary variable follows the others in its linear rows, as far as its cost allows.
        """
        own = [np.broadcast_to(scale.range, v.shape) ** power for v, scale in self.own.items()]
        ranges = np.concatenate([*own, np.ones(len(self.c) - self.width)])
        cost = np.maximum(abs(self.c), np.sqrt(self.P.diagonal() * self.penalty_unit))
        most = np.maximum(cost.max() / np.maximum(cost, 1e-200), 1) if cost.any() else np.inf
        most = np.where(abs(self.A[self.linear_rows :]).sum(axis=0), 1, most)
        entries = abs(self.A[: self.linear_rows])
        for _ in range(3 if power else 0):
            sizes = (entries * ranges).max(axis=1).toarray().ravel()
            shares = (entries.T * inverse(sizes * (sizes > 1))).max(axis=1).toarray().ravel()
            ranges[self.width :] = inverse(shares).clip(1, most)[self.width :]
        return ranges

    def _repaired(self, point: ConePoint, c: Floats, P: Any, unit: float) -> tuple[ConePoint, bool]:
        """A point near a solver's at which the auxiliary coefficients vanish, if one is found."""
        # x₀ is corrected too where P is diagonal. Elsewhere that would be dear.
        diagonal, auxiliary = np.flatnonzero(np.diff(self.P.indptr) == 1), slice(self.width, None)
        x = point.x.copy()
        x[diagonal] = 0
        y_and_x, found = repaired(
            np.concatenate([point.y, point.x[diagonal]]),
            sp.vstack([self.A, P[diagonal]], format="csc")[:, auxiliary].T,
            (c + P @ x)[auxiliary],
            self.cones,
            unit,
        )
        y, x[diagonal] = np.split(y_and_x, [len(self.b)])
        return ConePoint(x, y), found

    def _compile(self, probes: Probes) -> None:
        """Have CVXPY canonicalise a scaled copy, in new variables.

        Each requirement is loosened by a variable of its own, whose column then gives its price.
        """
        requirements = self.declarations.requirements
        self._columns = dict(zip(self.scales, spans(v.size for v in self.scales), strict=True))
        self._spans = spans(one.expression.size for one in requirements)
        self.width = sum(variable.size for variable in self.own)

        plain = [cp.Variable(variable.size) for variable in self.scales]
        loose = [cp.Variable(one.expression.size) for one in requirements]
        stand_ins = {
            variable: signed(
                s.centre + cp.multiply(s.unit, x.reshape(variable.shape, "C")), variable
            )
            for (variable, s), x in zip(self.scales.items(), plain, strict=True)
        }
        # SCS wants a constraint, and every variable must appear.
        anchor = cp.Variable()
        constraints = [cp.hstack([anchor, *(0 * x[0] for x in plain)]) == 0]
        for one, slack in zip(requirements, loose, strict=True):
            excess = cp.vec(rescaled(one.expression, stand_ins, probes, 0), order="C") - slack
            constraints.append(excess == 0 if one.is_equality else excess <= 0)
        objective = cp.Minimize(rescaled(self.declarations.penalty, stand_ins, probes))
        data, _, undoing = cp.Problem(objective, constraints).get_problem_data(cp.SCS)

        def columns(variables: list[cp.Variable]) -> Integers:
            first = data["param_prob"].var_id_to_col
            return np.concatenate(
                [[], *(first[v.id] + np.arange(v.size) for v in variables)]
            ).astype(int)

        matrix, size = sp.csc_array(data["A"]), len(data["c"])
        order = np.r_[columns(plain), np.setdiff1d(np.arange(size), columns(plain + loose))]
        self.A, self._loosening = matrix[:, order].tocsr(), matrix[:, columns(loose)]
        self.P = sp.csr_array(data.get("P", (size, size)))[order][:, order]
        self.b, self.c, self.d = data["b"], data["c"][order], float(undoing[-1]["offset"])
        self.cones, self.linear_rows = (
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
        sizes[self.linear_rows :] = 1
        divide = sp.diags_array(inverse(sizes))
        self.A, self._loosening = (divide @ self.A).tocsr(), divide @ self._loosening
        self.b = np.where(np.isinf(self.b), np.sign(self.b), divide @ np.nan_to_num(self.b))


def inverse(values: Floats) -> Floats:
    """1 / values, or 0 where they are 0."""
    return np.asarray(1 / np.where(values, values, np.inf))
