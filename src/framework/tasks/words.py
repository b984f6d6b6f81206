"""A text's words, for comparing texts without a model.

Saved models hold hashes of these words for `altitude drift`, so the rules are part of their format.
"""

import re
import string

from framework.tasks.copies import text_key

CHARACTERS_READ = 600
# Chinese, Japanese and Thai put no spaces between words, so each of their characters is one.
_UNSPACED = re.compile("([\u0e00-\u0eff\u3000-\u9fff])")
_ADDRESS = re.compile(r"@|://|www\.|\.[a-z]{2,6}/")
_OTHER_PUNCTUATION = re.compile("[‘’“”„«»–—¡¿、。「」]")
# Bytes are translated many times as fast as a string.
_SIMPLIFIED = bytes.maketrans(
    (string.punctuation + string.digits).encode(), b" " * len(string.punctuation) + b"0" * 10
)


def text_words(text: str) -> list[str]:
    """The words at the start and end of `text`, without numbers, identifiers and addresses."""
    if len(text) > CHARACTERS_READ:
        text = f"{text[: CHARACTERS_READ // 2]}0 0{text[-CHARACTERS_READ // 2 :]}"  # no cut words
    text = text_key(text)
    if not text.isascii():
        text = " ".join(_UNSPACED.split(text))
    if "@" in text or "/" in text or "www." in text:
        text = " ".join(token for token in text.split() if not _ADDRESS.search(token))
    if not text.isascii():
        text = _OTHER_PUNCTUATION.sub(" ", text)
    text = text.encode(errors="surrogatepass").translate(_SIMPLIFIED).decode(errors="surrogatepass")
    return [word for word in text.split() if "0" not in word] if "0" in text else text.split()
