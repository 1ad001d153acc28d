"""The arguments and options that commands share."""

import csv
import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..core.errors import InputError


def file(metavar: str, text: str, or_folder: bool = False) -> Any:
    """An argument that names a file."""
    return typer.Argument(metavar=metavar, help=text, exists=True, dir_okay=or_folder)


def option(metavar: str, text: str, *flags: str, **settings: Any) -> Any:
    """An option that takes a value."""
    return typer.Option(*flags, metavar=metavar, help=text, **settings)


def output(what: str) -> Any:
    """The option that names the table to write."""
    text = f"Write {what}, as .csv, .tsv, .parquet, .xlsx, .sav or .dta."
    return option("FILE", text, "--output", "-o", dir_okay=False)


# Options under each heading of the help.
_what = functools.partial(option, rich_help_panel="What to match")
_weights = functools.partial(option, rich_help_panel="Weights")
_solving = functools.partial(option, rich_help_panel="Solving")
_errors = functools.partial(option, rich_help_panel="Estimates")
_reading = functools.partial(option, rich_help_panel="Reading files")

Texts = list[str] | None  # of an option that may be repeated

Report = Annotated[
    Path | None, option("FILE", "Write a page with plots, such as report.html.", dir_okay=False)
]

WeightColumn = Annotated[str, option("NAME", "The name of the column that -o adds.")]

Method = Annotated[str, _solving("NAME", "auto, newton, jacobi or cvxpy.")]
Solver = Annotated[str | None, _solving("NAME", "CVXPY's solver: CLARABEL, ECOS or SCS.")]
Tol = Annotated[float, _solving("T", "The certificate's tolerance.")]
MaxIter = Annotated[int | None, _solving("N", "The most iterations to take.")]
TimeLimit = Annotated[float | None, _solving("SECONDS", "The longest that the solve may take.")]
Damping = Annotated[float | None, _solving("D", "The length of jacobi's steps, such as 0.5.")]


Estimated = Annotated[
    Texts, _errors("A,B", "Estimate these columns' means, or their labels' shares.")
]
Statistic = Annotated[Literal["mean", "share", "total"], _errors("WHAT", "mean, share or total.")]
EstimateBy = Annotated[Texts, _errors("A,B", "Estimate within each group of these columns.")]
Strata = Annotated[str | None, _errors("COLUMN", "Each row's stratum.")]
Cluster = Annotated[str | None, _errors("COLUMN", "The rows that were drawn together.")]
Population = Annotated[
    str | None, _errors("COLUMN", "How many clusters each stratum has in all; or a number.")
]
Replicates = Annotated[
    str | None, _errors("HOW", "N bootstrap replicates, or jackknife. -o writes their weights too.")
]


@dataclass(frozen=True)
class ReadOptions:
    """The options of every command that reads files."""

    decimal: Annotated[
        Literal["point", "comma"] | None, _reading("MARK", "The decimal mark: point or comma.")
    ] = None
    encoding: Annotated[
        Texts, _reading("NAME", "Of text that is not UTF-8: cp1252; for one file, a.csv=cp1252.")
    ] = None
    separator: Annotated[
        Texts, _reading("MARK", "Between cells: one character, or tab; or FILE=MARK.")
    ] = None
    quotes: Annotated[
        Texts, _reading("HOW", "Whether quotes enclose cells or are literal; or FILE=HOW.")
    ] = None
    skip: Annotated[Texts, _reading("N", "The lines above the first file's header; or FILE=N.")] = (
        None
    )
    header_rows: Annotated[
        Texts, _reading("N", "The rows that the first file's header takes; or FILE=N.")
    ] = None
    sheet: Annotated[
        Texts, _reading("NAME", "A workbook's sheet; or FILE=NAME. Default: the first.")
    ] = None


@dataclass(frozen=True)
class ColumnOptions(ReadOptions):
    """Those, and the options of commands that read labels and dates as well as numbers."""

    labels: Annotated[
        Texts, _reading("A,B", "Columns of labels that look like numbers or dates.")
    ] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None,
        _reading("ORDER", "How to read 01/02/2024: day-first or month-first."),
    ] = None


@dataclass(frozen=True)
class MatchOptions(ColumnOptions):
    """Those, and the options that state a matching problem."""

    on: Annotated[
        Texts, _what("A,B", "Match each column's distribution. Default: every margin.")
    ] = None
    mean: Annotated[Texts, _what("A,B", "Match each column's mean.")] = None
    cross: Annotated[Texts, _what("A,B", "Match these columns' joint cells. May be repeated.")] = (
        None
    )
    components: Annotated[
        str | None, _what("K:A,B", "Match K principal components, as in 2:temp,dewp,humid.")
    ] = None
    kernel: Annotated[
        str | None, _what("A,B", "Match the joint distribution by a kernel; or energy:A,B.")
    ] = None
    levels: Annotated[Texts, _what("A,B", "Match each distinct value, with no bins.")] = None
    bins: Annotated[int, _what("N", "Bins for numbers and dates with more than N values.")] = 10
    spacing: Annotated[
        Texts, _what("HOW", "quantile (default) or equal bins; for one column, age=equal.")
    ] = None
    edges: Annotated[
        Texts, _what("A=X,Y", "Cut a column's bins here, as in age=30,50. May be repeated.")
    ] = None
    within: Annotated[
        Texts, _what("W", "Let shares miss by W, and means by W deviations: 0.01, or age=0.01.")
    ] = None
    missing: Annotated[
        str, _what("HOW", "ignore missing values, match them as a level, or choose: auto.")
    ] = "auto"
    strength: Annotated[
        float | None,
        _what("S", "Match softly, closing about S/(1+S) of the mismatch. Default: exactly."),
    ] = None
    by: Annotated[Texts, _what("A,B", "Match each of these columns' groups to its own target.")] = (
        None
    )
    per_unit: Annotated[
        Texts, _what("A,B", "Columns whose targets count the units of --same-within.")
    ] = None
    same_within: Annotated[
        Texts, _weights("COLUMN", "Give the rows of each unit, such as a household, one ratio.")
    ] = None
    distance: Annotated[
        str, _weights("NAME", "quadratic; entropy, for raking; or logit, with both --bounds.")
    ] = "quadratic"
    bounds: Annotated[
        str, _weights("LOW,HIGH", "Limits on weight / base weight, such as 0.2,5; or none.")
    ] = "0,inf"
    base_weights: Annotated[
        str | None, _weights("COLUMN", "Weights in TRAIN to stay close to. Default: all 1.")
    ] = None
    target_weights: Annotated[str | None, _weights("COLUMN", "Weights of TARGET's rows.")] = None
    total: Annotated[
        str | None,
        _weights(
            "SUM", "What the weights sum to; or target, or free. Default: as the base weights do."
        ),
    ] = None
    layout: Annotated[
        Literal["levels", "cells"] | None,
        _reading("HOW", "Read TARGET as margins, with a line for each of its levels or cells."),
    ] = None
    values: Annotated[
        str | None, _reading("COLUMN", "The shares or counts, in a table of margins with several.")
    ] = None


def gathered[T](command: Callable[..., T]) -> Callable[..., T]:
    """Give a command the options in the class of its first argument, and gather them into that."""
    first, *own = inspect.signature(command).parameters.values()
    given_to_all = inspect.signature(ColumnOptions).parameters
    # The help shows its headings in this order, and reading files comes last.
    shared = sorted(
        inspect.signature(first.annotation).parameters.values(),
        key=lambda parameter: parameter.name in given_to_all,
    )

    @functools.wraps(command)
    def gathering(**given: Any) -> T:
        return command(first.annotation(**{p.name: given.pop(p.name) for p in shared}), **given)

    return signed(gathering, [*own, *shared])


def signed[T](command: Callable[..., T], parameters: list[inspect.Parameter]) -> Callable[..., T]:
    """A command, with the parameters that Typer is to see."""
    signature = inspect.signature(command).replace(parameters=parameters)
    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def names(options: Iterable[str] | None) -> list[str]:
    """The column names in lists separated by commas, which are quoted as in a CSV file.

    >>> names(['temp, origin', '"height, cm"'])
    ['temp', 'origin', 'height, cm']
    """
    lists = csv.reader(
        (option.replace("\n", " ") for option in options or ()), skipinitialspace=True
    )
    return [name for row in lists for name in row if name]


def bounds(text: str) -> tuple[float | None, float | None] | None:
    """The limits in LOW,HIGH, either of which may be left out.

    >>> bounds("0.2,5"), bounds("0,"), bounds("none")
    ((0.2, 5.0), (0.0, None), None)
    """
    if text.lower() == "none":
        return None
    try:
        low, high = (
            None if end.strip() in ("", "none") else float(end) for end in text.lower().split(",")
        )
    except ValueError:
        raise InputError(f"--bounds takes LOW,HIGH, as in 0.2,5, or none; not {text!r}.") from None
    return low, high


def number(flag: str, text: str | None, *words: str) -> Any:
    """An option's number; or one of its words, or None, as given."""
    try:
        return text if text in (None, *words) else float(str(text))
    except ValueError:
        wanted = " or ".join(["a number", *words])
        raise InputError(f"{flag} takes {wanted}, not {text!r}.") from None
