"""Which texts the head learns from, where there are too many."""

import random
from collections import Counter
from collections.abc import Sequence

from framework import Document, TrainingData, mask, text_key


def sampled(documents: Sequence[Document], limit: int, together: int = 1) -> list[int]:
    """Up to `limit` rows of `documents`, for which the classes take turns giving `together` each.

    The sample depends on no seed or split, so that all folds and jobs embed the same texts.
    """
    rows = list(range(len(documents)))
    random.Random(0).shuffle(rows)
    seen: Counter[tuple[str, ...]] = Counter()
    places: dict[tuple[str, ...], int] = {}
    turns = {}
    for row in rows:
        stratum = documents[row].labels[:1]
        turns[row] = seen[stratum] // together, places.setdefault(stratum, len(places))
        seen[stratum] += 1
    return sorted(sorted(rows, key=turns.__getitem__)[:limit])


def pooled(data: TrainingData[Document], limit: int) -> list[str]:
    """Up to `limit` distinct unlabelled texts, without any that validation could be scored on."""
    if not data.unlabelled:
        return []
    distinct = {text_key(mask(text)): text for text in data.unlabelled}  # as the encoder reads them
    labelled = {text_key(mask(document.text)) for document in data.examples} | {""}
    texts = [text for key, text in distinct.items() if key not in labelled]
    return random.Random(0).sample(texts, limit) if len(texts) > limit else texts
