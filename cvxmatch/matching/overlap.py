"""Noticing a target that lies where there is no training data."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.errors import OverlapError
from ..tables.readings import Reading

_TOO_MUCH = 0.2
_UNLIKELY = 0.01


def check_overlap(readings: Sequence[Reading], train_rows: int, target_rows: int) -> None:
    """Refuse to call a term matched when its open-ended bins hide a lack of overlap.

    If both tables come from one distribution, the share beyond the range of N training rows is
    Beta(2, N − 1), so the number of target rows out there is beta-binomial.
    """
    for reading in readings:
        if reading.hidden <= _TOO_MUCH or train_rows < 2:
            continue

        from scipy.stats import betabinom

        outside = round(reading.hidden * target_rows)
        if betabinom.sf(outside - 1, target_rows, 2, train_rows - 1) < _UNLIKELY:
            raise OverlapError(
                f"{reading.hidden:.0%} of the target lies beyond the training range of "
                f"{reading.name!r}. The outer bins would match, but no training row resembles "
                "those rows. To go ahead anyway, give a strength or explicit edges.",
                [reading.name],
            )
