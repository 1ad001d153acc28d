"""`cvxmatch density`: fit a targeted density to a file's columns, and evaluate it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import InputError
from .. import options
from ..console import say

if TYPE_CHECKING:
    import pandas as pd

    from ..files.table import Table

EXAMPLES = """\
cvxmatch density train.csv --on temp,dewp

cvxmatch density train.csv --on temp,dewp --functions boxes --at test.csv -o scored.csv
"""
_KINDS = ("half-spaces", "orthants", "boxes", "bumps", "marginals")
_FRESH = 1000


def _option(metavar: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, **more)


def density(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="The sample: CSV or Parquet.", exists=True, dir_okay=False
        ),
    ],
    on: Annotated[list[str], _option("A,B", "The columns, which hold numbers.")],
    output: Annotated[
        Path | None, _option("FILE", "Write the rows with a density column.", "--output", "-o")
    ] = None,
    at: Annotated[
        Path | None,
        _option("FILE", "The rows to evaluate. Default: DATA.", exists=True, dir_okay=False),
    ] = None,
    functions: Annotated[str, _option("KIND", f"One of {', '.join(_KINDS)}.")] = "half-spaces",
    count: Annotated[int, _option("N", "How many functions to fit.")] = 500,
    loss: Annotated[str, _option("NAME", "squared or absolute.")] = "squared",
    epsilon: Annotated[float, _option("E", "A miss of up to this much costs nothing.")] = 0.0,
    strength: Annotated[
        float | None, _option("S", "The loss's weight. Default: 1000 if squared, 10 if absolute.")
    ] = None,
    bandwidth: Annotated[
        str, _option("W,W", "The kernel's width, for all columns or for each; or auto.")
    ] = "auto",
    seed: Annotated[int, _option("N", "For drawing the functions.")] = 0,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Fit a density that gives the expectations of a class of functions.

    Exit status: 0 done; 1 not converged; 2 bad input.
    """
    import numpy as np

    import cvxmatch as cm

    from ...core import checks
    from ..files.reading import read_table
    from ..files.writing import check_output, write_table

    draw = getattr(
        cm.touchstones, checks.choice("--functions", functions, _KINDS).replace("-", "_")
    )
    rng, widths = np.random.default_rng(checks.count("--seed", seed, least=0)), _widths(bandwidth)
    if not (names := options.names(on)):
        raise InputError("Name the columns with --on.")
    if output:
        check_output(output, inputs=[data, at or data])
    table = read_table(data, encoding)
    rows = sample = _numbers(table, names, decimal)
    if at:
        table = read_table(at, encoding)
        rows = _numbers(table, names, decimal).set_axis(sample.columns, axis=1)
    if output and table.named("density"):
        raise InputError(f"{table.name} has a column 'density' already. Rename it.")

    order = {"order": min(2, sample.shape[1])} if functions == "marginals" else {}
    fitted, fresh = (draw(sample, n, random_state=rng, **order) for n in (count, _FRESH))
    weight = "auto" if strength is None else strength
    solution = cm.TargetedDensity(sample, fitted, loss, epsilon, weight, widths).solve()
    say(f"{solution}\n")
    for path, x in {data: sample, at or data: rows}.items():
        error = solution.error(fresh, x)
        say(f"Mean {loss} loss on {_FRESH:,} fresh {functions}, against {path}: {error:.3g}")
    if output:
        write_table(table, "density", solution.pdf(rows), output)
        say(f"\nWrote {output}, with the column 'density'.")


def _numbers(table: "Table", names: list[str], decimal: str | None) -> "pd.DataFrame":
    import pandas as pd

    from ..files.columns import Reader

    columns = map(table.column, names)
    return pd.DataFrame({cells.title: Reader(decimal).amounts_in(cells) for cells in columns})


def _widths(text: str) -> str | float | list[float]:
    if text == "auto":
        return text
    try:
        widths = [float(width) for width in text.split(",")]
    except ValueError:
        raise InputError(
            f"--bandwidth takes the likes of 0.5, 2,0.5 or auto; not {text!r}."
        ) from None
    return widths if widths[1:] else widths[0]
