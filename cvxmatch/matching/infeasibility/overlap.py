"""Noticing a target that lies where there is no training data."""

from __future__ import annotations

from ...core.errors import OverlapError
from ..program import Program
from .remedies import softening

TOO_MUCH = 0.2
_UNLIKELY = 0.01


def check_overlap(program: Program, target_rows: int) -> None:
    """Refuse to call a term matched when its open-ended bins hide a lack of overlap.

    If both tables come from one distribution, the share beyond the range of N training rows is
    Beta(2, N − 1), so the number of target rows out there is beta-binomial.
    """
    train_rows = len(program.design.table)
    for term, hard in program.split(program.hard):
        if term.hidden <= TOO_MUCH or not hard.all() or train_rows < 2:
            continue

        from scipy.stats import betabinom

        outside = round(term.hidden * target_rows)
        if betabinom.sf(outside - 1, target_rows, 2, train_rows - 1) < _UNLIKELY:
            raise OverlapError(
                f"{term.hidden:.0%} of the target lies beyond the training range of "
                f"{term.name!r}. The outer bins would match, but no training row resembles "
                "those rows. Bins whose edges you choose are not checked for this.",
                [term.name],
                advice=softening(program, "To go ahead anyway"),
            )
