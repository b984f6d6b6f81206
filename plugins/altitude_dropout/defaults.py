"""The settings that follow from the data unless the user gives them.

The rules were chosen by cross-validation on the training splits of the corpora in docs/results.md.
"""

import math
from collections.abc import Sequence
from typing import Any

from framework import Document

SHORT_CHARACTERS = 400
SMALL_CHARACTERS = 200_000
LARGE_CHARACTERS = 15_000_000
MANY_CLASSES = 10
SAMPLE_TEXTS = 300


def suited_to(documents: Sequence[Document]) -> dict[str, Any]:
    characters = sum(len(document.text) for document in documents)
    classes = len({label for document in documents for label in document.labels})
    short = characters < SHORT_CHARACTERS * len(documents)
    in_detail = short and characters <= LARGE_CHARACTERS
    settings = {
        # A short text has few words to go by, so parts of words help; a long one has phrases.
        # Both are dear, and are left out where the corpus or the classes would multiply the cost.
        "word_ngrams": 2 if short or classes >= MANY_CLASSES else 3,
        "char_ngrams": 5 if in_detail else 0,
        # Many classes are told apart by words that go together, such as `card` and `lost`.
        "pair_window": 8 if in_detail and classes >= MANY_CLASSES else 0,
        "counts": False,
        "min_count": 1 + (characters > SMALL_CHARACTERS) + (characters > LARGE_CHARACTERS),
        "dropout_rate": 0.6 if short else 0.5,
        "l2": 0.11 * math.sqrt(len(documents) / classes),
        # With many classes, nearly every feature is telling for one of them.
        "nb_power": 1.0 if classes < MANY_CLASSES else 0.5,
        "class_weight": "none" if documents[0].multilabel else "balanced",
    }
    if not short and _share_of_vocabulary(documents) > 0.25:
        # Where every text has most of the words, only their counts tell texts apart.
        settings |= {"word_ngrams": 1, "counts": True, "dropout_rate": 0.9}
    return settings


def _share_of_vocabulary(documents: Sequence[Document]) -> float:
    """How much of a sample's vocabulary its typical text holds. Meaningless for a handful."""
    sample = documents[:: max(1, len(documents) // SAMPLE_TEXTS)]
    words = [set(document.text[:50_000].split()) for document in sample]
    if len(sample) < 20:
        return 0.0
    return sum(map(len, words)) / len(words) / max(len(set().union(*words)), 1)
