"""The default encoders, and which of them suit the language of some texts."""

import re
from collections.abc import Sequence

# The first is better at close topics, and twice as fast. The second is better at tone and syntax.
ENGLISH = ("sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2")
MULTILINGUAL = ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",)

SAMPLE_TEXTS = 300
COMMON_WORDS = 10_000
# Everyday English has a share of 0.7 to 0.9, and other languages one of 0.2 or less. Between them
# lie technical English and mixed languages.
SURELY_ENGLISH = 0.6
PERHAPS_ENGLISH = 0.3


def candidates_for(texts: Sequence[str]) -> Sequence[str]:
    """The default encoders that suit the language of `texts`, the safest choice first."""
    share = english_share(texts)
    if share >= SURELY_ENGLISH:
        return ENGLISH
    return ENGLISH + MULTILINGUAL if share >= PERHAPS_ENGLISH else MULTILINGUAL


def english_share(texts: Sequence[str]) -> float:
    """The share of the letters in a sample of `texts` that belong to common English words."""
    from wordfreq import top_n_list

    common = set(top_n_list("en", COMMON_WORDS, wordlist="small"))
    sample = " ".join(text[:1000] for text in texts[:: max(1, len(texts) // SAMPLE_TEXTS)])
    prose = re.sub(r"(?:https?://|[@#])\S+", " ", sample.lower())
    words = re.findall(r"[^\W\d_]+", prose)
    return sum(len(word) for word in words if word in common) / max(sum(map(len, words)), 1)
