"""Each term's statistics in the training table, the target and the result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Floats
from ...tables.fitted import FittedTerm
from ..discrepancy import Discrepancy

if TYPE_CHECKING:
    import pandas as pd

HEADER = ("term", "read as", "match", "mismatch", "left", "closed")


@dataclass(frozen=True)
class TermBalance:
    """One term's shares, or standardised means, under the base weights and under the weights.

    Attributes:
        target: NaN if there is none.
        strength: How hard it was matched; None if only declarations use it.
        observed: The share of the weight on the rows among which these figures are taken.
        kernel: For a kernel, what measures it on features that were not matched.
    """

    fitted: FittedTerm
    train: Floats
    target: Floats
    weighted: Floats
    strength: float | None
    observed: float
    kernel: Discrepancy | None = None

    @classmethod
    def of(
        cls,
        fitted: FittedTerm,
        train: Floats,
        target: Floats,
        weighted: Floats,
        *,
        strength: float | None,
        observed: float,
        kernel: Discrepancy | None = None,
    ) -> TermBalance:
        """From the statistics over all the rows."""
        if strength is None:  # The program has no target for a term that is only declared.
            target = train * np.nan if fitted.target is None else fitted.target * observed
        if fitted.is_conditional:
            train, target, weighted = train.copy(), target.copy(), weighted.copy()
            train[: fitted.size] /= 1 - fitted.gaps.train
            weighted[: fitted.size] /= observed
            target[: fitted.size] /= observed
            target[fitted.size :] = 1 - observed
        return cls(fitted, train, target, weighted, strength, observed, kernel)

    @property
    def is_matched(self) -> bool:
        """Whether it is one of the problem's own terms."""
        return self.strength is not None

    @cached_property
    def before(self) -> Floats:
        """The standardised differences from the target, under the base weights."""
        return self._standardised(self.train)

    @cached_property
    def after(self) -> Floats:
        """The same under the weights."""
        return self._standardised(self.weighted)

    @cached_property
    def in_units(self) -> list[Floats]:
        """The training, target and weighted statistics, with NaN for a target that is not known."""
        return [self.fitted.in_units(m) for m in (self.train, self.target, self.weighted)]

    def summary_row(self) -> list[str]:
        """Mismatch is the share of the rows in the wrong level, or a mean's miss in deviations."""
        fitted, count = self.fitted, self.fitted.size
        misses = abs(np.array([self.train, self.weighted]) - self.target)[:, :count]
        if not fitted.encoder.is_standardised:
            before, after = self.kernel.mmd if self.kernel else np.linalg.norm(misses, axis=1)
            read_as, form = fitted.encoder.describe(count), "MMD {:.3g}"
        elif fitted.is_mean:
            (before, after), form = misses.max(axis=1), "{:.3f} sd"
            read_as = f"{count:,} means" if count > 1 else "a mean"
            read_as = "a total" if fitted.levels == ["total"] else read_as
        else:
            (before, after), form = misses.sum(axis=1) / 2, "{:.1%}"
            read_as = fitted.encoder.describe(count)
        kind = "hard" if self.strength == math.inf else f"soft {self.strength:g}"
        kind = f"±{fitted.term.within:g}" if fitted.term.within else kind
        closed = f"{1 - after / before:z.1%}" if before > 1e-9 else "-"
        return [fitted.name, read_as, kind, form.format(before), form.format(after), closed]

    def _standardised(self, statistics: Floats) -> Floats:
        train, target = self.train, self.train if self.fitted.target is None else self.target
        if self.fitted.is_mean:
            return statistics - target
        variance = (train * (1 - train) + target * (1 - target)) / 2
        return np.asarray(
            (statistics - target) / np.sqrt(np.where(variance > 1e-12, variance, 0.25))
        )


def balance_table(terms: Sequence[TermBalance]) -> pd.DataFrame:
    """See `MatchingSolution.balance`."""
    import pandas as pd

    records = [
        (term.fitted.name, str(level) if isinstance(level, str) else level, *values)
        for term in terms
        for level, *values in zip(term.fitted.levels, *term.in_units, strict=True)
    ]
    figures = ("train", "target", "weighted")
    table = pd.DataFrame(records, columns=["term", "level", *figures], dtype=object)
    return table.astype({"term": str} | dict.fromkeys(figures, np.float64))
