"""`cvxmatch match`: weight the rows of one file to resemble another."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core.errors import InputError
from .. import options
from ..advice import as_flags
from ..console import say
from ..results import fields, solved, write_report
from ..running import Result

EXAMPLES = """\
cvxmatch match train.csv test.csv --on temp,origin -o weighted.csv

cvxmatch match train.parquet test.csv --on origin --mean temp --strength 10

cvxmatch match survey.csv census.xlsx --distance entropy --bounds 0.2,5

cvxmatch match train.csv test.csv --edges age=30,50 --within 0.01 --report r.html

cvxmatch match survey.csv states.csv --by state --same-within home --save-rule rule.json

cvxmatch match survey.csv census.json --estimate income,vote --strata region --cluster town

cvxmatch match pool.csv test.csv --kernel temp,humid --select 100 -o panel.csv

cvxmatch match ratings/ probe/ --levels user,film --strength 10 -o weighted/
"""


@options.gathered
def match(
    stated: options.MatchOptions,
    train: Annotated[Path, options.file("TRAIN", "A table, or a folder of Parquet.", True)],
    target: Annotated[Path, options.file("TARGET", "Rows to resemble, or margins.", True)],
    output: Annotated[
        Path | None,
        options.option(
            "PATH", "Write TRAIN with its weights: a table, or a new folder.", "--output", "-o"
        ),
    ] = None,
    weight_column: options.WeightColumn = "weight",
    select: Annotated[
        int | None, options.option("K", "Choose K rows that match with equal weights.", min=1)
    ] = None,
    seed: Annotated[
        int, options.option("N", "The same seed draws the same rows and replicates.", min=0)
    ] = 0,
    report: options.Report = None,
    save_rule: Annotated[
        Path | None,
        options.option("FILE", "Save the rule as JSON, for cvxmatch apply.", dir_okay=False),
    ] = None,
    estimate: options.Estimated = None,
    estimate_by: options.EstimateBy = None,
    statistic: options.Statistic = "mean",
    strata: options.Strata = None,
    cluster: options.Cluster = None,
    population: options.Population = None,
    replicates: options.Replicates = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Solve again through CVXPY, and compare.")
    ] = False,
    method: options.Method = "auto",
    solver: options.Solver = None,
    tol: options.Tol = 1e-6,
    max_iter: options.MaxIter = None,
    time_limit: options.TimeLimit = None,
    damping: options.Damping = None,
    scheduler: Annotated[
        str | None, options.option("ADDRESS", "A Dask scheduler to run a folder on.")
    ] = None,
) -> Result:
    """Weight the rows of TRAIN so that they resemble TARGET.

    Exit status: 0 done; 1 infeasible, not converged or not verified; 2 bad input.
    """
    from ...files.writing import write_table
    from ..agreement import Run, require_agreement
    from ..findings import Questions
    from ..inputs import check_new_column, check_numbered_columns, check_outputs, file_options
    from ..problem import open_files, read_problem, weights_key

    # Under --verify, one route is CVXPY and the other is not; --solver belongs to the first.
    routes = [{"method": method, "solver": solver}]
    if verify and method == "cvxpy":
        routes.append({"method": "newton"})
    elif verify:
        routes = [{"method": method}, {"method": "cvxpy", "solver": solver}]
    if not train.is_dir() and (scheduler or target.is_dir()):
        raise InputError("--scheduler, or a folder as TARGET, needs a folder as TRAIN.")
    if train.is_dir() and verify:
        raise InputError("--verify needs every row in memory, and a folder is read through Dask.")
    solving = verify, report, save_rule, method != "auto", solver, max_iter, time_limit, damping
    if select and (train.is_dir() or any(solving)):
        raise InputError(
            "--select takes a file, and no --report, --save-rule, --verify or option for solving."
        )
    if select and (stated.by or stated.same_within or estimate or replicates):
        raise InputError("--select takes no --by, --same-within, --estimate or --replicates.")
    if train.is_dir() and (estimate or replicates):
        raise InputError("--estimate and --replicates need a file as TRAIN, and not a folder.")
    check_outputs([train, target], None if train.is_dir() else output, report, save_rule)

    with contextlib.ExitStack() as stack:
        if train.is_dir():
            from .. import large

            stack.enter_context(large.scheduled(scheduler))
            if output:
                large.check_output(output)
        table, opened = open_files(train, target, file_options(stated, [train, target]), stated)
        if output:
            check_new_column(table, weight_column, output)
        design = {"strata": strata, "cluster": cluster, "population": population}
        asked = Questions.of(table, estimate, estimate_by, statistic, replicates, **design)
        if output and replicates:
            check_numbered_columns(table, weight_column)
        problem = read_problem(table, opened, stated, asked.needed(), asked.design_columns)

        if select:
            return _selected(problem.select(select, seed), table, weight_column, output)

        limits = {"tol": tol, "time_limit": time_limit}
        run = Run.of(problem, max_iter=max_iter, damping=damping, **limits, **routes[0])
        solution, difference = run.solution, None
        if output and train.is_dir():  # First, since the same pass gathers the summary's figures.
            base = weights_key(stated.base_weights)
            summary = large.write_folder(table, weight_column, solution.weight_rule, base, output)
            vars(solution)["weight_summary"] = summary
        say(solution.summary(as_flags))
        if verify:
            say()
            difference = require_agreement(run, Run.of(problem, **limits, **routes[1]))
        estimates, resampled = asked.answer(solution, seed)
        if output and not train.is_dir():
            others = enumerate(resampled.weights.T if resampled else (), 1)
            numbered = {f"{weight_column}_{k}": weights for k, weights in others}
            write_table(table, weight_column, solution.weights, output, numbered)
        if output:
            say(f"\nWrote {output}, with the weights in column {weight_column!r}.")
        write_report(solution, report)
        if save_rule:
            base = stated.base_weights and table.title(stated.base_weights)
            replace(solution.rule, base_weights=base or False).save(save_rule)
            say(f"\nSaved the rule to {save_rule}.")
        summary = solution.weight_summary
        return solved(solution, "solver ess") | {
            "rows": solution.rows,
            "weights": {"min": summary.least, "max": summary.most, "sum": summary.total},
            "balance": solution.balance,
            "routes_differ_by": difference,
            "estimates": estimates,
            "replicate_scales": resampled.scales if resampled else None,
            "groups": getattr(solution, "groups", None),
        }


def _selected(selection: Any, table: Any, weight_column: str, output: Path | None) -> Result:
    """Show some chosen rows, and write those alone."""
    from ...files.writing import write_table

    say(repr(selection))
    if output:
        chosen = table.take(selection.rows)
        write_table(chosen, weight_column, selection.weights[selection.rows], output)
        say(f"\nWrote the chosen rows to {output}, with their weight in column {weight_column!r}.")
    return fields(selection, "mismatch bound optimal balance") | {
        "selected": selection.rows.tolist()
    }
