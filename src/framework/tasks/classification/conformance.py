"""What `framework.testing.check_model` asks of a classifier."""

import random

import numpy as np

from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document

_FILLER = ["the", "we", "saw", "it", "today", "and", "then", "some", "more", "there"]
_TOPICS = {
    "card lost": ["card", "wallet", "stolen"],
    "007": ["spy", "agent", "martini"],
    "wetter": ["regen", "schnee", "kälte"],
}


def toy_documents(count: int, seed: int) -> list[Document]:
    """`count` documents of three topics with words of their own, drawn with `seed`."""
    rng = random.Random(seed)

    def text(label: str) -> str:
        words = rng.choices(_TOPICS[label], k=3) + rng.choices(_FILLER, k=4)
        return " ".join(rng.sample(words, len(words)))

    return [Document(text(label), label) for label in rng.choices(list(_TOPICS), k=count)]


def check(model: Classifier, twin: Classifier, odd_texts: list[str]) -> None:
    """Assert that `model` gives sound probabilities, for `odd_texts` too, and those of `twin`."""
    texts = [document.text for document in toy_documents(40, seed=2)] + odd_texts
    probabilities = model.probabilities(texts)
    assert probabilities.shape == (len(texts), len(_TOPICS)), "one probability a label"
    assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-4), "they must sum to 1"
    same = np.allclose(twin.probabilities(texts), probabilities, atol=1e-5)
    assert same, "the same seed gave other probabilities"
    assert model.uncalibrated_scores(texts).shape[:2] == probabilities.shape, (
        "one raw score a label"
    )
