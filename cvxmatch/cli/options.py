"""The arguments and options that state a matching problem, for any command that takes one."""

import csv
import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import InputError


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


def file(metavar: str, text: str) -> Any:
    """An argument that names a file."""
    return typer.Argument(metavar=metavar, help=text, exists=True, dir_okay=False)


def _option(panel: str, metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel)


_WHAT, _WEIGHTS, _SOLVING, _READING = "What to match", "Weights", "Solving", "Reading files"

Train = Annotated[Path, file("TRAIN", "The rows to weight: CSV or Parquet.")]
Target = Annotated[Path, file("TARGET", "Rows to resemble, or their margins as JSON.")]

On = Annotated[
    list[str] | None,
    _option(_WHAT, "A,B", "Match each column's distribution. Default for JSON: every margin."),
]
Mean = Annotated[list[str] | None, _option(_WHAT, "A,B", "Match each column's mean.")]
Cross = Annotated[
    list[str] | None, _option(_WHAT, "A,B", "Match these columns' joint cells. May be repeated.")
]
Bins = Annotated[int, _option(_WHAT, "N", "Bins for numbers and dates with more than N values.")]
Strength = Annotated[
    float | None,
    _option(_WHAT, "S", "Match softly, closing about S/(1+S) of the mismatch. Default: exactly."),
]

Distance = Annotated[str, _option(_WEIGHTS, "NAME", "quadratic, or entropy for raking.")]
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
class Matching:
    """The options that state a matching problem."""

    on: On = None
    mean: Mean = None
    cross: Cross = None
    bins: Bins = 10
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


def gathered(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Matching`, which it receives as its first argument."""
    _, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(Matching).parameters

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        command(Matching(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own, *shared.values()]
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering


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
        low, high = (None if end.strip() in ("", "none") else float(end) for end in text.split(","))
    except ValueError:
        raise InputError(f"--bounds takes LOW,HIGH, as in 0.2,5, or none; not {text!r}.") from None
    return low, high


def total(text: str | None) -> Any:
    """A number, "free" or None."""
    try:
        return text if text in (None, "free") else float(str(text))
    except ValueError:
        raise InputError(f"--total takes a number or free, not {text!r}.") from None
