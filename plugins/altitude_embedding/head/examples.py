"""Which examples the head learns from: samples of large data, and the labels' own names."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from framework import Document, TrainingData, text_key


def label_names(documents: Sequence[Document]) -> list[Document]:
    """Each label of `documents` that has a word in it, as an example of itself."""
    labels = sorted({label for document in documents for label in document.labels})
    multilabel = documents[0].multilabel
    named = [Document(as_words(label), (label,) if multilabel else label) for label in labels]
    return [name for name in named if re.search(r"[^\W\d]{2}", name.text)]


def as_words(label: str) -> str:
    """`lost card` for `lost_card`, `LostCard` or `LOST-CARD`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    return " ".join(re.split(r"[\s_\-:/.|]+", parted)).strip().lower()


def with_names(data: TrainingData[Document], names: list[Document]) -> TrainingData[Document]:
    """The labelled `data`, with `names` as further training examples of the average weight."""
    return replace(
        data,
        examples=data.examples + names,
        unlabelled=(),
        held_out=data.held_out + [False] * len(names),
        weights=data.weights and data.weights + [float(np.mean(data.weights))] * len(names),
    )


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
    labelled = {text_key(document.text) for document in data.examples} | {""}
    distinct = {key: text for text in data.unlabelled if (key := text_key(text)) not in labelled}
    texts = list(distinct.values())
    return random.Random(0).sample(texts, limit) if len(texts) > limit else texts
