"""`cvxmatch dual`: where to collect training data, given a file of test inputs."""

from pathlib import Path
from typing import Annotated, Any

import typer

import cvxmatch as cm

from ...core.errors import InputError
from ...display.progress import working
from .. import options
from ..console import say
from ..options import option
from ..results import fields, solved, write_report
from ..running import Result

EXAMPLES = """\
cvxmatch dual test.csv --on temp --n 8 -o cells.csv

cvxmatch dual test.csv --on temp,dewp --n 40 --features fourier:5 --bins 6 --cap 0.1

cvxmatch dual pool.csv --on temp,dewp,wind_speed --n 50 --select -o to_label.csv
"""


@options.gathered
def dual(
    reading: options.ReadOptions,
    test: Annotated[Path, options.file("TEST", "The test inputs, as a table.")],
    on: Annotated[list[str], option("A,B", "The input columns, which hold numbers.")],
    n: Annotated[int, option("N", "How many training points will be drawn.", "--n")],
    output: Annotated[
        Path | None, options.output("the cells' shares, or the selected rows")
    ] = None,
    report: options.Report = None,
    features: Annotated[
        str | None,
        option(
            "KIND:K",
            "polynomial:DEGREE or fourier:COUNT, of inputs scaled to [-1, 1]. "
            "Default: polynomial:3, or polynomial:1 with --select.",
        ),
    ] = None,
    select: Annotated[
        bool, typer.Option("--select", help="Choose N distinct rows of TEST to label.")
    ] = False,
    seed: Annotated[int, option("N", "The same seed selects the same rows.", min=0)] = 0,
    misfit: Annotated[
        float | None,
        option(
            "SHARE", "How much of the noise is really misfit. Default: 0, or 0.7 with --select."
        ),
    ] = None,
    bins: Annotated[int, option("N", "Equal bins over each column's range.")] = 10,
    noise: Annotated[float, option("V", "The variance of the labels' noise.")] = 1.0,
    prior: Annotated[float, option("V", "The variance of each true coefficient.")] = 10.0,
    learner: Annotated[str, option("NAME", "ridge or minimum_norm.")] = "ridge",
    cap: Annotated[float | None, option("SHARE", "The most that a cell may get.")] = None,
    floor: Annotated[float | None, option("SHARE", "The least that a cell may get.")] = None,
    method: Annotated[
        str, option("NAME", "auto, newton, multiplicative, gp, large_sample or stochastic.")
    ] = "auto",
    solver: options.Solver = None,
    max_iter: options.MaxIter = None,
    time_limit: options.TimeLimit = None,
) -> Result:
    """Find the distribution to draw training inputs from, for the least error on TEST.

    Exit status: 0 done; 1 infeasible or not converged; 2 bad input.
    """
    import numpy as np

    from ...files.writing import check_format, write_frame
    from ..inputs import check_outputs, file_options, read_inputs

    check_outputs([test], output, report)
    basis = _basis(features or ("polynomial:1" if select else "polynomial:3"))
    for name, share in ("--cap", cap), ("--floor", floor):
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"{name} takes a share from 0 to 1, not {share}.")
    if select and any(
        one is not None for one in (report, cap, floor, solver, max_iter, time_limit)
    ):
        raise InputError("--select takes no --report, --cap, --floor or option for solving.")
    if select and (method, bins) != ("auto", 10):
        raise InputError("--select takes no --method or --bins.")
    [form] = file_options(reading, [test])
    table, inputs = read_inputs(test, form, on, reading.decimal)

    # A file's units are arbitrary, while the features' period and the prior need a scale.
    low, high = inputs.min().to_numpy(), inputs.max().to_numpy()

    def scaled_basis(x: Any) -> Any:
        return basis(2 * (x - low) / np.where(high > low, high - low, 1) - 1)

    model: dict[str, Any] = {"noise": noise, "prior": prior, "learner": learner, "misfit": misfit}
    if select:
        if output:
            check_format(table, "chosen", output)
        z = scaled_basis(inputs.to_numpy(float))
        pool = cm.DualDistribution.linear(z, np.ones(len(z)), n, **model)
        return _selected(pool.select(seed), table, output)
    problem = cm.DualDistribution.from_samples(inputs, scaled_basis, n, bins, **model)
    if cap is not None:
        problem = problem.subject_to((problem.p <= cap).set_label("--cap"))
    if floor is not None:
        problem = problem.subject_to((problem.p >= floor).set_label("--floor"))
    with working("Solving"):
        solution = problem.solve(method, solver, max_iter=max_iter, time_limit=time_limit)
        summary = str(solution)  # which may estimate the errors
    say(summary)
    if output:
        write_frame(solution.table(), output)
        say(f"\nWrote {output}, with a row for each cell.")
    write_report(solution, report)
    return solved(solution, "standard_error") | {
        "expected_error": solution.error,
        "matched_error": solution.matched_error,
        "is_global": solution.certificate.is_global,
        "cells": solution.table(),
    }


def _selected(selection: Any, table: Any, output: Path | None) -> Result:
    """Show the rows to label, and write them."""
    from ...files.writing import write_rows

    say(repr(selection))
    if output:
        write_rows(table.take(selection.rows), output)
        say(f"\nWrote the chosen rows to {output}.")
    found = {"selected": selection.rows.tolist(), "expected_error": selection.error}
    return found | fields(selection, "random_error misfit")


def _basis(text: str) -> Any:
    kind, _, size = text.partition(":")
    if kind not in ("fourier", "polynomial") or not size.isdecimal():
        raise InputError(f"--features takes the likes of fourier:5 or polynomial:3, not {text!r}.")
    return getattr(cm.features, kind)(int(size))
