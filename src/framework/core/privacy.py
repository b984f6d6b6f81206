"""Recognizing what mustn't travel in a model or a report: addresses and long numbers.

Each pattern starts only where a run of its characters starts, so a search takes linear time.
"""

import re

LONG_NUMBER_DIGITS = 6  # shorter ones are years, prices and counts

_EMAIL = r"(?<![\w.%+-])[\w.%+-]++@[\w-]++(?:\.[\w-]++)*+"
_SCHEME = r"(?<![a-z])(?:[a-z]++://|www\.)"
_HOST_AND_PATH = r"(?<![\w.-])(?:[\w-]++\.)++[a-z]{2,}+(?::\d++)?/"
# Card, account and phone numbers are usually written in groups.
_NUMBER = rf"\d(?:[\s./()-]{{0,2}}\d){{{LONG_NUMBER_DIGITS - 1},}}+"
_SENSITIVE = re.compile(
    rf"(?P<url>(?:{_SCHEME}|{_HOST_AND_PATH})\S*+)|(?P<email>{_EMAIL})|(?P<number>{_NUMBER})",
    re.IGNORECASE,
)


def is_sensitive(text: str) -> bool:
    """Whether `text` holds an e-mail address, a URL, or a number of six digits or more."""
    return _SENSITIVE.search(text) is not None


def mask(text: str) -> str:
    """`text` with `[email]`, `[url]` or `[number]` in place of each part that `is_sensitive`."""
    return _SENSITIVE.sub(lambda match: f"[{match.lastgroup}]", text)
