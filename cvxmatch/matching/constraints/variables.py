"""The CVXPY variables that stand for weights and their statistics in users' declarations."""

from __future__ import annotations

import itertools
import secrets

import cvxpy as cp

from ...tables.fitted import FittedTerm

# CVXPY tells variables apart by a counter that starts again in each process. Ours are numbered far
# from it, so that a pickled problem can meet new variables.
_IDS = itertools.count(2**30 + secrets.randbelow(2**29))


class Weights(cp.Variable):  # type: ignore[misc]
    """A weight for each training row."""

    subject = "the weights"

    def __init__(self, length: int) -> None:
        super().__init__(length, name="weights", var_id=next(_IDS))


class Statistic(cp.Variable):  # type: ignore[misc]
    """A term's weighted shares or standardised means.

    It carries its own definition, so any problem that meets it can tie it to the weights.

    Attributes:
        subject: What the name of an unlabelled constraint says that it is on.
        among: The term, if any, among whose rows with a value the statistics are taken.
        group_share: For a mean within a group, the share that a hard term gave the group.
    """

    def __init__(
        self, term: FittedTerm, among: FittedTerm | None = None, group_share: float | None = None
    ) -> None:
        kind = "standardised_mean" if term.is_mean else "share"
        size = term.size if among else len(term.levels)
        super().__init__(size, name=f"{kind}({term.name})", var_id=next(_IDS))
        self.term, self.subject, self.among, self.group_share = term, term.name, among, group_share
