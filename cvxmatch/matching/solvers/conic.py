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
        weights: Sequence[cp.Variable] = (),
    ) -> None:
        rows, declarations = program.rows, program.declarations
        entries = rows.n * (1 + sum(len(part) if part.ndim == 2 else 1 for part in rows.parts))
        if entries > MOST_ENTRIES:
            raise InputError(
                f"The row-level CVXPY problem would have {entries:,} entries (rows × terms), past "
                f"the limit of {MOST_ENTRIES:,}. Use method='newton', or method='reduced' with "
                "declarations on shares and means alone."
            )
        declared = declarations.weights if declarations else []
        tied = list({variable.id: variable for variable in (*weights, *declared)}.values())
        plain = tied and weighting.is_plain
        self.ratios = tied.pop() if plain else cp.Variable(rows.n, name="ratios")
        problem = formulate(program, names, self.ratios)
        base = weighting.placed(sp.diags_array(rows.masses * weighting.total))
        ties = [(variable == base.T @ self.ratios).set_label("the weights") for variable in tied]
        self.problem = cp.Problem(problem.objective, problem.constraints + ties)
        self._program, self._names = program, names

    def solve(self, solver: str | None, max_iter: int | None) -> Iterator[tuple[str, Bound | str]]:
        """Yield each solver tried, with what it found or the reason that it found nothing."""
        # The objective is a mean over rows. As a sum, each row's part of it stays near 1.
        n, program = self.ratios.size, self._program
        summed = cp.Problem(cp.Minimize(n * self.problem.objective.expr), self.problem.constraints)
        for attempt in conic.attempts(summed, solver, max_iter):
            if not attempt.solved:
                yield attempt.solver, attempt.outcome
                continue
            duals = {
                c.label: p / n for c in reversed(summed.constraints) if (p := price(c)) is not None
            }
            declared = self._declared_prices(n)
            unique = None if isinstance(program.distance, Written) else self.answer
            basis = f"the dual of a conic solve by {attempt.solver}"
            yield (
                attempt.solver,
                Bound(attempt.bound / n, basis, self._prices(duals), unique, declared),
            )

    @property
    def answer(self) -> Floats:
        """The latest ratios, exactly within their bounds."""
        ratios: Floats = self.ratios.value.clip(self._program.lower, self._program.upper)
        return ratios

    def _prices(self, duals: dict[str, Floats]) -> Floats:
        program, prices = self._program, np.zeros(self._program.rows.size)
        for name, span in zip(
            ["the total", *self._names], [slice(0, 1), *program.rows.spans], strict=True
        ):
            if program.band[span].any():
                above, below = duals[name].reshape(2, -1)
                prices[span] = below - above
            elif program.hard[span].any():
                prices[span] = duals[name]
        return prices

    def _declared_prices(self, n: int) -> dict[str, Floats]:
        if self._program.declarations is None:
            return {}
        latest = {constraint.label: price(constraint) for constraint in self.problem.constraints}
        names = self._program.declarations.declared.constraints
        return {name: dual / n for name in names if (dual := latest[name]) is not None}
