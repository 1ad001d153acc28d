"""The library's advice, reworded for someone who has options and not arguments."""

import re

_OPTIONS = "method|solver|bins|tol|damping|strength|bandwidth|epsilon|total|distance"
_REWORDINGS = {
    r"(?<!\w)'[^'\n]*'": r"\g<0>",  # A quoted name or label is the user's, and stays as it is.
    r" \(see \.remedy\)": "",
    r"within=(\S+) on (?:every hard term|'[^']*'(?:, '[^']*')*)": r"--within \1",
    r"bounds=\(([^,]+), ([^)]+)\)": r"--bounds \1,\2",
    r"\bmax_iter=": "--max-iter ",
    r"\bmax_iter\b": "--max-iter",
    rf"\b({_OPTIONS})='(\w+)'": r"--\1 \2",
    rf"\b({_OPTIONS})=([-\d])": r"--\1 \2",
    rf"\b({_OPTIONS})=": r"--\1",
    r"\b([Gg]ive) a strength\b": r"\1 --strength",
    r"\bexplicit edges\b": "--edges",
}


def reworded(message: str) -> str:
    """A message with options in place of Python's arguments.

    >>> reworded("Use method='newton', or bounds=(0.2, None), on 'bins=3'.")
    "Use --method newton, or --bounds 0.2,None, on 'bins=3'."
    """

    def reword(found: re.Match[str]) -> str:
        rules = ((re.fullmatch(old, found[0]), new) for old, new in _REWORDINGS.items())
        return next(rule.expand(new) for rule, new in rules if rule)

    return re.sub("|".join(_REWORDINGS), reword, message)
