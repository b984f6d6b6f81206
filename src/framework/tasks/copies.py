"""When two texts count as copies of each other, and when a text is blank."""

import re
import unicodedata

# Normalizing is quadratic in a run of combining marks, so a long text is cut, best at a space.
_PIECE = re.compile(r".{1,500}(?:\s|$)|.{500}", re.DOTALL)
_BLANK = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]*")


def text_key(text: str) -> str:
    """What all copies of `text` share, whatever their case, spacing and Unicode form.

    It is empty for a blank text.
    """
    if not text.isascii():
        pieces = _PIECE.findall(text) if len(text) > 500 else [text]
        text = "".join([unicodedata.normalize("NFKC", piece) for piece in pieces])
    return " ".join(text.casefold().split())


def is_blank(text: str) -> bool:
    """Whether `text` has nothing but spaces and invisible marks."""
    starts_visibly = "!" <= text < "\x7f"  # which is quicker to tell
    return not starts_visibly and _BLANK.fullmatch(text) is not None
