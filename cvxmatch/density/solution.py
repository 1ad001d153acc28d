"""A certified density, and what it can tell."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from ..core import checks
from ..core.arrays import Floats, stretches
from ..core.certificate import Certificate
from ..core.control import Control
from ..core.errors import InputError, counted, listing
from ..display.convergence import convergence
from ..display.page import Element
from ..display.showing import Charts, Reported
from ..tables.table import TableLike
from . import bounds
from .basis import Functions, KernelBasis
from .figures import density
from .program import LOSSES, Loss, Program


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DensitySolution(Reported):
    """The density Σ α_i κ(x_i, ·) that answers a `TargetedDensity`. It prints as a short summary.

    Attributes:
        problem: The `TargetedDensity` that was solved.
        alpha: The weight of the kernel on each row of the sample.
        method: The method that found it.
        solver: The conic solver that it used, if any.
        certificate: The proof that it is optimal.
        control: The options of the solve, and the record of its run.
        basis: The sample and its kernel.
        program: The objective, as arrays.
    """

    problem: Any
    alpha: Floats
    method: str
    solver: str | None
    certificate: Certificate
    control: Control
    basis: KernelBasis
    program: Program

    _TITLE = "Density report"

    @property
    def bandwidth(self) -> Floats | float:
        """σ for each column, in the data's units; or λ for binary data."""
        return self.basis.kernel.bandwidth

    def logpdf(self, x: TableLike) -> Floats:
        """The log density, which stays finite far from the data.

        Args:
            x: Rows, with the sample's columns. A table is read by name.

        Returns:
            A value for each row.

        Raises:
            InputError: x has other columns, or values that are not finite numbers.
        """
        rows, (centres, weights) = self.basis.columns.take(x, "the inputs"), self._mixture
        logs = np.empty(len(rows))
        for some in stretches(len(rows), max((1 << 17) // len(centres), 16)):
            exponents = self.basis.kernel.exponents(rows[some], centres)
            nearest = exponents.max(axis=1, keepdims=True)
            exponents -= nearest
            # The exponential is many times slower where it underflows.
            np.exp(np.maximum(exponents, -700, out=exponents), out=exponents)
            logs[some] = np.log(exponents @ weights) + nearest[:, 0]
        return logs + self.basis.kernel.log_peak

    def pdf(self, x: TableLike) -> Floats:
        """The density; for binary data, the probability.

        Args:
            x: Rows, with the sample's columns. A table is read by name.

        Returns:
            A value for each row.

        Raises:
            InputError: x has other columns, or values that are not finite numbers.
        """
        return np.exp(self.logpdf(x))

    def sample(self, n: int, random_state: int | np.random.Generator | None = None) -> Floats:
        """Draw from the density.

        Args:
            n: How many rows to draw.
            random_state: A seed or a NumPy generator.

        Returns:
            The rows, in the shape of the sample.

        Raises:
            InputError: n is not a whole number of at least 0.
        """
        rng, (centres, weights) = np.random.default_rng(random_state), self._mixture
        chosen = rng.choice(len(weights), checks.count("n", n, least=0), p=weights)
        drawn = self.basis.kernel.sample(centres[chosen], rng)
        return drawn[:, 0] if self.basis.columns.flat else drawn

    def expect(self, functions: Functions) -> Floats:
        """Expectations under the density.

        Args:
            functions: Touchstones, or your own functions of an array.

        Returns:
            The expectation of each.

        Raises:
            InputError: The functions do not suit the sample's columns or its kernel.
        """
        centres, weights = self._mixture
        return np.asarray(
            weights @ self.basis.usable(functions).integrals(centres, self.basis.kernel)
        )

    def error(
        self,
        functions: Functions,
        X: TableLike | None = None,
        loss: Literal["squared", "absolute", "zero_one"] | None = None,
        epsilon: float | None = None,
    ) -> float:
        """How far expectations under the density are from a sample's means.

        Args:
            functions: Touchstones, or your own functions of an array.
            X: The sample to compare with. By default, the one that the density was fitted to.
            loss: The problem's by default. "zero_one" counts a miss of more than epsilon as 1.
            epsilon: A miss of up to this much costs nothing. The problem's by default.

        Returns:
            The mean loss over the functions.

        Raises:
            InputError: There are no functions, or they or X do not suit the sample.
        """
        functions, own = self.basis.usable(functions), self.program.loss
        x = self.basis.x if X is None else self.basis.columns.take(X, "the sample")
        sums = sum(functions.values(x[some]).sum(axis=0) for some in stretches(len(x), 2000))
        misses = self.expect(functions) - sums / len(x)
        epsilon = own.epsilon if epsilon is None else checks.amount("epsilon", epsilon, zero=True)
        if not len(misses):
            raise InputError("There are no functions to measure the error on.")
        name = checks.choice("loss", loss or own.name, (*LOSSES, "zero_one"))
        losses = abs(misses) > epsilon if name == "zero_one" else Loss(name, epsilon)(misses)
        return float(losses.mean())

    def complexity(self) -> bounds.Guarantee:
        """Theorem 2's bound on the Rademacher complexity of densities as smooth as this one.

        Returns:
            A float, whose `.statement` says if it is infinite or vacuous.
        """
        return bounds.complexity(*self._capacity())

    def bound(self, delta: float = 0.05) -> bounds.Guarantee:
        """Theorem 3's bound on the mean loss over fresh functions.

        Args:
            delta: The chance that the bound may fail.

        Returns:
            A float, whose `.statement` says if it is infinite or vacuous.

        Raises:
            InputError: delta is not between 0 and 1.
        """
        if checks.amount("delta", delta) >= 1:
            raise InputError(f"delta must lie between 0 and 1, not {delta!r}.")
        rows, lipschitz = len(self.alpha), self.program.loss.lipschitz
        return bounds.error_bound(*self._capacity(), rows, self._fitted_loss(), lipschitz, delta)

    def summary_blocks(self) -> list[Element]:
        return self._sentences()

    def _charts(self) -> Charts:
        marginal = partial(density, self.basis, self._weights)
        return {"density": marginal, "convergence": partial(convergence, self)}

    @cached_property
    def _weights(self) -> Floats:
        return self.program.merge(self.alpha)

    @property
    def _mixture(self) -> tuple[Floats, Floats]:
        return self.basis.centres[self._weights > 0], self._weights[self._weights > 0]

    def _capacity(self) -> tuple[Floats, float, float]:
        smoothness = float(self._weights @ self.program.kernel @ self._weights)
        return self.basis.functions.l1_norms(), self.basis.kernel.log_peak, smoothness

    def _fitted_loss(self) -> float:
        losses = self.program.loss(self.program.misses @ self._weights)
        return float(losses.mean()) if len(losses) else 0.0

    def __repr__(self) -> str:
        route = f"{self.method} with {self.solver}" if self.solver else self.method
        rows, columns = self.basis.x.shape
        return (
            f"Density of {counted(rows, 'row')} in {counted(columns, 'column')}, targeted at "
            f"{counted(len(self.program.misses), 'function')}, by {route}\n"
            f"Bandwidth {listing(f'{width:.3g}' for width in np.atleast_1d(self.bandwidth))}\n"
            f"Kernels on {np.count_nonzero(self.alpha > 1e-6 / rows):,} of the rows\n"
            f"Mean {self.program.loss.name} loss on those functions {self._fitted_loss():.3g}\n"
            f"Bound on fresh ones {self.bound()!r}\n{self.certificate!r}"
        )
