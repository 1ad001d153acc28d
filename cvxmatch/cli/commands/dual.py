"""`cvxmatch dual`: where to collect training data, given a file of test inputs."""

from pathlib import Path
from typing import Annotated, Any

import cvxmatch as cm

from ...core.errors import InputError
from ...display.progress import working
from .. import options
from ..console import say
from ..options import option
from ..results import solved, write_report
from ..running import Result

EXAMPLES = """\
cvxmatch dual test.csv --on temp --n 8 -o cells.csv

cvxmatch dual test.csv --on temp,dewp --n 40 --features fourier:5 --bins 6 --cap 0.1
"""


@options.gathered
def dual(
    reading: options.ReadOptions,
    test: Annotated[Path, options.file("TEST", "The test inputs, as a table.")],
    on: Annotated[list[str], option("A,B", "The input columns, which hold numbers.")],
    n: Annotated[int, option("N", "How many training points will be drawn.", "--n")],
    output: Annotated[Path | None, options.output("the cells' shares")] = None,
    report: options.Report = None,
    features: Annotated[
        str, option("KIND:K", "polynomial:DEGREE or fourier:COUNT, of inputs scaled to [-1, 1].")
    ] = "polynomial:3",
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
    from ...files.writing import write_frame
    from ..inputs import check_outputs, file_options, read_inputs

    check_outputs([test], output, report)
    basis = _basis(features)
    for name, share in ("--cap", cap), ("--floor", floor):
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"{name} takes a share from 0 to 1, not {share}.")
    [form] = file_options(reading, [test])
    _, inputs = read_inputs(test, form, on, reading.decimal)

    # A file's units are arbitrary, while the features' period and the prior need a scale.
    low, high = inputs.min().to_numpy(), inputs.max().to_numpy()
    model: dict[str, Any] = {"noise": noise, "prior": prior, "learner": learner}
    problem = cm.DualDistribution.from_samples(
        inputs, lambda x: basis(2 * (x - low) / (high - low) - 1), n, bins, **model
    )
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


def _basis(text: str) -> Any:
    kind, _, size = text.partition(":")
    if kind not in ("fourier", "polynomial") or not size.isdecimal():
        raise InputError(f"--features takes the likes of fourier:5 or polynomial:3, not {text!r}.")
    return getattr(cm.features, kind)(int(size))
