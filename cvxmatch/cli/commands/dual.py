"""`cvxmatch dual`: where to collect training data, given a file of test inputs."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core.errors import InputError
from .. import options
from ..console import say

EXAMPLES = """\
cvxmatch dual test.csv --on temp --n 8 -o cells.csv

cvxmatch dual test.csv --on temp,dewp --n 40 --features fourier:5 --bins 6 --cap 0.1
"""


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def dual(
    test: Annotated[
        Path,
        typer.Argument(
            metavar="TEST", help="The test inputs: CSV or Parquet.", exists=True, dir_okay=False
        ),
    ],
    on: Annotated[list[str], _option("A,B", "The input columns, which hold numbers.")],
    n: Annotated[int, _option("N", "How many training points will be drawn.", "--n")],
    output: Annotated[
        Path | None,
        _option("FILE", "Write the cells' shares, as .csv, .tsv or .parquet.", "--output", "-o"),
    ] = None,
    features: Annotated[
        str, _option("KIND:K", "polynomial:DEGREE or fourier:COUNT, of inputs scaled to [-1, 1].")
    ] = "polynomial:3",
    bins: Annotated[int, _option("N", "Equal bins over each column's range.")] = 10,
    noise: Annotated[float, _option("V", "The variance of the labels' noise.")] = 1.0,
    prior: Annotated[float, _option("V", "The variance of each true coefficient.")] = 10.0,
    learner: Annotated[str, _option("NAME", "ridge or minimum_norm.")] = "ridge",
    cap: Annotated[float | None, _option("SHARE", "The most that a cell may get.")] = None,
    floor: Annotated[float | None, _option("SHARE", "The least that a cell may get.")] = None,
    method: Annotated[
        str, _option("NAME", "auto, newton, multiplicative, gp, large_sample or stochastic.")
    ] = "auto",
    solver: options.Solver = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Find the distribution to draw training inputs from, for the least error on TEST.

    Exit status: 0 done; 1 infeasible or not converged; 2 bad input.
    """
    import pandas as pd

    import cvxmatch as cm

    from ..files.columns import Reader
    from ..files.reading import read_table
    from ..files.writing import check_output, write_frame

    if output:
        check_output(output, inputs=[test])
    basis = _basis(features)
    for name, share in ("--cap", cap), ("--floor", floor):
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"{name} takes a share from 0 to 1, not {share}.")
    table, reader = read_table(test, encoding), Reader(decimal)
    columns = [table.column(name) for name in options.names(on)]
    if not columns:
        raise InputError("Name the input columns with --on.")
    inputs = pd.DataFrame({cells.title: reader.amounts_in(cells) for cells in columns})

    # A file's units are arbitrary, while the features' period and the prior need a scale.
    low, high = inputs.min().to_numpy(), inputs.max().to_numpy()
    problem = cm.DualDistribution.from_samples(
        inputs, lambda x: basis(2 * (x - low) / (high - low) - 1), n, bins, noise, prior, learner
    )
    if cap is not None:
        problem = problem.subject_to((problem.p <= cap).set_label("--cap"))
    if floor is not None:
        problem = problem.subject_to((problem.p >= floor).set_label("--floor"))
    solution = problem.solve(method, solver)
    say(str(solution))
    if output:
        write_frame(solution.table(), output)
        say(f"\nWrote {output}, with a row for each cell.")


def _basis(text: str) -> Callable[[Any], Any]:
    from ...dual.features import fourier, polynomial

    kinds: dict[str, Callable[[int], Callable[[Any], Any]]]
    kinds = {"fourier": fourier, "polynomial": polynomial}
    kind, _, size = text.partition(":")
    if kind not in kinds or not size.isdecimal():
        raise InputError(f"--features takes the likes of fourier:5 or polynomial:3, not {text!r}.")
    return kinds[kind](int(size))
