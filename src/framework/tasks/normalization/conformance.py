"""What `framework.testing.check_model` asks of a normalizer."""

import random

from framework.tasks.normalization.normalizer import Normalizer
from framework.tasks.normalization.sentences import Sentence

_FILLER = ["the", "we", "saw", "it", "today", "and", "then", "some", "more", "there"]
_SLANG = {"u": "you", "r": "are", "gr8": "great", "thx": "thanks", "idk": "i don't know"}


def toy_examples(count: int, seed: int) -> list[Sentence]:
    """`count` sentences drawn with `seed`, in which a few tokens always change in one way."""
    rng = random.Random(seed)
    sentences = (
        rng.sample(rng.choices(list(_SLANG), k=3) + rng.choices(_FILLER, k=4), 7)
        for _ in range(count)
    )
    return [Sentence(tokens, [_SLANG.get(t, t) for t in tokens]) for tokens in sentences]


def check(model: Normalizer, twin: Normalizer, odd_texts: list[str]) -> None:
    """Assert that `odd_texts` stay, and that `model` and its `twin` make the same edits."""
    assert model.predict(odd_texts) == odd_texts, "text with nothing to fix must stay as it is"
    texts = [sentence.text for sentence in toy_examples(20, seed=3)]
    assert model.predict(texts) == twin.predict(texts), "the same seed gave other edits"
    edits = [edit for each in model.edits(texts) for edit in each]
    assert all(0 <= edit.confidence <= 1 for edit in edits), "a confidence is a probability"
