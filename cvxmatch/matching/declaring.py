"""Joining users' declarations to a problem's own statistics."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.blocks import add_each
from ..core.declared import Declared
from ..core.errors import InputError
from ..tables.groups import Group, Within
from ..tables.readings import Reading, columns_of
from ..tables.table import Table
from .feasibility import total_is_fixed
from .layout import Layout
from .program import Program
from .source import Source
from .variables import Declarations, Statistic, Weights


def extend(source: Source, layout: Layout, declared: Declared) -> tuple[Layout, Declarations]:
    """Lay out the statistics that declarations use, after those that are matched."""
    readings: list[Reading] = list(layout.readings)
    places = []
    for leaf in declared.leaves:
        if isinstance(leaf, Weights) and leaf.size != source.train.length:
            raise InputError(
                f"A declaration uses the weights of another table, of {leaf.size:,} rows."
            )
        if isinstance(leaf, Statistic):
            reading = leaf.reading_in(source.train)
            known = [k for k, other in enumerate(readings) if other.data is reading.data]
            places.append((leaf, known[0] if known else len(readings)))
            readings += [] if known else [reading]
    if len(readings) > len(layout.readings):
        layout = Layout(readings, source.cells(readings), len(layout.matched))
    return layout, Declarations(declared, tuple((leaf, layout.spans[k]) for leaf, k in places))


def declare(
    source: Source, layout: Layout, program: Program, declarations: Declarations
) -> Program:
    """The program with its declarations, whose means must be affine in this problem too."""
    for statistic, _ in declarations.spans:
        reading = statistic.reading
        if reading.is_mean and not total_is_fixed(program):
            raise InputError(
                f"With total='free', the mean of {reading.name} is a ratio of two weighted sums, "
                "which is not convex. Fix the total, or write the sums with p.weights."
            )
        if isinstance(reading.feature, Within):
            share = fixed_share(source.train, layout, program, reading.feature.group)
            if not math.isclose(share or 0, statistic.group_share or 0, rel_tol=1e-12):
                raise InputError(
                    f"The mean of {reading.name} was declared while a hard term fixed that group's "
                    f"share at {statistic.group_share:.4g}, which this problem does not."
                )
    return replace(program, declarations=declarations)


def fixed_share(train: Table, layout: Layout, program: Program, group: Group) -> float | None:
    """A group's share, if it is made of whole levels of a hard term and is above zero."""
    exact = program.hard & (program.band == 0) & program.is_share
    terms = [
        (r.without_rows(), span)
        for r, span in zip(layout.readings, layout.spans, strict=True)
        if exact[span].all()
    ]

    def counts(part: Table) -> list[Floats]:
        inside = 1.0 * group.members(part)
        return [np.array([r.sums(part, side) for side in (inside, 1 - inside)]) for r, _ in terms]

    names = [*(columns_of(r for r, _ in terms) or ()), *(name for name, _ in group.wanted)]
    for (_, span), (inside, outside) in zip(
        terms, train.parts(names).reduce(counts, add_each), strict=True
    ):
        if not (inside * outside).any():
            return float(program.target[span] @ (inside > 0)) or None
    return None
