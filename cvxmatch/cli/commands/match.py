"""`cvxmatch match`: weight the rows of one file to resemble another."""

from pathlib import Path
from typing import Annotated

import typer

from .. import options
from ..console import say
from ..results import solved, write_report
from ..running import Result

EXAMPLES = """\
cvxmatch match train.csv test.csv --on temp,origin -o weighted.csv

cvxmatch match train.parquet test.csv --on origin --mean temp --strength 10

cvxmatch match survey.csv census.json --distance entropy --bounds 0.2,5

cvxmatch match train.csv test.csv --edges age=30,50 --within 0.01 --report r.html
"""


@options.gathered
def match(
    stated: options.MatchOptions,
    train: options.Train,
    target: options.Target,
    output: Annotated[Path | None, options.output("TRAIN with its weights")] = None,
    weight_column: Annotated[str, options.option("NAME", "The added column's name.")] = "weight",
    report: options.Report = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Solve again through CVXPY, and compare.")
    ] = False,
    method: options.Method = "auto",
    solver: options.Solver = None,
    tol: options.Tol = 1e-6,
    max_iter: options.MaxIter = None,
    damping: options.Damping = None,
) -> Result:
    """Weight the rows of TRAIN so that they resemble TARGET.

    Exit status: 0 done; 1 infeasible, not converged or not verified; 2 bad input.
    """
    from ..agreement import Run, require_agreement
    from ..files.reading import read_table
    from ..files.writing import check_new_column, check_outputs, write_table
    from ..problem import read_problem

    check_outputs([train, target], output, report)
    table = read_table(train, stated.encoding)
    if output:
        check_new_column(table, weight_column)
    problem = read_problem(table, target, stated)

    # Under --verify, one route is CVXPY and the other is not; --solver belongs to the first.
    routes = [{"method": method, "solver": solver}]
    if verify and method == "cvxpy":
        routes.append({"method": "newton"})
    elif verify:
        routes = [{"method": method}, {"method": "cvxpy", "solver": solver}]

    run = Run.of(problem, tol=tol, max_iter=max_iter, damping=damping, **routes[0])
    solution, difference = run.solution, None
    say(str(solution))
    if verify:
        say()
        difference = require_agreement(run, Run.of(problem, tol=tol, **routes[1]))
    weights = solution.weights
    if output:
        write_table(table, weight_column, weights, output)
        say(f"\nWrote {output}, with the weights in column {weight_column!r}.")
    write_report(solution, report)
    return solved(solution, "solver ess") | {
        "rows": len(weights),
        "weights": {"min": weights.min(), "max": weights.max(), "sum": weights.sum()},
        "balance": solution.balance(),
        "routes_differ_by": difference,
    }
