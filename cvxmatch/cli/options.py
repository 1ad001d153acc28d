"""The arguments and options that commands share."""

import csv
import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from ..core.errors import InputError

_T = TypeVar("_T")


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


def file(metavar: str, text: str, or_folder: bool = False) -> Any:
    """An argument that names a file."""
    return typer.Argument(metavar=metavar, help=text, exists=True, dir_okay=or_folder)


def option(metavar: str, text: str, *flags: str, **settings: Any) -> Any:
    """An option that takes a value."""
    return typer.Option(*flags, metavar=metavar, help=text, **settings)


def output(what: str) -> Any:
    """The option that names the table to write."""
    text = f"Write {what}, as .csv, .tsv or .parquet."
    return option("FILE", text, "--output", "-o", dir_okay=False)


def _option(panel: str, metavar: str, text: str) -> Any:
    return option(metavar, text, rich_help_panel=panel)


_WHAT, _WEIGHTS, _SOLVING, _READING = "What to match", "Weights", "Solving", "Reading files"

Train = Annotated[Path, file("TRAIN", "The rows to weight: CSV or Parquet.")]
Report = Annotated[
    Path | None, option("FILE", "Write a page with plots, such as report.html.", dir_okay=False)
]

On = Annotated[
    list[str] | None,
    _option(_WHAT, "A,B", "Match each column's distribution. Default for JSON: every margin."),
]
Mean = Annotated[list[str] | None, _option(_WHAT, "A,B", "Match each column's mean.")]
Cross = Annotated[
    list[str] | None, _option(_WHAT, "A,B", "Match these columns' joint cells. May be repeated.")
]
Bins = Annotated[int, _option(_WHAT, "N", "Bins for numbers and dates with more than N values.")]
Levels = Annotated[
    list[str] | None, _option(_WHAT, "A,B", "Match each distinct value, with no bins.")
]
Edges = Annotated[
    list[str] | None,
    _option(_WHAT, "A=X,Y", "Cut a column's bins here, as in age=30,50. May be repeated."),
]
Spacing = Annotated[
    list[str] | None,
    _option(_WHAT, "HOW", "quantile (default) or equal bins; for one column, age=equal."),
]
Components = Annotated[
    str | None,
    _option(_WHAT, "K:A,B", "Match K principal components, as in 2:temp,dewp,humid."),
]
Within = Annotated[
    list[str] | None,
    _option(_WHAT, "W", "Let shares miss by W, and means by W deviations: 0.01, or age=0.01."),
]
Strength = Annotated[
    float | None,
    _option(_WHAT, "S", "Match softly, closing about S/(1+S) of the mismatch. Default: exactly."),
]

Distance = Annotated[
    str, _option(_WEIGHTS, "NAME", "quadratic; entropy, for raking; or logit, with both --bounds.")
]
Bounds = Annotated[
    str, _option(_WEIGHTS, "LOW,HIGH", "Limits on weight / base weight, such as 0.2,5; or none.")
]
BaseWeights = Annotated[
    str | None, _option(_WEIGHTS, "COLUMN", "Weights in TRAIN to stay close to. Default: all 1.")
]
TargetWeights = Annotated[str | None, _option(_WEIGHTS, "COLUMN", "Weights of TARGET's rows.")]
Total = Annotated[
    str | None,
    _option(_WEIGHTS, "SUM", "What the weights sum to, or free. Default: as the base weights do."),
]

Method = Annotated[str, _option(_SOLVING, "NAME", "auto, newton, jacobi or cvxpy.")]
Solver = Annotated[str | None, _option(_SOLVING, "NAME", "CVXPY's solver: CLARABEL, ECOS or SCS.")]
Tol = Annotated[float, _option(_SOLVING, "T", "The certificate's tolerance.")]
MaxIter = Annotated[int | None, _option(_SOLVING, "N", "The most iterations to take.")]
Damping = Annotated[
    float | None, _option(_SOLVING, "D", "The length of jacobi's steps, such as 0.5.")
]

Labels = Annotated[
    list[str] | None,
    _option(_READING, "A,B", "Columns of labels that look like numbers or dates."),
]
Dates = Annotated[
    DateOrder | None,
    _option(_READING, "ORDER", "How to read 01/02/2024: day-first or month-first."),
]
Decimal = Annotated[
    DecimalMark | None, _option(_READING, "MARK", "The decimal mark: point or comma.")
]
Encoding = Annotated[
    str | None, _option(_READING, "NAME", "Of CSV files that are not UTF-8, such as cp1252.")
]


@dataclass(frozen=True)
class MatchOptions:
    """The options that state a matching problem."""

    on: On = None
    mean: Mean = None
    cross: Cross = None
    components: Components = None
    levels: Levels = None
    bins: Bins = 10
    spacing: Spacing = None
    edges: Edges = None
    within: Within = None
    strength: Strength = None
    distance: Distance = "quadratic"
    bounds: Bounds = "0,inf"
    base_weights: BaseWeights = None
    target_weights: TargetWeights = None
    total: Total = None
    labels: Labels = None
    dates: Dates = None
    decimal: Decimal = None
    encoding: Encoding = None


def gathered(command: Callable[..., _T]) -> Callable[..., _T]:
    """Give a command the options of `MatchOptions`, which it receives as its first argument."""
    _, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(MatchOptions).parameters

    @functools.wraps(command)
    def gathering(**given: Any) -> _T:
        return command(MatchOptions(**{name: given.pop(name) for name in shared}), **given)

    return signed(gathering, [*own, *shared.values()])


def signed(command: Callable[..., _T], parameters: list[inspect.Parameter]) -> Callable[..., _T]:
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


def number(flag: str, text: str | None, word: str | None = None) -> Any:
    """An option's number; or its one word, or None, as given."""
    try:
        return text if text in (None, word) else float(str(text))
    except ValueError:
        wanted = f"a number or {word}" if word else "a number"
        raise InputError(f"{flag} takes {wanted}, not {text!r}.") from None
