"""What the three problems' solutions, and their ways of solving, have in common."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from . import checks
from .certificate import Certificate
from .control import Control
from .errors import ConvergenceError
from .history import History

if TYPE_CHECKING:
    import pandas as pd


class Solution:
    """An answer with its certificate and the history of its run."""

    certificate: Certificate
    control: Control
    _history: History

    @property
    def objective(self) -> float:
        """The value of what was minimised, as the certificate works it out."""
        return self.certificate.objective

    @property
    def history(self) -> pd.DataFrame:
        """The iteration, objective, lower bound, violation and seconds at each step."""
        return self.control.history() if hasattr(self, "control") else self._history.table()


def given_options(options: Mapping[str, Any], tol: float) -> dict[str, Any]:
    """The options of `solve` that the user gave, with those that every method takes checked."""
    given = {name: value for name, value in options.items() if value is not None}
    checks.amount("tol", tol)
    checks.count("max_iter", given.get("max_iter", 1))
    if "solver" in given:
        from .conic import solvers

        solvers(given["solver"])  # A wrong name is refused before any work is spent.
    return given


def check_taken(options: Collection[str], method: str, own: Collection[str]) -> None:
    """Refuse the options that a method does not take."""
    checks.no_other(options, ["tol", "max_iter", *own], f"The method {method!r}")


def require(certificate: Certificate, method: str, history: History, answer: Any) -> None:
    """Raise unless an answer is certified."""
    if not certificate.ok:
        advice = "Try a larger max_iter, or another method."
        message = f"The method {method!r} did not converge. {certificate!r}. {advice}"
        raise ConvergenceError(message, history.table(), answer)


def uncertified(failures: Mapping[str, str]) -> str:
    """The message for a problem on which every conic solver failed, given each one's reason."""
    reasons = " ".join(f"{name}: {reason}." for name, reason in failures.items())
    return f"No conic solver gave an answer that could be certified. {reasons}"
