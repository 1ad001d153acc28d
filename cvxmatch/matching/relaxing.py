"""A program less its objective, or less some of its declared constraints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .distances import Distance, Quadratic
from .program import Program


def constraints_only(program: Program, requirements: Sequence[Any] | None = None) -> Program:
    """A program that is feasible just when another is, and as easy as can be to solve.

    Args:
        requirements: The declared constraints to keep. The default is all of them.
    """
    kept = program.requirements if requirements is None else requirements
    return restated(hard_only(program), Quadratic(), kept)


def hard_only(program: Program) -> Program:
    """A program less its soft terms."""
    return replace(program, precision=np.where(program.hard, math.inf, 0))


def restated(
    program: Program,
    distance: Distance | None,
    requirements: Sequence[Any],
    penalties: Sequence[Any] = (),
) -> Program:
    """The same terms and bounds, with another distance and other declarations."""
    stretch = program.normalisation.stretch
    bounds = program.lower * stretch, program.upper * stretch
    bare = replace(
        program,
        distance=distance,
        normalisation=replace(program.normalisation, bounds=bounds),
        form=None,
        places={},
        written=None,
        rows=None,
        inseparable="",
    )
    if not (requirements or penalties):
        return bare

    if program.form and program.written is None and distance and not penalties:
        form = program.form.keeping(requirements)
        return replace(bare, form=form, places={v: program.places[v] for v in form.own})

    from ..core.convex.declarations import Declarations
    from .constraints.placing import declare

    parameters = program.form.declarations.parameters if program.form else {}
    return declare(bare, Declarations(tuple(requirements), tuple(penalties), parameters))
