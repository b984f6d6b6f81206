"""When two texts count as copies of each other."""

import unicodedata


def text_key(text: str) -> str:
    """What all copies of `text` share, whatever their case, spacing and Unicode form.

    It is empty for a blank text.
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
