"""A text's words, for comparing texts without a model.

Saved models hold hashes of these words for `altitude drift`, so the rules are part of their format.
"""

import re
import string

from framework.tasks.copies import text_key

CHARACTERS_READ = 600
# Chinese, Japanese and Thai put no spaces between words, so each of their characters is one.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u9fff]")
_ADDRESS = re.compile(r"@|://|www\.|\.[a-z]{2,6}/")
_PUNCTUATION = string.punctuation + "‘’“”„«»–—¡¿、。「」"
_SIMPLIFIED = str.maketrans(dict.fromkeys(_PUNCTUATION, " ") | dict.fromkeys(string.digits, "0"))


def text_words(text: str) -> list[str]:
    """The words at the start and end of `text`, without numbers, identifiers and addresses."""
    if len(text) > CHARACTERS_READ:
        text = f"{text[: CHARACTERS_READ // 2]}0 0{text[-CHARACTERS_READ // 2 :]}"  # no cut words
    text = _UNSPACED.sub(r" \g<0> ", text_key(text))
    if _ADDRESS.search(text):
        text = " ".join(token for token in text.split() if not _ADDRESS.search(token))
    return [word for word in text.translate(_SIMPLIFIED).split() if "0" not in word]
