"""The CVXPY variables that stand for weights and their statistics in users' declarations."""

from __future__ import annotations

import itertools
import math
import secrets
from typing import Any

import cvxpy as cp
import numpy as np

from ...tables.fitted import FittedTerm
from ...tables.table import Table
from ..normalisation import Normalisation

ROW_BOUNDS = ("the lower bound of each row", "the upper bound of each row")

# CVXPY tells variables apart by a counter that starts again in each process. Ours are numbered far
# from it, so that a pickled problem can meet new variables.
_IDS = itertools.count(2**30 + secrets.randbelow(2**29))


def new_id() -> int:
    """The number of a new variable or parameter."""
    return next(_IDS)


class Weights(cp.Variable):  # type: ignore[misc]
    """A weight for each training row."""

    subject = "the weights"

    def __init__(self, length: int, name: str = "weights") -> None:
        super().__init__(length, name=name, var_id=new_id())


class Ratios(Weights):
    """Each weight ÷ its base weight: as given, or rescaled to the total."""

    subject = "the ratios"

    def __init__(self, length: int, rescaled: bool) -> None:
        super().__init__(length, "ratios")
        self.rescaled = rescaled


class RowConstant(cp.Parameter):  # type: ignore[misc]
    """A number for each row that a problem supplies, so that none need be held in memory.

    Attributes:
        side: 0 or 1 for a row's lower or upper bound, or None for its mass.
    """

    def __init__(self, length: int, side: int | None = None) -> None:
        name = "masses" if side is None else ("lower", "upper")[side]
        super().__init__(length, name=name, id=new_id(), nonneg=side is None)
        self.side = side


def per_row(table: Table | None, normalisation: Normalisation, unit: float, leaf: Any) -> Any:
    """For each of a table's rows, a constant's value, or a variable's at the rescaled ratio 1.

    Args:
        table: None stands for rows whose base weight is zero. Those have no bounds.
        unit: The mass of a row of base weight 1.
    """
    if isinstance(leaf, Ratios):
        return 1.0 if leaf.rescaled else normalisation.stretch
    if isinstance(leaf, RowConstant) and leaf.side is not None:
        free = (-math.inf, math.inf)[leaf.side]
        if table is None:
            return free
        bounds = np.full(table.length, free)
        bounds[slice(None) if table.kept is None else table.kept] = normalisation.row_bound(
            leaf.side, table
        )
        return bounds
    if table is None:
        return 0.0
    masses = unit if table.weights is None else table.spread(unit * table.weights)
    return masses if isinstance(leaf, RowConstant) else normalisation.total * masses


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
        super().__init__(size, name=f"{kind}({term.name})", var_id=new_id())
        self.term, self.subject, self.among, self.group_share = term, term.name, among, group_share
