"""`cvxmatch density`: fit a targeted density to a file's columns, and evaluate it."""

from pathlib import Path
from typing import Annotated, Any

from ...core.errors import InputError
from ...display.progress import working
from .. import options
from ..console import say
from ..options import option
from ..results import solved, write_report
from ..running import Result

EXAMPLES = """\
cvxmatch density train.csv --on temp,dewp

cvxmatch density train.csv --on temp,dewp --functions boxes --at test.csv -o scored.csv
"""
_KINDS = ("half-spaces", "orthants", "boxes", "bumps", "marginals")
_FRESH = 1000


@options.gathered
def density(
    reading: options.ReadOptions,
    data: Annotated[Path, options.file("DATA", "The sample, as a table.")],
    on: Annotated[list[str], option("A,B", "The columns, which hold numbers.")],
    output: Annotated[Path | None, options.output("the rows with their density")] = None,
    report: options.Report = None,
    at: Annotated[
        Path | None,
        option("FILE", "The rows to evaluate. Default: DATA.", exists=True, dir_okay=False),
    ] = None,
    functions: Annotated[str, option("KIND", f"One of {', '.join(_KINDS)}.")] = "half-spaces",
    count: Annotated[int, option("N", "How many functions to fit.")] = 500,
    loss: Annotated[str, option("NAME", "squared or absolute.")] = "squared",
    epsilon: Annotated[float, option("E", "A miss of up to this much costs nothing.")] = 0.0,
    strength: Annotated[
        float | None, option("S", "The loss's weight. Default: 1000 if squared, 10 if absolute.")
    ] = None,
    bandwidth: Annotated[
        str, option("W,W", "The kernel's width, for all columns or for each; or auto.")
    ] = "auto",
    seed: Annotated[int, option("N", "For drawing the functions.")] = 0,
    max_iter: options.MaxIter = None,
    time_limit: options.TimeLimit = None,
) -> Result:
    """Fit a density that gives the expectations of a class of functions.

    Exit status: 0 done; 1 not converged; 2 bad input.
    """
    import numpy as np

    import cvxmatch as cm

    from ...core import checks
    from ...files.writing import write_table
    from ..inputs import check_outputs, file_options, read_inputs

    checks.choice("--functions", functions, _KINDS)
    draw = getattr(cm.touchstones, functions.replace("-", "_"))
    rng, widths = np.random.default_rng(checks.count("--seed", seed, least=0)), _widths(bandwidth)
    check_outputs([data, at or data], output, report)
    forms = file_options(reading, [data, at or data])
    table, sample = read_inputs(data, forms[0], on, reading.decimal)
    rows = sample
    if at:
        table, rows = read_inputs(at, forms[1], on, reading.decimal)
        rows = rows.set_axis(sample.columns, axis=1)
    if output and table.named("density"):
        raise InputError(f"{table.name} has a column 'density' already. Rename it.")

    order = {"order": min(2, sample.shape[1])} if functions == "marginals" else {}
    fitted, fresh = (draw(sample, n, random_state=rng, **order) for n in (count, _FRESH))
    fit: dict[str, Any] = {"loss": loss, "strength": "auto" if strength is None else strength}
    with working("Solving"):
        problem = cm.TargetedDensity(sample, fitted, epsilon=epsilon, bandwidth=widths, **fit)
        solution = problem.solve(max_iter=max_iter, time_limit=time_limit)
    say(f"{solution}\n")
    with working("Evaluating"):
        losses = {p: solution.error(fresh, x) for p, x in {data: sample, at or data: rows}.items()}
        densities = solution.pdf(rows) if output else np.empty(0)
    for path, error in losses.items():
        say(f"Mean {loss} loss on {_FRESH:,} fresh {functions}, against {path}: {error:.3g}")
    if output:
        write_table(table, "density", densities, output)
        say(f"\nWrote {output}, with the column 'density'.")
    write_report(solution, report)
    return solved(solution, "solver bandwidth alpha") | {
        "fresh_loss": losses[data],
        "fresh_loss_at": at and losses[at],
    }


def _widths(text: str) -> str | float | list[float]:
    if text == "auto":
        return text
    try:
        widths = [float(width) for width in text.split(",")]
    except ValueError:
        raise InputError(
            f"--bandwidth takes the likes of 0.5, 2,0.5 or auto; not {text!r}."
        ) from None
    return widths if len(widths) > 1 else widths[0]
