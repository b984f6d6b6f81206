"""A few hundred model-written chat messages with model-written normalizations.

They let the demo and the tests run without a download. Scores on them are no evidence of anything.
"""

import re
from importlib import resources

from framework import Sentence, Splits

_ITEM = re.compile(r"(\S+?)\{([^}]*)\}|(\S+)")  # a token, with its normal form in braces


def chat_sample() -> Splits[Sentence]:
    text = resources.files("altitude_corpora").joinpath("chat_sample.txt").read_text("utf-8")
    return Splits([_sentence(line) for line in text.splitlines() if line and line[:2] != "# "])


def _sentence(line: str) -> Sentence:
    pairs = [
        (match[3], match[3]) if match[3] else (match[1], match[2]) for match in _ITEM.finditer(line)
    ]
    return Sentence([token for token, _ in pairs], [form for _, form in pairs])
