"""Joining users' declarations to a problem's own statistics and weights."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from ...core import checks
from ...core.arrays import Floats, spans
from ...core.blocks import add_each
from ...core.convex.declarations import Declarations
from ...core.convex.expressions import dense, evaluate, leaves, split_zeros, substitute, value_of
from ...core.convex.form import ConeForm
from ...core.convex.scaling import Scale
from ...core.errors import InputError
from ...tables.fitted import FittedTerm
from ...tables.groups import Group, GroupMean
from ...tables.partitioned import PartitionedTable
from ...tables.table import Table
from ...tables.term import columns_of
from ..certificate import Judgement
from ..design.blocks import Block
from ..design.design import Design, Weighted, form_for
from ..design.tables import TablePair
from ..formulation import formulate
from ..overlapping import SharedCells
from ..program import Program
from ..rows.blocks import RowSpecification
from ..rows.conversion import NotSeparableError
from ..rows.lifting import Lifting, convertible
from ..rows.program import RowProgram
from ..term_arrays import binding_bounds, term_arrays
from .totals import with_sums_named, with_total
from .variables import Ratios, RowConstant, Statistic, Weights, per_row

# Past so many means, how they move together is sketched from some draws on some rows.
_MOST_LOADINGS, _SKETCHES, _MOST_SKETCHED = 200, 24, 20_000


def declared_terms(declarations: Declarations) -> list[FittedTerm]:
    """The terms whose statistics the declarations use."""
    statistics = (v for v in declarations.variables if isinstance(v, Statistic))
    return [term for v in statistics for term in (v.term, v.among) if term]


def places(program: Program, declarations: Declarations) -> dict[Any, slice | None]:
    """The statistics that each variable stands for; None for the weights."""
    design, found = program.design, dict[Any, slice | None]()
    span_of = dict(zip(design.terms, design.spans, strict=True))
    for variable in declarations.variables:
        if isinstance(variable, Weights):
            found[variable] = None
        elif isinstance(variable, Statistic):
            start = span_of[variable.term].start
            found[variable] = slice(start, start + variable.size)
    return found


def check_declared(program: Program, declarations: Declarations) -> None:
    """Refuse another table's weights, and a mean that is not affine in this problem."""
    for variable in declarations.variables:
        if isinstance(variable, Weights) and variable.size != program.design.table.length:
            raise InputError(
                f"A declaration uses the weights of another table, of {variable.size:,} rows."
            )
        if not (isinstance(variable, Statistic) and (term := variable.term).is_mean):
            continue
        if not program.total_is_fixed:
            raise InputError(
                f"With total='free', the mean of {term.name} is a ratio of two weighted sums, "
                "which is not convex. Fix the total, or write the sums with p.weights."
            )
        if isinstance(term.encoder, GroupMean):
            share, _ = fixed_share(program, term.encoder.group)
            if not math.isclose(share, variable.group_share or 0, rel_tol=1e-12):
                raise InputError(
                    f"The mean of {term.name} was declared while a hard term fixed that "
                    f"group's share at {variable.group_share:.4g}, which this problem does not."
                )


def declare(program: Program, declarations: Declarations) -> Program:
    """The program with declarations, at the parameters' present values.

    Any on single rows are lifted if they can be. If not, they wait for `as_written`.
    """
    bare = replace(program, form=None, places={}, written=None, rows=None, inseparable="")
    if program.distance and not leaves(*declarations.expressions, kind=(Weights, RowConstant)):
        return with_form(bare, declarations) if declarations else bare
    design, normalisation = program.design, program.normalisation
    written = declarations.valued(but=RowConstant)
    written = with_total(written, normalisation.total if program.hard[0] else None)
    bare = replace(bare, written=written)
    if design.units is not None:
        return replace(bare, inseparable="same_within beside anything that concerns single rows")
    try:
        lifting = Lifting(written)
        phi = program.distance and convertible(program.distance, design.table.length)
        specification = RowSpecification(
            phi, lifting.sums, lifting.bounds, normalisation, 1 / design.table.mass
        )
    except NotSeparableError as error:
        return replace(bare, inseparable=str(error))
    if design.blocks.only is None and specification.has_arrays:
        return replace(bare, inseparable="an array with a value for each row")
    bounds = program.lower, program.upper
    rows = RowProgram(specification, design, len(lifting.shared), bounds, bool(program.hard[0]))
    return with_form(replace(bare, rows=rows), lifting.small)


def as_written(program: Program) -> Program:
    """The program with one variable for each row, as the conic route takes it."""
    assert program.written is not None
    if program.form is not None and program.rows is None:
        return program
    weights = Weights(program.design.table.length)
    written = in_weights(program, program.written, weights)
    return with_form(replace(program, rows=None), with_sums_named(written))


def in_weights(program: Program, declarations: Declarations, weights: Any) -> Declarations:
    """The declarations with any ratios, masses and bounds written out."""
    special = leaves(*declarations.expressions, kind=(Ratios, RowConstant))
    written = declarations.rewritten(
        {leaf: _written_out(program, leaf, weights) for leaf in special}
    )
    return replace(written, parameters=declarations.parameters)


def _written_out(program: Program, leaf: Any, weights: Any) -> Any:
    table = program.design.table
    if isinstance(table, PartitionedTable):
        raise table.refusal("An array with a value for each row")
    of = partial(per_row, table, program.normalisation, 1 / table.mass)
    if isinstance(leaf, RowConstant):
        return np.full(table.length, of(leaf))
    base = np.full(table.length, of(Weights(1)))
    ratios = cp.multiply(of(leaf) / np.where(base, base, np.inf), weights)
    return ratios if table.kept is None else ratios + of(leaf) * (base == 0)


def with_form(program: Program, declarations: Declarations) -> Program:
    """The program with some declarations in conic form, at the parameters' present values."""
    design, scales, placed = program.design, {}, places(program, declarations)
    loadings = _loadings(design, {v: s for v, s in placed.items() if s and v.term.is_mean})
    for variable, span in placed.items():
        if span is None:
            base = program.normalisation.total * design.masses
            total = program.normalisation.total if program.hard[0] else None
            ranges = design.table.spread(design.expand(program.ranges) - 1) + 1
            scales[variable] = Scale(base, base, total, ranges)
        elif variable.term.is_mean:
            base = design.base_sums[span] / program.divisor(variable)
            scales[variable] = Scale(base, np.ones(variable.size), loadings=loadings.get(variable))
        else:
            base = design.base_sums[span] / program.divisor(variable)
            most = program.scale[span] if program.exact[span].all() else base.mean()
            ranges = (most / np.where(base, base, np.inf)).clip(
                1, max(program.upper - program.lower, 1)
            )
            scales[variable] = Scale(base, base, 1.0 if program.hard[0] else None, ranges)
    if (rows := program.rows) is not None:
        for place, one in enumerate(rows.sums):
            placed[one.variable] = slice(design.size + place, design.size + place + 1)
            scales[one.variable] = Scale(rows.centres[[place]], rows.units[[place]])
    return replace(program, form=ConeForm(declarations.frozen(), scales), places=placed)


def _loadings(design: Design, means: dict[Any, slice]) -> dict[Any, Floats]:
    """How means move together. Two that are nearly collinear have a difference that hardly can."""
    if sum(variable.size for variable in means) < 2:
        return {}
    terms = [design.spans.index(span) for span in means.values()]
    sizes = [span.stop - span.start for span in means.values()]

    def alone(block: Block) -> Block:
        return form_for(parts := [block.parts[k] for k in terms])(
            parts, sizes, block.n, block.base, block.unit
        )

    blocks = design.blocks.map(alone)
    if sum(sizes) > _MOST_LOADINGS:
        sketch = blocks.reduce(_sketch)
        lengths = np.linalg.norm(sketch, axis=1, keepdims=True)
        return dict(
            zip(
                means,
                ((sketch / np.where(lengths, lengths, 1))[s] for s in spans(sizes)),
                strict=True,
            )
        )
    matrix = blocks.reduce(lambda block: block.base_gram)
    matrix = matrix[1:, 1:] - np.outer(matrix[0, 1:], matrix[0, 1:])
    matrix[np.diag_indices_from(matrix)] = np.maximum(matrix.diagonal(), 0)
    matrix += np.diag(matrix.diagonal() == 0)  # A constant column gets a unit of its own.
    deviations = np.sqrt(matrix.diagonal())
    variances, axes = np.linalg.eigh(matrix / np.outer(deviations, deviations))
    root = (axes * np.sqrt(variances.clip(0))) @ axes.T
    return dict(zip(means, (root[s] for s in spans(sizes)), strict=True))


def _sketch(block: Block) -> Floats:
    """A few random changes of the means, which vary together as the columns do."""
    rng = np.random.default_rng(block.n)
    rows = block.subset(np.sort(rng.permutation(block.n)[:_MOST_SKETCHED]))
    draws = rng.standard_normal((_SKETCHES, rows.n)) / np.sqrt(rows.masses)
    draws -= (draws @ rows.masses / rows.masses.sum())[:, None]
    return np.column_stack([rows.sums(draw)[1:] for draw in draws])


def fixed_share(program: Program, group: Group) -> tuple[float, FittedTerm | None]:
    """A group's share if it is made of whole levels of a hard term, and otherwise zero.

    Returns:
        The share; and that term, if the share is among only the rows that have a value for it.
    """
    exact = program.exact & program.is_share
    terms = [t for t, part in program.split(exact) if part.all() and t.target is not None]
    if any(isinstance(term.encoder, SharedCells) for term in program.design.terms):
        terms = [term for term in terms if not term.is_conditional]  # Their targets may move.

    def counts(part: Table) -> list[Floats]:
        inside, coded = group.members(part), [(t.encode(part), len(t.levels)) for t in terms]
        return [
            np.array([np.bincount(codes, side, size) for side in (inside, ~inside)])
            for codes, size in coded
        ]

    names = [*(columns_of(terms) or ()), *(name for name, _ in group.wanted)]
    found = program.design.table.parts(names).reduce(counts, add_each)
    for term, (inside, outside) in zip(terms, found, strict=True):
        if not (inside * outside).any() and not inside[term.size :].any():
            return float((inside > 0) @ term.target), term if term.is_conditional else None
    return 0.0, None


def textbook_problem(
    program: Program, declarations: Declarations, weights: Weights, users_ratios: Any
) -> cp.Problem:
    """The problem in the user's own variables and units, with labelled constraints."""
    rows, table = program.design.rows, program.design.table
    F, masses = rows.matrix(), rows.masses
    # Weights can be of any size, so unless they are the ratios, the ratios get a variable too.
    plain = table.weights is None and program.normalisation.mean == 1 and not program.design.units
    ratios = weights if plain else cp.Variable(rows.n, name="ratios")
    terms = [term for _, term in term_arrays(program, F, np.ones(rows.size))]
    phi = program.distance.cvxpy if program.distance else None
    problem = formulate(ratios, masses, terms, phi, binding_bounds(program))
    scaled = program.base_weights() @ program.design.placement()
    constraints = problem.constraints
    declarations = in_weights(program, declarations, weights)
    for variable, span in ({weights: None} | places(program, declarations)).items():
        if variable is not ratios:
            value = (
                scaled if span is None else F[span] * masses / program.divisor(variable)
            ) @ ratios
            constraints.append(
                (variable == value).set_label(f"the definition of {variable.name()}")
            )
    if users_ratios is not None:
        definition = users_ratios == _written_out(program, users_ratios, weights)
        constraints.append(definition.set_label("the definition of p.ratios"))
    stated = declarations.rewritten({})
    constraints += [requirement.constraint() for requirement in stated.requirements]
    return cp.Problem(cp.Minimize(problem.objective.expr + stated.penalty), constraints)


def value_at(expression: Any, judgement: Judgement, tables: TablePair, weights: Any) -> Any:
    """See `MatchingSolution.value`."""
    if not isinstance(expression, cp.Expression):
        raise InputError(f"value() takes a CVXPY expression, not {type(expression).__name__}.")
    program, values = judgement.lagrangian.program, {}
    solved = {**judgement.values, **(program.form.declarations.parameters if program.form else {})}
    by_id = {leaf.id: value for leaf, value in solved.items()}  # A pickled copy keeps its id.
    for leaf in leaves(expression):
        if isinstance(leaf, Ratios | RowConstant):
            values[leaf] = cp.Expression.cast(
                _written_out(program, leaf, np.asarray(weights))
            ).value
        elif leaf.id in by_id:
            values[leaf] = by_id[leaf.id]
        elif isinstance(leaf, Weights):
            values[leaf] = checks.vector("The weights", weights, leaf.size)
        elif isinstance(leaf, Statistic):
            terms = [leaf.term, *([tables.is_missing(leaf.among)] if leaf.among else [])]
            sums = tables.design(terms).beside(weights).reduce(Weighted.sums)
            among = sums[-2] if leaf.among else program.normalisation.total
            values[leaf] = sums[1 : 1 + leaf.size] / among
        elif isinstance(leaf, cp.Parameter):
            values[leaf] = value_of(leaf)
        else:
            raise InputError(f"{leaf.name()} is no part of this problem, so it has no value.")
    expression = substitute(expression, {k: v for k, v in values.items() if k.is_constant()})
    # Shares that are zero within the tolerance do not make a divergence infinite.
    finite, zeros = split_zeros(expression)
    if all(abs(evaluate(zero, values)).max() <= judgement.certificate.tol for zero in zeros):
        expression = finite
    value = dense(evaluate(expression, values))
    return value.copy() if value.ndim else float(value)
