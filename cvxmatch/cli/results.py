"""The parts of a result that commands share."""

from pathlib import Path
from typing import Any

from ..display.progress import working
from .console import say
from .running import Result


def fields(source: object, names: str) -> Result:
    """The named attributes."""
    return {name: getattr(source, name) for name in names.split()}


def certified(certificate: Any) -> Result:
    """What a result says of its certificate."""
    names = "feasible optimal violation gap lower_bound worst tol basis proved"
    names += " exact_gap" if hasattr(type(certificate), "exact_gap") else ""
    return fields(certificate, "ok objective") | {"certificate": fields(certificate, names)}


def solved(solution: Any, names: str) -> Result:
    """What a result says of any solution, with more of its attributes."""
    return certified(solution.certificate) | fields(solution, f"method {names}")


def write_report(solution: Any, path: Path | None, verdict: Any = None) -> None:
    """Write a solution's page, if one was asked for."""
    if path:
        with working(f"Writing {path}"):
            solution.report(path, verdict=verdict)
        say(f"\nWrote the report to {path}.")
