"""How every command ends: with its result or its failure, for a person or as JSON."""

import contextlib
import functools
import inspect
import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from ..core.errors import ConvergenceError, CvxmatchError, InfeasibleError, InputError
from ..files.notes import LOGGER
from . import options
from .advice import as_flags, with_flags
from .console import NotePrinter, complain, out

# Scripts rely on this format: see "Results as JSON" in docs/command-line.md.
VERSION = 1
Result = dict[str, Any]

_Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
_STATUS = {"input": 2, "interrupted": 130}


class Command(TyperCommand):
    """A command whose mistakes of usage are JSON too, if that was asked for."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        as_json = "--json" in args
        try:
            "".join(args).encode()
            return super().parse_args(ctx, args)
        except UnicodeEncodeError:
            _fail(InputError("An argument or a file's name is not UTF-8 text."), as_json)
        except Exception as error:
            if as_json and hasattr(error, "format_message"):
                _fail(InputError(error.format_message()), as_json)
            raise


def runner(command: Callable[..., Result | None]) -> Callable[..., None]:
    """Turn expected failures into messages. A command that returns a result gets `--json`."""

    @functools.wraps(command)
    def run(as_json: bool = False, **given: Any) -> None:
        out.quiet = as_json
        try:
            with _printing_notes():
                result = {"ok": True} | (command(**given) or {})
        except (Exception, KeyboardInterrupt) as error:
            _fail(error, as_json)
        finally:
            out.quiet = False
        if as_json:
            _print(result)
        raise typer.Exit(0 if result["ok"] else 1)

    signature = inspect.signature(command)
    flag = inspect.Parameter(
        "as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_Json
    )
    flags = [] if signature.return_annotation is None else [flag]
    return options.signed(run, [*signature.parameters.values(), *flags])


@contextlib.contextmanager
def _printing_notes() -> Iterator[None]:
    printer, level = NotePrinter(), LOGGER.level
    LOGGER.addHandler(printer)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOGGER.removeHandler(printer)
        LOGGER.setLevel(level)


def _fail(error: BaseException, as_json: bool) -> NoReturn:
    kind, message = _diagnosis(error)
    complain(message)
    if as_json:
        groups = [{"group": key} | _ways(one) for key, one in getattr(error, "groups", {}).items()]
        failure = {"kind": kind, "message": message, **_ways(error), "groups": groups}
        advice = [
            {"purpose": one.purpose, "option": as_flags(one)}
            for one in getattr(error, "advice", ())
        ]
        _print({"ok": False, "error": failure | {"advice": advice}})
    raise typer.Exit(_STATUS.get(kind, 1))


def _ways(error: BaseException) -> Result:
    remedies = [
        {"option": as_flags(way.advice), "within": way.within, "bounds": way.bounds}
        for way in getattr(error, "remedies", ())
    ]
    return {"conflict": getattr(error, "conflict", ()), "remedies": remedies}


def _diagnosis(error: BaseException) -> tuple[str, str]:
    """The kind of a failure and its message. One that is not expected is raised again."""
    # DuckDB has exceptions of its own for these two, which the readers and writers may wrap.
    causes = {type(one).__name__ for one in (error, error.__cause__, error.__context__)}
    if causes & {"KeyboardInterrupt", "InterruptException"} or str(error) == "Query interrupted":
        return "interrupted", "Interrupted."
    if isinstance(error, MemoryError) or causes & {"MemoryError", "OutOfMemoryException"}:
        return "memory", "Out of memory. Use fewer rows, columns or bins."
    if isinstance(error, OSError):
        return "input", f"Cannot use {error.filename or 'a file'}: {error.strerror or error}."
    if not isinstance(error, CvxmatchError):
        raise error
    kinds = {InputError: "input", InfeasibleError: "infeasible", ConvergenceError: "not_converged"}
    kind = next((kinds[known] for known in kinds if isinstance(error, known)), "not_verified")
    cause = error.spelt(as_flags) if isinstance(error, InfeasibleError) else error.cause
    return kind, with_flags(cause, error.advice)


def _print(result: Result) -> None:
    typer.echo(json.dumps(_plain({"version": VERSION} | result), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    """What JSON can hold: a table is a list of objects, and NaN and infinity are null."""
    value = value() if callable(value) else value  # What is dear to make is made only for JSON.
    if hasattr(value, "columns"):
        value = value.to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
