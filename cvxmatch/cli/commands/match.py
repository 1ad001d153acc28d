"""`cvxmatch match`: weight the rows of one file to resemble another."""

from pathlib import Path
from typing import Annotated

import typer

from .. import options
from ..console import say

EXAMPLES = """\
cvxmatch match train.csv test.csv --on temp,origin -o weighted.csv

cvxmatch match train.parquet test.csv --on origin --mean temp --strength 10

cvxmatch match survey.csv census.json --distance entropy --bounds 0.2,5
"""


@options.gathered
def match(
    stated: options.Matching,
    train: options.Train,
    target: options.Target,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            dir_okay=False,
            help="Write TRAIN with its weights, as .csv, .tsv or .parquet.",
        ),
    ] = None,
    weight_column: Annotated[
        str, typer.Option(metavar="NAME", help="The name of the added column.")
    ] = "weight",
    verify: Annotated[
        bool, typer.Option("--verify", help="Solve again through CVXPY, and compare.")
    ] = False,
    method: options.Method = "auto",
    solver: options.Solver = None,
    tol: options.Tol = 1e-6,
) -> None:
    """Weight the rows of TRAIN so that they resemble TARGET.

    Exit status: 0 done; 1 infeasible, not converged or not verified; 2 bad input.
    """
    from ..agreement import Run, require_agreement
    from ..files.reading import read_table
    from ..files.writing import check_new_column, check_output, write_table
    from ..problem import read_problem

    if output:
        check_output(output, inputs=[train, target])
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

    run = Run.of(problem, tol=tol, **routes[0])
    say(str(run.solution))
    if verify:
        say()
        require_agreement(run, Run.of(problem, tol=tol, **routes[1]))
    if output:
        write_table(table, weight_column, run.solution.weights, output)
        say(f"\nWrote {output}, with the weights in column {weight_column!r}.")
