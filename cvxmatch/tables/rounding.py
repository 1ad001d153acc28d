"""Published margins are rounded, so their sums differ, and those that share a column disagree."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError, listing

# Sums may always differ by this share, and by the second if their rounding explains it.
_USUAL, _MOST = 0.02 + 1e-9, 0.1


@dataclass(frozen=True)
class Sizes:
    """One margin's shares, percentages or counts, as they were printed."""

    values: Floats

    @property
    def total(self) -> float:
        """Their sum."""
        return math.fsum(self.values.tolist()) if len(self.values) < 1000 else self.values.sum()

    @property
    def unit(self) -> float:
        """The last printed digit. Round numbers such as 0.5 or 1 are not taken to be so rough."""
        total = self.total or 1.0
        coarsest = 0.01 if total < 2 else max(10.0 ** math.floor(math.log10(total / 100)), 1)
        for unit in coarsest / 10.0 ** np.arange(6):
            if np.allclose(self.values / unit, np.round(self.values / unit), rtol=0, atol=1e-6):
                return float(min(unit, 0.04 * total))
        return 2e-7 * total  # They were computed, perhaps in single precision.

    def sums_to(self, wanted: float, other: Sizes | None = None) -> bool:
        """Whether the sum is a given one, or another margin's, give or take rounding."""
        miss, larger = abs(self.total - wanted), max(self.total, wanted) if other else wanted
        if miss <= _USUAL * larger or miss > _MOST * larger:
            return miss <= _USUAL * larger
        variance = sum(len(one.values) * one.unit**2 / 12 for one in (self, other) if one)
        return miss <= 3 * math.sqrt(variance)

    @property
    def nominal(self) -> float | None:
        """1 or 100, if they sum to that."""
        return next((whole for whole in (1.0, 100.0) if self.sums_to(whole)), None)


def check_sums(margins: Mapping[Hashable, Sizes]) -> None:
    """Refuse sums that suggest a missing level, which normalising would hide."""
    if all(sizes.nominal for sizes in margins.values()):
        return
    ascending = sorted(margins, key=lambda key: margins[key].total)
    least, most = margins[ascending[0]], margins[ascending[-1]]
    fractions = any(s.values.max(initial=0) < 1 and not s.nominal for s in margins.values())
    if fractions or not least.sums_to(most.total, most):
        keys = [ascending[-1], *ascending[:-1]]
        found = listing(f"{key!r} to {margins[key].total:g}" for key in keys)
        raise InputError(
            f"Margins must sum to 1, to 100 or to one common count, but they sum: {found}. "
            "A level is probably missing."
        )


def common_count(margins: Sequence[Sizes]) -> float | None:
    """What margins of counts sum to; None if they are shares, or percentages with decimals."""
    if not margins or any(one.nominal == 1 or (one.nominal and one.unit < 1) for one in margins):
        return None
    return float(np.median([sizes.total for sizes in margins]))


def leeway(sizes: Sizes, shares: Floats, others: Sequence[Sizes]) -> Floats:
    """How far each of a margin's normalised shares may be from the truth, through rounding."""
    # The sum that normalised them is rounded too.
    sums = [sizes.nominal] if sizes.nominal else (other.total for other in others)
    error = max(abs(total - sizes.total) for total in itertools.chain(sums, [sizes.total]))
    return (sizes.unit / 2 + shares * error) / sizes.total
