"""The errors that are a user's to fix. Any other exception is a bug, and keeps its traceback."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake in a file, setting or command. The message names the cause and the remedy."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, if any is near, and lists them."""
    choices = sorted(choices)
    near = difflib.get_close_matches(word, choices, n=1)
    listing = f"Choose from: {', '.join(choices)}." if choices else "There are none."
    return f"Did you mean {near[0]}? {listing}" if near else listing


def excerpt(text: object, length: int = 60) -> str:
    """Users' text, quoted and cut to `length` characters to fit a message."""
    text = str(text)
    return repr(text if len(text) <= length else text[: length - 1] + "…")
