"""When two texts count as copies of each other."""

import unicodedata


def comparable(text: str) -> str:
    """`text` without its differences in case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
