"""`cvxmatch verify`: judge weights that another program made."""

from pathlib import Path
from typing import Annotated

from ...core.errors import InputError
from ...display.progress import working
from .. import options
from ..console import say
from ..results import certified
from ..running import Result

EXAMPLES = """\
cvxmatch verify train.csv test.csv --on temp,origin --weights weighted.csv

cvxmatch verify survey.csv census.json --distance entropy --weights parts/ --id person

cvxmatch verify --cases cases/
"""


@options.gathered
def verify(
    stated: options.MatchOptions,
    train: Annotated[Path | None, options.file("TRAIN", "The rows that were weighted.")] = None,
    target: Annotated[Path | None, options.file("TARGET", "Rows, or margins.")] = None,
    weights: Annotated[
        Path | None,
        options.option("PATH", "A table of weights, or a folder of parts.", exists=True),
    ] = None,
    weight_column: Annotated[str, options.option("NAME", "Their column.")] = "weight",
    key: Annotated[
        str | None,
        options.option("COLUMN", "Join them to TRAIN by this. Default: in order.", "--id"),
    ] = None,
    cases: Annotated[
        Path | None, options.option("FOLDER", "Judge the answers to `cvxmatch cases` instead.")
    ] = None,
    tol: options.Tol = 1e-6,
) -> Result:
    """Judge whether weights are feasible and optimal.

    Exit status: 0 verified; 1 not verified; 2 bad input.
    """
    if cases is not None:
        if train or weights or key or stated != options.MatchOptions():
            raise InputError("--cases states its own problems, so it goes only with --tol.")
        return _verify_cases(cases, tol)
    if not (train and target and weights):
        raise InputError("Give TRAIN, TARGET and --weights; or give --cases.")

    from ...files.columns import Reader
    from ...files.weights import read_weights
    from ..inputs import file_options
    from ..problem import open_files, read_problem

    forms = file_options(stated, [train, target, weights])
    table, opened = open_files(train, target, forms, stated)
    problem = read_problem(table, opened, stated)
    reader = Reader(stated.decimal, stated.dates, table.titles(options.names(stated.labels)))
    given = read_weights(weights, table, weight_column, key and table.title(key), reader, forms[2])
    with working("Verifying"):
        certificate = problem.certify(given, tol)
    say(repr(certificate), "green" if certificate.ok else "red")
    return certified(certificate)


def _verify_cases(folder: Path, tol: float) -> Result:
    from ...core import checks
    from ...testing.checking import Failure, Report, attempt, smallest
    from ..case_folders import read_answer, read_cases

    checks.amount("--tol", tol)
    cases, failures = list(read_cases(folder)), []
    for instance, path in cases:
        try:
            answer = read_answer(path)
        except (OSError, ValueError) as error:
            reason = f"Cannot read {path.name}: {getattr(error, 'strerror', error)}."
            failure: Failure | None = Failure(instance, reason)
        else:
            failure = attempt(lambda _, answer=answer: answer, instance, tol)  # type: ignore[misc]
        say(f"{instance.name}: {failure.reason if failure else 'right'}", "red" if failure else "")
        if failure:
            failures.append(failure)
    say(f"\n{Report(len(cases), failures, smallest(failures))!r}")
    wrong = {failure.instance.name: failure.reason for failure in failures}
    return {"ok": not failures, "cases": len(cases), "failures": wrong}
