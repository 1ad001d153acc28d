"""Checking an error's message without fixing its wording."""


def saying(*patterns):
    """A regular expression for a message that holds all of these, in any order."""
    return "(?s)" + "".join(f"(?=.*({pattern}))" for pattern in patterns)
