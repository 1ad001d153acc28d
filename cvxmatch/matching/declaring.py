"""Joining users' declarations to a problem's own statistics."""

from __future__ import annotations

import math
from dataclasses import replace

from ..core.declared import Declared
from ..core.errors import InputError
from ..tables.features import Given
from ..tables.readings import Reading
from .feasibility import total_is_fixed
from .groups import fixed_share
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
        layout = Layout(readings, source.cells([r.data for r in readings]), len(layout.matched))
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
        if isinstance(reading.feature, Given) and reading.feature.group is not None:
            share = fixed_share(layout, program, source.train.keep(reading.feature.group) > 0)
            if not math.isclose(share or 0, statistic.group_share or 0, rel_tol=1e-12):
                raise InputError(
                    f"The mean of {reading.name} was declared while a hard term fixed that group's "
                    f"share at {statistic.group_share:.4g}, which this problem does not."
                )
    return replace(program, declarations=declarations)
