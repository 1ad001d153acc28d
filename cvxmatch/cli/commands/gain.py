"""`cvxmatch gain`: would weights lower a model's test error?"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from ...core.errors import InputError, listing
from .. import options
from ..console import note, say
from ..options import option
from ..results import fields, write_report
from ..running import Result

EXAMPLES = """\
cvxmatch gain train.csv test.csv --label humid --features temp,dewp

cvxmatch gain train.csv test.csv --label churn --features age,plan --on region --model boosting
"""

Model = Literal["linear", "boosting", "forest"]


@options.gathered
def gain(
    reading: options.ColumnOptions,
    train: Annotated[Path, options.file("TRAIN", "The rows to weight, as a table.")],
    test: Annotated[Path, options.file("TEST", "The rows to predict, with no labels.")],
    label: Annotated[str, option("COLUMN", "What to predict.")],
    features: Annotated[list[str], option("A,B", "What to predict it from.")],
    on: Annotated[list[str] | None, option("A,B", "What to match. Default: the features.")] = None,
    model: Annotated[Model, option("NAME", "linear, boosting or forest.")] = "linear",
    strength: Annotated[
        float | None, option("S", "How hard to match; inf is exactly. Default: tuned.")
    ] = None,
    bins: Annotated[
        int | None, option("N", "Bins for numbers. Default: tuned, or 10 with --strength.")
    ] = None,
    method: Annotated[str, option("NAME", "auto, surrogate, iwcv or artificial_targets.")] = "auto",
    seed: Annotated[int, option("N", "The same seed gives the same verdict.", min=0)] = 0,
    jobs: Annotated[int, option("N", "Processes for refitting the model.", min=1)] = 1,
    report: options.Report = None,
    output: Annotated[Path | None, options.output("TRAIN with the chosen weights")] = None,
    weight_column: options.WeightColumn = "weight",
) -> Result:
    """Estimate whether weighting TRAIN to resemble TEST lowers a model's error on TEST.

    A label of text, of two values, or named in --labels is a class; any other is a number.
    Exit status: 0 whichever the verdict; 1 the match is infeasible; 2 bad input.
    """
    import cvxmatch as cm

    from ...core import checks
    from ...files.columns import Reader
    from ...files.frames import read_columns
    from ...files.reading import read_table
    from ...files.writing import write_table
    from ...learning import candidates, tuning
    from ...learning import encoding as inputs
    from ..inputs import check_new_column, check_outputs, file_options

    check_outputs([train, test], output, report)
    forms, wanted = file_options(reading, [train, test]), options.names(features)
    tables = read_table(train, wanted, forms[0]), read_table(test, wanted, forms[1])
    if output:
        check_new_column(tables[0], weight_column, output)
    lists = features, on, reading.labels
    seen, matched, coded = (tables[0].titles(options.names(listed)) for listed in lists)
    cells = tables[0].column(label)
    if not seen:
        raise InputError("Name at least one column with --features.")
    if cells.title in seen + matched:
        raise InputError(f"{cells.title!r} is the label, so it cannot be in --features or --on.")
    reader = Reader(reading.decimal, reading.dates, coded)
    read = read_columns(reader, seen + matched, tables)
    ours, theirs = tables[0].frame(read[0]), tables[1].frame(read[1])
    y, classifies = _answers(reader, cells)
    x, x_test = inputs.encode(ours[seen], theirs[seen])
    matched = matched or candidates.matchable(ours[seen])
    if not matched:
        raise InputError("No feature holds numbers or categories. Say what to match with --on.")
    if left := [name for name in seen if not on and name not in matched]:
        note(f"Not matched, since their values rarely repeat: {', '.join(left)}.")

    usual_bins = tuning.BINS if strength is None else [10]
    problem, _ = candidates.matching_test_rows(ours, theirs, matched)
    if strength is not None:
        checks.amount("--strength", strength, infinite=True)
    best = cm.tune(
        _learner(model, classifies),
        x,
        y,
        x_test,
        problem=problem,
        strengths=tuning.STRENGTHS if strength is None else [strength],
        bins=usual_bins if bins is None else [bins],
        method=method,
        random_state=seed,
        n_jobs=jobs,
    )
    error = "share misclassified" if classifies else "mean squared error"
    say(f"{cells.title} ~ {' + '.join(seen)} ({model}; {error})", "bold")
    say(f"Matching {len(ours):,} rows to {len(theirs):,} on {', '.join(matched)}.\n")
    say(f"{best.headline}\n{best.verdict!r}")
    if output:
        write_table(tables[0], weight_column, best.weights, output)
        say(f"\nWrote {output}, with the weights in column {weight_column!r}.")
    if report:
        write_report(best.best, report, best.verdict)
    return fields(best, "helps kind strength bins") | {
        "matched": matched,
        "metric": error,
        "verdict": fields(best.verdict, "gain standard_error error too_close method"),
        "candidates": best.table,
    }


def _answers(reader: Any, cells: Any) -> tuple[Any, bool]:
    """The label column's values, and whether they are classes."""
    from ...files.cells import fold
    from ...files.spellings import MISSING

    [y] = reader.read(cells.title, [cells])
    if y.isna().any():
        gap = cells.first(MISSING) or f"Column {cells.title!r} has a missing value"
        raise InputError(f"{gap}. Every row of TRAIN needs a label.")
    if y.dtype.kind in "mM":
        raise InputError(f"Column {cells.title!r} holds dates. A label is a number or a class.")
    if y.dtype.kind in "iuf" and y.nunique() != 2:
        return reader.amounts_in(cells), False
    if not 2 <= y.nunique() <= len(y) / 2:
        raise InputError(
            f"Column {cells.title!r} has {y.nunique():,} distinct values in {len(y):,} rows. "
            "There must be two or more classes, which repeat."
        )
    classes = sorted(map(str, y.unique()))
    spellings = Counter(map(fold, classes))
    if alike := [repr(name) for name in classes if spellings[fold(name)] > 1]:
        note(f"In column {cells.title!r}, {listing(alike)} are read as different classes.")
    return y.factorize(sort=True)[0], True


def _learner(model: Model, classifies: bool) -> Any:
    from sklearn import ensemble, linear_model

    if model == "linear":
        if classifies:
            return linear_model.LogisticRegression(max_iter=1000)
        return linear_model.LinearRegression()
    if model == "boosting":
        if classifies:
            return ensemble.HistGradientBoostingClassifier()
        return ensemble.HistGradientBoostingRegressor()
    forest = ensemble.RandomForestClassifier if classifies else ensemble.RandomForestRegressor
    return forest(50, min_samples_leaf=3)
