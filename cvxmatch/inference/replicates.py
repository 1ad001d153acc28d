"""Replicate weights: the same problem, solved again for each of many resamples of the rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.arrays import Floats
from ..core.certificate import Certificate
from ..core.errors import Advice, CvxmatchError, InfeasibleError, InputError, counted
from ..display.progress import track
from ..matching.solution import MatchingSolution
from ..tables.table import ColumnLike
from . import schemes
from .estimate import Estimate, check_confidence
from .quantities import Quantity, estimates_table
from .resolving import Resolver
from .sample import Sample

if TYPE_CHECKING:
    import pandas as pd

MOST_WEIGHTS = 300_000_000
_BOOTSTRAPS = 500


@dataclass(frozen=True, repr=False, eq=False)
class Replicates:
    """The answer of `MatchingSolution.replicates`.

    The variance of any statistic is Σ scale · (its value in a replicate − its full value)².

    Args:
        kind: "bootstrap" or "jackknife".
        weights: Rows × replicates.
        scales: One for each replicate.
        certificates: The proof of each one's weights.
        sample: The full sample.
    """

    kind: str
    weights: Floats
    scales: Floats
    certificates: Sequence[Certificate]
    sample: Sample

    @property
    def degrees_of_freedom(self) -> int:
        """The design's, or fewer if there are few replicates."""
        return min(self.sample.sampling.degrees_of_freedom(), max(len(self.scales) - 1, 1))

    def estimates(
        self,
        columns: ColumnLike | Sequence[str] | Mapping[str, ColumnLike],
        by: ColumnLike | Sequence[str] | None = None,
        statistic: str = "mean",
        *,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Means, shares or totals, with their errors from the replicates.

        Args:
            columns, by, statistic, confidence: As for `MatchingSolution.estimates`.

        Returns:
            The same table. An error is NaN if some replicate leaves a group no weight.

        Raises:
            InputError: A column or an option cannot be used.
        """
        sample, weights = self.sample, self.sample.table.keep(self.weights)

        def variance(quantity: Quantity) -> tuple[float, float]:
            deviations = quantity.under(weights) - quantity.under(sample.weights)
            freedom = min(
                self.degrees_of_freedom, sample.sampling.degrees_of_freedom(quantity.rows)
            )
            return float(self.scales @ np.square(deviations)), freedom

        return estimates_table(sample, columns, by, statistic, confidence, variance)

    def apply(
        self, function: Callable[[Floats], ArrayLike], *, confidence: float = 0.95
    ) -> Estimate:
        """Any statistic, such as a median or a regression's coefficients, with its error.

        Args:
            function: From a weight for each row, a number or an array.
            confidence: The chance that the interval covers the truth.

        Returns:
            Its `estimate` under the solution's weights, its `standard_error` and an `interval`.

        Raises:
            InputError: The function does not give numbers of one shape.
        """
        check_confidence(confidence)
        if not callable(function):
            raise InputError("apply takes a function of the weights. For a column, use estimates.")
        everyone = [self.sample.table.spread(self.sample.weights), *self.weights.T]
        found = [function(weights.copy()) for weights in everyone]
        full, *others = checks.floats("What the function gives", found)
        error = np.sqrt(np.tensordot(self.scales, np.square(np.array(others) - full), 1))
        figures: Any = (full, error) if np.ndim(full) else (float(full), float(error))
        return Estimate(
            figures[0], figures[1], self.degrees_of_freedom, confidence, self.sample.imbalance
        )

    def __len__(self) -> int:
        return len(self.scales)

    def __repr__(self) -> str:
        worst = max(certificate.violation for certificate in self.certificates)
        passed = "certified" if all(one.proved for one in self.certificates) else "checked"
        return (
            f"{counted(len(self), self.kind + ' replicate')} of {len(self.weights):,} rows, each "
            f"{passed}: violation {worst:.1e} at most"
        )


def replicates(
    solution: MatchingSolution,
    kind: str,
    n: int | None,
    design: tuple[Any, Any, Any],
    random_state: Any,
) -> Replicates:
    """See `MatchingSolution.replicates`. The design is the strata, cluster and population."""
    checks.choice("kind of replicate", kind, ("bootstrap", "jackknife"))
    sample = Sample(solution, *design)
    samplings, aim = (sample.sampling, sample.target_sampling), solution.control.tol / 1000
    if kind == "bootstrap":
        count = checks.count("n", _BOOTSTRAPS if n is None else n, least=2)
        # Its replicates differ by far more than the jackknife's, so they need fewer digits.
        scheme, aim = (
            schemes.bootstrap(*samplings, checks.generator(random_state), count),
            400 * aim,
        )
    elif n is not None:
        raise InputError("A jackknife takes no n: it has one replicate for each cluster.")
    else:
        count = schemes.jackknife_size(*samplings)
        scheme = schemes.jackknife(*samplings, checks.generator(random_state or 0))
    if not count:
        raise InputError(
            "Every cluster of the population was drawn, so there is none to leave out."
        )
    if count * solution.rows > MOST_WEIGHTS:
        raise InputError(
            f"{count:,} replicates of {solution.rows:,} rows are past the limit of "
            f"{MOST_WEIGHTS:,} weights. Use a bootstrap with a smaller n, or solution.estimates."
        )
    resolve, weights = Resolver(solution, sample, aim), np.empty((solution.rows, count), order="F")

    def solve(place: int, replicate: schemes.Replicate) -> tuple[float, Certificate]:
        try:
            weights[:, place], certificate = resolve(replicate)
        except CvxmatchError as error:
            raise _named(
                error, f"{kind.capitalize()} replicate {place + 1:,} of {count:,}"
            ) from None
        return replicate.scale, certificate

    solved = track((solve(*one) for one in enumerate(scheme)), "Solving replicates", count)
    scales, certificates = zip(*solved, strict=True)
    return Replicates(kind, weights, np.array(scales), certificates, sample)


def _named(error: CvxmatchError, name: str) -> CvxmatchError:
    """To drop a replicate would understate the error, so one that fails stops them all."""
    cause = f"{name} has no weights, and leaving it out would understate the errors. {error.cause}"
    if not isinstance(error, InfeasibleError):
        return type(error)(cause, advice=error.advice)
    advice = [
        Advice("So that every replicate has weights", one.option, one.value)
        for one in error.advice
        if one.option == "strength"
    ]
    loosen = (
        " Loosen the problem; or use a jackknife, which changes the sample less, or "
        "solution.estimates, which needs no replicates."
    )
    return InfeasibleError(cause + loosen, error.conflict, error.proof, advice=advice)
