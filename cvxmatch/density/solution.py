"""A certified density, and what it can tell."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import checks
from ..core.arrays import Floats, stretches
from ..core.certificate import Certificate
from ..core.errors import InputError, counted, listing
from ..core.history import History
from . import bounds
from .figures import DensityFigures
from .program import Loss

if TYPE_CHECKING:
    from .problem import TargetedDensity


@dataclass(frozen=True, repr=False, eq=False)
class DensitySolution(DensityFigures):
    """The density Σ α_i κ(x_i, ·) that answers a `TargetedDensity`. It prints as a short summary.

    Attributes:
        alpha: The weight of the kernel on each row of the sample.
    """

    problem: TargetedDensity
    alpha: Floats
    method: str
    solver: str | None
    certificate: Certificate
    _history: History

    @property
    def bandwidth(self) -> Any:
        """σ for each column, in the data's units; or λ for binary data."""
        return self.problem.bandwidth

    def logpdf(self, x: Any) -> Floats:
        """The log density at each row, which stays finite far from the data."""
        x, kernel = self.problem._columns.take(x, "the inputs"), self.problem._kernel
        centres, weights = self._mixture()
        logs = np.empty(len(x))
        for some in stretches(len(x), max((1 << 17) // len(centres), 16)):
            exponents = kernel.exponents(x[some], centres)
            nearest = exponents.max(axis=1, keepdims=True)
            exponents -= nearest
            # The exponential is many times slower where it underflows.
            np.exp(np.maximum(exponents, -700, out=exponents), out=exponents)
            logs[some] = np.log(exponents @ weights) + nearest[:, 0]
        return logs + kernel.log_peak

    def pdf(self, x: Any) -> Floats:
        """The density at each row; for binary data, its probability."""
        return np.exp(self.logpdf(x))

    def sample(self, n: int, random_state: Any = None) -> Floats:
        """Draw rows, in the shape of the sample."""
        rng, (centres, weights) = np.random.default_rng(random_state), self._mixture()
        chosen = rng.choice(len(weights), checks.count("n", n, least=0), p=weights)
        drawn = self.problem._kernel.sample(centres[chosen], rng)
        return drawn[:, 0] if self.problem._columns.flat else drawn

    def expect(self, functions: Any) -> Floats:
        """The expectation of each function under the density."""
        centres, weights = self._mixture()
        return weights @ self.problem._usable(functions).integrals(centres, self.problem._kernel)

    def error(
        self, functions: Any, X: Any = None, loss: str | None = None, epsilon: float | None = None
    ) -> float:
        """The mean loss between those expectations and a sample's means.

        Args:
            X: The sample to compare with. By default, the one that the density was fitted to.
            loss: The problem's by default; "squared", "absolute", or "zero_one" for the share of
                the functions that miss by more than epsilon.
        """
        problem, functions = self.problem, self.problem._usable(functions)
        x = problem._x if X is None else problem._columns.take(X, "the sample")
        sums = sum(functions.values(x[some]).sum(axis=0) for some in stretches(len(x), 2000))
        misses, own = self.expect(functions) - sums / len(x), problem._program.loss
        epsilon = own.epsilon if epsilon is None else checks.amount("epsilon", epsilon, zero=True)
        if not len(misses):
            raise InputError("There are no functions to measure the error on.")
        if loss is not None and checks.choice("loss", loss, (*LOSSES, "zero_one")) == "zero_one":
            return float(np.mean(abs(misses) > epsilon))
        return float(
            Loss(own.squared if loss is None else loss == "squared", epsilon)(misses).mean()
        )

    def complexity(self) -> bounds.Guarantee:
        """Theorem 2's bound on the Rademacher complexity of densities as smooth as this one."""
        return bounds.complexity(*self._capacity())

    def bound(self, delta: float = 0.05) -> bounds.Guarantee:
        """Theorem 3's bound on the mean loss over fresh functions, with probability 1 − delta."""
        if checks.amount("delta", delta) >= 1:
            raise InputError(f"delta must lie between 0 and 1, not {delta!r}.")
        lipschitz = self.problem._program.loss.lipschitz
        return bounds.error_bound(
            *self._capacity(), len(self.alpha), self._fitted(), lipschitz, delta
        )

    def _mixture(self) -> tuple[Floats, Floats]:
        merged = self.problem._merge(self.alpha)
        return self.problem._centres[merged > 0], merged[merged > 0]

    def _capacity(self) -> tuple[Floats, float, float]:
        problem, merged = self.problem, self.problem._merge(self.alpha)
        smoothness = float(merged @ problem._program.kernel @ merged)
        return problem._functions.l1_norms(), problem._kernel.log_peak, smoothness

    def _fitted(self) -> float:
        program = self.problem._program
        losses = program.loss(program.misses @ self.problem._merge(self.alpha))
        return float(losses.mean()) if len(losses) else 0.0

    def __repr__(self) -> str:
        problem, route = self.problem, self.method + (f" with {self.solver}" if self.solver else "")
        rows, columns = problem._x.shape
        functions = counted(len(problem._program.misses), "function")
        return "\n".join(
            [
                f"Density of {counted(rows, 'row')} in {counted(columns, 'column')}, "
                f"targeted at {functions}, by {route}",
                f"Bandwidth {listing(f'{width:.3g}' for width in np.atleast_1d(self.bandwidth))}",
                f"Kernels on {np.count_nonzero(self.alpha > 1e-6 / rows):,} of the rows",
                f"Mean {problem._options['loss']} loss on those functions {self._fitted():.3g}",
                f"Bound on fresh ones {self.bound()!r}",
                repr(self.certificate),
            ]
        )


LOSSES = ("squared", "absolute")
