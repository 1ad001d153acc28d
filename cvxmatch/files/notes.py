"""Notes on what was tidied or assumed, which go to the logger `cvxmatch.files`.

Python prints those of level WARNING, unless a program says otherwise. The command prints them all.
"""

import logging

from ..core.errors import Advice

LOGGER = logging.getLogger("cvxmatch.files")


def note(text: str, *advice: Advice, harmless: bool = False) -> None:
    """Log a note. Its record has `text` and `advice` apart, for the command to spell as flags."""
    level = logging.INFO if harmless else logging.WARNING
    message = " ".join([text, *map(str, advice)])
    LOGGER.log(level, "%s", message, extra={"text": text, "advice": advice})
