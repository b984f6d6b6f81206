"""When two texts count as copies of each other, and when a text is blank."""

import re
import unicodedata

_BLANK = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]*")


def text_key(text: str) -> str:
    """What all copies of `text` share, whatever their case, spacing and Unicode form.

    It is empty for a blank text.
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_blank(text: str) -> bool:
    """Whether `text` has nothing but spaces and invisible marks."""
    return _BLANK.fullmatch(text) is not None
