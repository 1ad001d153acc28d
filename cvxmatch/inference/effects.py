"""Matching the arms of a study to one target population."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from ..core import checks
from ..core.errors import Advice, CvxmatchError, InputError, listing, suggestion
from ..matching.one_call import match
from ..matching.problem import DATA_OPTIONS, OTHER_OPTIONS, Matching, On
from ..matching.solution import MatchingSolution
from ..tables.levels import Level, canonical, spelt
from ..tables.partition import Units
from ..tables.partitioned import PartitionedTable, open_table
from ..tables.snapshots import snapshot
from ..tables.table import ColumnLike, Table, TableLike
from ..tables.term import Term, columns_of
from ..tables.terms import Cross, Levels, Mean
from .study import Study

MOST_ARMS = 100
_STATED = [
    name for name in (*DATA_OPTIONS, *OTHER_OPTIONS) if name not in ("train", "target", "on")
]
_NOT_FOR_ARMS = ("target_weights", "total", "by", "start")
_CONTROLS = {"control", "controls", "placebo", "untreated", "unexposed", "no", "false", "0"}
_TREATED = {"treated", "treatment", "exposed", "yes", "true", "1"}


class ArmMatching(Matching):
    """An arm's problem, whose means are standardised by the target's deviations."""

    _SCALES_BY_TARGET = True


def match_groups(
    table: TableLike,
    arm: Hashable,
    on: On,
    estimand: str = "ATT",
    *,
    treated: Hashable = None,
    control: Hashable = None,
    base_weights: ColumnLike | None = None,
    declare: Callable[[Matching], Matching] | None = None,
    **options: object,
) -> Study:
    """Weight the arms of an observational study so that they are alike.

    Args:
        table: A pandas, Polars or PyArrow table, or a 2-D array.
        arm: The column that says which arm each row is in.
        on: Column names and terms. A column of numbers is matched on its mean, and a mean's band is
            in the target's standard deviations.
        estimand: "ATT" matches the other arms to the treated one, "ATC" matches them to the
            control, and "ATE" matches each to the whole table.
        treated, control: Those arms' values. Of two numbers the greater is treated, and words such
            as "placebo" and "yes" are understood.
        base_weights: Sampling weights, as a column's name or a value for each row.
        declare: From an arm's problem, that problem with constraints or penalties, such as
            `lambda p: p.subject_to(p.min_ess(100))`.
        options: Those of `match`, such as `distance` and `bounds`.

    Returns:
        The `weights`, which sum to each arm's size, and the `effect` on any outcome.

    Raises:
        InputError: The data or an option cannot be used, or it is not clear which arm is treated.
        InfeasibleError: It is proved that no weights make some arm like the target.
        ConvergenceError: A method stopped with neither weights nor that proof.

    >>> import cvxmatch as cm, numpy as np, pandas as pd
    >>> age, dose = np.random.default_rng(0).normal(size=(2, 2000))
    >>> table = pd.DataFrame({"age": age, "treated": dose + age / 2 > 0.5})
    >>> study = cm.match_groups(table, "treated", ["age"], distance="entropy")
    >>> round(study.effect(3 * age + 2 * table["treated"]).estimate, 6)
    2.0

    References:
        Hainmueller (2012), Entropy Balancing for Causal Effects. Zubizarreta (2015), Stable
        Weights that Balance Covariates for Estimation with Incomplete Outcome Data.
    """
    checks.choice("estimand", estimand, ("ATT", "ATC", "ATE"))
    for name in options.keys() & _NOT_FOR_ARMS:
        raise InputError(f"match_groups takes no {name}: each arm is matched to rows of the table.")
    if not isinstance(arm, Hashable) or not (declare is None or callable(declare)):
        raise InputError("arm must be a column's name, and declare a function of a problem.")
    checks.no_other(options, inspect.signature(match).parameters, "match_groups")
    whole = open_table(snapshot(table), "the table", base_weights, "base_weights")
    if isinstance(whole, PartitionedTable):
        raise whole.refusal("match_groups")
    arms = Units(whole, [arm])
    checks.count(f"The number of arms in {arm!r}", len(arms), least=2, most=MOST_ARMS)
    treated, control = _roles(arms.keys, treated, control)
    focal = {"ATT": treated, "ATC": control}.get(estimand)
    if estimand != "ATE" and focal is None:
        role = "treated" if estimand == "ATT" else "control"
        advice = [Advice(f"If it is {spelt(key)}", role, key) for key in arms.keys[:3]]
        raise InputError(f"It is not clear which arm of {arm!r} is the {role} one.", advice=advice)
    rows = dict(zip(arms.keys, np.split(arms.order, arms.starts[1:-1]), strict=True))
    target_rows = np.arange(len(whole)) if focal is None else rows[focal]
    target = _rows_of(whole, target_rows)
    terms = _terms(whole, on, arm)
    stated = {name: options.pop(name) for name in _STATED if name in options}
    if isinstance(bounds := stated.get("bounds"), tuple | list) and any(map(np.ndim, bounds)):
        raise InputError("For match_groups, give bounds for each row as a column's name.")

    def solve(key: Level) -> MatchingSolution:
        if key == focal:
            return Matching(target[0], {}, base_weights=target[1]).solve()
        train, base = _rows_of(whole, rows[key])
        problem: Matching = ArmMatching(
            train,
            target[0],
            terms,
            base_weights=base,
            target_weights=target[1],
            **stated,  # type: ignore[arg-type]
        )
        if declare is not None and not isinstance(problem := declare(problem), Matching):
            raise InputError("declare must return a problem, as lambda p: p.subject_to(…) does.")
        return problem.solve(**options)  # type: ignore[arg-type]

    solutions, weights = {}, np.zeros(len(whole))
    for key in arms.keys:
        try:
            solutions[key] = solve(key)
        except CvxmatchError as error:
            raise error.within(f"In the arm {spelt(key)}") from None
        weights[rows[key]] = solutions[key].weights
    shown = [name for name in whole.names if name not in (arm, whole.weight_column)]
    return Study(
        estimand,
        whole.spread(weights),
        solutions,
        treated,
        control,
        whole,
        rows,
        target_rows,
        shown,
    )


def _rows_of(table: Table, rows: Any) -> tuple[Any, Any]:
    """Some rows of positive weight as the user's kind of table, and their weights."""
    weights = None if table.weights is None else table.weights[rows]
    if len(rows) == table.length:
        return table.native, weights
    return table.native_rows(rows if table.kept is None else table.kept[rows]), weights


def _terms(table: Table, on: Any, arm: Hashable) -> list[Term]:
    def term(item: Any) -> Term:
        if isinstance(item, Term | tuple):
            return item if isinstance(item, Term) else Cross(*item)
        return Mean(item) if table.holds_amounts(item) else Levels(item)

    if on is None:
        raise InputError("Say which columns to match. They must leave out the outcome.")
    terms = list(map(term, [on] if isinstance(on, str) or not isinstance(on, Iterable) else on))
    if any(hasattr(one, "columns") and not one.reads() for one in terms):
        raise InputError("Name a term's columns, which must leave out the arm and the outcome.")
    if any(arm in (columns_of([one]) or ()) for one in terms):
        raise InputError(f"{arm!r} says which arm a row is in, so it cannot be matched.")
    return terms


def _roles(keys: Sequence[Level], treated: Level, control: Level) -> tuple[Level, Level]:
    """The treated arm and the control, or None for one that is not known."""
    treated, control = canonical(treated), canonical(control)
    for key in (key for key in (treated, control) if key is not None and key not in keys):
        raise InputError(f"There is no arm {spelt(key)}. {suggestion(key, keys)}")
    if treated is not None and treated == control:
        raise InputError(f"treated and control must be two of {listing(map(spelt, keys))}.")
    if treated is None and control is None:
        if len(keys) == 2 and isinstance(keys[0], int | float):
            return keys[1], keys[0]
        treated, control = (
            next((key for key in keys if isinstance(key, str) and key.casefold() in words), None)
            for words in (_TREATED, _CONTROLS)
        )
    if len(keys) == 2 and (treated is None) != (control is None):
        [other] = (key for key in keys if key not in (treated, control))
        return (other, control) if treated is None else (treated, other)
    return treated, control
