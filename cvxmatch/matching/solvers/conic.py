"""The CVXPY route: the row-level problem, handed to a conic solver."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ...core import conic
from ...core.arrays import Floats
from ...core.declared import price
from ...core.errors import InputError
from ..certificate import Bound
from ..distances import Written
from ..formulation import formulate
from ..program import Program
from ..variables import Weights
from ..weighting import Weighting

# The row-level problem needs about 400 bytes for each row and term.
MOST_ENTRIES = 12_000_000


class RowLevel:
    """A program on single rows, in CVXPY, with the given variables tied to its weights."""

    def __init__(
        self,
        program: Program,
        names: Sequence[str],
        weighting: Weighting,
        weights: Sequence[Weights] = (),
    ) -> None:
        rows, declarations = program.rows, program.declarations
        entries = rows.n * (1 + sum(len(part) if part.ndim == 2 else 1 for part in rows.parts))
        if entries > MOST_ENTRIES:
            raise InputError(
                f"The row-level CVXPY problem would have {entries:,} entries (rows × terms), past "
                f"the limit of {MOST_ENTRIES:,}. Use method='newton', or method='reduced' with "
                "declarations on shares and means alone."
            )
        tied = list(weights)
        plain = tied and weighting.is_plain
        self.ratios = tied.pop() if plain else cp.Variable(rows.n, name="ratios")
        problem = formulate(program, names, self.ratios)
        base = weighting.placed(sp.diags_array(rows.masses * weighting.total))
        # Weights can be of any size, so the solver is given only the ratios, which are near 1.
        written = {
            id(variable): (base.T / variable.unit(weighting.total)) @ self.ratios
            for variable in (declarations.weights if declarations else [])
            if not any(variable is kept for kept in weights)
        }
        objective, constraints = problem.objective, problem.constraints
        if written:
            objective = objective.tree_copy(written)
            constraints = [c.tree_copy(written).set_label(c.label) for c in constraints]
        count = len(declarations.declared.labelled()) if declarations else 0
        self._declared = constraints[len(constraints) - count :]
        ties = [(variable == base.T @ self.ratios).set_label("the weights") for variable in tied]
        self.problem = cp.Problem(objective, constraints + ties)
        self._program = program

    def solve(self, solver: str | None, max_iter: int | None) -> Iterator[tuple[str, Bound | str]]:
        """Yield each solver tried, with what it found or the reason that it found nothing."""
        # The objective is a mean over rows. As a sum, each row's part of it stays near 1.
        n, program = self.ratios.size, self._program
        summed = cp.Problem(cp.Minimize(n * self.problem.objective.expr), self.problem.constraints)
        for attempt in conic.attempts(summed, solver, max_iter):
            if not attempt.solved:
                yield attempt.solver, attempt.outcome
                continue
            declared = {c.label: p / n for c in self._declared if (p := price(c)) is not None}
            unique = None if isinstance(program.distance, Written) else self.answer
            basis = f"the dual of a conic solve by {attempt.solver}"
            yield (
                attempt.solver,
                Bound(attempt.bound / n, basis, self._prices() / n, unique, declared),
            )

    @property
    def answer(self) -> Floats:
        """The latest ratios, exactly within their bounds."""
        ratios: Floats = self.ratios.value.clip(self._program.lower, self._program.upper)
        return ratios * ~self._program.shut_rows() if self._program.shut.any() else ratios

    def _prices(self) -> Floats:
        """By position, since users may give a term or a constraint any label."""
        program, prices = self._program, np.zeros(self._program.rows.size)
        hard = [span for span in (*program.rows.spans, slice(0, 1)) if program.hard[span].any()]
        for span, constraint in zip(hard, self.problem.constraints, strict=False):
            if (dual := price(constraint)) is not None:
                banded = program.band[span].any()
                prices[span] = np.diff(dual.reshape(2, -1), axis=0)[0] if banded else dual
        return prices
