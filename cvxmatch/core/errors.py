"""The package's exceptions, and the phrases that their messages share."""

from __future__ import annotations

import difflib
import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Advice:
    """A way out of an error: an option and its value, which the command spells as a flag.

    Attributes:
        purpose: What it is for, as the start of a sentence.
        columns: If the option is for some terms and not for the problem, the columns of those.
        words: How to write it in Python, if that is not `option=value`.

    >>> print(Advice("To match among the rows that have a value", "missing", "ignore"))
    To match among the rows that have a value, give missing="ignore".
    """

    purpose: str
    option: str
    value: Any = None
    columns: tuple[Hashable, ...] = ()
    words: str = ""

    def in_python(self) -> str:
        """The argument to give."""
        value = self.value
        spelt = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
        return self.words or f"{self.option}={spelt}"

    def sentence(self, spell: Callable[[Advice], str] = in_python) -> str:
        """The advice, with its option as a function spells it."""
        return f"{self.purpose}, give {spell(self)}."

    __str__ = sentence


class CvxmatchError(Exception):
    """The base of every error that cvxmatch raises. Its message is its cause and then its advice.

    Attributes:
        cause: What is wrong.
        advice: The ways out, each with its `option` and `value`.
    """

    def __init__(self, cause: str, *, advice: Iterable[Advice] = ()) -> None:
        self.cause, self.advice = cause, tuple(advice)
        super().__init__(" ".join([cause, *map(str, self.advice)]))

    def within(self, place: str) -> Self:
        """Say where the error arose.

        Args:
            place: The start of a sentence, such as "In the group 'north'".

        Returns:
            This error, with that before its cause.
        """
        self.cause, self.args = f"{place}: {self.cause}", (f"{place}: {self}",)
        return self


class InputError(CvxmatchError, ValueError):
    """The data or an option cannot be used as given."""


@dataclass(frozen=True, repr=False)
class Remedy:
    """A change under which certified weights have been found for an infeasible problem.

    Attributes:
        advice: The change.
        problem: The changed problem.
    """

    advice: Advice
    problem: Any

    @property
    def within(self) -> float | None:
        """The band that it gives to terms, if that is the change."""
        return self.advice.value if self.advice.option == "within" else None

    @property
    def bounds(self) -> tuple[float | None, float | None] | None:
        """Its wider bounds, if that is the change."""
        return self.advice.value if self.advice.option == "bounds" else None

    def __repr__(self) -> str:
        return self.advice.in_python()


class InfeasibleError(CvxmatchError):
    """No answer meets every requirement, and there is a proof of that.

    Attributes:
        conflict: The names of a small set of requirements that cannot hold together.
        proof: The direction that separates what is required from what can be reached.
        remedies: The least changes, one of each kind, that make the problem solve.
        remedy: The first of those, or None.
        groups: Under `by`, each infeasible group's own error.
    """

    def __init__(
        self,
        cause: str,
        conflict: Sequence[str] = (),
        proof: Any = None,
        remedies: Sequence[Remedy] = (),
        *,
        advice: Iterable[Advice] = (),
        groups: Mapping[Any, InfeasibleError] | None = None,
    ) -> None:
        self.groups, self._heading = dict(groups or {}), cause
        super().__init__(self.spelt(), advice=[*(remedy.advice for remedy in remedies), *advice])
        self.conflict = tuple(conflict)
        self.proof = proof
        self.remedies = tuple(remedies)
        self.remedy = remedies[0] if remedies else None

    def spelt(self, spell: Callable[[Advice], str] = Advice.in_python) -> str:
        """The cause, with a line for each infeasible group. Past ten, a line has only a remedy.

        Args:
            spell: How to write an option.

        Returns:
            The text.
        """
        lines = [self._heading]
        for key, error in self.groups.items():
            ways = [way.advice.sentence(spell) for way in error.remedies]
            words = [error.cause, *ways] if len(lines) <= 10 or not ways else ways[:1]
            lines.append(" ".join([f"{key!r}:", *words]))
        return "\n".join([*lines, ""]) if self.groups else self._heading


class OverlapError(InfeasibleError):
    """Much of the target lies where there is no training data, which open-ended bins hide."""


class ConvergenceError(CvxmatchError):
    """A solver stopped with neither a certified answer nor a proof that there is none.

    Attributes:
        history: The run, one row for each iteration.
        last: The uncertified answer at which it stopped, if it had one.
    """

    def __init__(
        self,
        cause: str,
        history: pd.DataFrame | None = None,
        last: Any = None,
        *,
        advice: Iterable[Advice] = (),
    ) -> None:
        super().__init__(cause, advice=advice)
        self.history = history
        self.last = last


def listing(items: Iterable[object], most: int = 5) -> str:
    """Join items for a message, cutting a long list short.

    >>> listing("abc"), listing(range(9), most=2)
    ('a, b and c', '0, 1 and 7 more')
    """
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 bin" or "2,000 bins"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or else lists them."""
    options = list(known)
    folded = {str(option).casefold(): option for option in options}
    if nearest := difflib.get_close_matches(str(name).casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"The choices are {listing(map(repr, options), most=12)}." if options else ""
