"""`cvxmatch verify`: judge weights that another program made."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from .. import options
from ..console import say

EXAMPLES = """\
cvxmatch verify train.csv test.csv --on temp,origin --weights weighted.csv

cvxmatch verify survey.csv census.json --distance entropy --weights parts/ --id person

cvxmatch verify --cases cases/
"""


@options.gathered
def verify(
    stated: options.Matching,
    train: Annotated[Path | None, options.file("TRAIN", "The rows that were weighted.")] = None,
    target: Annotated[Path | None, options.file("TARGET", "Rows, or margins as JSON.")] = None,
    weights: Annotated[
        Path | None,
        typer.Option(metavar="PATH", exists=True, help="A table of weights, or a folder of parts."),
    ] = None,
    weight_column: Annotated[str, typer.Option(metavar="NAME", help="Their column.")] = "weight",
    key: Annotated[
        str | None,
        typer.Option(
            "--id", metavar="COLUMN", help="Join them to TRAIN by this. Default: in order."
        ),
    ] = None,
    cases: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Judge the answers to `cvxmatch cases` instead."),
    ] = None,
    tol: options.Tol = 1e-6,
) -> None:
    """Judge whether weights are feasible and optimal.

    Exit status: 0 verified; 1 not verified; 2 bad input.
    """
    if cases is not None:
        if train or weights or key or stated != options.Matching():
            raise InputError("--cases states its own problems, so it goes only with --tol.")
        ok = _verify_cases(cases, tol)
    elif train and target and weights:
        from ..files.columns import Reader
        from ..files.reading import read_table
        from ..files.weights import read_weights
        from ..problem import read_problem

        table, reader = read_table(train, stated.encoding), Reader(stated.decimal, stated.dates)
        given = read_weights(weights, table, weight_column, key, reader, stated.encoding)
        certificate = read_problem(table, target, stated).certify(given, tol)
        say(repr(certificate), "green" if certificate.ok else "red")
        ok = certificate.ok
    else:
        raise InputError("Give TRAIN, TARGET and --weights; or give --cases.")
    raise typer.Exit(0 if ok else 1)


def _verify_cases(folder: Path, tol: float) -> bool:
    from ...core import checks
    from ...testing.checking import Failure, Report, attempt, smallest
    from ..files.cases import read_answer, read_cases

    checks.amount("--tol", tol)
    cases, failures = list(read_cases(folder)), []
    for instance, path in cases:
        try:
            answer = read_answer(path)
        except (OSError, ValueError) as error:
            failure: Failure | None = Failure(
                instance, f"Cannot read {path.name}: {getattr(error, 'strerror', error)}."
            )
        else:
            failure = attempt(lambda _, answer=answer: answer, instance, tol)  # type: ignore[misc]
        say(f"{instance.name}: {failure.reason if failure else 'right'}", "red" if failure else "")
        failures += [failure] if failure else []
    say(f"\n{Report(len(cases), failures, smallest(failures))!r}")
    return not failures
