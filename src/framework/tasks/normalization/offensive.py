"""The obscenities and slurs that no edit of raw text may write."""

import functools
import re
from collections.abc import Sequence
from importlib import resources


def offensive_words(languages: Sequence[str] = ("en",)) -> list[str]:
    """Those of `languages`, in lower case. A * stands for any letters."""
    lines = resources.files(__package__).joinpath("offensive.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [word for code, words in rows if code in ("all", *languages) for word in words.split()]


@functools.lru_cache(maxsize=8)
def offence_pattern(words: tuple[str, ...]) -> re.Pattern[str]:
    """Matches the whole of a lower-case word that is one of `words`."""
    patterns = (re.escape(word).replace(r"\*", ".*") for word in words)
    return re.compile(rf"(?:{'|'.join(patterns) or '(?!)'})\Z")
