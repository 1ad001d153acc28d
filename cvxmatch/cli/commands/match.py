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


def match(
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
    on: options.On = None,
    mean: options.Mean = None,
    cross: options.Cross = None,
    bins: options.Bins = 10,
    strength: options.Strength = None,
    distance: options.Distance = "quadratic",
    bounds: options.Bounds = "0,inf",
    base_weights: options.BaseWeights = None,
    target_weights: options.TargetWeights = None,
    total: options.Total = None,
    method: options.Method = "auto",
    solver: options.Solver = None,
    tol: options.Tol = None,
    labels: options.Labels = None,
    dates: options.Dates = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Weight the rows of TRAIN so that they resemble TARGET.

    Exit status: 0 done; 1 infeasible, not converged or not verified; 2 bad input.
    """
    from ..agreement import Run, require_agreement
    from ..files.reading import read_table
    from ..files.writing import check_new_column, check_output, write_table
    from ..problem import Columns, read_problem

    if output:
        check_output(output, inputs=[train, target])
    table = read_table(train, encoding)
    if output:
        check_new_column(table, weight_column)
    columns = Columns(
        on=options.names(on),
        means=options.names(mean),
        crosses=[options.names([names]) for names in cross or ()],
        labels=options.names(labels),
        base_weights=base_weights,
        target_weights=target_weights,
    )
    problem = read_problem(
        table,
        target,
        columns,
        encoding=encoding,
        decimal=decimal,
        dates=dates,
        bins=bins,
        strength=strength,
        distance=distance,
        bounds=options.bounds(bounds),
        total=options.total(total),
    )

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
