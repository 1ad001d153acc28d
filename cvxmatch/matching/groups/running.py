"""Solving every group: the plain ones in stacks, and the rest one by one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...core import checks
from ...core.arrays import Floats
from ...core.control import Control
from ...core.errors import ConvergenceError, CvxmatchError, InfeasibleError
from ...tables.pairing import check_row_order
from ..solution import MatchingSolution
from .certificate import GroupedCertificate
from .failures import failure
from .posing import FirstGroup, stacked_programs
from .solution import GroupedSolution
from .solving import Answer, solve_stack
from .split import Groups

# From a group's position, its own `Matching`.
Posing = Callable[[int], Any]


def solve_groups(
    problem: Any,
    groups: Groups,
    pose: Posing,
    first: FirstGroup,
    stated: dict[str, Any],
    control: Control,
    start: MatchingSolution | None,
    asked: dict[str, Any],
) -> GroupedSolution:
    """See `Matching.solve`.

    Args:
        stated: The problem's options, and whether anything is `declared`.
        asked: The method and its options.
    """
    weights, answers = np.zeros(groups.tables.train.length), dict[int, Answer]()
    method, *options = asked.values()
    if method in ("auto", "newton") and not any([*options, control.solver, control.solver_options]):
        answers = _in_stacks(groups, first, stated, control, weights)
    errors: dict[Any, CvxmatchError] = {}
    for index in (index for index in range(len(groups)) if index not in answers):
        if control.out_of_time:
            reason = f"{len(answers):,} of {len(groups):,} groups were solved."
            raise control.failure(method, reason, weights)
        key, own = groups.keys[index], pose(index)
        begin = start.solved_alone(key) if isinstance(start, GroupedSolution) else start
        try:
            with groups.naming(index):
                answers[index] = solution = own.solve(**asked, **_limits(control), start=begin)
            weights[groups.rows.positions(index)] = solution.weights
        except (InfeasibleError, ConvergenceError) as error:
            errors[key] = error
    if errors:
        terms = list(dict.fromkeys(fitted.term for fitted in first.matched))
        raise failure(
            errors, len(groups), terms, lambda changes: _solving(problem, changes, control)
        )
    ordered = [answers[index] for index in range(len(groups))]
    certificates = {key: one.certificate for key, one in zip(groups.keys, ordered, strict=True)}
    certificate = GroupedCertificate.of(certificates, control.tol)
    control.record(certificate.objective, certificate.lower_bound, certificate.violation)
    return GroupedSolution(
        problem=problem,
        weights=weights,
        method=ordered[0].method,
        solver=getattr(ordered[0], "solver", None),
        certificate=certificate,
        control=control,
        _own_fit=None,
        _groups=groups,
        _answers=ordered,
    )


def certify_groups(groups: Groups, pose: Posing, weights: Any, tol: float) -> GroupedCertificate:
    """Judge anyone's weights by each group's own problem."""
    train = groups.tables.train
    check_row_order(weights, train.native, "the weights", train.role)
    weights = checks.vector("The weights", weights, train.length)
    each = {
        key: pose(index).certify(weights[groups.rows.positions(index)], tol)
        for index, key in enumerate(groups.keys)
    }
    certificate = GroupedCertificate.of(each, tol)
    # A row whose base weight is zero is in no group.
    stray = np.nan_to_num(abs(weights - train.spread(train.keep(weights))), nan=np.inf)
    if train.kept is not None and (miss := stray.max() / abs(weights[train.kept]).mean()) > tol:
        worst = f"row {stray.argmax()}, whose base weight is 0"
        return replace(certificate, feasible=False, violation=float(miss), worst=worst)
    return certificate


def _in_stacks(
    groups: Groups, first: FirstGroup, stated: dict[str, Any], control: Control, weights: Floats
) -> dict[int, Answer]:
    """The answers that stacks give, with their weights filled in."""
    (terms, programs), rows = stacked_programs(groups, first, stated), groups.rows
    answers: dict[int, Answer] = {}
    positions = rows.order if rows.table.kept is None else rows.table.kept[rows.order]
    for program in programs:
        found, solved = solve_stack(program, terms, first.strengths, control)
        stack = program.stack
        places = np.arange(len(found)) + stack.each_row(rows.starts[program.groups] - stack.starts)
        weights[positions[places]] = found
        answers.update(solved)
    return answers


def _limits(control: Control) -> dict[str, Any]:
    """The options of `solve` for one group, which ends within the time limit of them all."""
    names = ("solver", "solver_options", "tol", "max_iter", "verbose")
    limit = None if control.time_limit is None else max(control.seconds_left, 1e-9)
    return {name: getattr(control, name) for name in names} | {"time_limit": limit}


def _solving(problem: Any, changes: dict[str, Any], control: Control) -> Any:
    """A changed problem, once it is seen to solve."""
    changed = problem.replace(**changes)
    changed.solve(time_limit=_limits(control)["time_limit"])
    return changed
