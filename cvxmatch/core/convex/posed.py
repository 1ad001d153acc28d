"""A cone form as CVXPY expressions in new variables, to join to the rest of a problem."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..arrays import Integers
from .form import ConeForm, ConePoint, inverse


class Posed:
    """The declarations for one solve.

    Attributes:
        penalty: The declared penalty.
        constraints: The declared constraints.
    """

    def __init__(
        self, form: ConeForm, values: Mapping[Any, Any], relaxation: Any = None, power: float = 0
    ) -> None:
        """Tie the problem's own variables to values or expressions.

        Args:
            relaxation: A CVXPY scalar by which every constraint is loosened, if any.
            power: The power of their ranges by which the own variables are expected to move.
        """
        ranges = form.ranges(power)
        # One affine map of all the variables compiles faster than a map for each.
        auxiliary = cp.Variable(len(form.c) - form.width)
        factors = np.concatenate(
            [*(inverse(s.unit) for s in form.own.values()), ranges[form.width :]]
        )
        centres = np.concatenate([*(s.centre for s in form.own.values()), np.zeros(auxiliary.size)])
        stacked = cp.hstack([*(values[variable] for variable in form.own), auxiliary])
        self._x = x = cp.multiply(factors, stacked - centres)
        self._form, self.penalty = form, form.c @ x + form.d
        if len(curved := np.flatnonzero(form.P.diagonal())):
            unit = sp.diags_array(ranges[curved])
            curvature = cp.psd_wrap(unit @ form.P[curved][:, curved] @ unit)
            self.penalty += cp.quad_form(x[curved] / ranges[curved], curvature) / 2
        self._sizes = np.maximum((abs(form.A) * ranges).max(axis=1).toarray().ravel(), 1)
        self._sizes[form.linear_rows :] = 1
        A, b = (sp.diags_array(1 / self._sizes) @ form.A).tocsr(), form.b / self._sizes
        inside, give, self.constraints = np.zeros(len(b)), None, []
        for cone in form.cones:
            inside[cone.rows] = cone.interior()
        if relaxation is not None:
            give = cp.Variable(form.cones[0].rows.size)
            self.constraints.append(cp.abs(give) <= relaxation)

        def slack(rows: Integers) -> cp.Expression:
            flat = rows.ravel()
            slacks = b[flat] - A[flat] @ x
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
        return ConePoint(np.asarray(self._x.value, dtype=float), y / self._sizes)
