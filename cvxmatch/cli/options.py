"""The arguments and options that commands share."""

import csv
import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from ..core.errors import InputError

_T = TypeVar("_T")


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


# Options under each heading of the help.
_what = functools.partial(option, rich_help_panel="What to match")
_weights = functools.partial(option, rich_help_panel="Weights")
_solving = functools.partial(option, rich_help_panel="Solving")
_reading = functools.partial(option, rich_help_panel="Reading files")

Texts = list[str] | None  # of an option that may be repeated

Report = Annotated[
    Path | None, option("FILE", "Write a page with plots, such as report.html.", dir_okay=False)
]

Method = Annotated[str, _solving("NAME", "auto, newton, jacobi or cvxpy.")]
Solver = Annotated[str | None, _solving("NAME", "CVXPY's solver: CLARABEL, ECOS or SCS.")]
Tol = Annotated[float, _solving("T", "The certificate's tolerance.")]
MaxIter = Annotated[int | None, _solving("N", "The most iterations to take.")]
Damping = Annotated[float | None, _solving("D", "The length of jacobi's steps, such as 0.5.")]

Labels = Annotated[Texts, _reading("A,B", "Columns of labels that look like numbers or dates.")]
Dates = Annotated[
    Literal["day-first", "month-first"] | None,
    _reading("ORDER", "How to read 01/02/2024: day-first or month-first."),
]
Decimal = Annotated[
    Literal["point", "comma"] | None, _reading("MARK", "The decimal mark: point or comma.")
]
Encoding = Annotated[
    str | None, _reading("NAME", "Of CSV files that are not UTF-8, such as cp1252.")
]


@dataclass(frozen=True)
class MatchOptions:
    """The options that state a matching problem."""

    on: Annotated[
        Texts, _what("A,B", "Match each column's distribution. Default for JSON: every margin.")
    ] = None
    mean: Annotated[Texts, _what("A,B", "Match each column's mean.")] = None
    cross: Annotated[Texts, _what("A,B", "Match these columns' joint cells. May be repeated.")] = (
        None
    )
    components: Annotated[
        str | None, _what("K:A,B", "Match K principal components, as in 2:temp,dewp,humid.")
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
    strength: Annotated[
        float | None,
        _what("S", "Match softly, closing about S/(1+S) of the mismatch. Default: exactly."),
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
        _weights("SUM", "What the weights sum to, or free. Default: as the base weights do."),
    ] = None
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
