"""The library's advice, spelt for someone who has flags and not arguments."""

import shlex
from collections.abc import Iterable

from ..core.errors import Advice


def as_flags(advice: Advice) -> str:
    """What to add to the command line.

    >>> as_flags(Advice("", "bounds", (0.2, None))), as_flags(Advice("", "within", 0.1, ("a b",)))
    ('--bounds 0.2,none', "--within 'a b=0.1'")
    """
    flag, value = "--" + advice.option.replace("_", "-"), _spelt(advice.value)
    values = [f"{column}={value}" for column in advice.columns] or [value]
    return " ".join(f"{flag} {shlex.quote(one)}" for one in values)


def with_flags(text: str, advice: Iterable[Advice]) -> str:
    """A message, followed by its advice."""
    return " ".join([text, *(one.sentence(as_flags) for one in advice)])


def _spelt(value: object) -> str:
    if isinstance(value, tuple | list):
        # The items of a list are quoted as in a CSV file.
        items = (_spelt(item).replace('"', '""') for item in value)
        return ",".join(f'"{item}"' if {",", '"'} & set(item) else item for item in items)
    if isinstance(value, float):
        return f"{value:.15g}"
    return "none" if value is None else str(value)
